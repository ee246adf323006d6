"""What commands print. Messages go to standard error, and tables to standard output."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from glandwise.messages import listing

if TYPE_CHECKING:
    from pandas import DataFrame

    from glandwise.results.results import Results

BAD_INPUT, SOME_FAILED = 2, 3
MANY = 6
PIPE_WIDTH = 400  # a row stays on one line, for grep
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(kind: str, messages: Sequence[str], stream: TextIO | None = None) -> None:
    for message in messages:
        print(_printable(f"{kind}: {message}" if kind else message), file=stream or sys.stderr)


def finish(results: Results, last: str = "", failure_code: int = SOME_FAILED) -> None:
    """Of a run, only what its report opens with is printed."""
    from glandwise.results.terms import Glossary

    explain = Glossary(results.terms).explain
    if not results.answers:
        say("note", results.notes)
    say("", [f"{text} {explain(text)}".rstrip() for text in results.answers or results.findings])
    say("warning", [f"{text} {explain(text)}".rstrip() for text in results.warnings])
    say("failed", group_failures(results.failures))
    say("", [last] if last else [])
    if results.failures:
        sys.exit(failure_code)


def group_failures(messages: Sequence[str]) -> list[str]:
    """One message for many files that have the same fault."""
    by_fault = defaultdict(list)
    for message in messages:
        parts = re.fullmatch(r"(.+?\.\w+) (.*)", message)
        by_fault[parts[2] if parts else message].append((parts[1] if parts else "", message))
    lines: list[str] = []
    for fault, alike in by_fault.items():
        files, whole = zip(*alike, strict=True)
        lines += (
            [f"each of {listing(files, 3)} {fault}"] if len(files) > MANY and all(files) else whole
        )
    return lines


def show_table(title: str, table: DataFrame) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if table.empty:
        return
    grid = Table(title=title, title_justify="left", title_style="bold", box=SIMPLE_HEAD)
    for column in table.columns:
        grid.add_column(Text(_printable(str(column))), overflow="fold")
    for row in table.itertuples(index=False):
        grid.add_row(*(Text(_printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else PIPE_WIDTH).print(grid)


def _printable(text: str) -> str:
    """A user's text must neither steer the terminal nor fail to print on it."""
    encoding = sys.stdout.encoding
    return _CONTROL.sub("?", text).encode(encoding, "backslashreplace").decode(encoding)
