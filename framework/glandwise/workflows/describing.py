"""What plugins there are, and what they take and give."""

import inspect
import json
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from glandwise.errors import InputError, blame
from glandwise.messages import suggestion
from glandwise.plugin.base import required_keys
from glandwise.plugin.features import FeatureFamily, features_of
from glandwise.plugin.kinds import KINDS, kind_named
from glandwise.plugin.registry import Entry, Registry
from glandwise.results.results import Results


def list_plugins(kind: str | None = None, plugins: Sequence[str | Path] = ()) -> Results:
    """List the plugins in the table `plugins`.

    The notes name each source that failed to load, and each clash of names.

    Args:
        kind: Only this kind, such as `segmenter`.
        plugins: Plugin files to list beside the installed ones.
    """
    registry = Registry(Path(file).absolute() for file in plugins)
    entries = registry.entries(kind_named(kind) if kind else None)
    entries.sort(key=lambda entry: (KINDS.index(entry.plugin.kind), entry.plugin.name))
    rows = [(e.plugin.kind, e.plugin.name, e.origin, e.plugin.summary()) for e in entries]
    notes = registry.complaints()
    for entry in entries:
        try:
            registry.find(entry.plugin.kind, entry.plugin.name)
        except InputError as clash:
            notes.append(str(clash))
    table = pd.DataFrame(rows, columns=["kind", "name", "from", "summary"])
    return Results({"plugins": table}, [], list(dict.fromkeys(notes)), [])


def show_plugin(name: str, kind: str | None = None, plugins: Sequence[str | Path] = ()) -> Results:
    """Describe a plugin in the findings, and in the tables `parameters` and `features`.

    Args:
        name: Its name in a spec.
        kind: Its kind, if several kinds have that name.
        plugins: Plugin files to load beside the installed ones.
    """
    registry = Registry.with_plugins(plugins)
    entry = entry_named(name, kind, registry)
    plugin = entry.plugin
    tables = {"parameters": parameter_table(plugin)}
    if issubclass(plugin, FeatureFamily) and not required_keys(plugin):
        with blame(f"feature family '{name}'"):
            tables["features"] = feature_table(plugin())
    heading = f"{name}: {plugin.kind.replace('_', ' ')}, from {entry.origin}"
    return Results(tables, [heading, inspect.cleandoc(plugin.__doc__ or "")], [], [])


def entry_named(name: str, kind: str | None, registry: Registry) -> Entry:
    entries = registry.entries(kind_named(kind) if kind else None)
    kinds = sorted({entry.plugin.kind for entry in entries if entry.plugin.name == name})
    if not kinds:
        hint = suggestion(name, (entry.plugin.name for entry in entries))
        raise InputError(" ".join([f"there is no plugin '{name}'.", hint, *registry.complaints()]))
    if len(kinds) > 1:
        raise InputError(f"'{name}' is a {' and a '.join(kinds)}. Say which with --kind.")
    return registry.find(kinds[0], name)


def parameter_table(model: type[BaseModel], without: Collection[str] = ()) -> pd.DataFrame:
    def default(name: str) -> str:
        value = model.model_fields[name].get_default(call_default_factory=True)
        return json.dumps(value, default=lambda v: {} if isinstance(v, BaseModel) else str(v))

    rows = [
        (
            field.alias or name,
            "required" if field.is_required() else default(name),
            field.description or "",
        )
        for name, field in model.model_fields.items()
        if name not in without
    ]
    return pd.DataFrame(rows, columns=["key", "default", "meaning"])


def feature_table(family: FeatureFamily) -> pd.DataFrame:
    rows = [
        (feature.name, feature.unit, feature.description)
        for feature in features_of(*family.features())
    ]
    return pd.DataFrame(rows, columns=["feature", "unit", "meaning"])
