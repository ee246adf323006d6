import numpy as np
import pytest
from scipy.spatial.distance import directed_hausdorff

from glandwise.evaluation import Overlap, icc, pooled_scores


def image(*boxes, shape=(40, 60)):
    labels = np.zeros(shape, np.uint16)
    for value, (top, left, height, width) in enumerate(boxes, 1):
        labels[top : top + height, left : left + width] = value
    return labels


def test_a_case_worked_by_hand():
    truth = image((0, 0, 10, 10), (20, 20, 10, 20))
    found = image((0, 4, 10, 10), (22, 22, 4, 5), (0, 50, 2, 2))
    scores = Overlap.of_labels(found, truth, 4).scores()
    assert scores["pixel_dice"] == pytest.approx(2 * 80 / (124 + 300))
    assert scores["detection_f1"] == pytest.approx(2 * 1 / (3 + 2))
    first, second = 2 * 60 / 200, 2 * 20 / 220
    dice = (100 * first + 20 * second) / 124, (100 * first + 200 * second) / 300
    assert scores["object_dice"] == pytest.approx(np.mean(dice))
    far, stray = np.hypot(4, 13), np.hypot(29 - 1, 50 - 20)
    distances = (100 * 4 + 20 * far + 4 * stray) / 124, (100 * 4 + 200 * far) / 300
    assert scores["object_hausdorff_um"] == pytest.approx(4 * np.mean(distances))
    assert (scores["precision"], scores["recall"]) == (2 / 3, 1)
    assert scores["location_f1"] == pytest.approx(0.8)


def test_recall_counts_large_glands_once_however_many_lumens_they_hold():
    truth = image((0, 0, 20, 20), (25, 0, 5, 5), (0, 30, 20, 20))
    lumens = image((2, 2, 3, 3), (10, 10, 3, 3), (26, 1, 2, 2))
    scores = Overlap.of_labels(lumens, truth, 2).scores()
    assert (scores["precision"], scores["recall"]) == (1, 0.5)


def test_finding_nothing_scores_0_and_nothing_to_find_scores_nothing():
    scores = Overlap.of_labels(image(), image((0, 0, 30, 30)), 2).scores()
    assert [scores[n] for n in ("recall", "location_f1", "pixel_dice", "object_dice")] == [0] * 4
    assert np.isnan(scores["precision"])
    assert scores["object_hausdorff_um"] == pytest.approx(2 * np.hypot(40, 60))
    assert np.isnan(list(Overlap.of_labels(image(), image(), 2).scores().values())).all()


def plain_glas(found, truth):
    def one_way(own, other):
        objects, others = ([x == n for n in np.unique(x) if n] for x in (own, other))
        sizes, dices, distances = [], [], []
        for a in objects:
            shared = [(a & b).sum() for b in others]
            points = np.argwhere(a)
            apart = [
                max(directed_hausdorff(points, q)[0], directed_hausdorff(q, points)[0])
                for q in map(np.argwhere, others)
            ]
            best = len(shared) - 1 - np.argmax(shared[::-1])
            sizes.append(a.sum())
            dices.append(2 * shared[best] / (a.sum() + others[best].sum()))
            distances.append(apart[best] if shared[best] else min(apart))
        return np.average([dices, distances], axis=1, weights=sizes)

    return (one_way(found, truth) + one_way(truth, found)) / 2


@pytest.mark.parametrize("seed", range(8))
def test_object_scores_agree_with_a_plain_version(seed):
    rng = np.random.default_rng(seed)
    found, truth = (image(*rng.integers([0, 0, 2, 2], [35, 55, 15, 15], (6, 4))) for _ in "ab")
    scores = Overlap.of_labels(found, truth, 1).scores()
    own = scores["object_dice"], scores["object_hausdorff_um"]
    np.testing.assert_allclose(own, plain_glas(found, truth), rtol=1e-6)


def test_the_hausdorff_distance_is_exact_so_that_every_run_gives_the_same():
    for across in range(1, 60):
        scores = Overlap.of_labels(image((0, 0, 1, 1)), image((7, across, 1, 1)), 1).scores()
        assert scores["object_hausdorff_um"] == np.sqrt(7**2 + across**2)


def test_images_are_pooled_by_area_and_one_patient_gives_no_interval():
    small, large = image((0, 0, 5, 4)), image((0, 0, 10, 8))
    sums = np.array([Overlap.of_labels(*p, 1).as_array() for p in [(small, small), (small, large)]])
    pooled = pooled_scores(sums, np.array(["a", "b"]), 0, Overlap.scores)
    assert pooled["pixel_dice"] == pytest.approx(80 / 140)
    assert (pooled["pixel_dice_low"], pooled["pixel_dice_high"]) == pytest.approx((0.4, 1))
    assert np.isnan(pooled_scores(sums, np.array(["a", "a"]), 0, Overlap.scores)["pixel_dice_low"])


def test_icc_is_that_of_the_two_way_analysis_of_variance():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(12, 3))
    second = first + rng.normal(0.5, 0.7, first.shape)
    first[0, 1] = np.nan
    for column, value in enumerate(icc(first, second)):
        pairs = np.column_stack([first[:, column], second[:, column]])
        pairs = pairs[~np.isnan(pairs).any(axis=1)]
        n, residuals = len(pairs), pairs - pairs.mean(0) - pairs.mean(1)[:, None] + pairs.mean()
        rows, raters = 2 * pairs.mean(1).var(ddof=1), n * pairs.mean(0).var(ddof=1)
        error = (residuals**2).sum() / (n - 1)
        assert value == pytest.approx((rows - error) / (rows + error + 2 * (raters - error) / n))
    assert np.isnan(icc(np.full((5, 1), 0.1), np.full((5, 1), 0.1)))
    assert np.isnan(icc(first[:2], second[:2])).all()
