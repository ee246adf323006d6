"""An input past a limit is refused at once, under a cap on memory and time."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

import glandwise
from glandwise import RegionError, Tissue, limits
from glandwise_plugins.segmenters import blobs
from studies import QUIET, picture, problems, save, write

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.usefixtures("here")
BYTES, CPU_SECONDS = 2 * 10**9, 40
SPEC = "cohort: {manifest: regions.csv}\nfeatures: []\n"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def huge_spec():
    with Path("s.yaml").open("wb") as file:
        file.truncate(4 * BYTES)


def alias_bomb():
    levels = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    write("s.yaml", SPEC + "a0: &a0 x\n" + "".join(levels))


def deep_spec():
    write("s.yaml", SPEC + "name: " + "[" * 100_000 + "]" * 100_000)


def entity_bomb():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    write(
        "a.xml",
        f'<!DOCTYPE Annotations [<!ENTITY e0 "x">{entities}]><Annotations>&e11;</Annotations>',
    )
    write("regions.csv", "image,mpp,annotation\na.png,2,a.xml")


def pixel_bomb():
    data = Path("a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 90_000, 90_000) + data[24:29]
    Path("a.png").write_bytes(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])


def gland_bomb():
    specks = np.zeros((4400, 4400), np.uint8)
    specks[::4, ::4] = 255
    save("a.png", np.tile(picture(0, 200), (22, 22, 1)), compress_level=0), save("m.png", specks)
    write("regions.csv", "image,mpp,mask\na.png,1,m.png")
    write("s.yaml", SPEC + "segmenters: [imported: {column: mask}]")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (huge_spec, "limit of 1,000,000 bytes"),
        (alias_bomb, "limit of 100,000 values"),
        (deep_spec, "limit"),
        (entity_bomb, "entities"),
        (pixel_bomb, "limit of 1,000,000,000"),
        (gland_bomb, "limit of 1,000,000"),
    ],
)
def test_past_a_limit(spoil, message):
    save("a.png", picture()), write("regions.csv", "image,mpp\na.png,2"), write("s.yaml", SPEC)
    spoil()
    command = [sys.executable, "-m", "glandwise", "run", "s.yaml", "-o", "out", "--jobs", "1"]
    done = subprocess.run(command, preexec_fn=capped, capture_output=True, text=True, check=False)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr[-2000:]


def test_too_many_nuclei_are_refused_from_the_first_of_them(monkeypatch):
    tissue, seen = Tissue.from_array(np.tile(picture(0, 256, 1.0), (8, 1, 1)), 1), []
    monkeypatch.setattr(blobs, "TILE", 256)
    monkeypatch.setattr(blobs, "SAMPLE", 10)
    count = len(blobs.Blobs().segment(tissue))
    monkeypatch.setattr(limits, "OBJECTS", count)
    assert len(blobs.Blobs().segment(tissue)) == count
    monkeypatch.setattr(limits, "OBJECTS", count // 2)
    monkeypatch.setattr(
        blobs, "find_nuclei", lambda *a, find=blobs.find_nuclei: seen.append(1) or find(*a)
    )
    with pytest.raises(RegionError, match=f"nuclei, over the limit of {count // 2}"):
        blobs.Blobs().segment(tissue)
    assert len(seen) == 1


def test_too_many_tiles_are_refused_before_anything_is_segmented(monkeypatch):
    monkeypatch.setattr(limits, "PARTS", 20)
    monkeypatch.setattr("glandwise.extraction.steps.segment", None)
    save("a.png", picture()), write("regions.csv", "image,mpp\na.png,2")
    cohort = {"manifest": "regions.csv", "split": {"tiles": {"size_um": 50}}}
    assert "the limit is 20" in problems(glandwise.run, {"cohort": cohort}, **QUIET)
