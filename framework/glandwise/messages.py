"""What error messages and the report's sentences are made of."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from glandwise.errors import InputError


class Problems:
    """Gathers input errors, so that the user sees all of them at once.

    >>> problems = Problems()
    >>> with problems.gather("age: "):
    ...     raise InputError("it is negative")
    >>> problems.found
    ['age: it is negative']
    """

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, *problems: str) -> None:
        """Note one or more messages."""
        self.found += problems

    @contextmanager
    def gather(self, prefix: str = "") -> Iterator[None]:
        """Note an `InputError` that the block raises, with `prefix` before each message."""
        try:
            yield
        except InputError as error:
            self.add(*(prefix + problem for problem in error.problems))

    def raise_any(self) -> None:
        """Raise one `InputError` with all distinct messages, if there are any."""
        if self.found:
            raise InputError(*dict.fromkeys(self.found))


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join `items` with commas, and cut the list short after `most` of them.

    >>> listing("abcde", most=3)
    'a, b, c and 2 more'
    """
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def in_words(items: Iterable[object], joint: str = "and") -> str:
    """Join `items` as a sentence would, with `joint` before the last.

    >>> in_words(["a", "b", "c"], "or")
    'a, b or c'
    """
    *others, last = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices` to `wrong`, or else lists them.

    >>> suggestion("lable", ["site", "label"])
    "Did you mean 'label'?"
    """
    by_key = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(wrong.casefold(), by_key, n=1):
        return f"Did you mean '{by_key[nearest[0]]}'?"
    return f"Choose from: {listing(by_key.values())}." if by_key else "There is none to choose."
