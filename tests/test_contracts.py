"""Every built-in passes the checks, and each check fails a plugin that breaks it."""

import random
import sys
from unittest import SkipTest

import numpy as np
import pytest
import shapely

import glandwise
from glandwise import Feature, Glands, GlandwiseError, Instability, Result, Risk
from glandwise.plugin import Registry
from glandwise.testing import check_plugin, parametrize_with_checks
from glandwise.testing.bench import Bench
from glandwise.testing.contracts import checks_for
from studies import ROOT, save_geojson, write

PARAMETERS = {
    "imported": {"column": "truth"},
    "classification": {"classes": ["benign", "cancer"]},
    "discriminability": {"classes": ["benign", "cancer"]},
    "survival": {"time": "months", "event": "recurred", "risk_scores": ["kattan"]},
    "survival_model": {"time": "months", "event": "recurred"},
    "robustness": {"sample": 3, "perturbations": [{"blur": {"strengths": 2}}]},
    "pictures": {"regions": "images/north-01-benign.jpg", "side": 400},
    "compare_segmenters": {"where": {"patient": "north-01"}},
    "confounding": {"where": {"label": "benign"}},
}
ELSEWHERE = {"learned", "pymrmr"}  # they need a trained model and an optional package
BUILT_INS = [
    entry.plugin(**PARAMETERS.get(entry.plugin.name, {}))
    for entry in Registry().entries()
    if entry.plugin.name not in ELSEWHERE and entry.origin.startswith("glandwise ")
]
sys.path.append(str(ROOT / "examples" / "glandwise-walls"))
EXAMPLES = [plugin() for plugin in __import__("glandwise_walls").glandwise_plugins()]


@pytest.mark.parametrize("plugin", BUILT_INS, ids=lambda plugin: plugin.name)
def test_every_built_in_keeps_its_contract(plugin):
    skipped = []
    for check in checks_for(plugin, Bench()):
        try:
            check(plugin)
        except SkipTest as reason:
            skipped.append(str(reason))
    assert all("declares" in why or "file" in why for why in skipped), skipped


@parametrize_with_checks(EXAMPLES)
def test_the_example_package_keeps_the_contract(plugin, check):
    if check.name == "runs_in_a_worker":
        pytest.skip("it is checked in workers once it is installed")
    check(plugin)


def test_readers_keep_their_contract_on_a_file(here):
    from PIL import Image

    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in [(0, 0), (90, 0), (0, 90)])
    points = vertices.replace("Vertex", 'Coordinate Order="0"')
    Image.fromarray(np.tri(100, dtype=np.uint8) * 255).save("mask.png")
    files = {
        "mask": "mask.png",
        "qupath": save_geojson("q.json", ("Tumor", shapely.box(0, 0, 9, 9))),
        "imagescope": write(
            "i.xml",
            '<Annotations><Annotation LineColor="255"><Regions><Region Type="0"><Vertices>'
            f"{vertices}</Vertices></Region></Regions></Annotation></Annotations>",
        ),
        "asap": write(
            "a.xml",
            '<ASAP_Annotations><Annotations><Annotation Type="Polygon" PartOfGroup="a">'
            f"<Coordinates>{points}</Coordinates></Annotation></Annotations></ASAP_Annotations>",
        ),
        "ndpa": write(
            "n.ndpa",
            '<annotations><ndpviewstate id="1"><title>a</title><annotation type="circle">'
            "<x>0</x><y>0</y><radius>9000</radius></annotation></ndpviewstate></annotations>",
        ),
    }
    for name, file in files.items():
        checks = glandwise.check_plugins(name, annotation=file)["checks"]
        assert set(checks["outcome"]) == {"passed"}, checks["why"].tolist()


def made(kind, **methods):
    return type("Faulty", (kind,), {"name": "faulty", "__module__": __name__, **methods})()


def family(value, **declared):
    return made(
        glandwise.FeatureFamily,
        features=lambda self: [Feature("value", "1", "A value.", **declared)],
        extract=lambda self, tissue, glands: {"value": value(glands)},
    )


def forced_write(glands):
    areas = glands.areas
    areas.flags.writeable = True
    areas *= 2
    return 1


def tree(self, seed):
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier()


def width(glands):
    return np.ptp(glands.points[:, 0]) + np.ptp(glands.points[:, 1])


def hull(glands):
    from scipy.spatial import ConvexHull

    return ConvexHull(glands.centroids).volume


def everything(self, tissue):
    return Glands.from_polygons([shapely.box(0, 0, 500, 500)])


FAULTS = [
    ("gives_its_declared_features", family(lambda g: np.nan)),
    ("no_glands", family(lambda g: g.areas.max())),
    ("one_gland", family(lambda g: g.areas[1])),
    ("two_glands", family(hull)),
    ("collinear_glands", family(hull)),
    ("only_cut_glands", family(lambda g: g.whole.areas.max())),
    ("gland_order", family(lambda g: g.areas[0])),
    ("translation", family(lambda g: g.centroids.mean())),
    ("declared_turn_invariance", family(width, turn_invariant=True)),
    ("declared_scaling", family(lambda g: g.areas.sum(), scale_power=1)),
    ("inputs_stay_unchanged", family(forced_write)),
    ("same_seed_gives_same_result", family(lambda g: random.random())),
    ("runs_in_a_worker", family(lambda g: __import__("os").getpid())),
    ("describes_itself", family(len)),
    ("finds_glands", made(glandwise.Segmenter, segment=lambda *_: Glands.from_outlines([]))),
    ("finds_glands", made(glandwise.Segmenter, segment=everything, outlines="gland")),
    ("gives_its_declared_features", family(lambda g: [1, 2])),
    ("glands_lie_in_the_region", made(glandwise.Segmenter, segment=everything)),
    ("blank_glass_has_no_glands", made(glandwise.Segmenter, segment=everything)),
    ("gives_8_bit_colours", made(glandwise.Normalizer, fit=lambda s, t: lambda rgb: rgb / 2)),
    (
        "maps_each_pixel_by_itself",
        made(glandwise.Normalizer, fit=lambda s, t: lambda rgb: rgb.max() - rgb),
    ),
    ("disturbs_something", type("Idle", (glandwise.Perturbation,), {"name": "i"})(strengths=1)),
    (
        "missing_and_constant_features",
        made(glandwise.StabilityMetric, score=lambda s, m, *_: Instability(m.std(0))),
    ),
    ("ranks_a_clear_signal_first", made(glandwise.Selector, rank=lambda *_: [0, 1, 2])),
    ("inputs_stay_unchanged", made(glandwise.Selector, rank=lambda s, m, *_: m.sort() or [0])),
    ("can_be_saved_in_a_model_file", made(glandwise.Classifier, estimator=tree)),
    (
        "a_risk_does_not_depend_on_other_patients",
        made(glandwise.RiskScore, score=lambda s, c: Risk(c.numbers("psa").rank().to_numpy())),
    ),
    (
        "leaves_other_formats_alone",
        made(glandwise.AnnotationReader, recognises=lambda *_: True, read=lambda *_: []),
    ),
    (
        "a_foreign_file_costs_one_slide",
        made(glandwise.AnnotationReader, recognises=lambda *_: False, read=lambda *_: 1 / 0),
    ),
    (
        "gives_a_result_that_the_report_can_show",
        made(glandwise.Analysis, run=lambda *_: Result(exhibits=[glandwise.Exhibit("", "", 1)])),
    ),
]


@pytest.mark.parametrize(("name", "plugin"), FAULTS, ids=[name for name, _ in FAULTS])
def test_a_check_fails_the_plugin_that_breaks_it(name, plugin):
    [check] = [each for each in checks_for(plugin, Bench()) if each.name == name]
    with pytest.raises((AssertionError, GlandwiseError)):
        check(plugin)


def test_check_plugin_raises_at_the_first_failure():
    with pytest.raises(AssertionError, match="order of the glands"):
        check_plugin(family(lambda glands: glands.areas[:1].sum()))
