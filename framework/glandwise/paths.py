"""Paths as users type them."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")


def typed_path(text: str | Path, folder: Path) -> Path:
    """Where a path that a user typed points. Backslashes separate folders on every system."""
    path = Path(str(text).replace("\\", "/"))
    return (folder / (path.expanduser() if path.parts[:1] == ("~",) else path)).absolute()
