"""The baseline that other normalizers are compared with."""

from glandwise import Bytes, Normalizer, PixelFunction, Tissue


class NoNormalizer(Normalizer):
    """Leaves the colours as they were scanned."""

    name = "none"
    long_name = "no normalisation"
    revision = 1

    def fit(self, tissue: Tissue) -> PixelFunction:
        return _unchanged


def _unchanged(rgb: Bytes) -> Bytes:
    return rgb
