"""From a document to a checked spec, with every error at once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from glandwise.errors import InputError
from glandwise.messages import suggestion
from glandwise.paths import typed_path
from glandwise.plugin.base import Plugin
from glandwise.plugin.reference import as_list
from glandwise.plugin.registry import Registry
from glandwise.spec.document import Document, data_document, read_document
from glandwise.spec.model import Methods, Spec

SpecSource = str | Path | Mapping[str, Any]
"""A YAML file's path, or the same keys as a mapping, whose paths start at the current folder."""

WANTS_TEXT = {"string_type", "path_type", "literal_error", "enum"}
NOT_A_MAPPING = {"model_type", "dict_type", "model_attributes_type"}


@dataclass(frozen=True)
class Loaded[Model: Methods]:
    spec: Model
    registry: Registry
    document: Document


def load_spec(source: SpecSource) -> Loaded[Spec]:
    if isinstance(source, Mapping):
        return validate_document(Spec, data_document(source, "spec"), Path.cwd())
    path = Path(source)
    document = read_document(path)
    if isinstance(document.data, dict):
        document.data.setdefault("name", path.stem)
    return validate_document(Spec, document, path.absolute().parent)


def validate_document[Model: Methods](
    model: type[Model], document: Document, folder: Path
) -> Loaded[Model]:
    if not isinstance(document.data, dict):
        raise InputError(f"{document.name} is no spec: it needs at least the key `cohort`")
    registry = _registry(document, folder)
    while True:
        try:
            spec = model.model_validate(
                document.data, context={"registry": registry, "folder": folder}
            )
        except ValidationError as failure:
            errors = failure.errors()
            places = [document.find(e["loc"]) for e in errors if e["type"] in WANTS_TEXT]
            if sum(map(document.restore_text, places)):
                continue
            errors.sort(key=lambda error: document.lines.get(document.find(error["loc"]), 0))
            document.problems += [_message(error, document) for error in errors]
        if document.problems:
            raise InputError(*dict.fromkeys(document.problems))
        return Loaded(spec, registry, document)


def _registry(document: Document, folder: Path) -> Registry:
    written = as_list(document.data.get("plugins"))
    files = {
        document.find(("plugins", index)): typed_path(name, folder)
        for index, name in enumerate(written)
        if isinstance(name, str | Path)
    }
    if any(isinstance(each, Plugin) for each in written):
        raise InputError(
            "plugins: give the class itself, without (). Its parameters go where it is used."
        )
    if classes := [each for each in written if isinstance(each, type)]:
        document.data["plugins"] = [each for each in written if each not in classes]
    registry = Registry((file for file in files.values() if file.exists()), classes=classes)
    for place, file in files.items():
        if cause := registry.failures.pop(str(file), None):
            document.problems.append(
                f"{document.describe(place)}: {file.name} failed to load: {cause}"
            )
    return registry


def _message(error: ErrorDetails, document: Document) -> str:
    kind, given, text = error["type"], error["input"], error["msg"]
    if kind == "missing":
        text = f"the key `{error['loc'][-1]}` is required"
    elif kind == "value_error":
        text = text.removeprefix("Value error, ")
    elif kind == "literal_error" and (choices := re.findall(r"'([^']*)'", text)):
        text = f"'{given}' is not valid. {suggestion(str(given), choices)}"
    elif kind == "too_short" and not given:
        text = "should not be empty"
    elif kind != "unknown_key":
        rules = {"path_type": "should be a file's path"}
        rules |= dict.fromkeys(NOT_A_MAPPING, "should be `key: value` pairs")
        rule = rules.get(kind, text.removeprefix("Input "))
        text = f"{rule}, but is {'empty' if given is None else format(repr(given), '.60')}"
    return f"{document.describe(document.find(error['loc']))}: {text}"
