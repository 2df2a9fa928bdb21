"""Random-weight networks that use memory as their trained relatives do."""

from itertools import pairwise

import numpy as np
from onnx import TensorProto, helper

from generator.graph import Graph, floats, int64s, tensor

VOCABULARY = 256


def unet(g: Graph) -> None:
    """Build an image U-Net: small weights, and large activations that its skips keep alive."""
    widths = (16, 16, 32, 32, 48, 64)  # five halvings, so sides are multiples of 32
    image = floats("batch", 3, "height", "width")
    x = g.op("Relu", g.conv(g.input("input", image), 3, widths[0], kernel=3))

    skips = []
    for fine, coarse in pairwise(widths):
        skips.append((x, fine, coarse))
        x = g.op("Relu", g.conv(x, fine, coarse, kernel=3, stride=2))

    double = g.constant([1, 1, 2, 2])
    for skip, fine, coarse in reversed(skips):
        x = g.op("Resize", x, "", double, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        x = g.op("Relu", g.conv(g.op("Concat", x, skip, axis=1), coarse + fine, fine, kernel=1))
        x = g.op("Relu", g.conv(x, fine, fine, kernel=3))

    g.output("output", image, g.op("Sigmoid", g.conv(x, widths[0], 3, kernel=1)))


def encoder(g: Graph) -> None:
    """Build a transformer encoder, whose memory grows with the square of the sequence."""
    width, heads, layers = 64, 4, 2
    head = width // heads

    def norm(x: str) -> str:
        return g.op("LayerNormalization", x, g.constant(np.ones(width)), g.constant(np.zeros(width)))

    def project(x: str, order: list[int]) -> str:
        return g.op("Transpose", g.op("Reshape", g.dense(x, width, width), g.ints(0, 0, heads, head)), perm=order)

    ids = g.input("input_ids", int64s("batch", "sequence"))
    x = g.op("Add", _embed(g, ids, width), _positions(g, ids, width))
    for _ in range(layers):
        scores = g.op("MatMul", project(x, [0, 2, 1, 3]), project(x, [0, 2, 3, 1]))
        mixed = g.op("MatMul", _attention(g, scores, head), project(x, [0, 2, 1, 3]))
        mixed = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), g.ints(0, 0, width))
        x = norm(g.op("Add", x, g.dense(mixed, width, width)))
        hidden = g.op("Gelu", g.dense(x, width, 4 * width))
        x = norm(g.op("Add", x, g.dense(hidden, 4 * width, width)))
    g.output("last_hidden_state", floats("batch", "sequence", width), x)


def decoder(g: Graph) -> None:
    """Build one step of a decoder, whose cost is mostly that of growing its cache."""
    width, heads, head = 8, 16, 128
    x = _embed(g, g.input("input_ids", int64s("batch", 1)), width)

    def project(*shape: int) -> str:
        return g.op("Reshape", g.dense(x, width, heads * head), g.ints(0, heads, *shape))

    def cache(name: str) -> str:
        past = g.input(f"past_{name}", floats("batch", heads, "past", head))
        return g.op("Concat", past, project(1, head), axis=2)

    keys, values = cache("key"), cache("value")
    # With the query as a column, the keys need no transposing.
    scores = g.op("Reshape", g.op("MatMul", keys, project(head, 1)), g.ints(0, heads, 1, -1))
    mixed = g.op("Reshape", g.op("MatMul", _attention(g, scores, head), values), g.ints(0, 1, heads * head))
    x = g.op("Add", x, g.dense(mixed, heads * head, width))

    g.output("logits", floats("batch", 1, VOCABULARY), g.dense(x, width, VOCABULARY))
    g.output("present_key", floats("batch", heads, "total", head), keys)
    g.output("present_value", floats("batch", heads, "total", head), values)


def _embed(g: Graph, ids: str, width: int) -> str:
    return g.op("Gather", g.weights((VOCABULARY, width)), ids)


def _positions(g: Graph, ids: str, width: int) -> str:
    """Encode positions as sines, which unlike a table put no bound on the length."""
    length = g.op("Cast", g.op("Squeeze", g.op("Shape", ids, start=1)), to=TensorProto.FLOAT)
    steps = g.op("Unsqueeze", g.op("Range", g.constant(0), length, g.constant(1)), g.ints(1))
    return g.op("Sin", g.op("Mul", steps, g.weights((width,))))


def _attention(g: Graph, scores: str, head: int) -> str:
    return g.op("Softmax", g.op("Mul", scores, g.constant(head**-0.5)))


def attention(g: Graph) -> None:
    """Attend in float16, with the two kernels that allocate inside a parallel loop."""
    g.opsets[""] = 23  # for Attention
    heads, tokens = 4, floats(1, "sequence", 64)
    x = g.input("x", tokens)
    half = g.op("Cast", x, to=TensorProto.FLOAT16)
    half = g.op("Attention", half, half, half, q_num_heads=heads, kv_num_heads=heads)

    length = g.op("Cast", g.op("Shape", x, start=1, end=2), to=TensorProto.INT32)
    last = g.op("Sub", length, g.constant(1, np.int32))
    no_past = ("", "")
    inputs = (half, half, half, *no_past, last, length)
    half = g.op("GroupQueryAttention", *inputs, domain="com.microsoft", num_heads=heads, kv_num_heads=heads)
    g.proto.node[-1].output.extend(["present_key", "present_value"])
    g.proto.value_info.append(helper.make_value_info(half, tensor(TensorProto.FLOAT16, 1, "sequence", 64)))
    g.output("y", tokens, g.op("Cast", half, to=TensorProto.FLOAT))
