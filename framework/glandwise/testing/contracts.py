"""Which checks a plugin has to pass, and the checks that hold for every kind."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import SkipTest

from glandwise.errors import blame
from glandwise.plugin.base import Plugin
from glandwise.plugin.registry import Registry
from glandwise.testing.bench import Bench
from glandwise.testing.verdicts import Outputs, require, require_same
from glandwise.workers import Workers


@dataclass(frozen=True)
class Check:
    """One property of a plugin. Calling it raises `AssertionError`, or `unittest.SkipTest`."""

    name: str
    function: Callable[[Any, Bench], None]
    bench: Bench

    def __call__(self, plugin: Plugin) -> None:
        # numpy warns of the empty and degenerate inputs that the checks give on purpose.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            self.function(plugin, self.bench)


def checks_for(plugin: Plugin, bench: Bench) -> list[Check]:
    functions = [*_checks_in(_module_for(plugin)), *SHARED]
    return [Check(each.__name__.removeprefix("check_"), each, bench) for each in functions]


def check_plugin(
    plugin: Plugin, row: Mapping[str, str] = {}, annotation: str | Path | None = None
) -> None:
    """Run every check on a plugin, and raise `AssertionError` at the first that fails.

    Args:
        plugin: An instance, with the parameters to try.
        row: A value for each column of your own that the plugin reads.
        annotation: A file for an annotation reader to read.
    """
    for check in checks_for(plugin, Bench.of(Registry(), row, annotation)):
        with suppress(SkipTest):
            check(plugin)


def parametrize_with_checks(
    plugins: Iterable[Plugin], row: Mapping[str, str] = {}, annotation: str | Path | None = None
) -> Any:
    """A pytest decorator that gives a test each of `plugins` with each of its checks.

    The test takes `plugin` and `check`, and calls `check(plugin)`. `row` and `annotation` are those
    of `check_plugin`.
    """
    import pytest

    bench = Bench.of(Registry(), row, annotation)
    cases = [
        pytest.param(plugin, check, id=f"{plugin.name}-{check.name}")
        for plugin in plugins
        for check in checks_for(plugin, bench)
    ]
    return pytest.mark.parametrize(("plugin", "check"), cases)


def check_describes_itself(plugin: Plugin, bench: Bench) -> None:
    require(plugin.summary(), "Give the class a docstring: users see its first paragraph.")
    for name, field in type(plugin).model_fields.items():
        require(field.description, f"Describe `{name}`: Field(..., description='...').")


def check_parameters_can_be_saved(plugin: Plugin, bench: Bench) -> None:
    with blame("writing its parameters as JSON and reading them back"):
        saved = plugin.model_dump(mode="json", by_alias=True, exclude_unset=True)
        again = type(plugin).model_validate(saved, context={"registry": bench.registry})
    require(
        again.model_dump() == plugin.model_dump(),
        "Its parameters change when they are saved and read back, as `run.json` and models do.",
    )


def check_same_seed_gives_same_result(plugin: Plugin, bench: Bench) -> None:
    advice = "Draw random numbers only from the seed that it is given, and keep no state."
    require_same(_outputs((bench, plugin)), _outputs((bench, plugin)), advice)


def check_runs_in_a_worker(plugin: Plugin, bench: Bench) -> None:
    here = _outputs((bench, plugin))
    there = Workers(2, progress=False).map(_outputs, [(bench, plugin)] * 2, "")[0]
    advice = "It depends on its process, such as on hash() or on the order of a set."
    require_same(here, there, advice, 1e-9)


SHARED = [
    check_describes_itself,
    check_parameters_can_be_saved,
    check_same_seed_gives_same_result,
    check_runs_in_a_worker,
]


def _outputs(task: tuple[Bench, Plugin]) -> Outputs:
    bench, plugin = task  # the bench first: its registry loads the plugin's file
    outputs: Outputs = _module_for(plugin).outputs(plugin, bench)
    return outputs


def _module_for(plugin: Plugin) -> ModuleType:
    """It has `outputs`, which calls a plugin once, and functions named `check_...`."""
    return import_module(f"glandwise.testing.kinds.{plugin.kind}")


def _checks_in(module: ModuleType) -> list[Callable[[Any, Bench], None]]:
    functions = filter(inspect.isfunction, vars(module).values())
    own = (each for each in functions if each.__module__ == module.__name__)
    return [each for each in own if each.__name__.startswith("check_")]
