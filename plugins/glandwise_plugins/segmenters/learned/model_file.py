"""A network's weights as a file: a signature, a format version, the numbers and a checksum."""

import hashlib
from pathlib import Path

import numpy as np

from glandwise_plugins.segmenters.learned.network import Network

SIGNATURE = b"glandwise learned segmenter\n"
FORMAT = 1
"""Raise it whenever the same weights would mean something else, as with another layer."""
HEADER = SIGNATURE + FORMAT.to_bytes(4, "little")
WEIGHT = np.dtype("<f4")
CHECKSUM_BYTES = hashlib.sha256().digest_size


def model_bytes(network: Network) -> bytes:
    weights = (layer.weights.astype(WEIGHT).tobytes() for layer in network.convolutions)
    content = HEADER + b"".join(weights)
    return content + hashlib.sha256(content).digest()


def read_model(path: Path) -> Network:
    """Raises `ValueError`, with the cause, for anything but a whole model of this format."""
    network = Network()
    ends = np.cumsum([layer.weights.size for layer in network.convolutions])
    weights = np.frombuffer(_weight_bytes(path, int(ends[-1]) * WEIGHT.itemsize), WEIGHT)
    if not np.isfinite(weights).all():
        raise ValueError(f"{path.name} holds weights that are no numbers. Train it again.")
    for layer, own in zip(network.convolutions, np.split(weights, ends[:-1]), strict=True):
        layer.weights[:] = own.reshape(layer.weights.shape)
    return network


def _weight_bytes(path: Path, count: int) -> bytes:
    if not path.is_file():
        raise ValueError(f"{path} is no file. Name what `glandwise train-segmenter` wrote.")
    size = len(HEADER) + count + CHECKSUM_BYTES
    try:
        with path.open("rb") as file:
            data = file.read(size + 1)  # a slide that was named by mistake is not read whole
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if not data.startswith(SIGNATURE):
        raise ValueError(f"{path.name} is no model that `glandwise train-segmenter` wrote")
    if len(data) >= len(HEADER) and not data.startswith(HEADER):
        version = int.from_bytes(data[len(SIGNATURE) : len(HEADER)], "little")
        raise ValueError(
            f"{path.name} is a model of format {version}, but this glandwise reads format "
            f"{FORMAT}. Train it again, or use the glandwise that wrote it."
        )
    content, checksum = data[:-CHECKSUM_BYTES], data[-CHECKSUM_BYTES:]
    if len(data) != size or hashlib.sha256(content).digest() != checksum:
        raise ValueError(f"{path.name} is damaged or incomplete. Copy it again, or train it again.")
    return content[len(HEADER) :]
