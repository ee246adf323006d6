"""The cache gives a plugin's values only for the code that ran and the files that it read."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest

import glandwise
from glandwise.extraction.cache import Cache
from glandwise.plugin import Registry
from glandwise.plugin.code import code_of
from studies import QUIET, image_cohort, problems, write

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture(autouse=True)
def own_imports(monkeypatch, here):
    monkeypatch.syspath_prepend(here)
    yield
    for name in ("helper", "far", "library"):
        sys.modules.pop(name, None)


def family(value, top="", extra=""):
    write(
        "mine.py",
        f"""
import sys
from functools import cache
from pathlib import Path
from glandwise import Feature, FeatureFamily, hookimpl
{top}
class Mine(FeatureFamily):
    name = "mine"
    layers = ()
    {extra}
    def features(self): return [Feature("value", "1", "A value.")]
    def extract(self, tissue, glands): return {{"value": float({value})}}
@hookimpl
def glandwise_plugins(): return [Mine]
""",
    )


def values(folder=Path(), **options):
    spec = {"cohort": {"manifest": folder / "regions.csv"}, "segmenters": "kmeans"}
    spec |= {"plugins": folder / "mine.py", "features": "mine"}
    return glandwise.run(spec, **QUIET | options)["features"]["mine.value"].tolist()


def while_images_are_hashed(monkeypatch, edit):
    original = Cache.file_digest
    monkeypatch.setattr(Cache, "file_digest", lambda *given: (edit(), original(*given))[1])


def test_a_plugin_that_is_saved_during_a_run_counts_from_the_next(monkeypatch):
    image_cohort(2), family(1)
    with monkeypatch.context() as patch:
        while_images_are_hashed(patch, lambda: family(2))
        assert values() == [1, 1]
    assert values() == [2, 2]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_helper_that_is_saved_during_a_run_stops_it(monkeypatch, here, jobs):
    image_cohort(2), write("helper.py", "K = 1")
    family("helper.K", f"sys.path.insert(0, {str(here)!r}); import helper")
    with monkeypatch.context() as patch:
        while_images_are_hashed(patch, lambda: write("helper.py", "K = 2"))
        assert "Run again" in problems(values, jobs=jobs)
    assert values(jobs=jobs) == [2, 2]


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("late", [False, True])
def test_a_helper_in_another_folder_is_followed_while_python_lives_on(here, jobs, late):
    image_cohort(2), Path("elsewhere").mkdir()
    reach = f"sys.path.insert(0, {str(here / 'elsewhere')!r})"
    if late:
        family(f"{reach} or __import__('far').K")
    else:
        family("far.K", f"{reach}; import far")
    for value in (1, 2, 1):
        write("elsewhere/far.py", f"K = {value}")
        assert values(jobs=jobs) == [value, value]


def test_a_helper_that_the_notebook_imported_before_it_was_edited():
    image_cohort(1), write("helper.py", "K = 1"), family("helper.K", "import helper")
    importlib.invalidate_caches(), importlib.import_module("helper")
    write("helper.py", "K = 2")
    assert values() == [2]


def test_a_helper_that_is_edited_between_runs_on_one_cluster(here):
    distributed = pytest.importorskip("distributed")
    image_cohort(2), family("helper.K", f"sys.path.insert(0, {str(here)!r}); import helper")
    options = {"n_workers": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(**options) as cluster:
        for value in (1, 2):
            write("helper.py", f"K = {value}")
            assert values(scheduler=cluster.scheduler_address) == [value, value]


def test_a_file_that_a_column_names_counts_without_being_declared():
    image_cohort(2).assign(extra=["a.txt", "b.txt"]).to_csv("regions.csv", index=False)
    family('tissue.file("extra").read_text()', extra='def columns(self): return ["extra"]')
    write("a.txt", "1")
    for value in (2, 3, 2):
        write("b.txt", str(value))
        assert values() == [1, value]


@pytest.mark.parametrize(
    ("value", "top"),
    [
        ("weight()", "def weight(): return WEIGHT.read_text()"),
        ("weight()", "@cache\ndef weight(): return WEIGHT.read_text()"),
        ("ON_IMPORT", "ON_IMPORT = WEIGHT.read_text()"),
    ],
)
def test_any_file_that_a_plugin_reads_counts_also_in_a_copy_of_the_study(here, value, top):
    image_cohort(2), family(value, f"WEIGHT = Path(__file__).with_name('w.txt')\n{top}")
    for weight in (1, 2):
        write("w.txt", str(weight))
        assert values() == [weight, weight]
    copy = shutil.copytree(here, here.parent / "copy")
    write(copy / "w.txt", "3")
    assert values(copy) == [3, 3]


def test_the_versions_of_a_library_and_of_what_it_requires_count(monkeypatch):
    from glandwise.plugin import libraries

    def install(name, version, more=""):
        (info := Path(f"site-packages/{name}-1.dist-info")).mkdir(parents=True, exist_ok=True)
        write(info / "METADATA", f"Name: {name}\nVersion: {version}\n{more}")
        write(info / "top_level.txt", name), write(f"site-packages/{name}.py", "")

    install("library", 1, "Requires-Dist: beneath\n"), install("beneath", 1)
    monkeypatch.syspath_prepend("site-packages"), family(1, "import library")
    keys = set()
    for version in (1, 2):
        install("beneath", version)
        libraries._version.cache_clear(), libraries._providers.cache_clear()
        [entry] = [e for e in Registry([Path("mine.py").absolute()]).entries() if e.listed]
        keys.add(code_of.__wrapped__(entry.plugin).digest)
    assert len(keys) == 2


def test_a_cache_that_cannot_be_written_says_what_to_do():
    image_cohort(1), family(1), write("blocked", "")
    with pytest.raises(glandwise.GlandwiseError, match=r"--cache-dir .* or use --no-cache"):
        values(cache_dir="blocked/cache")


def test_tiles_follow_a_file_that_their_segmenter_read_for_the_whole():
    image_cohort(1)
    write(
        "mine.py",
        """
import shapely
from pathlib import Path
from glandwise import Objects, Segmenter, hookimpl
class Mine(Segmenter):
    name = "mine"
    def segment(self, tissue):
        radius = float(Path("radius.txt").read_text())
        return Objects.from_polygons([shapely.Point(60, 60).buffer(radius)])
@hookimpl
def glandwise_plugins(): return [Mine]
""",
    )
    cohort = {"manifest": "regions.csv", "split": {"tiles": {"size_um": 128}}}
    spec = {"cohort": cohort, "plugins": "mine.py", "segmenters": "mine", "features": "size"}
    areas = []
    for radius in ("10", "20"):
        write("radius.txt", radius)
        areas.append(glandwise.run(spec, **QUIET)["features"]["size.area_mean"].max())
    assert areas[1] == pytest.approx(4 * areas[0])
