"""A region's pixels with faded stain made up and tinted glass cleared, so lumens stand out."""

from dataclasses import dataclass

import numpy as np

from glandwise import Bytes, Floats, Pixels, Tissue
from glandwise_plugins.segmenters.stain_levels import GLASS_PERCENTILE, GREEN, StainLevels

SURVEY_MPP = 2.0  # coarser pixels would mix nuclei with what is round them
LEAST_TINT, MOST_TINT = 0.07, 0.2  # less does no harm, and more is stain
EVEN_GLASS = 3  # the most that green differs between two high percentiles
STEP_UM = 8.0
WINDOW_UM = 200.0  # wide enough to hold a dark nucleus in any tissue
FAINTEST, LEAST_SOUND, USUAL = 0.15, 0.9, 1.8  # strengths of stain
FADED, SOUND = 0.55, 0.8  # shares of the full strength
MOST_GAIN = 7.0
LEAST_FADED_SHARE = 0.05  # of the tissue
MOST_WHITE_SHARE = 0.25  # of a faded part: what was scanned as pure white cannot be made up
CLEAR = 0.15  # of the strength: what is paler is glass or lumen
PALE = 0.3  # an optical density: well-stained stroma with few nuclei is darker
LEAST_NUCLEUS = 1.7  # in densities of the tissue round it: plain stroma has nothing so dark


def read_restored(tissue: Tissue, mpp: float, samples: int) -> tuple[Pixels, Bytes]:
    """The region's pixels and a sample of their colours, as scanned unless faded or tinted."""
    survey_mpp = min(mpp, SURVEY_MPP)
    colours = tissue.sample(samples, survey_mpp)
    if len(colours) and (glass := _find_tinted_glass(colours)) is not None:
        tissue = _clear_tint(tissue, glass)
        colours = tissue.sample(samples, survey_mpp)
    if len(colours) and (fade := Fade.find(tissue.pixels(survey_mpp), StainLevels(colours))):
        pixels = fade.restore(tissue.pixels(mpp))
        return pixels, _draw_colours(pixels, samples, tissue.seed)
    return tissue.pixels(mpp), colours if mpp == survey_mpp else tissue.sample(samples, mpp)


def _find_tinted_glass(colours: Bytes) -> Floats | None:
    """The palest colour, if it is tinted and even. The palest stroma is never that even."""
    greens = np.percentile(colours[:, GREEN], [98.5, GLASS_PERCENTILE, 99.9])
    glass: Floats = np.maximum(np.median(colours[colours[:, GREEN] >= greens[1]], axis=0), 1)
    tint = 1 - glass[GREEN] / glass.max()
    return glass if LEAST_TINT < tint <= MOST_TINT and np.diff(greens).min() <= EVEN_GLASS else None


def _clear_tint(tissue: Tissue, glass: Floats) -> Tissue:
    import cv2

    scales = np.diag(glass.max() / glass)
    return tissue.recoloured(lambda rgb: np.asarray(cv2.transform(rgb, scales), np.uint8))


def _draw_colours(pixels: Pixels, count: int, seed: int) -> Bytes:
    inside = np.flatnonzero(pixels.mask)
    drawn = np.random.default_rng(seed).choice(inside, min(count, len(inside)), replace=False)
    return pixels.rgb.reshape(-1, 3).take(drawn, axis=0)


@dataclass(frozen=True)
class Fade:
    """The strength of stain at a place is the optical density of the darkest nuclei round it."""

    darkest: Bytes
    """Their green, every `STEP_UM`."""
    levels: StainLevels
    full_strength: float

    @classmethod
    def find(cls, pixels: Pixels, levels: StainLevels) -> Fade | None:
        """None unless a part of the tissue has nuclei, and yet no dark ones."""
        import cv2

        green, darkest = _survey_greens(pixels)
        # The tables below have a row for each strength, and a column for a place's own density.
        density = levels.densities(GREEN)
        strength = density[:, None]
        counts = cv2.calcHist([darkest, green], [0, 1], None, [256, 256], [0, 256, 0, 256])
        places = counts * (strength >= FAINTEST)
        stained = places * (density > CLEAR * strength)
        totals = stained.sum(axis=1).cumsum()
        upper_quartile = density[np.searchsorted(totals, totals[-1] / 4)]
        full = upper_quartile if upper_quartile >= LEAST_SOUND else USUAL
        is_faded = density < FADED * full
        faded = stained * is_faded[:, None]
        if (
            faded.sum() > LEAST_FADED_SHARE * stained.sum()
            and places[is_faded, 255].sum() < MOST_WHITE_SHARE * places[is_faded].sum()
            and faded[strength >= LEAST_NUCLEUS * density].sum() > faded.sum() / 2
            and faded[:, density < PALE].sum() > faded.sum() / 2
        ):
            return cls(darkest, levels, full)
        return None

    def restore(self, pixels: Pixels) -> Pixels:
        """The pixels with their optical densities multiplied up to the full strength."""
        import cv2

        from glandwise_plugins.segmenters.fading_kernels import look_up_colours

        # At an edge the paler side wins, as a strip that was left faded would pass for a lumen.
        paler = cv2.dilate(self.darkest, np.ones((3, 3), np.uint8))
        choices = cv2.resize(paler, pixels.mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
        rgb = look_up_colours(pixels.rgb, np.asarray(choices, np.uint8), self._make_tables())
        return Pixels(rgb, pixels.mask, pixels.grid)

    def _make_tables(self) -> Bytes:
        """Each value's replacement, by the green of the darkest nuclei, channel and value."""
        densities = np.array([self.levels.densities(channel) for channel in range(3)])
        strength, full = densities[GREEN], self.full_strength
        needed = np.clip(full / np.maximum(strength, FAINTEST), 1, MOST_GAIN)
        ramp = [FAINTEST / 2, FAINTEST, FADED * full, SOUND * full]
        gains = needed ** np.interp(strength, ramp, [0, 1, 1, 0])
        added = (gains - 1)[:, None, None] * densities
        return np.asarray(np.rint(np.arange(256) * np.exp(-added)), np.uint8)


def _survey_greens(pixels: Pixels) -> tuple[Bytes, Bytes]:
    """The green at each step, and the darkest round it. An opening keeps a fade's edge sharp."""
    import cv2

    step = round(STEP_UM / pixels.grid.mpp)
    green = np.where(pixels.mask[::step, ::step], pixels.rgb[::step, ::step, GREEN], 255)
    side = 2 * round(WINDOW_UM / (step * pixels.grid.mpp) / 2) + 1
    darkest = cv2.morphologyEx(green, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return green, np.asarray(darkest, np.uint8)
