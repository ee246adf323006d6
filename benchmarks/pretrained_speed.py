"""`pretrained`, outlines included, beside the bare network of a ResNet-18 U-Net in onnxruntime.

The peer has random weights, which do not bear on its time, and the thinnest usual decoder.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from glandwise import Tissue
from glandwise.tissue import Network
from glandwise_plugins.segmenters.pretrained import Pretrained
from timing import compare_times, time_best

MPP, SIDE, PEER_SIDE = 2, 2000, 1024


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.main = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1),
        )
        self.skip = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, images):
        return (self.main(images) + self.skip(images)).relu()


class ResNetUNet(nn.Module):
    def __init__(self):
        super().__init__()
        widths = [64, 128, 256, 512]
        self.stem = nn.Sequential(nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.down = nn.ModuleList(
            nn.Sequential(Residual(max(w // 2, 64), w), Residual(w, w)) for w in widths
        )
        self.across = nn.ModuleList(nn.Conv2d(w, 32, 1) for w in widths)
        self.up = nn.ModuleList(nn.Conv2d(32, 32, 3, 1, 1) for _ in widths)
        self.head = nn.Conv2d(32, 3, 1)

    def forward(self, images, level=0):
        own = self.down[level](images if level else self.stem(images))
        seen = self.across[level](own)
        if level < 3:
            seen = seen + nn.functional.interpolate(self.forward(own, level + 1), scale_factor=2.0)
        seen = self.up[level](seen).relu()
        return seen if level else self.head(seen)


def open_peer():
    file, sides = Path("peer.onnx"), {"rgb": {2: "y", 3: "x"}}
    example = torch.zeros(1, 3, 64, 64)
    torch.onnx.export(
        ResNetUNet(), example, file, input_names=["rgb"], dynamic_axes=sides, dynamo=False
    )
    return Network(file)


def race(options):
    side, peer_side = (256, 128) if options.quick else (SIDE, PEER_SIDE)
    rgb = cv2.imread(str(options.data / "prostate_regions" / "r13.jpg"), cv2.IMREAD_COLOR_RGB)
    rgb = np.pad(Tissue.from_array(rgb, 0.5).pixels(MPP).rgb, [(0, side)] * 2 + [(0, 0)], "reflect")
    tissue = Tissue.from_array(rgb[:side, :side].copy(), MPP)
    ours = time_best(lambda: Pretrained().segment(tissue)) / (tissue.area / 1e6)
    peer, tile = open_peer(), np.random.default_rng(0).random((1, 3, peer_side, peer_side), "f4")
    theirs = time_best(lambda: peer.run(tile)) / (peer_side * MPP / 1000) ** 2
    yield compare_times("`pretrained`, for each mm²", "ResNet-18 U-Net", theirs, ours, scaled=True)
