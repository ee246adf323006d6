"""The peer for accuracy and speed: `facebook/dinov2-small` embeddings of the prostate images.

Usage: python benchmarks/dinov2_peer.py DATA_FOLDER EMBEDDINGS.npz

The embeddings are computed once, which needs torch and transformers, and are then read from the
file. They are scored by the same `ridge` and in the same folds as glandwise's own features.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from held_out import grade_kappa, site_aucs

MODEL = "facebook/dinov2-small"
MPP, CROP, PATCH = 1.0, 224, 14
MEAN, SD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
GLASS = 235  # a pixel is glass if all its channels are brighter


def cut_crops(path, mpp):
    """The squares of a centred grid that hold at least half as much tissue as the fullest."""
    image = Image.open(path).convert("RGB")
    rgb = np.asarray(image.resize([round(n * mpp / MPP) for n in image.size], Image.BICUBIC))
    side = min(CROP, min(rgb.shape[:2]) // PATCH * PATCH)
    tops, lefts = (range(n % side // 2, n - side + 1, side) for n in rgb.shape[:2])
    crops = np.array([rgb[y : y + side, x : x + side] for y in tops for x in lefts])
    tissue = (crops.min(axis=3) < GLASS).mean(axis=(1, 2))
    return crops[tissue >= tissue.max() / 2]


def load_network():
    """A function from crops to their class tokens and mean patch tokens, on one thread."""
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    network = AutoModel.from_pretrained(MODEL).eval()

    def embed(crops):
        pixels = torch.from_numpy((crops / np.float32(255) - MEAN) / SD).permute(0, 3, 1, 2)
        with torch.inference_mode():
            tokens = torch.cat([network(part)[0] for part in pixels.split(4)])
        return torch.hstack([tokens[:, 0], tokens[:, 1:].mean(1)]).numpy()

    return embed


def embed_images(manifest, file):
    """Save each image's mean embedding."""
    rows, embed = pd.read_csv(manifest), load_network()
    crops = (cut_crops(manifest.parent / row.image, row.mpp) for row in rows.itertuples())
    embeddings = [embed(each).mean(axis=0) for each in crops]
    np.savez(file, images=rows["image"].to_numpy(str), embeddings=embeddings)


def score_peer(folder, file):
    """Its AUC at each held-out site, and its kappa on `tma40x`."""
    manifest = Path(folder, "prostate", "manifest.csv")
    if not Path(file).exists():
        embed_images(manifest, file)
    with np.load(file) as saved:
        embeddings = pd.DataFrame(saved["embeddings"], saved["images"]).add_prefix("dinov2.")
    rows = pd.read_csv(manifest)
    features = embeddings.loc[rows["image"]].reset_index(drop=True)
    aucs = site_aucs(features, rows["label"] == "cancer", rows["site"])
    return aucs, grade_kappa(features, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("embeddings", type=lambda name: Path(name).with_suffix(".npz"))
    arguments = parser.parse_args()
    aucs, kappa = score_peer(arguments.folder, arguments.embeddings)
    print(f"Held-out-site AUC: {aucs.mean():.3f} {aucs.round(3).to_dict()}")
    print(f"Quadratic kappa of the four grades of tma40x: {kappa:.3f}")
