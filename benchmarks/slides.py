"""Large simulated slides, written tile by tile."""

import cv2
import numpy as np
import tifffile

from glandwise.simulation.layout import lay_out
from glandwise.simulation.staining import Laboratory, paint_tissue

TILE = 512
PATCH_UM = 1024


def simulated_tissue(side, mpp=2.0, severity=0.0, seed=0):
    """A square picture of any size, from one simulated patch that repeats."""
    rng, patch_side = np.random.default_rng(seed), round(PATCH_UM / mpp)
    patch = paint_tissue(lay_out(severity, PATCH_UM, rng), patch_side, mpp, Laboratory(), rng)
    repeats = -(-side // patch_side)
    return np.ascontiguousarray(np.tile(patch, (repeats, repeats, 1))[:side, :side])


def write_pyramid(path, width_um, height_um, downsamples=(1, 4, 16, 64), mpp=0.25):
    """An Aperio slide with JPEG tiles. Each distinct tile is compressed once."""
    patch = simulated_tissue(round(PATCH_UM / mpp), mpp)
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for downsample in downsamples:
            small = cv2.resize(
                patch, None, fx=1 / downsample, fy=1 / downsample, interpolation=cv2.INTER_AREA
            )
            small = np.tile(small, (max(TILE // len(small), 1),) * 2 + (1,))[..., ::-1]
            cuts = range(0, len(small), TILE)
            tiles = [
                [
                    cv2.imencode(
                        ".jpg", small[y : y + TILE, x : x + TILE], [cv2.IMWRITE_JPEG_QUALITY, 75]
                    )[1].tobytes()
                    for x in cuts
                ]
                for y in cuts
            ]
            height, width = (int(side / mpp / downsample) for side in (height_um, width_um))
            places = np.ndindex(-(-height // TILE), -(-width // TILE))
            file.write(
                (tiles[row % len(cuts)][column % len(cuts)] for row, column in places),
                shape=(height, width, 3),
                dtype="uint8",
                tile=(TILE, TILE),
                compression="jpeg",
                photometric="ycbcr",
                subsampling=(2, 2),
                description=f"Aperio Image Library\nsimulated|MPP = {mpp}",
                metadata=None,
            )
    return path
