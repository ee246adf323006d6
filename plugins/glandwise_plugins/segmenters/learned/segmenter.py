"""Whole glands, from a network that users fit to their own masks."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, field_validator

from glandwise import Example, Glands, InputError, Tissue, TrainableSegmenter, Workers
from glandwise_plugins.segmenters.learned.model_file import model_bytes, read_model
from glandwise_plugins.segmenters.learned.network import MPP


class Learned(TrainableSegmenter):
    """Whole glands, with or without a lumen, from a model fitted to your own masks.

    `glandwise train-segmenter` fits the model, a small U-Net, in minutes on a CPU. Touching glands
    are separated as they are in the masks.
    """

    name = "learned"
    long_name = "a U-Net trained on gland masks"
    revision = 1
    outlines = "glands"
    min_area_um2: float = Field(300, ge=0, description="Smaller glands are dropped.")

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, model: Path) -> Path:
        read_model(model)
        return model

    @classmethod
    def train(cls, examples: Sequence[Example], seed: int, workers: Workers) -> bytes:
        from glandwise_plugins.segmenters.learned.patches import sample_patches
        from glandwise_plugins.segmenters.learned.training import fit_network

        patches = sample_patches(examples, seed)
        if not any(patch.has_core for patch in patches):
            raise InputError(
                "the masks to train on show no gland that is over 16 um wide. Check the `truth` "
                "files and the pixel size."
            )
        return model_bytes(fit_network(patches, seed, workers.progress))

    def segment(self, tissue: Tissue) -> Glands:
        from glandwise_plugins.segmenters.learned.prediction import probabilities
        from glandwise_plugins.segmenters.learned.separation import separate_glands

        pixels = tissue.pixels(MPP)
        gland, core = probabilities(read_model(self.model), pixels)
        return separate_glands(gland, core, pixels, self.min_area_um2)
