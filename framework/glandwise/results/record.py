"""`run.json`: what it takes to repeat a run."""

import platform
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Any

from glandwise.plugin.reference import references_in
from glandwise.plugin.registry import Registry
from glandwise.spec.model import IMAGE_KEYS, Spec

FORMAT = 1


def run_record(
    spec: Spec,
    registry: Registry,
    digests: Mapping[Path, str],
    seconds: Mapping[str, float],
    **facts: Any,
) -> dict[str, Any]:
    unused = set(IMAGE_KEYS) if spec.cohort.table else set()
    used = {
        (r.kind, r.name)
        for key, part in spec
        if key not in unused
        for r in references_in(part, registry)
    }
    entries = [registry.find(kind, name) for kind, name in sorted(used)]
    return {
        "format": FORMAT,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": spec.seed,
        "spec": spec.model_dump(mode="json", by_alias=True, exclude=unused),
        **facts,
        "versions": {"python": platform.python_version(), **dict(_versions())},
        "plugins": [
            {
                "kind": e.plugin.kind,
                "name": e.plugin.name,
                "from": e.origin,
                "source": None if e.run else e.source_digest,
            }
            for e in entries
        ],
        "inputs": {str(path): digest for path, digest in sorted(digests.items())},
        "timings": {step: round(time, 3) for step, time in seconds.items()},
    }


def _versions() -> Iterator[tuple[str, str]]:
    needed = [line for line in requires("glandwise") or [] if "extra ==" not in line]
    for name in ("glandwise", *(re.split(r"[^\w.-]", line)[0] for line in needed)):
        try:
            yield name, version(name)
        except PackageNotFoundError:
            yield name, "not installed under this name"
