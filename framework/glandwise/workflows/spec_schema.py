"""The spec's JSON Schema, for editors."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from glandwise.errors import InputError
from glandwise.plugin.registry import Registry
from glandwise.results.folder import replacing
from glandwise.spec.json_schema import experiment_schema

MARK = "Written by glandwise for "


def schema(plugins: Sequence[str | Path] = ()) -> dict[str, Any]:
    """The JSON Schema of a spec, with the installed plugins and those in the files `plugins`."""
    return experiment_schema(Registry.with_plugins(plugins))


def write_editor_schema(spec: Path, registry: Registry) -> None:
    """Keep `.STEM.schema.json` up to date with the plugins, if the spec points to that file."""
    file = spec.with_name(f".{spec.stem}.schema.json")
    if f"$schema={file.name}".encode() not in spec.read_bytes():
        return
    stamp, old = MARK + registry.digest(), file.read_bytes() if file.is_file() else MARK.encode()
    if MARK.encode() in old and stamp.encode() not in old:
        # Help for an editor is no reason to fail in a folder that cannot be written.
        with suppress(InputError), replacing(file, lambda _: True, "schema") as fresh:
            fresh.write_text(json.dumps({"$comment": stamp} | experiment_schema(registry)))
