import json
import subprocess
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

import glandwise
from glandwise.spec.loading import load_spec
from studies import ROOT, problems, write

pytestmark = pytest.mark.usefixtures("here")
START = "cohort: {manifest: m.csv}\n"


def load(text):
    write("m.csv", "")
    return load_spec(write("s.yaml", text))


def test_all_errors_come_at_once_with_line_and_nearest_choice():
    text = START + (
        "seeds: 3\n"
        "segmenters:\n"
        "  - kmean\n"
        "  - kmeans: {min_area: 4, clusters: 1}\n"
        "analyses:\n"
        "  - classification:\n"
        "      per_patient: larges\n"
        "      selectors: [{mrmr: {criterium: mid}}]\n"
        "      top: five\n"
    )
    assert problems(load, text).splitlines() == [
        "s.yaml, line 2: seeds: unknown key. Did you mean 'seed'?",
        "s.yaml, line 4: segmenters: there is no segmenter 'kmean'. Did you mean 'kmeans'?",
        "s.yaml, line 5: segmenters.kmeans.clusters: should be greater than or equal to 2, "
        "but is 1",
        "s.yaml, line 5: segmenters.kmeans.min_area: unknown key. Did you mean 'min_area_um2'?",
        "s.yaml, line 7: analyses.classification: the key `classes` is required",
        "s.yaml, line 8: analyses.classification.per_patient: 'larges' is not valid. "
        "Did you mean 'largest'?",
        "s.yaml, line 9: analyses.classification.selectors.mrmr.criterium: unknown key. "
        "Did you mean 'criterion'?",
        "s.yaml, line 10: analyses.classification.top: should be a valid integer, unable to parse "
        "string as an integer, but is 'five'",
    ]


@pytest.mark.parametrize("typed", ["no", "010", "1.10", "3:4", "true", "1e3", "0x1F", "2020-01-02"])
def test_text_stays_what_was_typed(typed):
    loaded = load(
        f"{START}name: {typed}\nanalyses:\n  - discriminability:\n      classes:\n"
        f"        - {typed}\n        - x\n      where:\n        {typed}: {typed}\n"
    )
    analysis = loaded.registry.build(loaded.spec.analyses[0])
    assert (loaded.spec.name, analysis.classes[0], analysis.where) == (
        typed,
        typed,
        {typed: [typed]},
    )


def test_anchors_merges_and_aliases():
    text = (
        "segmenters:\n  - kmeans: &a {clusters: 3, mpp: 1}\n  - kmeans: {<<: *a, mpp: 4, as: 010}\n"
    )
    first, second = load(START + text).spec.segmenters
    assert (first.alias, first.resolved["mpp"]) == ("kmeans", 1)
    assert (second.alias, second.resolved["mpp"], second.resolved["clusters"]) == ("010", 4, 3)


BOMB = "a: &a [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 10)}]\n"
    for old, new in zip("abcdefg", "bcdefgh", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "seed: 1\nseed: 2\n", "line 3: 'seed' is repeated: it is on line 2 too"),
        (START + "features: [cga, cga]\n", "'cga' is listed twice"),
        (START + "analyses: [{stability: {as: ../up}}]\n", "must be up to 64 letters"),
        (START + "analyses:\n  - stability:\n    reference: benign\n", "Indent it further"),
        (START + "analyses: [{discriminability: {classes: [a, A]}}]\n", "two different classes"),
        (START + "segmenters: []\n", "segmenters: should not be empty"),
        (START + "segmenters: [{kmeans: {mpp: .nan}}]\n", "finite"),
        (START + "format: 2\n", "line 2: format"),
        (START + "output:\n\toutlines: true\n", "spaces, not tabs"),
        (START + "name: !!python/name:os.getcwd x\n", "is not supported"),
        (START + "name: &a [*a]\n", "over the limit"),
        (START + BOMB, "over the limit of 100,000 values"),
        (START + "#" * 1_000_001, "over the limit of 1,000,000 bytes"),
        ("cohort: {manifest: gone.csv}\n", "line 1: cohort.manifest: there is no file"),
        ("cohort: {manifest: m.csv, table: m.csv}\n", "either `manifest`"),
        ("cohort: {manifest: m.csv, columns: {patinet: MRN}}\n", "Did you mean 'patient'?"),
        ("cohort: {table: m.csv}\nfeatures: [shape]\n", "`features` needs images"),
        ("", "is no spec"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_spec_is_refused(text, message):
    assert message in problems(load, text)


def test_paths_start_at_the_spec(here, monkeypatch):
    load(START)
    monkeypatch.chdir(here.parent)
    assert load_spec("study/s.yaml").spec.cohort.manifest == here / "m.csv"


def test_the_stored_schema_is_current():
    stored = json.loads((ROOT / "schemas" / "experiment.schema.json").read_text())
    assert stored == glandwise.schema(), "run: glandwise schema > schemas/experiment.schema.json"


def test_the_schema_tells_good_specs_from_bad():
    validator, yaml = (
        jsonschema.Draft202012Validator(glandwise.schema([ROOT / "examples" / "crowding.py"])),
        YAML(typ="safe"),
    )
    validator.check_schema(validator.schema)
    specs = [*(ROOT / "framework").rglob("*.yaml"), *(ROOT / "examples").rglob("*.yaml")]
    assert len(specs) >= 4
    for path in specs:
        validator.validate(yaml.load(path))
    for bad in (
        "features: [shap]",
        "segmenters: [{kmeans: {mp: 2}}]",
        "analyses: [classification]",
    ):
        assert not validator.is_valid(yaml.load(START + bad))


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import glandwise; glandwise.schema()", ["sklearn", "scipy", "numba", "pandas", "cv2"]),
        ("import glandwise.cli.app", ["numpy", "pydantic"]),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(loaded) & set(absent)
