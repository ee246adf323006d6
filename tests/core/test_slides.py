from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image, ImageCms

import glandwise
from glandwise import Grid, limits
from glandwise.cohort.slides.opening import open_slide
from studies import (
    DATA,
    QUIET,
    features_of,
    needs_data,
    numbers,
    picture,
    problems,
    save,
    save_geojson,
    save_pyramid,
    write,
)

pytestmark = pytest.mark.usefixtures("here")


def tiff(name, data, **options):
    tifffile.imwrite(name, data, **{"photometric": "rgb"} | options)
    return name


def rgba(rgb):
    return np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])


SAME_PICTURE = {
    "bmp": lambda rgb: save("a.bmp", rgb),
    "rgba": lambda rgb: save("a.png", rgba(rgb)),
    "wrong suffix": lambda rgb: save("a.tif", rgb, format="png"),
    "strips": lambda rgb: tiff("a.tif", rgb, rowsperstrip=7, compression="lzw"),
    "16 bits": lambda rgb: tiff("a.tif", rgb.astype(np.uint16) * 257),
    "16 bits, big-endian": lambda rgb: tiff("a.tif", rgb.astype(np.uint16) << 8, byteorder=">"),
    "12 of 16 bits": lambda rgb: tiff(
        "a.ome.tif", rgb.astype(np.uint16) << 4, metadata={"SignificantBits": 12}
    ),
    "planes": lambda rgb: tiff(
        "a.tif", np.moveaxis(rgb, 2, 0), planarconfig="separate", tile=(48, 48)
    ),
    "rgba tiff": lambda rgb: tiff("a.tif", rgba(rgb), extrasamples=["unassalpha"]),
    "pyramid": lambda rgb: save_pyramid("a.tif", rgb, 1),
    "ome": lambda rgb: save_pyramid("a.ome.tif", rgb, 1, "ome"),
    "aperio": lambda rgb: save_pyramid("a.svs", rgb, 1, "aperio"),
}


@pytest.mark.parametrize("form", SAME_PICTURE)
def test_one_picture_gives_the_same_features_in_any_file(form):
    rgb = picture(0, 416, 1.0)
    expected = features_of(save("clean.png", rgb), mpp=1)
    assert expected["glands"][0] > 10
    np.testing.assert_array_equal(
        numbers(features_of(SAME_PICTURE[form](rgb), mpp=1)), numbers(expected)
    )


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_gives_its_colours(name):
    indexed = Image.fromarray(picture()).quantize(200)
    indexed.save(name)
    expected = features_of(save("clean.png", np.asarray(indexed.convert("RGB"))), mpp=2)
    np.testing.assert_array_equal(numbers(features_of(name, mpp=2)), numbers(expected))


def test_jpeg_tiles_are_decoded_to_rgb():
    with open_slide(
        Path(tiff("a.tif", picture(), tile=(64, 64), compression="jpeg")), (2, 2)
    ) as slide:
        read = slide.read(Grid(2, 0, 0, 256, 256)).rgb
    assert np.array_equal(read, tifffile.imread("a.tif"))


@pytest.mark.parametrize("kind", ["generic", "ome", "aperio"])
def test_a_pyramid_states_its_scale_and_is_read_at_the_level_needed(kind):
    rgb = picture()[:253, :251]  # so that no downsample is whole
    with open_slide(Path(save_pyramid("a.tif", rgb, 0.504, kind))) as slide:
        assert slide.info.mpp == pytest.approx((0.504, 0.504))
        assert [slide.level_for(mpp) for mpp in (0.5, 1, 1.9, 2, 8)] == [0, 1, 1, 2, 2]
        part = slide.read(Grid(2.016, 30, 20, 20, 25)).rgb
    expected = rgb[80:180, 120:200].reshape(25, 4, 20, 4, 3).mean(axis=(1, 3))
    assert np.abs(part - expected).mean() < (4 if kind == "aperio" else 1)  # OpenSlide interpolates


def test_pixels_need_not_be_square():
    square = features_of(save("a.png", picture()), mpp=2)
    narrow = tiff(
        "b.tif", picture().repeat(2, axis=1), resolution=(1e4, 5e3), resolutionunit="CENTIMETER"
    )
    np.testing.assert_array_equal(numbers(features_of(narrow)), numbers(square))


@pytest.mark.parametrize("annotated", [False, True])
def test_transparent_pixels_are_neither_tissue_nor_lumen(annotated):
    rgb = np.full((256, 256, 3), (220, 130, 190), np.uint8)
    holed = rgba(rgb)
    holed[100:140, 100:140] = (255, 255, 255, 0)
    drawn = save_geojson("a.json", ("x", shapely.box(0, 0, 256, 256))) if annotated else None
    row = features_of(save("a.png", holed), mpp=2, annotation=drawn).iloc[0]
    assert row["glands"] == 0
    assert row["area_um2"] == pytest.approx(512**2 - 80**2, rel=1e-3)


def test_unwritten_tiles_are_outside_the_region():
    tiles = [picture()[:128, :128], None, picture()[128:, :128], None]
    tifffile.imwrite(
        "a.tif", iter(tiles), shape=(256, 256, 3), dtype="uint8", tile=(128, 128), photometric="rgb"
    )
    assert features_of("a.tif", mpp=2)["area_um2"][0] == pytest.approx(512 * 256, rel=0.03)


def cut_short(name):
    Path(name).write_bytes(Path(name).read_bytes()[:9000])
    return name


REFUSED = {
    "greyscale image": lambda rgb: save("a.png", rgb[..., 1]),
    "is a greyscale image": lambda rgb: tiff("a.tif", rgb[..., 1], photometric="minisblack"),
    "greyscale picture saved as colour": lambda rgb: save("a.png", rgb[..., [1, 1, 1]]),
    "3 grey channels, as a fluorescence": lambda rgb: tiff(
        "a.ome.tif", np.moveaxis(rgb, 2, 0), photometric="minisblack", metadata={"axes": "CYX"}
    ),
    "mostly black, as a fluorescence": lambda rgb: save(
        "a.png", (rgb[..., 1:2] < 70) * np.array([200, 0, 255], np.uint8)
    ),
    "2 planes or pages": lambda rgb: tiff("a.tif", np.stack([rgb, rgb])),
    "float32 samples": lambda rgb: tiff("a.tif", rgb.astype(np.float32)),
    "is cut short": lambda rgb: cut_short(tiff("a.tif", rgb)),
    "truncated": lambda rgb: cut_short(save("a.png", rgb)),
    "is empty": lambda rgb: write("a.svs", ""),
    "no image or slide format": lambda rgb: write("a.svs", "<html>Not found</html>"),
    "needs the folder 'a'": lambda rgb: save("a.mrxs", rgb, format="jpeg"),
    "there is no file": lambda rgb: "a.png",
    "holds no tissue": lambda rgb: save("a.png", np.full_like(rgb, 240)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_image_is_refused_by_name_and_cause(cause):
    name = REFUSED[cause](picture())
    message = problems(features_of, name, mpp=2)
    assert name in message
    assert cause in message


def test_a_pixel_size_is_never_guessed():
    assert "`mpp` column" in problems(features_of, save("a_20x.png", picture(), dpi=(50_800,) * 2))
    screen = tiff("a.tif", picture(), resolution=(72, 72), resolutionunit="INCH")
    assert "claims 352.8 um/px (72 dpi)" in problems(features_of, screen)
    assert "too coarse for the segmenter 'kmeans'" in problems(features_of, screen, mpp=20)
    assert "implausible" in problems(features_of, screen, mpp=0)


def test_a_given_pixel_size_wins_and_is_noted():
    results = glandwise.extract(save_pyramid("a.tif", picture(), 1), mpp=2, **QUIET)
    assert results["features"]["area_um2"][0] == pytest.approx(512**2, rel=0.03)
    assert "differs from what the file states" in results.notes[0]


def test_an_icc_profile_is_recorded_and_not_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save("a.png", picture(), icc_profile=profile), save("b.png", picture())
    write("m.csv", "image,mpp\na.png,2\nb.png,2\n")
    results = glandwise.run({"cohort": {"manifest": "m.csv"}}, **QUIET)
    assert results["images"]["icc_profile"].tolist() == ["embedded, not applied", "none"]
    np.testing.assert_array_equal(*numbers(results["features"]))
    assert "Identical images" not in " ".join(results.notes)


def test_a_region_over_the_pixel_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "PIXELS", 10_000)
    assert "limit of 10,000" in problems(features_of, save("a.png", picture()), mpp=2)
    assert "10,000 pixels a region" in problems(features_of, save_pyramid("a.tif", picture(), 2))


@needs_data
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("aperio_no_mpp.svs", "does not state"),
        ("pyramid_96dpi.tiff", "96 dpi"),
        ("overview.dcm", "too coarse"),
    ],
)
def test_real_slides_are_refused_for_their_reason(name, cause):
    assert cause in problems(features_of, DATA / "slides" / name)


@needs_data
@pytest.mark.parametrize("name", ["prostate_biopsy.tiff", "pyramid_96dpi.tiff", "aperio.svs"])
def test_real_slides_give_the_pixels_that_openslide_gives(name):
    from openslide import OpenSlide

    with (
        open_slide(DATA / "slides" / name, (1, 1)) as slide,
        OpenSlide(DATA / "slides" / name) as theirs,
    ):
        expected = np.asarray(theirs.read_region((700, 600), 0, (500, 400)).convert("RGB"))
        assert len(slide.pyramid.sizes) == theirs.level_count
        assert np.abs(slide.read(Grid(1, 700, 600, 500, 400)).rgb - expected.astype(int)).max() <= 2
