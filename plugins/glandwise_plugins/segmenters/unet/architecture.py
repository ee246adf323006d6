"""The network in torch. A change here needs a new format of model file, with its own graph."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (16, 32, 48, 64)
"""Channels at 4, 8, 16 and 32 um/px."""


class Convolution(nn.Module):
    """Holds its weights as a matrix, which is what the optimiser takes."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1) -> None:
        super().__init__()
        size = side * side * inputs
        self.shape, self.stride = (outputs, side, side, inputs), stride
        self.weight = nn.Parameter(torch.randn(outputs, size) * 0.8 / size**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, images: Tensor) -> Tensor:
        weight = self.weight.reshape(self.shape).permute(0, 3, 1, 2)
        padding = (self.shape[1] - 1) // 2
        return functional.conv2d(images, weight, self.bias, self.stride, padding)


class Block(Convolution):
    """Adds a convolution to its input."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3)

    def forward(self, images: Tensor) -> Tensor:
        return (super().forward(images) + images).relu_()


class UNetLevel(nn.Module):
    """Adds what this level, and the coarser ones, see to the level above."""

    def __init__(self, level: int) -> None:
        super().__init__()
        above, width = WIDTHS[level - 1 : level + 1]
        self.steps = nn.Sequential(
            Convolution(above, width, 3, stride=2),
            nn.ReLU(inplace=True),
            Block(width),
            UNetLevel(level + 1) if level + 1 < len(WIDTHS) else Block(width),
            Block(width),
            Convolution(width, above, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        return images + functional.interpolate(self.steps(images), scale_factor=2.0)


def build_network() -> nn.Module:
    """From a signal to the logits of gland, core and lumen, on pixels twice as wide."""
    return nn.Sequential(
        Convolution(3, WIDTHS[0], 4, stride=2),
        nn.ReLU(inplace=True),
        UNetLevel(1),
        Block(WIDTHS[0]),
        Convolution(WIDTHS[0], 3, 1),
    )
