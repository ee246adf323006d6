"""The manual is current, and every example in it runs."""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import shapely
from filelock import FileLock

import glandwise
from studies import QUIET, ROOT, picture, save, save_geojson, save_pyramid

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(yaml|python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.(?:yaml|py))\n")
STARTS_OUTSIDE_THE_DEMO = {"writing-a-plugin.md"}


def test_the_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/reference/spec.md").read_text("utf-8")


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    linked = {
        (page, (page.parent / target).resolve())
        for page in PAGES
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    }
    assert [target for _, target in linked if not target.exists()] == []
    assert {target for page, target in linked if page == PAGES[0]} >= set(PAGES[1:])


@pytest.fixture
def demo(tmp_path_factory, monkeypatch):
    """A smaller demo with a few of a user's own files. Test processes share it and its cache."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    monkeypatch.setenv("GLANDWISE_CACHE_DIR", str(shared / "manual-cache"))
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 1)
    monkeypatch.setattr("glandwise.simulation.cohort.PATIENTS", 7)
    monkeypatch.setattr("glandwise.simulation.cohort.SLIDES", 2)
    monkeypatch.setattr("glandwise_plugins.segmenters.learned.STEPS", 10)
    folder = shared / "manual-demo"
    with FileLock(shared / "manual.lock"):
        if not folder.exists():
            glandwise.demo(folder, **QUIET)
            save(folder / "our_best_slide.png", picture())
            (folder / "slides").mkdir()
            for n in range(2):
                save_pyramid(folder / f"slides/{n}.svs", picture(n), 2, "aperio")
                boxes = shapely.box(0, 0, 120, 250), shapely.box(130, 0, 250, 250)
                save_geojson(
                    folder / f"slides/{n}.geojson", *zip(["Tumor", "Normal"], boxes, strict=True)
                )
    return folder


def run_line(line, cli, demo):
    """Installing is left to the tests of the commands that make packages."""
    program, *arguments = shlex.split(line, comments=True)
    if [program, *arguments] == ["glandwise", "demo"]:
        shutil.copytree(demo, "demo")
    elif program == "glandwise":
        if "train-segmenter" in arguments:
            pytest.importorskip("torch")
        code, _, err = cli(*arguments)
        assert code == 0, f"{line}\n{err}"
    elif program == "cp":
        shutil.copy(*arguments)
    elif program == "pytest":
        assert pytest.main([*arguments, "-q", "-k", "not worker", "-p", "no:cacheprovider"]) == 0
    else:
        assert program in ("pip", "python", "python3"), line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.stem
)
def test_the_examples_of_a_page_run(page, here, demo, cli):
    if page.name not in STARTS_OUTSIDE_THE_DEMO:
        shutil.copytree(demo, here, dirs_exist_ok=True)
    text = page.read_text("utf-8")
    for language, code in BLOCK.findall(text):
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code, "utf-8")
            assert text.count(named[1]) > 1, "no later example uses this file"
        elif language == "yaml":
            Path("example.yaml").write_text(code, "utf-8")
            run_line("glandwise run example.yaml -o example", cli, demo)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.replace("\\\n", "").splitlines():
                run_line(line, cli, demo)


@pytest.mark.parametrize("spec", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda p: p.stem)
def test_an_example_spec_runs_as_its_header_says(spec, here, demo, cli):
    shutil.copytree(demo, "demo"), shutil.copytree(ROOT / "examples", "examples")
    lines = re.findall(r"^#   (glandwise .*)", spec.read_text("utf-8"), re.MULTILINE)
    for line in lines:
        run_line(line, cli, demo)
    assert spec.name in lines[-1]
    assert "Findings" in Path(lines[-1].split()[-1], "report.html").read_text("utf-8")
