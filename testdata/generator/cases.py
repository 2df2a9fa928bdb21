"""Tiny models, each for one kind of value or one behaviour of the runtime."""

import numpy as np
from onnx import TensorProto, helper

from generator.graph import Graph, floats, int64s, tensor


def add(g: Graph) -> None:
    """Add two vectors: a run that is all overhead."""
    vector = floats("n")
    g.output("sum", vector, g.op("Add", g.input("x", vector), g.input("y", vector)))


def matmul_conv(g: Graph) -> None:
    """Run the kernels that care most for alignment, on sizes that fill no vector register."""
    g.output(
        "product", floats("m", "n"), g.op("MatMul", g.input("a", floats("m", "k")), g.input("b", floats("k", "n")))
    )
    image = g.input("image", floats("batch", 3, "height", "width"))
    g.output("features", floats("batch", 5, "height", "width"), g.conv(g.conv(image, 3, 7, kernel=3), 7, 5, kernel=3))


def expand(g: Graph) -> None:
    """Fill a tensor of any shape with ones."""
    any_rank = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    g.output("output", any_rank, g.op("Expand", g.constant(1), g.input("shape", int64s("rank"))))


def half(g: Graph) -> None:
    """Double a vector of each 16-bit float type."""
    for name, element in (("f16", TensorProto.FLOAT16), ("bf16", TensorProto.BFLOAT16)):
        vector = tensor(element, "n")
        wide = g.op("Cast", g.input(name, vector), to=TensorProto.FLOAT)
        g.output(f"{name}_doubled", vector, g.op("Cast", g.op("Add", wide, wide), to=element))


def scalar(g: Graph) -> None:
    """Sum a vector into a tensor of rank 0."""
    g.output("sum", floats(), g.op("ReduceSum", g.input("x", floats("n")), keepdims=0))


def recurrent(g: Graph) -> None:
    """Take one step of a recurrence whose state the caller feeds back."""
    vectors = floats("batch", 16)
    x, state, decay = g.input("x", vectors), g.input("state", vectors), g.input("decay", floats())
    state = g.op("Add", g.op("Mul", state, decay), x)
    g.output("y", floats("batch", 1), g.op("ReduceSum", state, g.ints(1)))
    g.output("next_state", vectors, state)


def zipmap(g: Graph) -> None:
    """Label each row of scores, as a classifier does, with both types of key."""
    scores = g.input("scores", floats("batch", 3))
    by_id = g.op("ZipMap", scores, domain="ai.onnx.ml", classlabels_int64s=[10, 20, 30])
    by_name = g.op("ZipMap", scores, domain="ai.onnx.ml", classlabels_strings=["ant", "bee", "cat"])
    for name, key, maps in (("by_id", TensorProto.INT64, by_id), ("by_name", TensorProto.STRING, by_name)):
        g.output(name, helper.make_sequence_type_proto(helper.make_map_type_proto(key, floats())), maps)


def strings(g: Graph) -> None:
    """Greet each name."""
    texts = tensor(TensorProto.STRING, "n")
    g.output("greetings", texts, g.op("StringConcat", g.constant("hello, ", object), g.input("names", texts)))


def sequence(g: Graph) -> None:
    """Append a vector to a sequence of vectors of any lengths."""
    vectors = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.FLOAT, [None]))
    appended = g.op("SequenceInsert", g.input("items", vectors), g.input("item", floats("n")))
    appended = g.output("appended", vectors, appended)
    g.output("joined", floats("total"), g.op("ConcatFromSequence", appended, axis=0))


def optional(g: Graph) -> None:
    """Pass on a vector that may be absent."""
    maybe_vector = helper.make_optional_type_proto(floats("n"))
    maybe = g.input("maybe", maybe_vector)
    g.output("same", maybe_vector, g.op("Identity", maybe))
    g.output("present", tensor(TensorProto.BOOL), g.op("OptionalHasElement", maybe))


def nonzero(g: Graph) -> None:
    """List the nonzero elements, so that the data decides the output's shape."""
    g.output("indices", int64s(1, "count"), g.op("NonZero", g.input("x", floats("n"))))


def slow(g: Graph) -> None:
    """Loop as often as asked, in constant memory."""
    side = 128
    matrix, flag = floats(side, side), tensor(TensorProto.BOOL)

    body = Graph("body")
    body.input("trip", int64s())
    body.output("go_on", flag, body.op("Identity", body.input("going", flag)))
    body.output("after", matrix, body.op("Cos", body.dense(body.input("before", matrix), side, side)))

    trips = g.input("trips", int64s())
    start = g.op("Expand", g.constant(1), g.ints(side, side))
    g.output("output", matrix, g.op("Loop", trips, g.constant(np.True_, bool), start, body=body.proto))


def external(g: Graph) -> None:
    """Multiply by a matrix, 2 times the identity, that is saved in a file of its own."""
    vectors = floats("batch", 32)
    g.output("y", vectors, g.op("MatMul", g.input("x", vectors), g.constant(2 * np.eye(32))))
