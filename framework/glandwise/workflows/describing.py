"""The spec's JSON Schema."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glandwise.plugin.registry import Registry
from glandwise.spec.json_schema import experiment_schema


def schema(plugins: Sequence[str | Path] = ()) -> dict[str, Any]:
    """With all installed plugins, and those in the given files."""
    return experiment_schema(Registry.with_files(plugins))
