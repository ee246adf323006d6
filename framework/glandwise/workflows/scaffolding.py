"""A new plugin that works at once."""

import re
from keyword import iskeyword
from pathlib import Path

from glandwise.errors import InputError
from glandwise.paths import TEMPLATES
from glandwise.plugin.kinds import kind_named
from glandwise.plugin.registry import Registry


def new_plugin(
    name: str, kind: str = "feature_family", *, package: bool = False, out: str | Path = "."
) -> Path:
    """Write a plugin that works at once, and return its path.

    Args:
        name: Lower-case letters, digits and underscores.
        kind: Such as `feature_family`, `segmenter` or `analysis`.
        package: Whether to write an installable package with a test, rather than `NAME.py`.
        out: The folder to write into.
    """
    kind = kind_named(kind)
    if not re.fullmatch("[a-z][a-z0-9]*(_[a-z0-9]+)*", name):
        raise InputError(f"'{name}' must be lower-case letters, digits and _, like wall_nuclei")
    for entry in Registry().entries(kind):
        if entry.plugin.name == name:
            raise InputError(f"{entry.origin} already has '{name}'. Choose another name.")
    target = Path(out, name if package else f"{name}.py")
    if target.exists():
        raise InputError(f"{target} exists. Choose another name, or move it.")
    templates = {target: f"{kind}.py"}
    if package:
        templates = {
            target / "pyproject.toml": "pyproject.txt",
            target / f"glandwise_{name}" / "__init__.py": f"{kind}.py",
            target / "tests" / f"test_{name}.py": "test.txt",
        }
    class_name = name.title().replace("_", "")
    code = (TEMPLATES / f"{kind}.py").read_text("utf-8")
    if iskeyword(class_name) or re.search(rf"import .*\b{class_name}\b", code):
        class_name += "Plugin"  # it would hide a name that the file uses
    for file, template in templates.items():
        text = (TEMPLATES / template).read_text("utf-8")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.replace("MyPlugin", class_name).replace("my_plugin", name), "utf-8")
    return target
