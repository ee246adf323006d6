"""Whole glands, from the shipped network after it has been fitted to the user's own masks."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from pydantic import Field, field_validator

from glandwise import Glands, InputError, Tissue
from glandwise.plugin import Example, TrainableSegmenter
from glandwise.workers import Workers
from glandwise_plugins.segmenters.unet.model_file import pack_weights, read_weights

STEPS = 3000


class Learned(TrainableSegmenter):
    """Whole glands, with or without a lumen, from a model fitted to your own masks.

    `glandwise train-segmenter` fine-tunes the network of `pretrained`, in minutes on a CPU.
    Touching glands are separated as they are in the masks.
    """

    name = "learned"
    long_name = "a U-Net trained on gland masks"
    revision = 1
    outlines = "glands"
    min_area_um2: float = Field(300, ge=0, description="Smaller glands are dropped.")

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, model: Path) -> Path:
        read_weights(model)
        return model

    @classmethod
    def train(cls, examples: Sequence[Example], seed: int, workers: Workers) -> bytes:
        if find_spec("torch") is None:
            raise InputError(
                "training needs torch, which is not installed. Install it with "
                '`pip install "glandwise[train]"`. A trained model runs without it.'
            )
        from glandwise_plugins.segmenters.unet.examples import sample_sheets
        from glandwise_plugins.segmenters.unet.sheets import CORE
        from glandwise_plugins.segmenters.unet.training import fine_tune

        sheets = sample_sheets(examples, seed)
        if not any(sheet.truth[..., CORE].any() for sheet in sheets):
            raise InputError(
                "the masks to train on show no gland that is over 12 um wide. Check the `truth` "
                "files and the pixel size."
            )
        return pack_weights(fine_tune(sheets, STEPS, seed, workers.progress))

    def bytes_per_mm2(self) -> float:
        return 2.5e6

    def segment(self, tissue: Tissue) -> Glands:
        from glandwise_plugins.segmenters.unet.signal import MPP
        from glandwise_plugins.segmenters.unet.whole_glands import find_glands

        return find_glands(self.model, tissue.pixels(MPP), self.min_area_um2)
