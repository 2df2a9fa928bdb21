"""The Python worker. guest.py describes the steps, of which this knows load, run and exit."""

import os
import sys

import numpy as np
import onnxruntime as ort

import ortshim


def answer(text: str) -> None:
    """Send a line in one write, so that no other worker's comes between its parts."""
    os.write(sys.stdout.fileno(), f"{sys.argv[1]} {' '.join(text.split())}\n".encode())


ortshim.install()
sessions = {}
answer(f"ok {os.getpid()}")
for line in sys.stdin:
    try:
        match line.split():
            case ["load", model]:
                options = ort.SessionOptions()
                options.intra_op_num_threads = 1
                sessions[model] = ort.InferenceSession(f"/models/{model}.onnx", options)
                answer("ok 0")
            case ["run", model, size]:
                answer(f"ok {sessions[model].run(None, {'size': np.array([int(size)])})[0].item()}")
            case words:
                sys.exit(words != ["exit"])
    except ortshim.OverLimitError as error:
        answer(f"error {error}")
