"""The errors that glandwise raises, by who has to act."""

import difflib
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

CORE = Path(__file__).parent
READ_ONLY_ADVICE = "Other plugins share its inputs. Change a copy: `areas = glands.areas.copy()`."


class GlandwiseError(Exception):
    """Base of all errors that glandwise raises on purpose."""


class InputError(GlandwiseError):
    """The user's input is wrong. Each argument is one problem, with its place and its cause."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        return "\n".join(self.problems)


class RegionError(InputError):
    """One slide or region cannot be used. A run lists it in `excluded.csv` and goes on."""


class PluginError(GlandwiseError):
    """A plugin raised or broke its contract. The message holds its name and the traceback."""


@contextmanager
def blame(plugin: str) -> Iterator[None]:
    """Turn an unexpected error into one that names the plugin and survives a worker's pickling."""
    try:
        yield
    except GlandwiseError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{plugin} failed:\n{_own_traceback(error)}") from None


def _own_traceback(error: BaseException) -> str:
    """From the plugin's first frame on."""
    report = traceback.TracebackException.from_exception(error)
    own = dropwhile(lambda frame: CORE in Path(frame.filename).parents, report.stack)
    report.stack[:] = list(own) or report.stack
    advice = READ_ONLY_ADVICE * bool(re.search("read-?only(?! file)", str(error), re.IGNORECASE))
    return "".join(report.format()) + advice


class Problems:
    """Gathers input errors, so that the user sees all of them at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, *problems: str) -> None:
        self.found += problems

    @contextmanager
    def gather(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(*(prefix + problem for problem in error.problems))

    def raise_any(self) -> None:
        if self.found:
            raise InputError(*dict.fromkeys(self.found))


def listing(items: Iterable[object], most: int = 12) -> str:
    """`a, b, c`, cut short after `most` items."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def in_words(items: Iterable[object], joint: str = "and") -> str:
    """`a, b and c`."""
    *others, last = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest valid choice, or else lists the choices."""
    by_key = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(wrong.casefold(), by_key, n=1):
        return f"Did you mean '{by_key[nearest[0]]}'?"
    return f"Choose from: {listing(by_key.values())}." if by_key else "There is none to choose."
