"""The code that docs/python.md shows."""

import numpy as np
import onnxruntime
import pytest

import ortshim


@pytest.mark.usefixtures("settings")
def test_a_session(capsys: pytest.CaptureFixture[str]) -> None:
    path, inputs = "testdata/add.onnx", {"x": np.float32([1]), "y": np.float32([2])}

    ortshim.configure(limit="2GiB")  # optional
    session = onnxruntime.InferenceSession(path, ortshim.session_options())
    outputs = session.run(None, inputs)  # as before, with the same bits
    print(ortshim.stats())

    assert outputs[0].tolist() == [3]
    assert f"limit={2 << 30}," in capsys.readouterr().out


def test_a_tensor() -> None:
    tensor = ortshim.Tensor((2, 3), "float32")  # or Tensor.from_numpy(array, "cuda:0")
    shared = np.from_dlpack(tensor)  # as does torch.from_dlpack
    copy = tensor.to_numpy()  # from any device

    assert shared.ctypes.data == tensor.address != copy.ctypes.data
