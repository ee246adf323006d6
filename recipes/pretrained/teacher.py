"""The teacher: frozen DINOv2 features and a small head, which label the unmarked cancer images."""

import cv2
import numpy as np
import torch
from torch import nn
from transformers import AutoModel

from glandwise_plugins.segmenters.unet.sheets import SHEET_MPP, USUAL_WEIGHT
from glandwise_plugins.segmenters.unet.views import Variety, draw_view

MODEL, LAYERS = "facebook/dinov2-small", (3, 6, 9)
ZOOM, TOKEN, SIDE = 2, 14, 224
"""The teacher sees sheets enlarged, and answers for each of their pixels."""
VIEWS, EPOCHS, BATCH = 1600, 8, 16
VARIETY = Variety(zoom=0.15, stain=0.18, faded_share=0.0, washed_out_share=0.03)


class Teacher:
    def __init__(self):
        self.backbone = AutoModel.from_pretrained(MODEL, num_hidden_layers=max(LAYERS)).eval()
        self.head = nn.Sequential(
            nn.Dropout(0.2),
            nn.Conv2d(384 * len(LAYERS), 64, 1),
            nn.GELU(),
            nn.Conv2d(64, 32, 3, padding=1, padding_mode="replicate"),
            nn.GELU(),
            nn.Conv2d(32, 2 * 9, 3, padding=1, padding_mode="replicate"),
            nn.PixelShuffle(3),
            nn.Upsample(scale_factor=TOKEN / ZOOM / 3, mode="bilinear"),
        )

    @torch.no_grad()
    def describe(self, rgb):
        """Features of shape (channels, rows, columns), for a picture of whole tokens."""
        pixels = (rgb / np.float32(255) - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
        states = self.backbone(batch, output_hidden_states=True).hidden_states
        tokens = [nn.functional.layer_norm(states[layer][0, 1:], [384]) for layer in LAYERS]
        return torch.cat(tokens, 1).T.reshape(-1, rgb.shape[0] // TOKEN, rgb.shape[1] // TOKEN)

    def draw_cases(self, sheets, shares, rng):
        """Features, truth and weights of random views."""
        cases = []
        for index in rng.choice(len(sheets), VIEWS, p=shares / shares.sum()):
            view = draw_view(sheets[index], VARIETY, rng, SHEET_MPP / ZOOM, SIDE)[0]
            labels = (part[::ZOOM, ::ZOOM, :2].copy() for part in (view.truth, view.weight))
            features = self.describe(view.rgb).half()
            cases.append([features, *(torch.tensor(part).permute(2, 0, 1) for part in labels)])
        return [torch.stack(parts) for parts in zip(*cases, strict=True)]

    def fit(self, features, truth, weight):
        """Fit the head to say where glands and their cores are."""
        optimiser = torch.optim.AdamW(self.head.parameters(), weight_decay=0.1)
        steps = EPOCHS * -(-len(features) // BATCH)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(features)).split(BATCH):
                logits = self.head(features[batch].float())
                loss = nn.functional.binary_cross_entropy_with_logits(
                    logits, truth[batch] / 255, weight[batch] / USUAL_WEIGHT
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
        self.head.eval()

    @torch.no_grad()
    def predict(self, rgb):
        """The chances of gland and core, as the mean of two turns with their own tokens."""
        turns = [np.rot90(self._logits(np.rot90(rgb, k), 3 * k + 4), -k) for k in range(2)]
        return 1 / (1 + np.exp(-np.mean(turns, axis=0)))

    def _logits(self, rgb, margin):
        side, (height, width) = SIDE // ZOOM, rgb.shape[:2]
        step = side - 3 * TOKEN // ZOOM
        extra = [(margin, margin + -(n + 2 * margin - side) % step) for n in (height, width)]
        padded = np.pad(rgb, [*extra, (0, 0)], "reflect")
        total, window = np.zeros((*padded.shape[:2], 3)), np.hanning(side + 2)[1:-1]
        for top in range(0, len(padded) - side + 1, step):
            for left in range(0, padded.shape[1] - side + 1, step):
                part = np.s_[top : top + side, left : left + side]
                features = self.describe(cv2.resize(padded[part], (SIDE, SIDE)))
                logits = self.head(features[None])[0].permute(1, 2, 0).numpy()
                total[part] += (
                    np.dstack([logits, np.ones((side, side))]) * np.outer(window, window)[..., None]
                )
        own = total[margin : margin + height, margin : margin + width]
        return own[..., :2] / own[..., 2:]
