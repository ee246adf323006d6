"""`pretrained`, outlines included, beside the bare network of a ResNet-18 U-Net in onnxruntime.

    python benchmarks/pretrained_speed.py DATA

It needs torch and onnx. The peer has random weights, which do not bear on its time, and the
thinnest usual decoder. It is timed on one tile without margins, and `pretrained` on 16 mm^2 of
crowded cancer, tiled from one image. Both use one thread.
"""

import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from torch import nn

from glandwise import Tissue
from glandwise.tissue import Network
from glandwise_plugins.segmenters.pretrained import Pretrained

SIDE, GOAL = 2000, 4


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


def open_peer(folder):
    file, sides = Path(folder, "peer.onnx"), {"rgb": {2: "y", 3: "x"}}
    with warnings.catch_warnings(action="ignore"):
        example = torch.zeros(1, 3, 64, 64)
        torch.onnx.export(
            ResNetUNet(), example, file, input_names=["rgb"], dynamic_axes=sides, dynamo=False
        )
    return Network(file)


def processor_seconds(work):
    """The best of three, after a first run that is not timed."""
    times = []
    for _ in range(4):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times[1:])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    rgb = cv2.imread(f"{sys.argv[1]}/prostate_regions/r13.jpg", cv2.IMREAD_COLOR_RGB)
    rgb = np.pad(Tissue.from_array(rgb, 0.5).pixels().rgb, [(0, SIDE)] * 2 + [(0, 0)], "reflect")
    tissue = Tissue.from_array(rgb[:SIDE, :SIDE].copy(), 2)
    own = processor_seconds(lambda: Pretrained().segment(tissue)) / (tissue.area / 1e6)
    print(f"pretrained: {own:.3f} s a mm^2")
    with TemporaryDirectory() as folder:
        peer, tile = open_peer(folder), np.random.default_rng(0).random((1, 3, 1024, 1024), "f4")
        each = processor_seconds(lambda: peer.run(tile)) / 1024**2
    for mpp in (1.6, 2.0):
        seconds = each * (1000 / mpp) ** 2
        print(
            f"The peer at {mpp} um/px: {seconds:.3f} s a mm^2, {seconds / own:.1f}x (goal {GOAL}x)"
        )
