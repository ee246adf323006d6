"""What error messages and the report's sentences are made of."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from glandwise.errors import InputError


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
