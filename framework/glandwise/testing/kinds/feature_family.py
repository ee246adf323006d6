"""What a feature family must do."""

from collections.abc import Callable
from itertools import product

import numpy as np
import shapely

from glandwise.arrays import Bytes, Floats
from glandwise.extraction import steps
from glandwise.extraction.recipe import declared_by
from glandwise.extraction.steps import Layers
from glandwise.plugin.features import FeatureFamily, features_of
from glandwise.simulation.cohort import MPP
from glandwise.testing.bench import SEED, SIDE_UM, Bench, layers, outline, scene, speck, tissue
from glandwise.testing.verdicts import require, require_same, skip
from glandwise.tissue.objects import Objects
from glandwise.tissue.tissue import Tissue

POSE_TOLERANCE = 0.01  # a region that is moved falls on other pixels


def outputs(
    family: FeatureFamily, bench: Bench, region: Tissue | None = None, found: Layers | None = None
) -> dict[str, float]:
    step = bench.step(family)
    declared, layer = (
        declared_by(step),
        steps.declared_layers(step, (found or layers()).__getitem__),
    )
    values = steps.measure(step, declared, bench.given(family, region or tissue(), layer)).values
    return {f.name: float(value) for f, value in zip(features_of(*declared), values, strict=True)}


def _changed(change: Callable[[Objects], Objects]) -> Layers:
    return {name: change(objects) for name, objects in layers().items()}


def check_gives_its_declared_features(family: FeatureFamily, bench: Bench) -> None:
    values = list(outputs(family, bench).values())
    require(np.isfinite(values).any(), "On ordinary tissue, it gives no value that is not NaN.")


def check_no_glands(family: FeatureFamily, bench: Bench) -> None:
    for region in (tissue(), speck()):
        outputs(family, bench, region, _changed(lambda _: Objects.from_outlines([])))


def check_one_gland(family: FeatureFamily, bench: Bench) -> None:
    outputs(family, bench, found=_copies_at([150]))


def check_two_glands(family: FeatureFamily, bench: Bench) -> None:
    outputs(family, bench, found=_copies_at([150, 240]))


def check_collinear_glands(family: FeatureFamily, bench: Bench) -> None:
    outputs(family, bench, found=_copies_at([150, 240, 330, 420, 510]))


def check_only_cut_glands(family: FeatureFamily, bench: Bench) -> None:
    outputs(family, bench, found=_changed(lambda each: each.replace(cut=np.ones(len(each)))))


def check_gland_order(family: FeatureFamily, bench: Bench) -> None:
    shuffled = _changed(
        lambda each: each.select(np.random.default_rng(SEED).permutation(len(each)))
    )
    advice = "The order of the glands means nothing, so no feature may depend on it."
    require_same(outputs(family, bench), outputs(family, bench, found=shuffled), advice, 1e-6)


def check_translation(family: FeatureFamily, bench: Bench) -> None:
    shift = np.array([2, 1]) * SIDE_UM
    left, top = (shift / MPP).astype(int)
    padded = np.pad(scene()[0], ((top, 0), (left, 0), (0, 0)), constant_values=255)
    moved = _posed(family, bench, padded, lambda points: points + shift)
    advice = "No feature may depend on where the region lies on the slide."
    require_same(outputs(family, bench), moved, advice, POSE_TOLERANCE)


def check_declared_turn_invariance(family: FeatureFamily, bench: Bench) -> None:
    before = outputs(family, bench)
    expected = {f.name: before[f.name] for f in features_of(*family.features()) if f.turn_invariant}
    if not expected:
        skip("no feature declares `turn_invariant`")
    advice = "It declares `turn_invariant`, but the slide was only turned."
    turned = _posed(family, bench, np.rot90(scene()[0]), _turn(-90))
    require_same(expected, turned, advice, POSE_TOLERANCE)
    # Other angles would blur the pixels, so they test the features that do not look at any.
    blank = np.full_like(scene()[0], 255)
    blind = outputs(family, bench, tissue(blank))
    expected = {name: value for name, value in expected.items() if blind[name] == value}
    require_same(expected, _posed(family, bench, blank, _turn(37)), advice, POSE_TOLERANCE)


def check_declared_scaling(family: FeatureFamily, bench: Bench) -> None:
    before = outputs(family, bench)
    powers = {
        f.name: f.scale_power for f in features_of(*family.features()) if f.scale_power is not None
    }
    if not powers:
        skip("no feature declares `scale_power`")
    expected = {name: before[name] * 2.0**power for name, power in powers.items()}
    doubled = _posed(family, bench, scene()[0], lambda points: 2 * points, 2 * MPP)
    advice = "At twice the size, the first value is what its `scale_power` promises."
    require_same(expected, doubled, advice, POSE_TOLERANCE)


def check_inputs_stay_unchanged(family: FeatureFamily, bench: Bench) -> None:
    def state(region: Tissue, found: Layers) -> dict[str, object]:
        parts = product(family.layers, ("points", "cut", "areas", "centroids"))
        arrays = {f"{layer}.{name}": getattr(found[layer], name) for layer, name in parts}
        return arrays | {"rgb": region.pixels().rgb, "mask": region.pixels().mask}

    region, found = tissue(), layers()
    state(region, found)  # as other families would have, which then share these arrays
    outputs(family, bench, region, found)
    advice = "Other families share them: change a copy."
    require_same(state(tissue(), layers()), state(region, found), advice)


def _copies_at(xs: list[float]) -> Layers:
    def copies(objects: Objects) -> Objects:
        centred = next(iter(objects.whole)) - objects.whole.centroids[0]
        return Objects.from_outlines(centred + np.array([x, 300]) for x in xs)

    return _changed(copies)


def _turn(degrees: float) -> Callable[[Floats], Floats]:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return lambda points: (points - SIDE_UM / 2) @ np.array([[cos, sin], [-sin, cos]]) + SIDE_UM / 2


def _posed(
    family: FeatureFamily,
    bench: Bench,
    rgb: Bytes,
    move: Callable[[Floats], Floats],
    mpp: float = MPP,
) -> dict[str, float]:
    region = Tissue.from_array(rgb.copy(), mpp, shapely.transform(outline(), move), SEED)
    return outputs(family, bench, region, _changed(lambda each: each.moved(move)))
