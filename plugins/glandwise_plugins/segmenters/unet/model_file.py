"""A network's weights as a file: a signature, a format version, the numbers and a checksum."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from glandwise.tissue import Network
    from glandwise_plugins.segmenters.unet.signal import Singles


@dataclass(frozen=True)
class Format:
    """What the numbers of a file mean."""

    graph: Path
    weights: int
    turns: int
    """`learned` takes the mean over so many quarter turns of the picture."""
    core_level: int
    """Of 255: the probability above which `learned` takes a pixel for core."""


SHIPPED = Path(__file__).resolve().with_name("pretrained.weights")
FORMATS = {
    1: Format(SHIPPED.with_name("format-1.onnx"), 216_434, turns=1, core_level=180),
    2: Format(SHIPPED.with_name("format-2.onnx"), 225_443, turns=4, core_level=127),
}
"""Add one whenever the same weights would mean something else, as with another layer."""
NEWEST = max(FORMATS)
STRIDE, REACH = 16, 96
"""In input pixels: the side of the coarsest level's pixel, and how far an output sees."""
SIGNATURE = b"glandwise learned segmenter\n"
HEADER_BYTES, CHECKSUM_BYTES = len(SIGNATURE) + 4, hashlib.sha256().digest_size
WEIGHT = np.dtype("<f4")


def pack_weights(weights: Singles) -> bytes:
    """The content of a model file of the newest format."""
    content = SIGNATURE + NEWEST.to_bytes(4, "little") + weights.astype(WEIGHT).tobytes()
    return content + hashlib.sha256(content).digest()


def read_weights(path: Path) -> tuple[int, Singles]:
    """The format and the weights. Raises `ValueError`, with the cause, for a bad file."""
    return _unpack_weights(_read_start(path), path)


def open_network(path: Path) -> Network:
    """The network of a model file of any format. Its first two classes are gland and core."""
    return _open_content(_read_start(path), path)


@lru_cache(maxsize=2)  # starting a network takes longer than segmenting a small region
def _open_content(data: bytes, path: Path) -> Network:
    return _start_network(*_unpack_weights(data, path))


def _unpack_weights(data: bytes, path: Path) -> tuple[int, Singles]:
    if not data.startswith(SIGNATURE):
        raise ValueError(f"{path.name} is no model that `glandwise train-segmenter` wrote")
    version = int.from_bytes(data[len(SIGNATURE) : HEADER_BYTES], "little")
    if len(data) >= HEADER_BYTES and version not in FORMATS:
        raise ValueError(
            f"{path.name} is a model of format {version}, but this glandwise reads formats up to "
            f"{NEWEST}. Upgrade glandwise, or train the model again."
        )
    content, checksum = data[:-CHECKSUM_BYTES], data[-CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() != checksum or len(data) != _file_size(version):
        raise ValueError(f"{path.name} is damaged or incomplete. Copy it again, or train it again.")
    weights = np.frombuffer(content[HEADER_BYTES:], WEIGHT).astype(np.float32)
    if not np.isfinite(weights).all():
        raise ValueError(f"{path.name} holds weights that are no numbers. Train it again.")
    return version, weights


def _start_network(version: int, weights: Singles) -> Network:
    from glandwise.tissue import Network
    from glandwise_plugins.segmenters.unet.signal import centre_colours, make_signal

    return Network(
        FORMATS[version].graph,
        reach=REACH,
        stride=STRIDE,
        prepare=centre_colours if version == 1 else make_signal,
        weights={"weights": weights},
    )


def _file_size(version: int) -> int:
    return HEADER_BYTES + FORMATS[version].weights * WEIGHT.itemsize + CHECKSUM_BYTES


def _read_start(path: Path) -> bytes:
    """A slide that was named by mistake is not read whole."""
    if not path.is_file():
        raise ValueError(f"{path} is no file. Name what `glandwise train-segmenter` wrote.")
    try:
        with path.open("rb") as file:
            return file.read(max(map(_file_size, FORMATS)) + 1)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
