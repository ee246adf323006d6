import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image, ImageOps
from skimage import draw, measure

from glandwise import RegionError, SlideInfo, limits
from glandwise_plugins.annotations import mask_files
from glandwise_plugins.annotations.mask import Mask

RING, SQUARE, DISC = 1200, 400, 1245  # areas in pixels


def painted(ring, square, disc, dtype=np.uint8, background=0):
    """A ring, a square and a disc, on 160 x 120 pixels."""
    index = np.zeros((120, 160), int)
    index[10:50, 10:50] = 1
    index[20:40, 20:40] = 0
    index[61:81, 13:33] = 2
    index[draw.disk((90, 110), 20)] = 3
    return np.array([background, ring, square, disc], dtype)[index]


def found(shapes):
    return sorted((shape.geometry.area, *shape.classes) for shape in shapes)


@pytest.fixture
def read(tmp_path):
    def read(image, name="mask.png", size=(160, 120), reader=None, slide=None, **options):
        path, reader = tmp_path / name, reader or Mask()
        if name.endswith(".tif"):
            tifffile.imwrite(path, image, **options)
        else:
            (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
                path, **options
            )
        assert reader.recognises(path.read_bytes()[:64])
        return reader.read(path, slide or SlideInfo(*size, (1, 1)))

    return read


@pytest.mark.parametrize("name", ["mask.png", "mask.bmp", "mask.tif"])
@pytest.mark.parametrize(("value", "dtype"), [(1, np.uint8), (255, np.uint8), (True, bool)])
def test_a_binary_mask_has_pieces_without_class(read, name, value, dtype):
    assert found(read(painted(value, value, value, dtype), name)) == [(SQUARE,), (RING,), (DISC,)]


@pytest.mark.parametrize(
    ("name", "dtype"), [("mask.png", np.uint16), ("mask.tif", np.int32), ("mask.tif", np.float32)]
)
def test_the_class_is_the_pixel_value(read, name, dtype):
    shapes = read(painted(1, 300, 1, dtype), name)
    assert found(shapes) == [(SQUARE, "300"), (RING, "1"), (DISC, "1")]


def test_a_labelled_mask_that_holds_one_class_keeps_it(read):
    assert found(read(painted(2, 0, 0))) == [(RING, "2")]
    assert found(read(painted(1, 0, 0), reader=Mask(labelled=True))) == [(RING, "1")]
    assert read(painted(0, 0, 0)) == []


def test_pieces_agree_with_scikit_image(read):
    labels = np.random.default_rng(0).integers(4, size=(30, 40), dtype=np.uint8)
    pieces = measure.regionprops(measure.label(labels, connectivity=1))
    expected = sorted((piece.area, str(labels[*piece.coords[0]])) for piece in pieces)
    shapes = read(labels, size=(40, 30))
    assert found(shapes) == expected
    for shape in shapes:
        x, y = shapely.get_coordinates(shape.geometry.point_on_surface())[0].astype(int)
        assert shape.classes == (str(labels[y, x]),)


def test_many_small_instances_are_not_noise(read):
    labels = np.arange(1, 301, dtype=np.uint16).reshape(15, 20).repeat(2, 0).repeat(2, 1)
    assert len(read(labels, size=(40, 30))) == 300


def test_colour_masks(read):
    rgb = painted((255, 0, 0), (0, 128, 1), (255, 0, 0), background=(0, 0, 0))
    expected = [(SQUARE, "#008001"), (RING, "#ff0000"), (DISC, "#ff0000")]
    assert found(read(rgb)) == expected
    planes = np.moveaxis(rgb, 2, 0)
    assert found(read(planes, "mask.tif", photometric="rgb", planarconfig="separate")) == expected
    assert found(read(np.dstack([painted(2, 0, 0)] * 3))) == [(RING, "2")]


def test_transparent_pixels_are_background(read):
    white, alpha = np.full((120, 160), 255, np.uint8), painted(255, 0, 0)
    assert found(read(np.dstack([white, white, ~white, alpha]))) == [(RING, "#ffff00")]
    assert found(read(np.dstack([~white, alpha]))) == [(RING,)]


def test_palettes(read):
    image = Image.fromarray(painted(1, 2, 0))
    image.putpalette([255, 255, 255, 200, 0, 0, 0, 200, 0])
    classes = [(shape.classes, shape.colour) for shape in read(image)]
    assert classes == [(("1",), "#c80000"), (("2",), "#00c800")]
    image = Image.fromarray(painted(0, 2, 1, background=1))
    image.putpalette([200, 0, 0, 0, 0, 0, 0, 200, 0])  # black is not first: a compressed picture
    assert found(read(image)) == [(SQUARE, "#00c800"), (RING, "#c80000")]


def indexed(indices, *colours):
    image = Image.fromarray(indices)
    image.putpalette([channel for colour in colours for channel in colour])
    return image


WHITE, BLACK, GREEN, RED = (255, 255, 255), (0, 0, 0), (0, 200, 0), (200, 0, 0)


@pytest.mark.parametrize("name", ["mask.png", "mask.bmp"])
@pytest.mark.parametrize("paint", [BLACK, (180, 180, 180), RED])
def test_a_white_index_0_is_background(read, name, paint):
    assert found(read(indexed(painted(1, 0, 1), WHITE, paint), name)) == [(RING,), (DISC,)]


def test_white_at_index_0_within_black_needs_its_background_named(read):
    image = indexed(painted(0, 1, 1, background=1), WHITE, BLACK)
    with pytest.raises(RegionError, match=r"either may be the background.*`reader"):
        read(image)
    assert found(read(image, reader=Mask(background="#000000"))) == [(RING,)]


def test_0_is_a_class_where_labels_names_it(read):
    indices = painted(0, 1, 2, background=2)
    image = indexed(indices, GREEN, RED, WHITE)
    with pytest.raises(RegionError, match="index 0 has the colour #00c800"):
        read(image)
    for mask, names in [(image, ["0", "1"]), (image, ["#00C800"]), (indices, ["0"])]:
        assert (RING, "0") in found(read(mask, reader=Mask().expecting(names)))
    assert (RING, "0") not in found(read(image, reader=Mask().expecting(["1"])))
    assert found(read(image, reader=Mask(background="2"))) == [(SQUARE, "1"), (RING, "0")]


def test_indices_can_be_named_where_black_is_the_background(read):
    shapes = read(indexed(painted(0, 1, 2, background=2), GREEN, RED, BLACK))
    assert {shape.value: shape.geometry.area for shape in shapes} == {"0": RING, "1": SQUARE}


def test_specks_are_left_out_and_small_foci_are_not(read):
    mask = np.zeros((120, 160), np.uint8)
    mask[:100, :100] = mask[110:, 150:] = mask[105:110, 5:10] = mask[5, 155] = 1

    def kept(reader):
        shapes = read(mask, slide=SlideInfo(160, 120, (12, 12)), reader=reader)
        return found(shape for shape in shapes if not shape.left_out)

    assert kept(Mask()) == [(100,), (10_000,)]
    assert kept(Mask(min_area_um2=1000)) == [(25,), (100,), (10_000,)]


@pytest.mark.parametrize("factor", [2, 4, 8])
@pytest.mark.parametrize("method", ["BILINEAR", "BICUBIC", "LANCZOS"])
@pytest.mark.parametrize("values", [(255, 255, 255), (3, 1, 4)])
def test_a_smoothly_enlarged_mask_gives_the_regions_of_the_original(read, values, method, factor):
    size = 160 * factor, 120 * factor
    slide = SlideInfo(*size, (4 / factor,) * 2)
    large = Image.fromarray(painted(*values)).resize(size, Image.Resampling[method])
    shapes = [shape for shape in read(large, slide=slide) if not shape.left_out]
    shapes.sort(key=lambda shape: shape.geometry.area)
    originals = sorted(read(painted(*values), slide=slide), key=lambda shape: shape.geometry.area)
    for shape, original in zip(shapes, originals, strict=True):
        assert shape.classes == original.classes
        assert shapely.hausdorff_distance(shape.geometry, original.geometry) <= 1.5 * factor


def test_a_class_that_surrounds_another_is_no_blur(read):
    mask = np.pad(np.pad(np.full((40, 80), 2, np.uint8), 25, constant_values=1), 15)
    assert found(read(mask)) == [(3200, "2"), (90 * 130 - 3200, "1")]


@pytest.mark.parametrize("tag", range(2, 9))
def test_a_mask_of_an_image_with_an_orientation_tag(read, tag):
    stored, slide = Image.fromarray(painted(0, 1, 0)), SlideInfo(160, 120, (1, 1), orientation=tag)
    expected, tagged = read(stored), stored.copy()
    tagged.getexif()[274] = tag
    assert read(stored, slide=slide, exif=tagged.getexif()) == expected
    with pytest.raises(RegionError, match="orientation tag"):
        read(stored, exif=tagged.getexif())
    shown = Image.fromarray(np.asarray(ImageOps.exif_transpose(tagged)))
    for mask in (stored, shown):
        if tag >= 5:
            assert read(mask, slide=slide) == expected
        else:
            with pytest.raises(RegionError, match="orientation tag"):
                read(mask, slide=slide)


def test_a_mask_of_the_scanned_area_only_is_refused(read):
    box = {"x": "0", "y": "0", "width": "160", "height": "120"}
    slide = SlideInfo(320, 240, (1, 1), {f"openslide.bounds-{key}": box[key] for key in box})
    assert found(read(painted(1, 0, 0), slide=slide)) == [(4 * RING,)]
    with pytest.raises(RegionError, match="scanned area only"):
        read(painted(1, 1, 1), slide=slide)


def test_a_padded_level_of_a_pyramid_keeps_its_scale(tmp_path, monkeypatch):
    monkeypatch.setattr(mask_files, "LEVEL_PIXELS", 160 * 128)
    with tifffile.TiffWriter(tmp_path / "mask.tif") as file:
        file.write(np.zeros((240, 320), np.uint8), tile=(16, 16))
        file.write(np.pad(painted(2, 0, 0), [(0, 8), (0, 0)]), tile=(16, 16), subfiletype=1)
    [shape] = Mask().read(tmp_path / "mask.tif", SlideInfo(320, 240, (1, 1)))
    assert shape.geometry.bounds == (20, 20, 100, 100)


@pytest.mark.parametrize(
    ("size", "factor"), [((640, 480), 4), ((2569, 1935), 16), ((2550, 1910), 16), ((400, 300), 2.5)]
)
def test_a_smaller_mask_is_scaled_to_the_slide(read, size, factor):
    (shape,) = read(painted(0, 1, 0), size=size)
    assert shape.geometry.equals(shapely.box(*np.multiply((13, 61, 33, 81), factor)))


@pytest.mark.parametrize("size", [(120, 160), (640, 500), (160, 124)])
def test_a_mask_of_another_shape_is_refused(read, size):
    with pytest.raises(RegionError, match=r"160 x 120.*no one factor"):
        read(painted(1, 1, 1), size=size)


@pytest.mark.parametrize("quality", [50, 75, 95])
def test_compression_noise_is_removed_from_black_and_white(read, tmp_path, quality):
    shapes = read(painted(255, 255, 255), "mask.jpg", quality=quality)
    assert found(shapes) == [(SQUARE,), (RING,), (DISC,)]
    with Image.open(tmp_path / "mask.jpg") as image:
        assert read(image.convert("RGB")) == shapes


@pytest.mark.parametrize("values", [(1, 2, 3), (1, 1, 1), (255, 128, 255), (60, 120, 180)])
def test_compression_noise_in_a_labelled_mask_is_refused(read, values):
    with pytest.raises(RegionError, match="lossy"):
        read(painted(*values), "mask.jpg")
    with pytest.raises(RegionError, match="lossy"):
        read(painted(*values), "mask.tif", compression="jpeg")


def test_noise_is_found_in_a_lossless_file(read, tmp_path):
    labels = Image.fromarray(painted(60, 120, 180))
    labels.save(tmp_path / "once.jpg")
    with Image.open(tmp_path / "once.jpg") as once:
        for image in (once, labels.resize((80, 60), Image.Resampling.BILINEAR)):
            with pytest.raises(RegionError, match="lossy"):
                read(image)


def test_a_pyramid_is_read_at_a_level_that_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(mask_files, "LEVEL_PIXELS", 160 * 120)
    with tifffile.TiffWriter(tmp_path / "mask.tif") as file:
        file.write(np.zeros((240, 320), np.uint8), tile=(64, 64), subifds=1)
        file.write(painted(2, 0, 0), tile=(64, 64), subfiletype=1)
    assert found(Mask().read(tmp_path / "mask.tif", SlideInfo(320, 240, (1, 1)))) == [
        (4 * RING, "2")
    ]


def test_other_refusals(read, monkeypatch):
    with pytest.raises(RegionError, match="whole numbers"):
        read(painted(0.5, 1, np.nan, np.float32), "mask.tif")
    with pytest.raises(RegionError, match="stack"):
        read(np.stack([painted(1, 1, 1)] * 2), "mask.tif")
    monkeypatch.setattr(limits, "PIXELS", 1000)
    with pytest.raises(RegionError, match="limit of 1,000"):
        read(painted(1, 1, 1))


@pytest.mark.parametrize("name", ["mask.png", "mask.jpg", "mask.bmp", "mask.tif"])
def test_a_truncated_mask_is_refused(read, tmp_path, name):
    read(painted(255, 255, 255), name)
    content = (tmp_path / name).read_bytes()
    for length in (6, 40, len(content) // 2):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(RegionError, match="cut short"):
            Mask().read(tmp_path / name, SlideInfo(160, 120, (1, 1)))


@pytest.mark.parametrize(
    ("colours", "classes"),
    [
        ([[1] * 3, [300] * 3, [256] * 3], ["300", "1", "256"]),
        ([[65535, 0, 0], [0, 65535, 0], [0, 0, 257]], ["#00ff00", "#ff0000", "#000001"]),
    ],
)
def test_a_16_bit_colour_png_keeps_its_low_bytes(tmp_path, colours, classes):
    cv2.imwrite(str(path := tmp_path / "m.png"), painted(*colours, np.uint16, [0] * 3)[..., ::-1])
    shapes = Mask().read(path, SlideInfo(160, 120, (1, 1)))
    assert found(shapes) == list(zip([SQUARE, RING, DISC], classes, strict=True))


@pytest.mark.parametrize(("mode", "clear"), [("L", 255), ("RGB", (255, 255, 255))])
def test_the_transparent_value_of_a_png_is_background(read, mode, clear):
    image = Image.fromarray(painted(1, 2, 3, background=255)).convert(mode)
    assert found(read(image, transparency=clear)) == [(SQUARE, "2"), (RING, "1"), (DISC, "3")]


def test_faint_paint_is_refused_and_a_soft_edge_is_not(read):
    white = np.full((120, 160), 255, np.uint8)
    with pytest.raises(RegionError, match="under half the opacity"):
        read(np.dstack([white, painted(255, 100, 255)]))
    soft = cv2.GaussianBlur(painted(0, 0, 255), (0, 0), 3)
    assert found(read(np.dstack([white, soft]))) == [(pytest.approx(DISC, rel=0.04),)]


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (2, {"photometric": "minisblack", "planarconfig": "contig"}, "2 grey channels"),
        (4, {"photometric": "separated"}, "4 SEPARATED channels"),
        (4, {"photometric": "rgb"}, "may be a class"),
    ],
)
def test_a_last_channel_that_is_no_opacity_is_refused(read, count, options, cause):
    with pytest.raises(RegionError, match=cause):
        read(np.eye(5, dtype=np.uint8)[painted(1, 2, 4)][..., 1 : count + 1], "m.tif", **options)
