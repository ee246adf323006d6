"""The commands. Each calls the function of the same name in the Python API."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import glandwise
from glandwise.cli import cache_commands, plugin_commands
from glandwise.cli.options import (
    CacheDir,
    Choice,
    Csv,
    Folder,
    Headers,
    Images,
    Jobs,
    Mpp,
    NoCache,
    Plugins,
    Spec,
    pairs,
)
from glandwise.cli.output import BAD_INPUT, finish, group_failures, say, show_table
from glandwise.errors import GlandwiseError, InputError
from glandwise.scheduling.collecting import spare_garbage_collection

app = typer.Typer(
    help="Gland morphology in H&E tissue: features that hold up across hospitals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.add_typer(plugin_commands.app, name="plugins")
app.add_typer(cache_commands.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"glandwise {version('glandwise')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Options that stand before the command."""


@app.command()
def demo(out: Folder = Path("demo"), jobs: Jobs = None) -> None:
    """Simulate a four-site cohort, and run a whole study on it."""
    results = glandwise.demo(out, jobs=jobs)
    finish(
        results, f"Report: {out / 'results' / 'report.html'}\nSpec to edit: {out / 'study.yaml'}"
    )


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="A folder of slides and annotations.")],
    mpp: Mpp = None,
) -> None:
    """Write a starter manifest and spec for a folder."""
    finish(glandwise.init(folder, mpp=mpp))


@app.command()
def validate(spec: Spec) -> None:
    """Check a spec and its cohort, without computing anything."""
    results = glandwise.validate(spec)
    show_table("Regions", results["counts"])
    show_table("Annotation classes", results["annotation_classes"])
    show_table("Features", results["families"])
    verdict = "A run would leave out what failed." if results.failures else "Ready to run."
    finish(results, verdict, BAD_INPUT)


@app.command()
def run(
    spec: Spec,
    out: Folder,
    jobs: Jobs = None,
    cache_dir: CacheDir = None,
    no_cache: NoCache = False,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Try it on N regions.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")
    ] = None,
) -> None:
    """Measure a spec's cohort, and run its analyses."""
    results = glandwise.run(
        spec,
        out,
        jobs=jobs,
        cache_dir=cache_dir,
        cache=not no_cache,
        sample=sample,
        scheduler=scheduler,
    )
    finish(results, f"Report: {out / 'report.html'}")


@app.command()
def segment(
    images: Images,
    out: Folder,
    mpp: Mpp = None,
    segmenter: Choice = "pretrained",
    normalizer: Choice = "none",
    plugins: Plugins = None,
    jobs: Jobs = None,
) -> None:
    """Write each image's glands as GeoJSON, labels and an overlay."""
    results = glandwise.segment(
        images,
        out,
        mpp=mpp,
        segmenter=segmenter,
        normalizer=normalizer,
        plugins=plugins or [],
        jobs=jobs,
    )
    finish(results, f"Written to {out}")


@app.command()
def extract(
    images: Images,
    out: Csv,
    mpp: Mpp = None,
    annotation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Outlines of regions.")
    ] = None,
    segmenter: Choice = "pretrained",
    normalizer: Choice = "none",
    nuclei: Annotated[
        str | None, typer.Option(metavar="NAME", help="What finds the nuclei. Default: blobs.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option("--family", metavar="NAME", help="Once for each. Default: as in a spec."),
    ] = None,
    plugins: Plugins = None,
    jobs: Jobs = None,
    cache_dir: CacheDir = None,
    no_cache: NoCache = False,
) -> None:
    """Write the features of images, without a spec."""
    results = glandwise.extract(
        images,
        out,
        mpp=mpp,
        annotation=annotation,
        segmenter=segmenter,
        normalizer=normalizer,
        nuclei=nuclei,
        features=features or None,
        plugins=plugins or [],
        jobs=jobs,
        cache_dir=cache_dir,
        cache=not no_cache,
    )
    finish(results, f"Written to {out}")


@app.command()
def train_segmenter(
    manifest: Annotated[Path, typer.Argument(help="A manifest with a `truth` column.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    segmenter: Annotated[str, typer.Option(metavar="NAME", help="What to train.")] = "learned",
    plugins: Plugins = None,
    seed: Annotated[int, typer.Option(help="Seeds the split and the training.")] = 0,
    jobs: Jobs = None,
) -> None:
    """Fit a segmenter to your own gland masks."""
    results = glandwise.train_segmenter(
        manifest, out, segmenter=segmenter, plugins=plugins or [], seed=seed, jobs=jobs
    )
    finish(results, f"Use it as `{segmenter}: {{model: {out}}}`.")


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model.glandwise file.")],
    manifest: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="A manifest, or slides, or a folder of them."),
    ],
    out: Csv,
    tiles: Annotated[
        float | None,
        typer.Option(
            metavar="UM", help="Score tiles of this size, and draw maps. Default: as in training."
        ),
    ] = None,
    core_map: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score the cores of microarrays.")
    ] = None,
    mpp: Mpp = None,
    clinical: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Patients' columns, if the model uses any.")
    ] = None,
    column: Headers = None,
    clinical_column: Headers = None,
    plugins: Plugins = None,
    jobs: Jobs = None,
    cache_dir: CacheDir = None,
    no_cache: NoCache = False,
) -> None:
    """Score new regions with a saved model."""
    results = glandwise.predict(
        model,
        manifest,
        out,
        tiles=tiles,
        core_map=core_map,
        mpp=mpp,
        clinical=clinical,
        columns=pairs(column),
        clinical_columns=pairs(clinical_column),
        plugins=plugins or [],
        jobs=jobs,
        cache_dir=cache_dir,
        cache=not no_cache,
    )
    finish(results, f"Written to {out}")


@app.command()
def schema(plugins: Plugins = None) -> None:
    """Print the JSON Schema of a spec, with the installed plugins."""
    print(json.dumps(glandwise.schema(plugins or []), indent=2))


def main() -> None:
    spare_garbage_collection()
    try:
        app()
    except InputError as error:
        say("error", group_failures(error.problems))
        sys.exit(BAD_INPUT)
    except (GlandwiseError, OSError) as error:
        say("error", [str(error)])
        sys.exit(1)
