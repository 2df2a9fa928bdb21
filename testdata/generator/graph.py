"""A small builder of ONNX graphs, in which a value is its name."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, TypeProto, helper, numpy_helper

# ONNX Runtime 1.23, the oldest that ortshim supports, accepts these.
IR_VERSION = 9
OPSETS = {"": 20, "ai.onnx.ml": 3, "com.microsoft": 1}


def tensor(element: int, *shape: int | str) -> TypeProto:
    """Return a tensor type, in which a string names a dynamic dimension."""
    return helper.make_tensor_type_proto(element, shape)


def floats(*shape: int | str) -> TypeProto:
    """Return a float32 tensor type."""
    return tensor(TensorProto.FLOAT, *shape)


def int64s(*shape: int | str) -> TypeProto:
    """Return an int64 tensor type."""
    return tensor(TensorProto.INT64, *shape)


class Graph:
    """A graph under construction. Its name seeds its weights."""

    def __init__(self, name: str) -> None:
        """Start an empty graph."""
        self.name = name
        self.proto = onnx.GraphProto(name=name)
        self.opsets = dict(OPSETS)
        # Unlike Generator, RandomState gives the same numbers in every NumPy.
        self._random = np.random.RandomState(zlib.crc32(name.encode()))

    def input(self, name: str, kind: TypeProto) -> str:
        """Declare an input."""
        self.proto.input.append(helper.make_value_info(name, kind))
        return name

    def output(self, name: str, kind: TypeProto, value: str) -> str:
        """Declare a node's result as an output, and return its new name."""
        # An Identity node would do, but ONNX Runtime may copy through it.
        for node in self.proto.node:
            for names in (node.input, node.output):
                names[:] = [name if old == value else old for old in names]
        self.proto.output.append(helper.make_value_info(name, kind))
        return name

    def op(self, op_type: str, *inputs: str, domain: str = "", **attributes: object) -> str:
        """Add a node with one result."""
        name = f"{self.name}/{op_type}_{len(self.proto.node)}"
        node = helper.make_node(op_type, inputs, [name], name=name, domain=domain)
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        self.proto.node.append(node)
        return name

    def constant(self, value: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> str:
        """Add an initializer."""
        name = f"{self.name}/constant_{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def ints(self, *values: int) -> str:
        """Add an int64 vector, such as a shape or a list of axes."""
        return self.constant(values, np.int64)

    def weights(self, shape: Sequence[int], fan_in: int = 1) -> str:
        """Add random weights that keep the variance of a sum of fan_in terms."""
        bound = math.sqrt(3 / fan_in)
        return self.constant(self._random.uniform(-bound, bound, shape))

    def dense(self, x: str, width_in: int, width_out: int) -> str:
        """Multiply by a random matrix."""
        return self.op("MatMul", x, self.weights((width_in, width_out), width_in))

    def conv(self, x: str, width_in: int, width_out: int, kernel: int, stride: int = 1) -> str:
        """Convolve an image with random filters, padded to keep its size at stride 1."""
        fan_in = width_in * kernel * kernel
        filters = self.weights((width_out, width_in, kernel, kernel), fan_in)
        bias = self.weights((width_out,), fan_in)
        return self.op("Conv", x, filters, bias, pads=[kernel // 2] * 4, strides=[stride] * 2)

    def model(self) -> onnx.ModelProto:
        """Return the finished model, checked."""
        domains = {node.domain for node in self.proto.node}
        model = helper.make_model(
            self.proto,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in self.opsets.items() if opset[0] in domains],
            producer_name="ortshim",
        )
        helper.set_model_props(model, {"purpose": "test"})

        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        for output in inferred.graph.output:
            if output.type.HasField("tensor_type"):
                # The checker refuses an unknown rank, which runtimes accept.
                output.type.tensor_type.shape.SetInParent()
        onnx.checker.check_model(inferred)
        return model
