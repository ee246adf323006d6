"""Fits the network to sheets with torch, on a GPU if there is one."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from glandwise import Floats
from glandwise.workers import Workers
from glandwise_plugins.segmenters.unet.architecture import build_network
from glandwise_plugins.segmenters.unet.model_file import SHIPPED, read_weights
from glandwise_plugins.segmenters.unet.sheets import USUAL_WEIGHT, Sheet
from glandwise_plugins.segmenters.unet.signal import Singles, make_signal
from glandwise_plugins.segmenters.unet.views import Variety, draw_view

BATCH, WARM_UP, DECAY = 6, 30, 0.03
BIAS_RATE = 0.2
"""As a share of the rate of the weights."""
FINE_TUNING_RATE = 0.01


def fine_tune(sheets: Sequence[Sheet], steps: int, seed: int, progress: bool) -> Singles:
    """The shipped weights, fitted further to these sheets."""
    areas = np.array([sheet.labelled for sheet in sheets], float)
    variety = Variety(
        zoom=0.15, stain=0.15, faded_share=0.02, washed_out_share=0.03, pink_share=0.1
    )
    weights = read_weights(SHIPPED)[1]
    trainer = Trainer(
        sheets, areas, variety, weights=weights, steps=steps, rate=FINE_TUNING_RATE, seed=seed
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # with more, the order of a sum, and so the file, would vary
    try:
        Workers(1, progress).map(trainer.descend, range(steps), "Training")
    finally:
        torch.set_num_threads(threads)
    return trainer.weights()


class Trainer:
    """Gradient descent from `weights`, or from random ones, at a rate that falls to 0 in `steps`.

    Each view is of one of the sheets, drawn in proportion to `shares`.
    """

    def __init__(
        self,
        sheets: Sequence[Sheet],
        shares: Floats,
        variety: Variety,
        *,
        weights: Singles | None,
        steps: int,
        rate: float,
        seed: int,
    ) -> None:
        self.sheets, self.shares, self.variety = sheets, shares / shares.sum(), variety
        self.steps, self.rate, self.rng = steps, rate, np.random.default_rng(seed)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.network = load_network(weights).to(self.device)
        matrices, biases = ([p for p in self.network.parameters() if p.ndim == n] for n in (2, 1))
        self.optimisers = {
            torch.optim.Muon(matrices, weight_decay=DECAY, momentum=0.9): 1.0,
            torch.optim.Adam(biases): BIAS_RATE,
        }

    def descend(self, step: int) -> float:
        """Take the step of this number, and give its loss."""
        signal, truth, weight = self._draw_batch()
        loss = nn.functional.binary_cross_entropy_with_logits(self.network(signal), truth, weight)
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        rate = self.rate * min((step + 1) / WARM_UP, 1 - step / self.steps)
        for optimiser, share in self.optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * share
            with _SinglePrecision():
                optimiser.step()
        return float(loss.item())

    def weights(self) -> Singles:
        """All of the network's numbers, in the order of a model file."""
        vector = nn.utils.parameters_to_vector(self.network.parameters())
        return np.array(vector.detach().cpu().numpy(), np.float32)

    def _draw_batch(self) -> list[Tensor]:
        chosen = self.rng.choice(len(self.sheets), BATCH, p=self.shares)
        cases = [self._draw_case(self.sheets[index]) for index in chosen]
        return [
            torch.from_numpy(np.stack(parts)).to(self.device, memory_format=torch.channels_last)
            for parts in zip(*cases, strict=True)
        ]

    def _draw_case(self, sheet: Sheet) -> tuple[Singles, Singles, Singles]:
        view, inside = draw_view(sheet, self.variety, self.rng)
        truth, weight = (
            np.moveaxis(cv2.resize(part, None, fx=0.5, fy=0.5), 2, 0).astype(np.float32)
            for part in (view.truth, view.weight)
        )
        # Without a little doubt, logits grow until their gradients are slow, subnormal numbers.
        return make_signal(view.rgb, inside), (truth + 0.5) / 256, weight / np.float32(USUAL_WEIGHT)


def load_network(weights: Singles | None) -> nn.Module:
    """The network with these weights, or with random ones."""
    network = build_network()
    if weights is not None:
        nn.utils.vector_to_parameters(torch.tensor(weights), network.parameters())
    return network


class _SinglePrecision(TorchFunctionMode):
    """Muon computes in bfloat16, which most processors emulate at a tenth of the speed."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **(kwargs or {}))
