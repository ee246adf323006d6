"""How well found glands match true ones, with the scores of the GlaS challenge."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Floats, Ints, Texts
from glandwise.evaluation.intervals import bootstrap_weights
from glandwise.tissue.grid import Grid
from glandwise.tissue.objects import Glands
from glandwise.tissue.tissue import Tissue

LARGE_GLAND_UM2 = 1_000.0
MOST_PIXELS, COARSEST_MPP = 16e6, 4.0

Labels = NDArray[Any]


@dataclass(frozen=True)
class Overlap:
    """Sums over one image, with areas in um^2. They add up over images, as the challenge's do."""

    shared_area: Any
    found_area: Any
    true_area: Any
    found: Any
    true: Any
    detected: Any
    """True glands that one object covers at least half of."""
    found_dice: Any
    true_dice: Any
    """Each gland's Dice with the object that overlaps it most, times its area."""
    found_hausdorff: Any
    true_hausdorff: Any
    inside: Any
    """Objects that lie at least half inside glands."""
    large: Any
    holding: Any
    """Large glands that hold such an object."""
    paired: Any
    """Objects of either side that share half of the smaller one with an object of the other."""
    centred: Any
    """True objects in which the centre of a found one lies."""

    @staticmethod
    def grid(field: Tissue, fine: bool = False) -> Grid:
        """The image's own pixels, or for a large field pixels of up to 4 um (`fine`: 1 um)."""
        left, top, right, bottom = field.bounds
        coarse = min(
            np.sqrt((right - left) * (bottom - top) / MOST_PIXELS), 1 if fine else COARSEST_MPP
        )
        return Grid.covering(field.bounds, max(coarse, *field.slide.info.mpp))

    @classmethod
    def of(cls, found: Glands, truth: Glands, field: Tissue) -> Self:
        """Compare `found` with `truth`, on the pixels of the region `field`."""
        grid = cls.grid(field)
        return cls.of_labels(found.labels(grid), truth.labels(grid), grid.mpp)

    @classmethod
    def of_labels(cls, found: Labels, truth: Labels, mpp: float, hausdorff: bool = True) -> Self:
        """Compare two label images of one shape, whose pixels are `mpp` um wide.

        The Hausdorff distance takes most of the time. Without `hausdorff`, its sums are NaN.
        """
        ours, theirs, area = _Objects(found), _Objects(truth), mpp**2
        both = (found > 0) & (truth > 0)
        codes = ours.index[found[both]] * len(theirs) + theirs.index[truth[both]]
        codes, shared = np.unique(codes, return_counts=True)
        first, second = np.divmod(codes, max(len(theirs), 1))
        partner, common = _most_shared(first, second, shared, len(ours))
        true_partner, true_common = _most_shared(second, first, shared, len(theirs))
        inside = 2 * np.bincount(first, shared, len(ours)) >= ours.sizes
        large = theirs.sizes * area >= LARGE_GLAND_UM2
        matched = partner >= 0
        covers = 2 * common[matched] >= theirs.sizes[partner[matched]]
        close = 2 * shared >= np.minimum(ours.sizes[first], theirs.sizes[second])
        distances = (
            own.sizes @ list(_hausdorff(own, other, match)) * area * mpp if hausdorff else np.nan
            for own, other, match in ((ours, theirs, partner), (theirs, ours, true_partner))
        )
        return cls(
            shared.sum() * area,
            ours.sizes.sum() * area,
            theirs.sizes.sum() * area,
            len(ours),
            len(theirs),
            len(set(partner[matched][covers])),
            _weighted_dice(ours, theirs, partner, common) * area,
            _weighted_dice(theirs, ours, true_partner, true_common) * area,
            next(distances),
            next(distances),
            inside.sum(),
            large.sum(),
            large[np.unique(partner[inside])].sum(),
            len(set(first[close])) + len(set(second[close])),
            np.count_nonzero(np.unique(truth[ours.centres()])),
        )

    def as_array(self) -> Floats:
        """The sums as one array. `Overlap(*array)` is the way back."""
        return np.array(astuple(self), float)

    def scores(self) -> dict[str, Any]:
        """The scores by name. `precision` and `recall` are fair to lumens too."""

        def both_ways(found: Any, true: Any) -> Any:
            ways = np.ma.masked_invalid(
                [_ratio(found, self.found_area), _ratio(true, self.true_area)]
            )
            return np.ma.filled(ways.mean(axis=0), np.nan)[()]

        precision, recall = _ratio(self.inside, self.found), _ratio(self.holding, self.large)
        missed, wrong = self.large - self.holding, self.found - self.inside
        no_hit = np.where(missed + wrong > 0, 0.0, np.nan)
        return {
            "precision": precision,
            "recall": recall,
            "location_f1": np.where(
                precision + recall > 0, _ratio(2 * precision * recall, precision + recall), no_hit
            )[()],
            "pixel_dice": _ratio(2 * self.shared_area, self.found_area + self.true_area),
            "detection_f1": _ratio(2 * self.detected, self.found + self.true),
            "object_dice": both_ways(self.found_dice, self.true_dice),
            "object_hausdorff_um": both_ways(self.found_hausdorff, self.true_hausdorff),
        }

    def nucleus_scores(self) -> dict[str, Any]:
        """The scores for nuclei: one is found if the centre of a detection lies in it."""
        return self.scores() | {
            "precision": _ratio(self.centred, self.found),
            "recall": _ratio(self.centred, self.true),
            "location_f1": _ratio(2 * self.centred, self.found + self.true),
        }

    def agreement(self) -> dict[str, Any]:
        """The scores for two segmenters, of which neither is the truth."""
        return {
            "paired": _ratio(self.paired, self.found + self.true),
            "pixel_dice": self.scores()["pixel_dice"],
        }


def pooled_scores(
    sums: Floats, patients: Texts, seed: int, scores: Callable[[Overlap], dict[str, Any]]
) -> dict[str, float]:
    """Score many images together, with a 95% interval from drawing patients.

    Each score is given as `NAME`, `NAME_low` and `NAME_high`.

    Args:
        sums: Each image's `Overlap.as_array`, of shape (images, sums).
        patients: The patient of each image.
        seed: For the draws.
        scores: Which scores to give, such as `Overlap.scores`.
    """
    groups = np.unique(patients, return_inverse=True)[1]
    weights = bootstrap_weights(np.zeros(len(groups), bool), groups, np.random.default_rng(seed))
    drawn = scores(Overlap(*(weights @ sums).T))
    pooled: dict[str, float] = {}
    for name, value in scores(Overlap(*sums.sum(axis=0))).items():
        draws = drawn[name][~np.isnan(drawn[name])]
        low, high = np.percentile(draws if groups.any() and len(draws) else np.nan, [2.5, 97.5])
        pooled |= {name: float(value), f"{name}_low": low, f"{name}_high": high}
    return pooled


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)[()]


class _Objects:
    """The labels that occur in an image, numbered from 0."""

    def __init__(self, labels: Labels) -> None:
        counts = np.bincount(labels.ravel())
        self.labels, self.values = labels, np.flatnonzero(counts[1:]) + 1
        self.sizes = counts[self.values]
        self.index = np.searchsorted(self.values, np.arange(len(counts)))

    def __len__(self) -> int:
        return len(self.values)

    def centres(self) -> tuple[Ints, Ints]:
        """The row and the column of each."""
        places = np.nonzero(self.labels)
        owners = self.index[self.labels[places]]
        rows, columns = (np.bincount(owners, along, len(self)) / self.sizes for along in places)
        return np.rint(rows).astype(np.int64), np.rint(columns).astype(np.int64)

    @cached_property
    def boxes(self) -> Ints:
        """Top, left, bottom and right."""
        from scipy.ndimage import find_objects

        windows = filter(None, find_objects(self.labels))
        return np.array([(y.start, x.start, y.stop, x.stop) for y, x in windows]).reshape(-1, 4)


def _most_shared(own: Ints, other: Ints, shared: Ints, count: int) -> tuple[Ints, Ints]:
    """For each object, the other that it shares most pixels with (or -1), and how many."""
    partner, common = np.full(count, -1), np.zeros(count, np.int64)
    order = np.argsort(shared, kind="stable")
    partner[own[order]], common[own[order]] = other[order], shared[order]
    return partner, common


def _weighted_dice(own: _Objects, other: _Objects, partner: Ints, common: Ints) -> float:
    sizes, matched = own.sizes[partner >= 0], partner[partner >= 0]
    return float(sizes @ (2 * common[partner >= 0] / (sizes + other.sizes[matched])))


def _hausdorff(own: _Objects, other: _Objects, partner: Ints) -> Iterator[float]:
    """To the partner; without one, to the nearest; with no other at all, the image's diagonal."""
    for index, match in enumerate(partner):
        if match >= 0:
            yield _distance(own, index, other, match)
            continue
        least = float(np.hypot(*own.labels.shape))
        at_least = np.abs(other.boxes - own.boxes[index]).max(axis=1)
        for candidate in np.argsort(at_least):
            if at_least[candidate] >= least:
                break
            least = min(least, _distance(own, index, other, candidate))
        yield least


def _distance(own: _Objects, first: int, other: _Objects, second: int) -> float:
    boxes = np.stack([own.boxes[first], other.boxes[second]])
    (top, left), (bottom, right) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    outside = [
        objects.labels[top:bottom, left:right] != objects.values[index]
        for objects, index in ((own, first), (other, second))
    ]
    furthest = max(
        float(cv2.distanceTransform(a.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[~b].max())
        for a, b in (outside, outside[::-1])
    )
    # OpenCV's last bit varies from call to call, but the square is a whole number of pixels.
    return float(np.sqrt(round(furthest**2)))
