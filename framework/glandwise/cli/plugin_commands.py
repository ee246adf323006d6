"""`glandwise plugins ...`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

import glandwise
from glandwise.cli.options import Folder, Plugins, pairs
from glandwise.cli.output import BAD_INPUT, finish, say, show_table

app = typer.Typer(help="Find, read, start and test plugins.", no_args_is_help=True)

Kind = Annotated[
    str | None, typer.Option(metavar="KIND", help="Such as feature_family, segmenter or selector.")
]


@app.command("list")
def list_(kind: Kind = None, plugins: Plugins = None) -> None:
    """List the plugins, and any that fail to load."""
    results = glandwise.list_plugins(kind, plugins or [])
    for title, table in results["plugins"].groupby("kind", sort=False):
        show_table(str(title), table.drop(columns="kind"))
    say("warning", results.notes)


@app.command()
def show(name: str, kind: Kind = None, plugins: Plugins = None) -> None:
    """Show a plugin's parameters and features."""
    results = glandwise.show_plugin(name, kind, plugins or [])
    say("", ["\n\n".join(results.findings) + "\n"], sys.stdout)
    for title, table in results.items():
        show_table(title.capitalize(), table)


@app.command()
def new(
    name: str,
    kind: Kind = "feature_family",
    package: Annotated[
        bool, typer.Option("--package", help="Write an installable package with a test.")
    ] = False,
    out: Folder = Path(),
) -> None:
    """Write a plugin that works at once, for you to edit."""
    made = glandwise.new_plugin(name, kind or "", package=package, out=out)
    use = (
        f"Install it: pip install -e {made.absolute()}"
        if package
        else f"In a spec: plugins: [{made}]"
    )
    say("", [f"Wrote {made}", use, f"Check it: glandwise plugins check {made}"])


@app.command()
def check(
    target: Annotated[
        str, typer.Argument(help="A .py file, a package, or a plugin as 'name: {key: value}'.")
    ],
    kind: Kind = None,
    plugins: Plugins = None,
    row: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="For a column of your own that it reads."),
    ] = None,
    annotation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file for an annotation reader.")
    ] = None,
) -> None:
    """Test plugins against the contract of their kind, on simulated data."""
    results = glandwise.check_plugins(
        target, kind=kind, plugins=plugins or [], row=pairs(row), annotation=annotation
    )
    for name, checks in results["checks"].groupby("plugin", sort=False):
        remarks = checks["why"].where(checks["outcome"] == "skipped", "")
        show_table(str(name), checks[["check", "outcome"]].assign(remark=remarks))
    finish(results, failure_code=BAD_INPUT)
