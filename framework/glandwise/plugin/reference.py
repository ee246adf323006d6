"""How a spec, or a plugin's parameter, names a plugin: `name` or `name: {parameters}`."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from glandwise.errors import InputError
from glandwise.plugin.base import Plugin
from glandwise.plugin.registry import Registry

Item = TypeVar("Item")
Kind = TypeVar("Kind", bound=Plugin)

Choice = str | Mapping[str, Any]
"""A plugin as in a spec: `"kmeans"`, or `{"kmeans": {"min_area_um2": 400}}`."""

ALIAS = r"^\w[\w +-]{0,63}$"  # it becomes a folder's name or a column's prefix
KIND_KEY = "x-plugin-kind"


class Reference[Kind: Plugin]:
    """A checked mention of a plugin. As a field's type, write `Reference[Selector]`.

    `study.registry.build(reference)` gives the plugin itself. `name` is the plugin's name, `alias`
    its name in the results, and `resolved` holds all its parameters.
    """

    # It is no dataclass, because pydantic would then ask the spec for these attributes.
    def __init__(self, plugin: Plugin, alias: str, given: dict[str, Any], folder: Path) -> None:
        self.kind, self.name = plugin.kind, plugin.name
        self.alias = alias
        """Its name in the results: `as`, or else `name`."""
        self.given, self.folder = given, folder
        """The parameters as written, and where their paths start."""
        self.targets: tuple[str, ...] = getattr(plugin, "targets", ())
        self.resolved = plugin.model_dump(mode="json", by_alias=True)
        """All parameters, defaults included."""

    def __str__(self) -> str:
        alias = "" if self.alias == self.name else f" (as '{self.alias}')"
        return f"{self.kind.replace('_', ' ')} '{self.name}'{alias}"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        kind = get_args(source)[0].kind
        return core_schema.with_info_plain_validator_function(
            lambda value, info: _checked(kind, value, info.context or {}),
            json_schema_input_schema=core_schema.any_schema(
                metadata={"pydantic_js_updates": {KIND_KEY: kind}}
            ),
            serialization=core_schema.plain_serializer_function_ser_schema(_written),
        )


def reference_to(kind: str, written: Any, registry: Registry) -> Reference[Any]:
    """A reference that is made in code. Its paths start at the current folder."""
    return _checked(kind, written, {"registry": registry})


def build_plugin(kind: str, choice: Plugin | Choice) -> Any:
    """The plugin itself, or the installed one that a name or `{name: parameters}` stands for."""
    if isinstance(choice, Plugin):
        return choice
    registry = _find_installed()
    return registry.build(reference_to(kind, choice, registry))


_find_installed = cache(Registry)  # a scikit-learn step asks for its plugin in every fit


def references_in(value: Any, registry: Registry) -> Iterator[Reference[Any]]:
    """All references in a part of a spec, those in plugins' parameters included."""
    if isinstance(value, Reference):
        yield value
        value = registry.build(value)
    if isinstance(value, BaseModel):
        value = [part for _, part in value]
    if isinstance(value, list):
        for item in value:
            yield from references_in(item, registry)


def _written(reference: Reference[Plugin]) -> dict[str, Any]:
    alias = {} if reference.alias == reference.name else {"as": reference.alias}
    return {reference.name: reference.resolved | alias}


def _checked(kind: str, value: Any, context: dict[str, Any]) -> Reference[Plugin]:
    if isinstance(value, Reference):
        return value
    context = {"folder": Path.cwd(), **context}
    if "registry" not in context:
        context["registry"] = Registry()
    name, given = name_and_parameters(value)
    try:
        plugin = context["registry"].find(kind, name).plugin
    except InputError as error:
        raise ValueError(str(error)) from None
    alias = given.pop("as", name)
    # Validated under its name, an error's location is the path to it in the spec.
    built = _under_name(plugin).validate_python({name: given}, context=context)[name]
    alias = _under_name(Alias).validate_python({name: {"as": alias}})[name]["as"]
    return Reference(built, alias, given, context["folder"])


def name_and_parameters(value: Any) -> tuple[str, dict[str, Any]]:
    if isinstance(value, str):
        return value, {}
    if isinstance(value, dict) and len(value) == 1:
        [(name, parameters)] = value.items()
        if parameters is None or isinstance(parameters, dict):
            return name, dict(parameters or {})
    if isinstance(value, Plugin) or (isinstance(value, type) and issubclass(value, Plugin)):
        name = getattr(value, "name", "its name")
        raise ValueError(f"list the class under `plugins`, and write '{name}' here")
    if isinstance(value, dict) and len(value) > 1:
        first, second, *_ = value
        raise ValueError(
            f"'{second}' stands beside '{first}'. Indent it further if it is a parameter, "
            "or start it with '- ' if it is another plugin."
        )
    raise ValueError(f"write a plugin as `name` or `name: {{parameter: value}}`, not {value!r}")


def _usable_alias(alias: str) -> str:
    if not re.fullmatch(ALIAS, alias):
        raise ValueError(f"'{alias}' must be up to 64 letters, digits, spaces, _, + and -")
    return alias


Alias = dict[str, Annotated[str, AfterValidator(_usable_alias)]]


@cache
def _under_name(inner: Any) -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(dict[str, inner])


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _distinct(references: list[Reference[Plugin]]) -> list[Reference[Plugin]]:
    aliases = [reference.alias.casefold() for reference in references]
    for reference, alias in zip(references, aliases, strict=True):
        if aliases.count(alias) > 1:
            raise ValueError(f"'{reference.alias}' is listed twice. Rename one with `as`.")
    return references


OneOrMore = Annotated[list[Item], BeforeValidator(as_list)]
"""A list, for which a single item may stand."""

References = Annotated[OneOrMore[Reference[Kind]], AfterValidator(_distinct)]
"""A list of plugins of one kind, with distinct names. Write `References[Selector]`."""
