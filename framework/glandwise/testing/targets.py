"""The checks for whatever a user names: a file, a package or one plugin."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import SkipTest

import pandas as pd
from packaging.utils import canonicalize_name
from pydantic import ValidationError

from glandwise.errors import GlandwiseError, InputError, blame
from glandwise.messages import listing
from glandwise.plugin.base import Plugin, required_keys
from glandwise.plugin.reference import name_and_parameters
from glandwise.plugin.registry import Entry, Registry
from glandwise.results.results import Results
from glandwise.spec.document import parse_document
from glandwise.testing.bench import Bench
from glandwise.testing.contracts import Check, checks_for
from glandwise.workflows.describing import entry_named

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


def check_plugins(
    target: str | Path,
    *,
    kind: str | None = None,
    plugins: Sequence[str | Path] = (),
    row: Mapping[str, str] = {},
    annotation: str | Path | None = None,
) -> Results:
    """Check that plugins keep their contracts, on simulated data.

    The table `checks` has each outcome, and `failures` says what to mend.

    Args:
        target: A file, a package's folder, an installed package, or `name: {parameters}`.
        kind: The kind of plugin, if several kinds have that name.
        plugins: Other plugin files to load.
        row: A value for each column of your own that the plugin reads.
        annotation: A file for an annotation reader to read.
    """
    files = [Path(target)] if Path(target).suffix == ".py" else []
    registry = Registry.with_plugins([*plugins, *files])
    if annotation and not Path(annotation).is_file():
        raise InputError(f"there is no file {annotation}")
    bench = Bench.of(registry, row, annotation)
    rows = [
        (entry.plugin.name, *outcome)
        for entry, given in _chosen(str(target), files, kind, registry)
        for outcome in _outcomes(entry, given, bench)
    ]
    table = pd.DataFrame(rows, columns=["plugin", "check", "outcome", "why"])
    failed = table[table["outcome"] == FAILED].groupby(["plugin", "why"], sort=False)["check"]
    failures = [f"{name}, {listing(checks, 3)}: {why}" for (name, why), checks in failed]
    counts = table["outcome"].value_counts()
    tally = ", ".join(f"{counts.get(word, 0)} {word}" for word in (PASSED, FAILED, SKIPPED))
    return Results({"checks": table}, [f"Checks: {tally}."], [], failures)


def _chosen(
    target: str, files: list[Path], kind: str | None, registry: Registry
) -> list[tuple[Entry, dict[str, Any]]]:
    if files:
        return [(entry, {}) for entry in registry.entries() if entry.origin == files[0].name]
    written = parse_document(target, "the target").data if ": " in target else target
    try:
        name, given = name_and_parameters(written)
    except ValueError as error:
        raise InputError(str(error)) from None
    package = canonicalize_name(_package_in(Path(target)) or target)
    if entries := [
        e for e in registry.entries() if canonicalize_name(e.origin.split()[0]) == package
    ]:
        return [(entry, {}) for entry in entries]
    if all(entry.plugin.name != name for entry in registry.entries()) and _package_in(Path(target)):
        hint = f"{package} is not installed, or does not load. First: pip install -e ./{target}"
        raise InputError(hint, *registry.complaints())
    return [(entry_named(name, kind, registry), given)]


def _package_in(folder: Path) -> str | None:
    project = folder / "pyproject.toml"
    if not project.is_file():
        return None
    return str(
        tomllib.loads(project.read_text("utf-8")).get("project", {}).get("name", folder.name)
    )


def _outcomes(entry: Entry, given: dict[str, Any], bench: Bench) -> Iterator[tuple[str, str, str]]:
    try:
        bench.registry.find(entry.plugin.kind, entry.plugin.name)
    except InputError as clash:
        yield "has_its_own_name", FAILED, str(clash)
        return
    fields = {name: entry.plugin.model_fields[name] for name in required_keys(entry.plugin)}
    values = {f.alias or name: f.examples[0] for name, f in fields.items() if f.examples} | given
    if lacking := [name for name, field in fields.items() if (field.alias or name) not in values]:
        example = f"{entry.plugin.name}: {{{lacking[0]}: ...}}"
        yield "all", SKIPPED, f"check it with parameters, as '{example}', or add Field(examples=)"
        return
    try:
        plugin = entry.plugin.model_validate(values, context={"registry": bench.registry})
    except ValidationError as failure:
        raise InputError(
            *(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in failure.errors())
        ) from None
    for check in checks_for(plugin, bench):
        yield check.name, *_outcome(check, plugin)


def _outcome(check: Check, plugin: Plugin) -> tuple[str, str]:
    with blame(f"the check '{check.name}'"):
        try:
            check(plugin)
        except SkipTest as reason:
            return SKIPPED, str(reason)
        except (AssertionError, GlandwiseError) as error:
            return FAILED, str(error).strip()
    return PASSED, ""
