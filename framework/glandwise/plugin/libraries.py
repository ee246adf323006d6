"""The versions of the libraries that results rest on."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions

OURS = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "openslide_bin": "openslide-bin",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    **{name: name for name in ("imagecodecs", "networkx", "numba", "numpy", "onnxruntime")},
    **{name: name for name in ("matplotlib", "pandas", "pydantic", "scipy", "shapely", "tifffile")},
}
"""By their import names. Knowing them spares a search of all that is installed."""


def library_versions(imported: Iterable[str]) -> list[tuple[str, str]]:
    """Of these libraries. For one that glandwise does not know, also of all that it requires."""
    names: set[str] = set()
    for name in imported:
        if name in OURS and _version(OURS[name]):
            names.add(OURS[name])
        else:
            for provider in _providers().get(name, []):
                _add_with_requirements(provider, names)
    return [(name, _version(name)) for name in sorted(names)]


def _add_with_requirements(name: str, names: set[str]) -> None:
    from packaging.requirements import Requirement

    if name not in names and _version(name):
        names.add(name)
        for needed in map(Requirement, distribution(name).requires or []):
            if not needed.marker or needed.marker.evaluate({"extra": ""}):
                _add_with_requirements(needed.name, names)


_providers = cache(packages_distributions)


@cache  # as a process goes on running the version that it loaded first
def _version(name: str) -> str:
    with suppress(PackageNotFoundError):
        return distribution(name).version
    return ""
