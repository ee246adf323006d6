"""Runs that are killed, starved or spread over workers."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import glandwise
from glandwise import GlandwiseError
from glandwise.workers import Workers
from studies import QUIET, ROOT, image_cohort, picture, problems, save, write

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals"),
]
PLUGIN = """
import os, signal, time
from pathlib import Path
from glandwise import *

class Slow(FeatureFamily):
    name = "slow"
    def columns(self): return ["image"]
    def features(self): return [Feature("count", "1", "Glands.")]
    def extract(self, tissue, glands):
        order = tissue.folder / f"kill-{tissue.row['image']}"
        if order.exists():
            if order.read_text() == "once":
                order.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        with (tissue.folder / "log").open("a") as log:
            print(os.getpid(), file=log)
        time.sleep(float(os.environ.get("PAUSE", 0)))
        return {"count": len(glands)}

class First(Selector):
    name = "first"
    def rank(self, matrix, labels, groups, top, seed): return list(range(top))

@hookimpl
def glandwise_plugins(): return [Slow, First]
"""
SPEC = """
plugins: slow.py
cohort: {manifest: regions.csv}
features: [slow, shape]
output: {outlines: true}
analyses: [classification: {classes: [benign, cancer], selectors: [first, mrmr], top: 2}]
"""


@pytest.fixture
def expected():
    image_cohort(12), write("slow.py", PLUGIN), write("s.yaml", SPEC)
    glandwise.run("s.yaml", "plain", cache=False, **QUIET)
    Path("log").unlink()
    return tables("plain")


@pytest.fixture
def tiled(monkeypatch):
    """The table of a clean run on a slide that is large enough for workers to share."""
    monkeypatch.setattr("glandwise.usable.parts.DISTRICT_UM", 360)
    monkeypatch.setattr("glandwise.extraction.splitting.LARGE_MM2", 0.1)
    Path("slide").mkdir()
    write("slow.py", PLUGIN), save("slide/a.png", picture(0, 512, 1.0))
    write("slide/regions.csv", "image,mpp\na.png,1")
    return measure_tiles(jobs=1, cache=False)


def measure_tiles(**options):
    cohort = {"manifest": "slide/regions.csv", "split": {"tiles": {"size_um": 180}}}
    spec = {"plugins": "slow.py", "cohort": cohort, "features": ["slow", "nuclei", "epithelium"]}
    return glandwise.run(spec, progress=False, **options)["features"]


def tables(folder):
    files = [*Path(folder).rglob("[!.]*.csv"), *Path(folder).glob("glands/*")]
    assert len(files) > 20
    return {file.relative_to(folder): file.read_bytes() for file in files}


def start(out="out", pause=0.3):
    command = [sys.executable, "-m", "glandwise", "run", "s.yaml", "-o", out, "--jobs", "2"]
    environment = os.environ | {"PAUSE": str(pause)}
    return subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def measured():
    return Path("log").read_text().split() if Path("log").exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_run_killed_at_random_moments_resumes_to_the_same_tables(expected):
    rng = random.Random(0)
    for progress in (3, 8):
        with start() as run:
            wait_until(lambda done=progress: len(measured()) >= done)
            time.sleep(rng.uniform(0, 0.4))
            workers = psutil.Process(run.pid).children()
            run.kill()
            run.communicate(timeout=60)  # which ends only when the workers have let go of the pipe
        assert len(workers) >= 2
        assert not Path("out/features.csv").exists()
    glandwise.run("s.yaml", "out", **QUIET)
    assert tables("out") == expected
    assert len(measured()) <= 12 + 2 * 4  # only what was under way is done again
    assert [path.name for path in Path("out/.glandwise").glob("staging*")] == []


def test_ctrl_c_ends_the_run_quietly_and_keeps_the_old_results(expected):
    with start("plain") as run:
        wait_until(lambda: len(set(measured())) == 2)
        os.killpg(run.pid, signal.SIGINT)
        _, err = run.communicate(timeout=60)
    assert (run.returncode, "Traceback" in err) == (130, False), err
    assert tables("plain") == expected


def test_two_runs_share_one_cache(expected):
    with start("a", 0) as first, start("b", 0) as second:
        errors = [run.communicate()[1] for run in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), errors
    assert tables("a") == tables("b") == expected


def test_a_killed_worker_costs_nothing_and_a_deadly_region_is_named(expected):
    write("kill-5.png", "once")
    glandwise.run("s.yaml", "out", jobs=2, cache=False, progress=False)
    assert not Path("kill-5.png").exists()
    assert tables("out") == expected
    write("kill-0.png", "always")
    with pytest.raises(GlandwiseError, match=r"died on region '0\.png'"):
        glandwise.run("s.yaml", "out", jobs=2, cache=False, progress=False)


def test_tiles_survive_a_full_disk_and_then_a_killed_worker(tiled, monkeypatch):
    room, replace = iter(range(12)), os.replace

    def replace_while_there_is_room(*paths):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(*paths)

    with monkeypatch.context() as full:
        full.setattr(os, "replace", replace_while_there_is_room)
        with pytest.raises(GlandwiseError, match="No space left"):
            measure_tiles(jobs=1)
    write("slide/kill-a.png", "once")
    assert measure_tiles(jobs=2).equals(tiled) and len(tiled) == 9
    assert not Path("slide/kill-a.png").exists()


def test_dask_and_a_warm_cache_give_the_same_tables(expected, tiled, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    ) as cluster:
        glandwise.run("s.yaml", "out", scheduler=cluster.scheduler_address, progress=False)
        assert measure_tiles(scheduler=cluster.scheduler_address, jobs=2).equals(tiled)
        workers = {str(worker.pid) for worker in cluster.workers.values()}
    assert tables("out") == expected
    assert set(measured()) <= workers
    assert len(measured()) == 12
    glandwise.run("s.yaml", "warm", **QUIET)
    assert (tables("warm"), len(measured())) == (expected, 12)
    assert "no Dask scheduler" in problems(glandwise.run, "s.yaml", scheduler="nonsense://x")


def test_workers_are_fresh_processes_with_one_thread_each(monkeypatch):
    def inspect(_):
        import numpy  # noqa: F401
        from threadpoolctl import threadpool_info

        return hasattr(sys, "inherited"), {pool["num_threads"] for pool in threadpool_info()}

    monkeypatch.setattr(sys, "inherited", True, raising=False)
    assert Workers(3, False).map(inspect, range(3), "") == [(False, {1})] * 3


def test_large_tasks_do_not_run_together(monkeypatch):
    def span(_):
        begin = time.time()
        time.sleep(0.2)
        return begin, time.time(), os.getpid()

    monkeypatch.setenv("GLANDWISE_MEMORY_GB", "4")
    spans = Workers(2, False).map(span, range(5), "", [0, 3 * 10**9, 0, 3 * 10**9, 0])
    for begin, end, _ in spans[1::2]:
        assert sum(other[0] < end and begin < other[1] for other in spans) == 1
    assert os.getpid() not in {pid for *_, pid in spans[::2]}


def test_a_results_folder_that_cannot_be_written_is_refused_before_any_work(expected):
    write("file", "")
    assert "cannot write to the folder" in problems(glandwise.run, "s.yaml", "file/out", **QUIET)
    assert measured() == []


@pytest.mark.parametrize("home", ["home", "file/home"])
def test_an_install_that_cannot_keep_compiled_code_beside_its_source(home, here):
    """A file in the way of each __pycache__ stops even the root user from writing there."""
    shutil.copytree(
        ROOT / "framework" / "glandwise", "site/glandwise", ignore=lambda *_: ["__pycache__"]
    )
    for package in Path("site").rglob("__init__.py"):
        write(package.with_name("__pycache__"), "")
    write("file", "")
    code = (
        "import glandwise as g; assert 'site' in g.__file__; "
        "print(g.Glands.from_outlines([[(0, 0), (4, 0), (0, 3)]]).areas)"
    )
    places = {"PYTHONPATH": "site", "HOME": str(here / home), "XDG_CACHE_HOME": str(here / home)}
    found = subprocess.check_output([sys.executable, "-c", code], env=os.environ | places)
    assert found.strip() == b"[6.]"
