import runpy
from pathlib import Path

import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.special import expit

from glandwise import InputError, Tissue
from glandwise.tissue import Network

onnx = pytest.importorskip("onnx")


def save_convolution(path, weight, bias):
    helper, real = onnx.helper, onnx.TensorProto.FLOAT
    node = helper.make_node("Conv", ["rgb", "w", "b"], ["logits"], pads=[weight.shape[2] // 2] * 4)
    graph = helper.make_graph(
        [node],
        "one layer",
        [helper.make_tensor_value_info("rgb", real, [1, 3, "y", "x"])],
        [helper.make_tensor_value_info("logits", real, None)],
        [onnx.numpy_helper.from_array(np.float32(v), n) for n, v in [("w", weight), ("b", bias)]],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())
    return path


def noise(rows, columns, outline=None):
    rgb = np.random.default_rng(0).integers(0, 256, (rows, columns, 3), np.uint8)
    return Tissue.from_array(rgb, 2, outline).pixels()


@pytest.mark.parametrize("tile", [24, 64, 2048])
def test_tiles_give_what_scipy_gives_in_one_pass(tmp_path, tile):
    weight = np.random.default_rng(1).normal(0, 0.1, (2, 3, 9, 9))
    network = Network(save_convolution(tmp_path / "net", weight, [0, 1]), reach=4, stride=4)
    pixels = noise(120, 160, shapely.Polygon([(0, 0), (320, 200), (320, 240), (0, 70)]))
    colours = np.where(pixels.mask, np.moveaxis(pixels.rgb, 2, 0) / 255, 1)
    logits = [
        bias
        + sum(ndimage.correlate(*pair, mode="constant") for pair in zip(colours, w, strict=True))
        for w, bias in zip(weight, [0, 1], strict=True)
    ]
    expected = 255 * expit(np.array(logits)) * pixels.mask
    np.testing.assert_allclose(network.predict(pixels, tile=tile), expected, atol=0.51)


def test_no_tile_is_too_large_and_empty_space_is_skipped(tmp_path):
    seen = []

    def prepare(rgb, mask):
        seen.append(mask.shape)
        return np.moveaxis(rgb, 2, 0)

    file = save_convolution(tmp_path / "net", np.ones((1, 3, 1, 1)), [0])
    biopsy = shapely.LineString([(40, 40), (1160, 1160)]).buffer(30)
    pixels = noise(600, 600, biopsy)
    chances = Network(file, reach=8, stride=8, prepare=prepare).predict(pixels, tile=256)
    np.testing.assert_array_equal(chances[0] > 0, pixels.mask)
    assert np.max(seen) <= 256 and np.prod(seen, axis=1).sum() < 0.4 * pixels.mask.size


def test_a_file_that_is_no_network_is_named(tmp_path):
    (tmp_path / "notes.onnx").write_text("not a network")
    with pytest.raises(InputError, match=r"notes\.onnx is no ONNX network"):
        Network(tmp_path / "notes.onnx")


def test_the_example_plugin_outlines_what_its_network_finds(tmp_path):
    plugin = runpy.run_path(Path(__file__).parents[2] / "examples/own_network.py")["OwnNetwork"]
    dark = save_convolution(tmp_path / "net", np.full((1, 3, 1, 1), -10), [15])
    rgb = np.full((90, 70, 3), 255, np.uint8)
    rgb[20:50, 10:30] = 0
    found = plugin(model=dark).segment(Tissue.from_array(rgb, 2))
    np.testing.assert_allclose(found.centroids, [(40, 70)], atol=0.01)
    np.testing.assert_allclose(found.areas, [40 * 60], rtol=0.01)
