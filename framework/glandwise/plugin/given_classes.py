"""Plugins that are given as classes, as in a notebook, and so may have no file."""

import dis
import hashlib
import inspect
import io
import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from glandwise.digests import digest
from glandwise.errors import InputError
from glandwise.plugin.base import Plugin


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
    return _digest_value(plugin, plugin.__module__, set())


def _digest_value(value: Any, module: str, seen: set[int]) -> str:
    """pickle walks through any data. Code from `module` that it meets there is digested too."""

    def stand_in(part: Any) -> str | None:
        if isinstance(part, ModuleType):
            return part.__name__
        if isinstance(part, set | frozenset):  # their order differs between processes
            return digest(sorted(_digest_value(each, module, seen) for each in part))
        if isinstance(part, property | classmethod | staticmethod):
            part = part.fget if isinstance(part, property) else part.__func__
        if callable(part) and not isinstance(part, type):
            part = inspect.unwrap(part)  # also what numba or `cache` has wrapped
        if not isinstance(part, type | FunctionType | CodeType):
            return None
        if not isinstance(part, CodeType) and (part.__module__ != module or id(part) in seen):
            return f"{part.__module__}.{part.__qualname__}"
        seen.add(id(part))
        return digest([_digest_value(each, module, seen) for each in _parts_of(part)])

    pickler = pickle.Pickler(content := io.BytesIO(), protocol=5)
    pickler.persistent_id, pickler.fast = stand_in, True  # type: ignore[method-assign]
    try:
        pickler.dump(value)
    except Exception as error:  # any object may refuse in its own way
        raise InputError(
            f"a plugin class uses a {type(value).__name__} whose content cannot be recorded "
            f"({error}). Make that inside its method, or move the class into a plugin file."
        ) from None
    return hashlib.sha256(content.getvalue()).hexdigest()


def _parts_of(code: type | FunctionType | CodeType) -> list[Any]:
    if isinstance(code, CodeType):
        return [code.co_code, code.co_names, *code.co_consts]
    if isinstance(code, type):
        own = {name: part for name, part in vars(code).items() if _is_written(name, part)}
        private = getattr(code, "__private_attributes__", {}).values()
        defaults = [(each.default, each.default_factory) for each in private]
        return [*code.__bases__, *own, *own.values(), *defaults]
    used = [
        code.__globals__[name] for name in _read_globals(code.__code__) if name in code.__globals__
    ]
    enclosed = [cell.cell_contents for cell in code.__closure__ or ()]
    return [code.__code__, code.__defaults__, code.__kwdefaults__, *used, *enclosed]


def _is_written(name: str, part: Any) -> bool:
    """Python and pydantic add much to a class that its author did not write."""
    if name.startswith(("__annotate", "_abc_")):
        return False
    return isinstance(part, FunctionType) or not name.startswith("__")


def _read_globals(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _read_globals(step.argval)
