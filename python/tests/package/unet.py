"""The model that the tests run."""

import numpy as np
import numpy.typing as npt
import onnxruntime

MIB = 1 << 20


def load(options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    """Return a session with one thread, since ONNX Runtime's own do not survive a fork."""
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession("testdata/unet.onnx", options)


def infer(session: onnxruntime.InferenceSession, side: int) -> npt.NDArray[np.float32]:
    """Return the output for a square image that depends only on its side."""
    image = np.random.default_rng(side).random((1, 3, side, side), np.float32)
    return session.run(None, {"input": image})[0]
