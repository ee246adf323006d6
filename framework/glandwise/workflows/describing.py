"""The spec's JSON Schema."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glandwise.errors import InputError
from glandwise.plugin.registry import Registry
from glandwise.spec.json_schema import experiment_schema


def schema(plugins: Sequence[str | Path] = ()) -> dict[str, Any]:
    """With all installed plugins, and those in the given files."""
    files = [Path(file).absolute() for file in plugins]
    registry = Registry(files)
    if failed := [
        f"{f.name} failed to load: {registry.failures[str(f)]}"
        for f in files
        if str(f) in registry.failures
    ]:
        raise InputError(*failed)
    return experiment_schema(registry)
