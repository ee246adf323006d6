import numpy as np
import pytest
import shapely
from scipy.signal import correlate

from gland_scenes import example
from glandwise import Tissue
from glandwise_plugins.segmenters.learned import layers
from glandwise_plugins.segmenters.learned.network import REACH, STRIDE, Network
from glandwise_plugins.segmenters.learned.prediction import probabilities
from glandwise_plugins.segmenters.learned.training import orthogonalised


def random_network(rng, dtype):
    network = Network()
    for layer in network.convolutions:
        shape = layer.weights.shape
        layer.weights = rng.normal(0, 0.8 / np.sqrt(shape[0]), shape).astype(dtype)
    return network


@pytest.mark.parametrize("side", [1, 3])
@pytest.mark.parametrize("band", [100, layers.BAND])
def test_convolution_agrees_with_scipy(side, band, monkeypatch):
    monkeypatch.setattr(layers, "BAND", band)
    rng, layer = np.random.default_rng(0), layers.Convolution(3, 4, side)
    layer.weights = rng.normal(size=layer.weights.shape)
    images = rng.normal(size=(2, 7, 10, 3))
    windows = layer.weights[:-1].reshape(1, side, side, 3, 4)
    expected = [
        sum(correlate(images[..., i], windows[..., i, o], "same") for i in range(3))
        for o in range(4)
    ]
    np.testing.assert_allclose(layer(images)[0], np.stack(expected, -1) + layer.weights[-1])


def test_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    network, images = random_network(rng, float), rng.normal(size=(2, 32, 48, 3))
    logits, backward = network.run(images)
    slope = rng.normal(size=logits.shape)
    pairs = [(images, backward(slope)), *((c.weights, c.gradient) for c in network.convolutions)]
    for values, gradient in pairs:
        step, losses = 1e-8 * rng.normal(size=values.shape), []
        for move in (step, -2 * step):
            values += move
            losses.append(np.sum(slope * network.run(images)[0]))
        values += step
        assert (losses[0] - losses[1]) / 2 == pytest.approx(np.sum(gradient * step), rel=1e-4)


def test_no_output_sees_beyond_the_reach():
    rng = np.random.default_rng(0)
    side = 2 * REACH + 3 * STRIDE
    logits, backward = random_network(rng, float).run(rng.normal(size=(1, side, side, 3)))
    slope, first = np.zeros_like(logits), REACH + STRIDE
    middle = slice(first // 2, (first + STRIDE) // 2)
    slope[:, middle, middle] = 1
    seen = np.argwhere(backward(slope)[0].any(axis=2))
    assert first - REACH <= seen.min() < first < seen.max() < first + STRIDE + REACH


def test_tiles_give_what_the_whole_region_gives():
    rgb = example(0, 420).tissue.pixels().rgb
    outline = shapely.Polygon([(14, 6), (830, 30), (20, 700)])
    pixels = Tissue.from_array(rgb, 2, outline).pixels()
    network = random_network(np.random.default_rng(0), np.float32)
    whole, tiled = (np.array(probabilities(network, pixels, tile), int) for tile in (512, 144))
    assert whole[:, pixels.mask].std() > 20
    assert np.abs(whole - tiled).max() <= 1  # sums are rounded in another order
    assert not whole[:, ~pixels.mask].any()


@pytest.mark.parametrize("shape", [(40, 8), (8, 40)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_their_values(shape):
    matrix = 50 * np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalised(matrix) @ right.T
    np.testing.assert_allclose(inner, np.diag(np.diag(inner)), atol=1e-9)
    np.testing.assert_allclose(np.diag(inner), 1, atol=0.35)
