"""Plugins that are given as classes, as in a notebook, and so may have no file."""

import inspect
from types import CodeType, FunctionType, ModuleType
from typing import Any

from glandwise.digests import digest
from glandwise.errors import InputError
from glandwise.plugin.base import Plugin

PYDANTIC_OWN = ("__", "_abc_", "model_")


def pack_classes(classes: tuple[type[Plugin], ...]) -> bytes:
    """For a worker: the classes with the functions and variables that they use."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(classes))
    except Exception as error:  # any object may refuse in its own way
        raise InputError(
            f"a plugin class uses something that cannot be sent to a worker ({error}). Make that "
            "inside its method, or run with jobs=1."
        ) from None


def digest_class(plugin: type[Plugin]) -> str:
    """Of what it computes: its code, and the functions and variables beside it that it uses."""
    return digest(_describe(plugin, plugin.__module__, set()))


def _describe(value: Any, module: str, seen: set[int]) -> Any:
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_describe(c, module, seen) for c in value.co_consts]
    if isinstance(value, property | classmethod | staticmethod):
        value = value.fget if isinstance(value, property) else value.__func__
    if isinstance(value := inspect.unwrap(getattr(value, "py_func", value)), type | FunctionType):
        if value.__module__ != module or id(value) in seen:
            return value.__module__, value.__qualname__
        seen.add(id(value))
        parts = _parts_of_class(value) if isinstance(value, type) else _parts_of_function(value)
        return [_describe(part, module, seen) for part in parts]
    import joblib

    try:
        return joblib.hash(value)
    except Exception:  # it cannot be pickled, so it is no data
        return type(value).__name__


def _parts_of_class(kind: type) -> list[Any]:
    own = {name: part for name, part in vars(kind).items() if not name.startswith(PYDANTIC_OWN)}
    return [*kind.__bases__, *own, *own.values()]


def _parts_of_function(function: FunctionType) -> list[Any]:
    codes, known = [function.__code__], function.__globals__
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    used = [known[name] for code in codes for name in code.co_names if name in known]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *used, *enclosed]
