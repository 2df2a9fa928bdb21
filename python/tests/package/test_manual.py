"""The code that docs/python.md shows."""

from collections.abc import Callable
from subprocess import CompletedProcess

import numpy as np
import onnxruntime

import ortshim


def a_session() -> None:
    """Use the package as the manual does."""
    path, inputs = "testdata/add.onnx", {"x": np.float32([1]), "y": np.float32([2])}

    ortshim.configure(limit="2GiB")  # optional
    ortshim.install()
    session = onnxruntime.InferenceSession(path)  # yours, or any library's
    outputs = session.run(None, inputs)  # as before, with the same bits
    print(ortshim.stats())

    assert outputs[0].tolist() == [3]
    assert ortshim.stats().allocs > 0


def test_a_session(script: Callable[[str], CompletedProcess[str]]) -> None:  # Nothing undoes install.
    assert f"limit={2 << 30}," in script("import test_manual; test_manual.a_session()").stdout


def test_a_tensor() -> None:
    tensor = ortshim.Tensor((2, 3), "float32")  # or Tensor.from_numpy(array, "cuda:0")
    shared = np.from_dlpack(tensor)  # as does torch.from_dlpack
    copy = tensor.to_numpy()  # from any device

    assert shared.ctypes.data == tensor.address != copy.ctypes.data
