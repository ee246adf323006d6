"""`glandwise cache ...`"""

from typing import Annotated

import typer

import glandwise
from glandwise.cli.options import CacheDir

app = typer.Typer(help="Show and free the cache.", no_args_is_help=True)


@app.command()
def info(cache_dir: CacheDir = None) -> None:
    """Show where the cache is, and how large."""
    print(glandwise.cache_info(cache_dir))


@app.command()
def prune(
    cache_dir: CacheDir = None,
    older_than: Annotated[
        float, typer.Option(metavar="DAYS", help="Keep what was used in this many days.")
    ] = 0,
) -> None:
    """Delete entries. A run computes again what it lacks."""
    print(f"Freed {glandwise.prune_cache(cache_dir, older_than)}")
