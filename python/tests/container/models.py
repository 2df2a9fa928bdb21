"""Write the guest's models into the current folder. They need much memory and, for the emulator, little arithmetic.

Each takes `size`, one int64, and gives `sum`, one float32 that depends on what the run computed.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
from onnx import TensorProto, helper

from generator.graph import IR_VERSION, Graph, floats, int64s, tensor

MIB = 1 << 20
PAGE = 1024  # This many floats fill a page.
DATA = Path("weights.data")  # Every model with external data takes it from here.


def noise(*shape: int) -> npt.NDArray[np.float32]:
    """Return numbers from 0 to 1/256, with which a Conv of 512 channels keeps the scale of its input."""
    return np.random.default_rng(0).random(shape, np.float32) / 256


def external(g: Graph, index: int, *shape: int) -> str:
    """Add an initializer, which is the one at an index if the data file is cut into tensors of its shape."""
    length = 4 * int(np.prod(shape))
    weights = g.proto.initializer.add(name=f"external_{index}", data_type=TensorProto.FLOAT, dims=shape)
    weights.data_location = TensorProto.EXTERNAL
    for key, value in {"location": DATA, "offset": index * length, "length": length}.items():
        weights.external_data.add(key=key, value=str(value))
    return weights.name


def shape(g: Graph, *dimensions: int | str) -> str:
    """Join numbers and one-element tensors into a shape."""
    return g.op("Concat", *(g.ints(d) if isinstance(d, int) else d for d in dimensions), axis=0)


def times(g: Graph, size: str, factor: int) -> str:
    """Multiply a one-element tensor by a number."""
    return g.op("Mul", size, g.ints(factor))


def spread(g: Graph, value: npt.ArrayLike, dtype: npt.DTypeLike, *dimensions: int | str) -> str:
    """Repeat a small constant to fill a shape."""
    return g.op("Expand", g.constant(value, dtype), shape(g, *dimensions))


def sample(g: Graph, x: str, step: int = PAGE) -> str:
    """Keep one element in every step."""
    return g.op("Slice", g.op("Reshape", x, g.ints(-1)), g.ints(0), g.ints(1 << 62), g.ints(0), g.ints(step))


def pages(g: Graph, size: str) -> str:
    """Write a tensor of size MiB."""
    return spread(g, np.arange(1, PAGE + 1), np.float32, times(g, size, MIB // 4 // PAGE), PAGE)


def fill(g: Graph, size: str) -> str:
    """Write size MiB, and read each page back."""
    return sample(g, pages(g, size))


def linger(g: Graph, size: str) -> str:
    """Write size MiB, and hold it through a loop that is long enough for a signal to arrive in."""
    flag = tensor(TensorProto.BOOL)
    body = Graph("body")
    body.input("trip", int64s())
    body.output("go_on", flag, body.op("Identity", body.input("going", flag)))
    body.output("after", floats("rows", PAGE), body.op("Identity", body.input("before", floats("rows", PAGE))))
    held = pages(g, size)
    row = g.op("Slice", held, g.ints(0), g.ints(1))
    row = g.op("Loop", g.constant(30_000, np.int64), g.constant(np.True_, bool), row, body=body.proto)
    # The loop's result chooses what to read, so that the tensor outlives the loop.
    return g.op("Gather", held, g.op("Cast", sample(g, row), to=TensorProto.INT64), axis=1)


def conv(g: Graph, size: str, layers: int, mapped: bool = False) -> str:
    """Convolve a square image with layers of 9 MiB, which ORT rewrites in the C heap as it loads them."""
    x, filters = spread(g, 1, np.float32, 1, 512, size, size), (512, 512, 3, 3)
    for i in range(layers):
        weights = external(g, i, *filters) if mapped else g.constant(noise(*filters))
        x = g.op("Conv", x, weights, pads=[1] * 4)
    return x


def matmul(g: Graph, size: str) -> str:
    """Multiply size rows by 400 MiB of external weights, which ORT prepacks in the pool."""
    x = spread(g, 1, np.float32, size, 2048)
    for i in range(25):
        x = g.op("MatMul", x, external(g, i, 2048, 2048))
    return x


def table(g: Graph, size: str) -> str:
    """Read one number from each page of 200 MiB of external weights, which ORT leaves mapped."""
    return g.op("Gather", external(g, 0, 200 * MIB // 4 // PAGE, PAGE), size, axis=1)


def heads(g: Graph, *dimensions: int | str) -> str:
    """Repeat a float16 head of 1 KiB to fill a shape."""
    return spread(g, np.arange(512) / 512, np.float16, *dimensions, 512)


def attention(g: Graph, size: str) -> str:
    """Attend to size MiB of keys, which each of eight heads widens in the C heap, inside a parallel loop."""
    g.opsets[""] = 23
    keys = heads(g, 1, 1, times(g, size, 1024))
    return g.op("Attention", heads(g, 1, 8, 1), keys, keys)


def grouped_attention(g: Graph, size: str) -> str:
    """Attend to size MiB of keys, which each of eight heads widens in the pool, inside a parallel loop."""
    total = times(g, size, 1024)
    last = g.op("Sub", total, g.ints(1))
    query, key, past = g.op("Reshape", heads(g, 8), g.ints(1, 1, -1)), heads(g, 1, 1), heads(g, 1, 1, last)
    lengths = [g.op("Cast", length, to=TensorProto.INT32) for length in (last, total)]
    inputs = (query, key, key, past, past, *lengths)
    result = g.op("GroupQueryAttention", *inputs, domain="com.microsoft", num_heads=8, kv_num_heads=1)
    g.proto.node[-1].output.extend(["present_key", "present_value"])
    return result


def grid_sample(g: Graph, size: str) -> str:
    """Sample an image at size Mi points, for each of which ORT makes a plan in the C heap."""
    image = g.constant(np.arange(8).reshape(1, 2, 2, 2))
    grid = spread(g, np.zeros((1024, 2)), np.float32, 1, times(g, size, 1024), 1024, 2)
    return sample(g, g.op("GridSample", image, grid))


def unique(g: Graph, size: str) -> str:
    """Find the distinct values among size Mi bytes, whose indices ORT lists in the C heap."""
    return g.op("Unique", spread(g, np.arange(1024) % 4, np.int8, times(g, size, 1024), 1024))


def non_zero(g: Graph, size: str) -> str:
    """Find the true values among size Mi, whose four coordinates ORT lists in the C heap."""
    return sample(g, g.op("NonZero", spread(g, np.ones(1024), bool, 1, 1, times(g, size, 1024), 1024)))


def resize(g: Graph, size: str) -> str:
    """Stretch a row to size Mi bytes, for each of which ORT notes the source in the C heap."""
    return sample(g, g.op("Resize", g.constant([1, 2, 3], np.uint8), "", "", times(g, size, MIB)))


MODELS: dict[str, Callable[[Graph, str], str]] = {
    **{model.__name__: model for model in (fill, linger, matmul, table, attention, grouped_attention)},
    **{model.__name__: model for model in (grid_sample, unique, non_zero, resize)},
    "conv72": partial(conv, layers=8),
    "conv144": partial(conv, layers=16),
    "conv243": partial(conv, layers=27),
    "conv243_external": partial(conv, layers=27, mapped=True),
}

noise(400 * MIB // 4).tofile(DATA)
for name, build in MODELS.items():
    g = Graph(name)
    result = g.op("Cast", build(g, g.input("size", int64s(1))), to=TensorProto.FLOAT)
    g.output("sum", floats(1), g.op("ReduceSum", g.op("Reshape", result, g.ints(-1))))
    # Graph.model would check the model in memory, which external data does not allow.
    opsets = [helper.make_opsetid(*opset) for opset in g.opsets.items()]
    onnx.save_model(helper.make_model(g.proto, ir_version=IR_VERSION, opset_imports=opsets), f"{name}.onnx")
