"""The manual is current, and every example in it runs."""

import json
import os
import re
import runpy
import shlex
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
import shapely
from filelock import FileLock

import glandwise
from studies import QUIET, ROOT, picture, save_geojson, save_pyramid

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FRAGMENTS = {"text", "toml"}
FILE_NAME = re.compile(r"# (\w+\.(?:yaml|py))\n")
STARTS_OUTSIDE_THE_DEMO = {"README.md", "getting-started.md"}
PROMISED_FILES = {
    "README.md": [
        "tiles/maps/*.png",
        "cancer/maps/*.png",
        "scores_maps/*.png",
        "nuclei/objects/glands.csv",
    ]
}
# These two need a package index, so .ci/packaging and .ci/run take their steps.
INSTALL_AND_DEMO = "python3.14 -m venv .venv && .venv/bin/pip install . && .venv/bin/glandwise demo"
INSTALL_AND_TEST = (
    'python3.14 -m venv .venv && .venv/bin/pip install -e ".[test]" && .venv/bin/pytest -n auto'
)


def test_the_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/reference/spec.md").read_text("utf-8")


def read_links(page):
    """Each link within the repository, as its file and its anchor."""
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        yield (page.parent / (path or page.name)).resolve(), anchor


def read_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*PAGES, ROOT / "CHANGELOG.md", *(ROOT / "recipes").rglob("*.md")]
        for target, anchor in read_links(page)
        if not target.exists() or (anchor and anchor not in read_anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {target for target, _ in read_links(PAGES[0])} == set()


@pytest.fixture
def demo(tmp_path_factory, monkeypatch):
    """A smaller demo with a few of a user's own files. Test processes share it and its cache."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    monkeypatch.setenv("GLANDWISE_CACHE_DIR", str(shared / "manual-cache"))
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 1)
    monkeypatch.setattr("glandwise.simulation.cohort.PATIENTS", 7)
    monkeypatch.setattr("glandwise.simulation.cohort.SLIDES", 2)
    # Less tissue, with enough glass round it that `init` still takes it for a whole slide.
    monkeypatch.setattr("glandwise.simulation.slides.ACROSS", 2)
    monkeypatch.setattr("glandwise.simulation.slides.MARGIN", 60)
    monkeypatch.setattr("glandwise_plugins.segmenters.learned.STEPS", 10)
    folder = shared / "manual-demo"
    with FileLock(shared / "manual.lock"):
        if not folder.exists():
            glandwise.demo(folder, **QUIET)
            (folder / "slides").mkdir()
            for n in range(2):
                save_pyramid(folder / f"slides/{n}.svs", picture(n), 2, "aperio")
                boxes = shapely.box(0, 0, 120, 250), shapely.box(130, 0, 250, 250)
                save_geojson(
                    folder / f"slides/{n}.geojson", *zip(["Tumor", "Normal"], boxes, strict=True)
                )
    return folder


@pytest.fixture
def shell(cli, demo, tmp_path, monkeypatch):
    """Runs one line of an example. A program that it does not know fails the test."""

    def run(line):
        program, *arguments = shlex.split(line, comments=True)
        if line in ("glandwise demo", INSTALL_AND_DEMO):
            shutil.copytree(demo, "demo")
        elif program == "glandwise":
            if "train-segmenter" in arguments:
                pytest.importorskip("torch")
            code, _, err = cli(*arguments)
            assert code == 0, f"{line}\n{err}"
        elif program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "cp":
            shutil.copy(*arguments)
        elif program == "pip":
            install_for_one_test(arguments, tmp_path / "installed", monkeypatch)
        elif program == "pytest":
            options = "-q", "-k", "not worker", "-p", "no:cacheprovider"
            assert pytest.main([*arguments, *options]) == 0
        else:
            assert line == INSTALL_AND_TEST, f"the test cannot run this line: {line}"

    return run


def install_for_one_test(arguments, folder, monkeypatch):
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
    command = [sys.executable, "-m", "pip", *arguments, *offline, "--target", folder]
    subprocess.run(command, check=True)
    monkeypatch.setattr("sys.path", list(sys.path))
    site.addsitedir(str(folder))


def read_examples(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for language, code in blocks if language not in FRAGMENTS]


@pytest.mark.parametrize("page", list(filter(read_examples, PAGES)), ids=lambda page: page.stem)
def test_the_examples_of_a_page_run(page, here, demo, shell):
    if page.name not in STARTS_OUTSIDE_THE_DEMO:
        shutil.copytree(demo, here, dirs_exist_ok=True)
    examples = read_examples(page)
    for place, (language, code) in enumerate(examples):
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code, "utf-8")
            is_used = any(named[1] in later for _, later in examples[place + 1 :])
            assert is_used, f"no later example uses {named[1]}"
        elif language == "yaml":
            Path("example.yaml").write_text(code, "utf-8")
            shell("glandwise run example.yaml -o example")
        elif language == "python":
            exec(code, {})
        else:
            assert language == "sh", f"the test cannot run a block of '{language}'"
            for line in code.replace("\\\n", "").splitlines():
                shell(line)
    for pattern in PROMISED_FILES.get(page.name, []):
        assert any(here.glob(pattern)), f"the examples wrote no {pattern}"


@pytest.mark.parametrize("spec", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda p: p.stem)
def test_an_example_spec_runs_as_its_header_says(spec, here, demo, shell):
    shutil.copytree(demo, "demo"), shutil.copytree(ROOT / "examples", "examples")
    lines = re.findall(r"^#   (glandwise .*)", spec.read_text("utf-8"), re.MULTILINE)
    for line in lines:
        shell(line)
    assert spec.name in lines[-1]
    assert "What was found" in Path(lines[-1].split()[-1], "report.html").read_text("utf-8")


def test_the_notebook_runs(here, demo):
    shutil.copytree(demo, "demo")
    cells = json.loads((ROOT / "examples/explore.ipynb").read_bytes())["cells"]
    names = {"__name__": "__main__"}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    found, features = names["found"], names["results"]["features"].set_index("image")
    counts = [(found.nuclei.parents == id).sum() for id in found.glands.whole.ids]
    measured = features.at[names["regions"]["image"][0], "cellularity.nuclei_mean"]
    assert measured == pytest.approx(sum(counts) / len(counts))
