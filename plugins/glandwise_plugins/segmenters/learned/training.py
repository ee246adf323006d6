"""Fits the network to patches, by gradient descent with orthogonalised momentum (Muon)."""

import numpy as np
from scipy.special import expit

from glandwise import Workers
from glandwise_plugins.segmenters.learned.augmentation import random_view
from glandwise_plugins.segmenters.learned.layers import Singles
from glandwise_plugins.segmenters.learned.network import Network
from glandwise_plugins.segmenters.learned.patches import Patch

STEPS, BATCH = 4000, 4
RATE, MOMENTUM, DECAY = 0.02, 0.9, 0.03
WARM_UP = 20


def fit_network(patches: list[Patch], seed: int, progress: bool) -> Network:
    rng, network = np.random.default_rng(seed), Network()
    for layer in network.convolutions:
        rows, columns = layer.weights[:-1].shape
        layer.weights[:-1] = rng.normal(0, 0.7 / np.sqrt(rows), (rows, columns))
    velocities = [np.zeros_like(layer.weights) for layer in network.convolutions]
    areas = np.array([patch.labelled for patch in patches])

    def descend(step: int) -> None:
        chosen = rng.choice(len(patches), BATCH, p=areas / areas.sum())
        views = [random_view(patches[index], rng) for index in chosen]
        signals, truth = map(np.stack, zip(*views, strict=True))
        logits, backward = network.run(signals)
        backward(_cross_entropy_slope(logits, truth))
        rate = RATE * min((step + 1) / WARM_UP, 1 - step / STEPS)
        for layer, velocity in zip(network.convolutions, velocities, strict=True):
            velocity[:] = MOMENTUM * velocity + layer.gradient
            direction = orthogonalised(MOMENTUM * velocity + layer.gradient)
            layer.weights -= rate * (direction + DECAY * layer.weights)

    # A worker has one thread. With more, the order of a sum, and so the file, would vary.
    Workers(1, progress).map(descend, range(STEPS), "Training")
    return network


def _cross_entropy_slope(logits: Singles, truth: Singles) -> Singles:
    # The clip keeps out subnormal numbers, on which processors are very slow.
    slope = expit(np.clip(logits, -15, 15)) * truth[..., 2:] - truth[..., :2]
    return np.asarray(slope, np.float32)


def orthogonalised(matrix: Singles) -> Singles:
    """With its singular values brought near 1, by Newton-Schulz steps."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(5):
        gram = matrix.T @ matrix
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    return matrix
