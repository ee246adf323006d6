"""Files as this process first met them: it goes on running the code that it loaded then."""

import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from glandwise.digests import digest, sha256
from glandwise.watching import watching

PREFIX = "glandwise_file_"
Stamp = tuple[int, int, int] | None

_met: dict[Path, tuple[Stamp, str]] = {}
_packages: dict[str, list[Path]] = {}
LOADING = threading.RLock()  # a Dask worker runs tasks in threads


def first_digest(file: Path) -> str:
    """Empty for a file that is not there."""
    if file not in _met:
        _met[file] = _stamp(file), _digest(file)
    return _met[file][1]


def find_edited(files: Iterable[Path]) -> list[Path]:
    """Those whose content is no longer what this process first met."""
    touched = (file for file in files if file in _met and _stamp(file) != _met[file][0])
    return [file for file in touched if _digest(file) != _met[file][1]]


def package_files(module: str) -> list[Path]:
    """The source of the package that an imported module belongs to."""
    package = module.partition(".")[0]
    if package not in _packages:
        top = sys.modules[package]
        files = [file for path in getattr(top, "__path__", ()) for file in Path(path).rglob("*.py")]
        files = [file for file in files if ".ipynb_checkpoints" not in file.parts]
        _packages[package] = sorted(files) or [Path(str(top.__file__))]
    return _packages[package]


@cache
def package_digest(module: str) -> str:
    return digest([*map(first_digest, package_files(module))])


def run_file(file: Path, source: bytes) -> ModuleType:
    """A plugin file's module. It is named by its content, so an edited file is run afresh."""
    name = PREFIX + digest(str(file), source)[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(__file__=str(file), __source__=source)
        try:
            with watching() as watch:
                # Not through the import system, whose bytecode cache can miss a quick edit.
                exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        vars(module)["__files_read__"] = watch.files() - installed_files() - {file}
    return sys.modules[name]


def forget_edited() -> None:
    """If a helper or a data file of a plugin file has changed, they are all imported afresh."""
    if find_edited(local := set(_met) - installed_files()):
        forget(local)


def forget(files: set[Path]) -> None:
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if name.startswith(PREFIX) or (name != "__main__" and file and Path(file) in files):
            del sys.modules[name]
    for file in files:
        _met.pop(file, None)
        if file.suffix == ".py":
            with suppress(OSError):
                Path(cache_from_source(str(file))).unlink()


def doubtful(files: Iterable[Path]) -> set[Path]:
    """New helpers that were saved after Python may have imported or compiled them."""
    new = [
        f for f in set(files) - set(_met) - installed_files() if f.suffix == ".py" and f.exists()
    ]
    if not new:
        return set()
    import psutil

    started = psutil.Process().create_time() - 2  # it is known to about a second

    def is_doubtful(file: Path) -> bool:
        compiled = Path(cache_from_source(str(file)))
        since = min(started, compiled.stat().st_mtime) if compiled.exists() else started
        return file.stat().st_ctime > since

    return set(filter(is_doubtful, new))


def installed_files() -> set[Path]:
    """Those of installed plugin packages, which cannot be imported afresh."""
    return {file for files in _packages.values() for file in files}


def _stamp(file: Path) -> Stamp:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _digest(file: Path) -> str:
    return sha256(file) if file.is_file() else ""
