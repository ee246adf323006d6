"""Writes the ONNX graph of each format of model file. Graphs hold no weights of their own.

    python recipes/pretrained/graphs.py

A graph slices one vector, `weights`, which is given to onnxruntime when a model is opened.
"""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from glandwise_plugins.segmenters.unet.model_file import FORMATS

WIDTHS = (16, 32, 48, 64)


class Graph:
    """Each method adds nodes, and gives the name of their output."""

    def __init__(self, weight_axes):
        self.nodes, self.constants, self.used, self.weight_axes = [], [], 0, weight_axes

    def add(self, operation, *inputs, **attributes):
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, names, [name], **attributes))
        return name

    def convolve(self, images, inputs, outputs, side, stride=1):
        sizes = {"o": outputs, "i": inputs, "y": side, "x": side}
        stored = self._take([sizes[axis] for axis in self.weight_axes])
        weight = self.add("Transpose", stored, perm=[*map(self.weight_axes.index, "oiyx")])
        layout = {"strides": [stride] * 2, "pads": [(side - 1) // 2] * 4}
        return self.add("Conv", images, weight, self._take([outputs]), **layout)

    def finish(self, logits):
        """The model, as bytes."""
        weights = TensorProto(name="weights", data_type=TensorProto.FLOAT, dims=[self.used])
        weights.data_location = TensorProto.EXTERNAL
        weights.external_data.add(key="location", value="weights")
        signal = helper.make_tensor_value_info("signal", TensorProto.FLOAT, [1, 3, "y", "x"])
        output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, None)
        graph = helper.make_graph(
            self.nodes, "unet", [signal], [output], [weights, *self.constants]
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        return onnx.ModelProto.SerializeToString(model)

    def _take(self, shape):
        start, self.used = self.used, self.used + int(np.prod(shape))
        return self.add("Reshape", self.add("Slice", "weights", [start], [self.used]), shape)

    def _constant(self, values):
        self.constants.append(numpy_helper.from_array(np.array(values), f"c{len(self.constants)}"))
        return self.constants[-1].name


def build_format_1():
    graph = Graph("yxio")

    def block(images, width):
        return graph.add("Add", images, graph.add("Relu", graph.convolve(images, width, width, 3)))

    def coarser(images, level):
        above, width = WIDTHS[level - 1 : level + 1]
        folded = graph.add("SpaceToDepth", images, blocksize=2)
        own = block(graph.convolve(folded, 4 * above, width, 1), width)
        own = coarser(own, level + 1) if level + 1 < len(WIDTHS) else block(own, width)
        change = graph.convolve(block(own, width), width, 4 * above, 1)
        return graph.add("Add", images, graph.add("DepthToSpace", change, blocksize=2))

    folded = graph.add("SpaceToDepth", "signal", blocksize=2)
    first = graph.add("Relu", graph.convolve(folded, 12, WIDTHS[0], 3))
    logits = graph.convolve(block(coarser(first, 1), WIDTHS[0]), WIDTHS[0], 2, 1)
    # Unfolding leaves a faint chequer pattern, which a blur removes.
    bell = cv2.getGaussianKernel(5, 1, cv2.CV_32F)
    padded = graph.add("Pad", logits, [0, 0, 2, 2] * 2, mode="reflect")
    return graph.finish(graph.add("Conv", padded, np.tile(bell @ bell.T, (2, 1, 1, 1)), group=2))


def build_format_2():
    """The network of `unet/architecture.py`."""
    graph = Graph("oyxi")

    def block(images, width):
        return graph.add("Relu", graph.add("Add", graph.convolve(images, width, width, 3), images))

    def coarser(images, level):
        above, width = WIDTHS[level - 1 : level + 1]
        own = block(graph.add("Relu", graph.convolve(images, above, width, 3, 2)), width)
        own = coarser(own, level + 1) if level + 1 < len(WIDTHS) else block(own, width)
        change = graph.convolve(block(own, width), width, above, 1)
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        enlarged = graph.add("Resize", change, "", np.float32([1, 1, 2, 2]), **nearest)
        return graph.add("Add", images, enlarged)

    first = graph.add("Relu", graph.convolve("signal", 3, WIDTHS[0], 4, 2))
    return graph.finish(graph.convolve(block(coarser(first, 1), WIDTHS[0]), WIDTHS[0], 3, 1))


if __name__ == "__main__":
    FORMATS[1].graph.write_bytes(build_format_1())
    FORMATS[2].graph.write_bytes(build_format_2())
