import json

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from glandwise import RegionError, SlideInfo
from glandwise_plugins.segmenters.gland_files import read_outlines
from glandwise_plugins.segmenters.imported import Imported

SLIDE = SlideInfo(200, 200, (0.5, 0.5))


@pytest.fixture
def read(tmp_path):
    def read(content, slide=SLIDE, **options):
        path = tmp_path / "file"
        if isinstance(content, list):
            path.write_text(json.dumps(content))
        elif isinstance(content, Image.Image):
            content.save(path, "png")
        else:
            tifffile.imwrite(path, content)
        return read_outlines(path, slide, Imported(column="file", **options))

    return read


def drawn(geometry, kind, name=None, nucleus=None):
    feature = {"geometry": geometry.__geo_interface__}
    feature["properties"] = {"objectType": kind, "classification": name}
    return feature | ({"nucleusGeometry": nucleus.__geo_interface__} if nucleus else {})


@pytest.mark.parametrize(("dtype", "first"), [("uint16", 1), ("int32", 70_000), ("float32", 256)])
def test_touching_nuclei_of_a_label_image_stay_apart(read, dtype, first):
    seeds = (np.mgrid[10:200:20, 10:200:20].reshape(2, -1).T).astype(float)
    seeds += np.random.default_rng(0).uniform(-4, 4, seeds.shape)
    distances = np.linalg.norm(np.mgrid[:200, :200].T[:, :, None] - seeds, axis=-1)
    nearest, covered = distances.argmin(-1), distances.min(-1) < 12
    nuclei = read(((nearest + first) * covered).astype(dtype), outlines="nuclei")
    np.testing.assert_allclose(
        np.sort(nuclei.areas), np.sort(np.bincount(nearest[covered])) / 4, rtol=0.02
    )


def test_cells_give_their_nuclei_and_no_glands(read):
    cells = [shapely.Point(30 * n + 20, 50).buffer(14) for n in range(3)]
    content = [drawn(shapely.box(0, 0, 200, 200), "annotation", "Tumor")]
    content += [drawn(cells[0], "cell", None, cells[0].buffer(-6))]
    content += [drawn(cells[1], "cell", "Tumor", cells[1].buffer(-6))]
    content += [drawn(cells[2], "cell")]
    area = cells[0].buffer(-6).area / 4
    assert read(content, outlines="nuclei").areas == pytest.approx([area] * 2)
    assert read(content, outlines="nuclei", classes="tumor").areas == pytest.approx([area])
    with pytest.raises(RegionError, match="holds cells"):
        read(content)
    with pytest.raises(RegionError, match="no `nucleusGeometry`"):
        read(content[3:], outlines="nuclei")


def test_detections_that_overlap_are_all_kept(read):
    discs = [shapely.Point(14 * n + 20, 50).buffer(9) for n in range(10)]
    content = [drawn(shapely.box(0, 0, 200, 200), "annotation")]
    content += [drawn(disc, "detection") for disc in discs]
    assert read(content, outlines="nuclei").areas == pytest.approx([discs[0].area / 4] * 10)
    with pytest.raises(RegionError, match="points or lines only"):
        read([drawn(disc.centroid, "detection") for disc in discs], outlines="nuclei")


def two_glands(first, second):
    mask = np.zeros((200, 200), np.uint8)
    mask[20:80, 20:80], mask[120:180, 100:180] = first, second
    return mask


def test_specks_are_no_glands(read):
    mask = two_glands(1, 1)
    mask[100:102, 10:190:10] = 1
    assert read(mask).areas == pytest.approx([900, 1200], rel=0.01)
    assert len(read(mask, min_area_um2=0)) == 20


@pytest.mark.parametrize("values", [(255, 255), (2, 5)])
def test_a_smoothly_enlarged_mask_has_the_glands_of_the_original(read, values):
    large = Image.fromarray(two_glands(*values)).resize((800, 800), Image.Resampling.BILINEAR)
    assert read(large).areas == pytest.approx([900, 1200], rel=0.02)


def test_a_white_index_0_is_background(read):
    image = Image.fromarray(two_glands(1, 1))
    image.putpalette([255, 255, 255, 0, 0, 0])
    assert read(image).areas == pytest.approx([900, 1200], rel=0.01)


def test_black_glands_on_white_must_be_named(read):
    image = np.full((200, 200), 255, np.uint8)
    image[20:80, 20:80] = image[120:160, :60] = 0
    with pytest.raises(RegionError, match="black on white"):
        read(image)
    assert sorted(read(image, classes=["0"]).areas) == pytest.approx([600, 900], rel=0.01)


def test_one_solid_gland_may_nearly_fill_its_mask(read):
    assert read(np.pad(np.ones((190, 190), np.uint8), 5)).areas == pytest.approx([9025], rel=0.01)
