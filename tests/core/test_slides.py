import struct
from pathlib import Path

import imagecodecs
import numpy as np
import openslide
import pytest
import shapely
import tifffile
from PIL import Image, ImageCms

import glandwise
from glandwise import limits
from glandwise.cohort.slides.opening import open_slide
from glandwise.tissue import Grid
from studies import (
    DATA,
    QUIET,
    features_of,
    halved,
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


def deep(rgb, bits):
    return rgb.astype(np.uint16) << (bits - 8)


def deep_png(samples):
    Path("a.png").write_bytes(imagecodecs.png_encode(samples))
    return "a.png"


def channels(rgb, order, **channel):
    planes = np.moveaxis(rgb[..., order], 2, 0)
    metadata = {"axes": "CYX", "Channel": channel}
    return tiff("a.ome.tif", planes, photometric="minisblack", tile=(64, 64), metadata=metadata)


def decoded(name):
    with open_slide(Path(name), (1, 1)) as slide:
        pixels = slide.read(Grid(1, 0, 0, slide.info.width, slide.info.height))
    assert pixels.mask.all()
    return pixels.rgb


SAME_PIXELS = {
    **{
        f"{bits} of 16 bits, {kind}": lambda rgb, bits=bits, write=write: write(deep(rgb, bits))
        for bits in (8, 10, 12, 14, 16)
        for kind, write in {"png": deep_png, "tiff": lambda data: tiff("a.tif", data)}.items()
    },
    "12 bits, stated as 16": lambda rgb: tiff(
        "a.ome.tif", deep(rgb, 12), tile=(32, 32), metadata={"SignificantBits": 16}
    ),
    "16 bits, stated as 12": lambda rgb: tiff(
        "a.ome.tif", deep(rgb, 16), metadata={"SignificantBits": 12}
    ),
    "13 bits, stated": lambda rgb: tiff(
        "a.tif", deep(rgb, 13), extratags=[(281, "H", 3, [8191] * 3)]
    ),
    "named channels": lambda rgb: channels(rgb, [0, 1, 2], Name=["Red", "Green", "Blue"]),
    "blue first": lambda rgb: channels(deep(rgb, 12), [2, 1, 0], Name=["B", "G", "R"]),
    "coloured channels": lambda rgb: channels(rgb, [0, 1, 2], Color=[-16776961, 16711935, 65535]),
    "ImageJ channels": lambda rgb: tiff(
        "a.tif",
        np.moveaxis(rgb, 2, 0),
        photometric="minisblack",
        imagej=True,
        metadata={"axes": "CYX", "Labels": ["Red", "Green", "Blue"]},
    ),
    "a fourth sample": lambda rgb: tiff(
        "a.tif", np.dstack([rgb, 0 * rgb[..., 0]]), extrasamples=["unspecified"]
    ),
    "a large colour profile": lambda rgb: save("a.png", rgb, icc_profile=bytes(3_000_000)),
}


@pytest.mark.parametrize("form", SAME_PIXELS)
def test_one_picture_gives_the_same_pixels_in_any_file(form):
    assert np.array_equal(decoded(SAME_PIXELS[form](picture())), picture())


def test_white_padding_and_hot_pixels_do_not_set_the_depth():
    samples = deep(picture(), 12)
    samples[:100], samples[200, :20] = 65535, 40_000
    assert np.array_equal(decoded(tiff("a.tif", samples))[201:], picture()[201:])


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize("size", [(80, 80), (80, 112), (48, 48), (304, 560)])
def test_levels_that_are_padded_to_whole_tiles_keep_their_scale(size, tagged):
    levels = [np.tile(picture(), (2, 3, 1))[: size[0], : size[1]]]
    with tifffile.TiffWriter("a.tif") as file:
        for n in range(4):
            padding = [(0, -side % 16) for side in levels[n].shape[:2]]
            tags = {"resolution": (4000 / 2**n,) * 2} if tagged else {}
            padded = np.pad(levels[n], [*padding, (0, 0)], constant_values=243)
            file.write(padded, tile=(16, 16), subfiletype=int(n > 0), metadata=None, **tags)
            levels.append(halved(levels[n]))
    with open_slide(Path("a.tif"), (1, 1)) as slide:
        for n, level in enumerate(levels[:4]):
            read = slide.read(Grid(2**n, 0, 0, level.shape[1], level.shape[0])).rgb
            assert np.abs(read - level.astype(int)).max() <= 2
        assert len(slide.pyramid.sizes) >= (3 if tagged or size[1] > 500 else 1)


@pytest.mark.parametrize("claimed", [0.025, 0.05, 0.1])
def test_a_claim_finer_than_light_resolves_is_refused_until_it_is_given(claimed):
    name = save_pyramid("a.tif", picture(), claimed)
    message = problems(features_of, name)
    assert f"claims {claimed} um/px" in message and "`mpp` column" in message
    with open_slide(Path(name), (0.1, 0.1)) as slide:
        assert slide.info.mpp == (0.1, 0.1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_an_orientation_tag_is_recorded_and_not_applied(name):
    exif = Image.Exif()
    exif[274] = 6
    rgb = picture()[:200]
    save(name, rgb, exif=exif, quality=100) if name == "a.jpg" else save(name, rgb, exif=exif)
    assert np.abs(decoded(name) - rgb.astype(int)).mean() < 5
    write("m.csv", f"image,mpp\n{name},2\n")
    results = glandwise.run({"cohort": {"manifest": "m.csv"}, "features": []}, **QUIET)
    assert results["images"]["orientation_tag"][0] == "present, not applied"
    drawn = save_geojson("a.json", ("x", shapely.box(0, 0, 99, 99)))
    assert "orientation tag" in problems(features_of, name, mpp=2, annotation=drawn)


def test_a_sparse_tiff_has_the_bounds_that_openslide_gives():
    tiles = [picture()[:64, :64].tobytes() if n in (6, 11) else b"" for n in range(16)]
    tifffile.imwrite("a.tif", iter(tiles), shape=(256, 250, 3), dtype="uint8", tile=(64, 64))
    with open_slide(Path("a.tif"), (1, 1)) as slide, openslide.OpenSlide("a.tif") as theirs:
        assert (slide.info.bounds_offset, slide.info.bounds_size) == ((128, 64), (122, 128))
        for name, value in slide.info.properties.items():
            assert theirs.properties.get(name, value) == value  # older versions give none


def dicom(name, series, side):
    """One uncompressed level of a slide."""

    def element(tag, kind, value):
        value = value.encode() if isinstance(value, str) else value
        value += (b"\0" if kind == "UI" else b" ") * (len(value) % 2)
        length = struct.pack("<xxI" if kind == "OB" else "<H", len(value))
        return struct.pack("<HH", *divmod(tag, 0x10000)) + kind.encode() + length + value

    slide_class, level = "1.2.840.10008.5.1.4.1.1.77.1.6", "ORIGINAL\\PRIMARY\\VOLUME\\NONE"
    meta = element(0x20002, "UI", slide_class) + element(0x20010, "UI", "1.2.840.10008.1.2.1")
    numbers = {0x280002: 3, 0x280006: 0, 0x280010: side, 0x280011: side}
    numbers |= {0x280100: 8, 0x280101: 8, 0x280102: 7, 0x280103: 0}
    elements = {tag: ("US", struct.pack("<H", value)) for tag, value in numbers.items()}
    elements |= dict.fromkeys((0x480006, 0x480007), ("UL", struct.pack("<I", side)))
    elements |= {0x80008: ("CS", level), 0x80016: ("UI", slide_class)}
    elements |= {0x80018: ("UI", f"{series}.{side}"), 0x20000E: ("UI", series)}
    elements |= {0x209311: ("CS", "TILED_FULL"), 0x280004: ("CS", "RGB"), 0x280008: ("IS", "1")}
    elements[0x7FE00010] = "OB", picture()[:side, :side].tobytes()
    head = bytes(128) + b"DICM" + element(0x20000, "UL", struct.pack("<I", len(meta))) + meta
    Path(name).write_bytes(head + b"".join(element(t, *elements[t]) for t in sorted(elements)))


def test_a_dicom_slide_is_the_files_of_its_series():
    dicom("a.dcm", "1.2.3", 64), dicom("IM2", "1.2.3", 32), dicom("b.dcm", "1.2.34", 16)
    with open_slide(Path("a.dcm").absolute(), (1, 1)) as slide:
        assert slide.pyramid.sizes == [(64, 64), (32, 32)]
        assert [file.name for file in slide.pyramid.companions] == ["IM2"]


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
    "named Red, Green and Blue": lambda rgb: channels(rgb, [0, 1, 2], Name=["DAPI", "GFP", "Cy5"]),
    "`MaxSampleValue`": lambda rgb: tiff("a.tif", deep(rgb, 13)),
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
    assert "too coarse for the segmenter 'pretrained'" in problems(features_of, screen, mpp=20)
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
