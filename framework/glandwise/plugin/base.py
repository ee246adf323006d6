"""What all plugins, and all parts of a spec, have in common."""

import inspect
from abc import ABC
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from glandwise.messages import suggestion
from glandwise.paths import typed_path


class Settings(BaseModel):
    """A frozen group of spec keys. A `Path` in it is relative to the spec, and must exist."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*")
    @classmethod
    def _locate_files(cls, value: Any, info: ValidationInfo) -> Any:
        return _located(value, (info.context or {}).get("folder", Path()))

    @model_validator(mode="wrap")
    @classmethod
    def _suggest_keys(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(data)
        except ValidationError as failure:
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            details: list[InitErrorDetails] = []
            for error in failure.errors():
                kind, message = error["type"], error["msg"]
                if kind == "extra_forbidden":
                    kind = "unknown_key"
                    message = f"unknown key. {suggestion(str(error['loc'][-1]), keys)}"
                custom = PydanticCustomError(cast(Any, kind), "{text}", {"text": message})
                details.append({"type": custom, "loc": error["loc"], "input": error["input"]})
            raise ValidationError.from_exception_data(cls.__name__, details) from None


def required_keys(model: type[BaseModel]) -> list[str]:
    return [name for name, field in model.model_fields.items() if field.is_required()]


def _located(value: Any, folder: Path) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_located(item, folder) for item in value)
    if type(value) is dict:
        return {key: _located(item, folder) for key, item in value.items()}
    if not isinstance(value, Path):
        return value
    path = typed_path(value, folder)
    if not path.exists():
        raise ValueError(f"there is no file {path}")
    return path


def _paths(value: Any) -> list[Path]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [path for item in value for path in _paths(item)]
    return [value] if isinstance(value, Path) else []


class OneOf(Settings):
    """Exactly one of its keys is given."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            keys = " or ".join(f"`{name}`" for name in type(self).model_fields)
            raise ValueError(f"give either {keys}")
        return self

    @classmethod
    def in_full(cls, value: Any) -> Any:
        """A key's bare name stands for that key with its defaults."""
        return next(({n: {}} for n in cls.model_fields if value in (n, {n: None})), value)


class Plugin(Settings, ABC):
    """A method with its parameters. The fields are its keys in a spec; it holds no fitted state."""

    kind: ClassVar[str]
    """Such as `segmenter`. The class that a plugin derives from sets it."""
    name: ClassVar[str]
    """What a spec calls it. Each plugin sets its own."""
    long_name: ClassVar[str | None] = None
    """What a manuscript would call it, for the report's methods paragraph."""
    revision: ClassVar[int | None] = None
    """A saved model refuses a plugin whose source has changed. State a revision, and it refuses
    only another revision: then raise it whenever the plugin's results change."""

    @classmethod
    def summary(cls) -> str:
        """The first paragraph of the docstring."""
        return " ".join(inspect.cleandoc(cls.__doc__ or "").split("\n\n")[0].split())

    def columns(self) -> list[str]:
        """The cohort columns that it needs. `tissue.row` holds these and no others."""
        return []

    def files(self, row: Mapping[str, str]) -> list[Path]:
        """The files that it reads for a manifest row. Their content is part of the cache key.

        A relative path starts at the manifest's folder. `Path` parameters always count.
        """
        return _paths(self.model_dump())
