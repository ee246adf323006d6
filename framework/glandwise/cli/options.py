"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from glandwise.errors import InputError

Spec = Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML spec.")]
Images = Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Images or slides.")]
Folder = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="Where to write.")]
Csv = Annotated[Path, typer.Option("--out", "-o", metavar="FILE.csv", help="The table to write.")]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", help="Workers. Default: one a core.")]
CacheDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: the user's cache folder.")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")]
Mpp = Annotated[float | None, typer.Option(help="um per pixel. Default: what the file states.")]
Choice = Annotated[
    str, typer.Option(metavar="NAME", help="As in a spec: 'name' or 'name: {key: value}'.")
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A file with plugins of your own."),
]
Headers = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=HEADER", help="Where the file has another header than our name."),
]


def pairs(options: list[str] | None) -> dict[str, str]:
    if wrong := [option for option in options or [] if "=" not in option]:
        raise InputError(f"write '{wrong[0]}' as NAME=VALUE")
    return dict(option.split("=", 1) for option in options or [])
