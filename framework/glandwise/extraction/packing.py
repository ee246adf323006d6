"""Named arrays, and layers of objects, as the bytes that the cache holds."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glandwise.arrays import read_only
from glandwise.tissue.objects import COLUMNS, Objects
from glandwise.tissue.rings import Holes, Rings

Arrays = dict[str, NDArray[Any]]
ALIGNMENT = 16


def as_arrays(named: Mapping[str, ArrayLike]) -> Arrays:
    """Read-only, as `unpack` would give them."""
    arrays = {name: np.asarray(values) for name, values in named.items()}
    if loose := [name for name, array in arrays.items() if array.dtype.hasobject]:
        raise TypeError(f"'{loose[0]}' must be an array of numbers or of texts")
    return {name: read_only(array).reshape(array.shape) for name, array in arrays.items()}


def pack(arrays: Arrays) -> list[bytes | memoryview]:
    """In pieces: joining them would be a second copy of a slide's outlines."""
    header = json.dumps([(name, a.dtype.str, a.shape) for name, a in arrays.items()]) + "\n"
    flat = (np.ascontiguousarray(a).reshape(-1).view(np.uint8).data for a in arrays.values())
    parts = [memoryview(header.encode()), *flat]
    return [piece for part in parts for piece in (part, bytes(-len(part) % ALIGNMENT))]


def unpack(data: bytes) -> Arrays:
    """The arrays are read-only views of the bytes."""
    end, arrays = data.index(b"\n") + 1, {}
    for name, dtype, shape in json.loads(data[:end]):
        end += -end % ALIGNMENT
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), end).reshape(shape)
        end += arrays[name].nbytes
    return arrays


def layer_arrays(layers: Mapping[str, Objects]) -> Arrays:
    """The `layers` of objects, by any names, as arrays that a `RegionTask` can give."""
    arrays: Arrays = {}
    for name, objects in layers.items():
        holes = objects.holes
        parts = {part: getattr(objects, part) for part in ("points", "offsets", *COLUMNS)}
        parts |= {"hole points": holes.rings.points, "hole offsets": holes.rings.offsets}
        parts["hole owners"] = holes.owners
        arrays |= {f"{name} {part}": array for part, array in parts.items()}
    return arrays


def layer_in(arrays: Arrays, name: str) -> Objects:
    """The layer that `layer_arrays` stored in `arrays` as `name`, with its ids and holes."""

    def rings(prefix: str) -> Rings:
        return Rings(arrays[f"{prefix} points"], arrays[f"{prefix} offsets"])

    holes = Holes(rings(f"{name} hole"), arrays[f"{name} hole owners"])
    return Objects.of(rings(name), holes, **{part: arrays[f"{name} {part}"] for part in COLUMNS})
