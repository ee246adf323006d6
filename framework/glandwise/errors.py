"""The errors that glandwise raises, by who has to act."""

import re
import traceback
from collections.abc import Iterator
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
        """Each problem, as one message."""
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
    text = "".join(report.format())
    if re.search("read-?only(?! file)", str(error), re.IGNORECASE):
        text += READ_ONLY_ADVICE
    return text
