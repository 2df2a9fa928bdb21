"""An ordinary WSGI service, which knows nothing of ortshim."""

import hashlib
import os
from collections.abc import Callable

import numpy as np
import onnxruntime

# ONNX Runtime's own threads would not survive the fork that follows --preload.
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession("testdata/unet.onnx", options)


def application(environ: dict[str, str], start_response: Callable[..., object]) -> list[bytes]:
    """Answer /worker with the process's id, and /NUMBER with a digest of that image's output."""
    if (request := environ["PATH_INFO"][1:]) == "worker":
        answer = str(os.getpid())
    else:
        pixels = np.random.default_rng(int(request)).random((1, 3, 768, 768), np.float32)
        answer = hashlib.sha256(session.run(None, {"input": pixels})[0]).hexdigest()
    start_response("200 OK", [])
    return [answer.encode()]
