"""An output folder that never mixes two runs, and never loses a file that is not ours."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from glandwise.digests import sha256
from glandwise.errors import InputError
from glandwise.messages import listing

STATE = ".glandwise"
LAST = "run.json"  # goes first and comes last, so it marks a whole set of results

Ledger = dict[str, list[str]]
"""The digests with which a command wrote each of its files."""


@contextmanager
def publishing(
    folder: Path,
    command: str,
    expected: Iterable[str],
    inputs: Iterable[Path] = (),
    origins: Mapping[str, Path] | None = None,
) -> Iterator[Path]:
    """Gives an empty folder to write to. Its files move into `folder` only if all went well.

    `expected` names files that will be written, so that a clash shows before the work is done.
    With `origins`, which gives each file's input, earlier files stay, and one is replaced only by
    another from the same input.
    """
    replace_all = origins is None
    state = folder.absolute() / STATE
    try:
        state.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(state / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"another run is writing to {folder}. Wait, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}") from None
    with lock:
        # The workers of a killed run may still write to its folder, so each run has its own.
        ledger_file, staging = state / f"{command}.json", state / f"staging-{uuid.uuid4().hex}"
        ledger = _read_ledger(ledger_file, folder)
        expected = list(expected)
        at_risk = [*expected, *ledger] if replace_all else expected
        _refuse_clashes(folder, at_risk, ledger)
        if lost := {(folder / name).resolve() for name in at_risk} & {
            file.resolve() for file in inputs
        }:
            raise InputError(
                f"the run would replace its own input {min(lost)}. Choose another folder."
            )
        made_from = _check_origins(folder, state / f"{command}-origins.json", origins or {})
        for abandoned in state.glob("staging-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            if made_from:
                _write_ledger(state / f"{command}-origins.json", made_from)
            _move_in(staging, folder, ledger_file, ledger, replace_all)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def replacing(file: Path, is_ours: Callable[[Path], bool], what: str) -> Iterator[Path]:
    """Gives a file to write to. It takes the place of `file` only if all went well."""
    if file.is_dir():
        raise InputError(f"{file} is a folder: name a file")

    def refuse_anothers() -> None:
        if file.is_file() and file.stat().st_size and not is_ours(file):
            raise InputError(
                f"{file} exists and is no {what} of ours, or was edited. Choose another name."
            )

    refuse_anothers()
    if file.exists() and not file.is_file():  # such as standard output
        yield file
        return
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise InputError(f"cannot write to the folder {file.parent}: {error.strerror}") from None
    try:
        yield partial
        refuse_anothers()  # it may have been edited during the work
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _read_ledger(file: Path, folder: Path) -> Ledger:
    try:
        ledger: Ledger = json.loads(file.read_bytes())["files"]
    except FileNotFoundError, ValueError:
        return {}  # without it no file counts as ours, so none is replaced
    inside = folder.resolve()
    return {
        name: d for name, d in ledger.items() if (folder / name).resolve().is_relative_to(inside)
    }


def _write_ledger(file: Path, ledger: Ledger) -> None:
    with replacing(file, lambda _: True, "ledger") as fresh:
        fresh.write_text(json.dumps({"format": 1, "files": ledger}))


def _refuse_clashes(folder: Path, names: Iterable[str], ledger: Ledger) -> None:
    present = [name for name in dict.fromkeys(names) if (folder / name).exists()]
    foreign = [
        n for n in present if (folder / n).is_dir() or sha256(folder / n) not in ledger.get(n, [])
    ]
    if foreign:
        raise InputError(
            f"{folder} holds files that would be replaced, and that glandwise did not write or "
            f"that were changed since: {listing(foreign)}. Move them, or choose another folder."
        )


def _check_origins(folder: Path, record: Path, origins: Mapping[str, Path]) -> Ledger:
    """Gives each file's input as a path from the folder, so that both can move together."""
    known = _read_ledger(record, folder)
    new = {
        name: [os.path.relpath(file.resolve(), folder.resolve())] for name, file in origins.items()
    }
    for name, origin in new.items():
        if (folder / name).exists() and known.get(name) != origin:
            other = (folder / known[name][0]).resolve() if name in known else "another image, maybe"
            raise InputError(
                f"{folder / name} was made from {other}, and {origins[name]} would replace it. "
                "Choose another folder, or delete that image's files."
            )
    return known | new


def _move_in(
    staging: Path, folder: Path, ledger_file: Path, ledger: Ledger, replace_all: bool
) -> None:
    files = (file for file in staging.rglob("*") if file.is_file())
    new = {file.relative_to(staging).as_posix(): [sha256(file)] for file in files}
    old = list(ledger) if replace_all else []
    _refuse_clashes(folder, [*new, *old], ledger)
    # Until the move is over, the ledger owns both sets: a kill then leaves no orphan.
    _write_ledger(ledger_file, {n: ledger.get(n, []) + new.get(n, []) for n in {*ledger, *new}})
    for name in sorted(old, key=lambda name: name != LAST):
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (folder / parent).rmdir()
    for name in sorted(new, key=lambda name: name == LAST):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    _write_ledger(ledger_file, new if replace_all else ledger | new)
