import re
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import glandwise
from glandwise import PluginError
from glandwise.extraction import steps
from glandwise.plugin import Registry
from studies import QUIET, ROOT, image_cohort, picture, problems, save, write

pytestmark = pytest.mark.usefixtures("here")


def family(body, name="mine", extra=""):
    return write(
        f"{name}.py",
        f"""
from pathlib import Path
from glandwise import *

class Mine(FeatureFamily):
    name = "{name}"
    {extra}
    def features(self): return [Feature("value", "1", "A value.")]
    def extract(self, tissue, glands):
        {body}

@hookimpl
def glandwise_plugins(): return [Mine]
""",
    )


def run(*features, plugins=("mine.py",), spec=None, **options):
    whole = {"cohort": {"manifest": "regions.csv"}, "plugins": plugins, "features": features}
    return glandwise.run(whole | {"segmenters": ["kmeans"]} | (spec or {}), **QUIET | options)[
        "features"
    ]


@pytest.fixture
def computed(monkeypatch):
    """Counts the steps that run, and starts again after each look."""
    calls = Counter()
    for name in ("segment", "measure"):

        def counted(step, *arguments, original=getattr(steps, name)):  # noqa: B008
            calls[step.reference.name] += 1
            return original(step, *arguments)

        monkeypatch.setattr(steps, name, counted)

    def look():
        seen = dict(calls)
        calls.clear()
        return seen

    return look


def test_the_example_plugin_works_in_workers_under_two_names():
    image_cohort()
    features = ["crowding", {"crowding": {"min_area_um2": 1e6, "as": "huge"}}]
    table = run(*features, plugins=[ROOT / "examples" / "crowding.py"], jobs=2)
    assert table["crowding.covered"].between(0.03, 0.3).all()
    assert table["huge.covered"].eq(0).all()


def test_only_what_changed_is_recomputed(computed, here):
    image_cohort(2), family('return {"value": 1}')
    run("mine")
    assert computed() == {"kmeans": 2, "mine": 2}
    run({"mine": {"as": "renamed"}}, spec={"segmenters": [{"kmeans": {"as": "k", "clusters": 4}}]})
    assert computed() == {}
    run("mine", "cga")
    assert computed() == {"cga": 2}
    family('return {"value": 2}')
    assert run("mine", "cga")["mine.value"].tolist() == [2, 2]
    assert computed() == {"mine": 2}
    save("0.png", picture(9, 128))
    run("mine", "cga")
    assert computed() == {"kmeans": 1, "mine": 1, "cga": 1}
    for change in (
        {"seed": 1},
        {"segmenters": [{"kmeans": {"clusters": 3}}]},
        {"normalizers": "macenko"},
    ):
        run("cga", spec=change)
        assert computed() == {"kmeans": 2, "cga": 2}
    moved = shutil.copytree(here, here.parent / "moved")
    run("mine", plugins=[moved / "mine.py"], spec={"cohort": {"manifest": moved / "regions.csv"}})
    assert computed() == {}


def test_an_edited_plugin_reaches_workers_that_live_on():
    image_cohort(2)
    for value in (1, 2):
        family(f'return {{"value": {value}}}')
        assert run("mine", jobs=2)["mine.value"].tolist() == [value, value]


def test_declared_files_and_columns_are_part_of_the_key(computed):
    manifest = image_cohort(2)
    extra = 'weights: Path\n    def columns(self): return ["age"]'
    family(
        'return {"value": float(self.weights.read_text()) * float(tissue.row["age"])}', extra=extra
    )
    for weight, ages, recomputed in [(2, [1, 2], 2), (3, [1, 2], 2), (3, [1, 5], 1)]:
        manifest.assign(Age=ages).to_csv("regions.csv", index=False)
        table = run({"mine": {"weights": write("w.txt", str(weight))}})
        assert table["mine.value"].tolist() == [weight * age for age in ages]
        assert computed()["mine"] == recomputed


def test_the_source_of_a_plugin_includes_what_it_imports(monkeypatch, here):
    from glandwise.plugin.code import code_of

    monkeypatch.syspath_prepend(here)
    Path("kit").mkdir()
    write("kit/__init__.py", ""), write("kit/deep.py", "A = 1"), write("kit/other.py", "")
    write("kit/near.py", "from . import deep")
    Path(family("from kit.near import deep")).rename("kit/mine.py")
    code = code_of(pytest.importorskip("kit.mine").Mine)
    assert {file.name for file in code.own} == {"__init__.py", "deep.py", "mine.py", "near.py"}


def test_a_damaged_cache_entry_is_recomputed(tmp_path):
    image_cohort(2)
    expected = run("shape", plugins=[])
    entries = [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
    for number, file in enumerate(entries):
        file.write_bytes(file.read_bytes()[: -9 * (number % 2)])
    pd.testing.assert_frame_equal(run("shape", plugins=[]), expected)
    assert len(entries) >= 8


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "return 1 / 0",
            r"(?s)region '0.png', feature family 'mine' failed.*mine.py.*ZeroDivision",
        ),
        ('return {"other": 1}', "Missing: value. Not declared: other."),
        ('return {"value": "high"}', "could not convert"),
        (
            'return {"value": len(tissue.row.get("site", ""))}',
            r"list it in the plugin's columns\(\)",
        ),
    ],
)
def test_a_bug_in_a_plugin_stops_the_run_with_its_name(body, message):
    image_cohort(1), family(body)
    with pytest.raises(PluginError, match=message):
        run("mine", out="out")
    assert not Path("out/features.csv").exists()


def test_a_plugin_can_give_up_on_one_region():
    image_cohort(2)
    extra = 'def columns(self): return ["site"]'
    family(
        'if tissue.row["site"] == "a": raise RegionError("too pale")\n        return {"value": 1}',
        extra=extra,
    )
    assert run("mine", out="out")["image"].tolist() == ["1.png"]
    assert "0.png,too pale" in Path("out/excluded.csv").read_text()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport not_there", "No module named 'not_there' (mine.py, line 2)"),
        ("x = 1", "has no `@hookimpl"),
        (
            "from glandwise import *\n@hookimpl\ndef glandwise_plugins(): return [Segmenter]",
            "its own name",
        ),
    ],
)
def test_a_file_that_does_not_load_is_named(source, message):
    image_cohort(1), write("mine.py", source)
    assert message in problems(run, "shape")


def test_a_listed_plugin_shadows_a_built_in():
    image_cohort(1)
    assert run("shape", plugins=[family('return {"value": 7}', "shape")])["shape.value"][0] == 7


def test_two_plugins_with_one_name_are_an_error_that_names_both():
    image_cohort(1), shutil.copy(family("pass"), "other.py")
    message = problems(run, "mine", plugins=["mine.py", "other.py"])
    assert "mine.py and other.py each have a feature family named 'mine'" in message


def test_a_broken_package_stops_only_the_specs_that_use_it(monkeypatch):
    from glandwise.plugin import registry

    broken = SimpleNamespace(
        name="x", dist=SimpleNamespace(name="theirs", version="2"), load=lambda: 1 / 0
    )
    installed = list(registry.entry_points(group="glandwise"))
    monkeypatch.setattr(registry, "entry_points", lambda group: [broken, *installed])
    image_cohort(1)
    assert len(run("cga", plugins=[])) == 1
    assert "theirs 2 (entry point 'x') failed to load: ZeroDivisionError" in problems(
        run, "their", plugins=[]
    )


def test_every_built_in_describes_itself_and_its_parameters():
    entries = Registry().entries()
    named = re.compile(r'^    name = "(\w+)"$', re.MULTILINE)
    written = [n for f in (ROOT / "plugins").rglob("*.py") for n in named.findall(f.read_text())]
    assert sorted(entry.plugin.name for entry in entries) == sorted(written)
    for entry in entries:
        assert entry.plugin.summary()
        assert all(field.description for field in entry.plugin.model_fields.values()), entry
