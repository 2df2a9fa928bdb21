"""Times what the engine adds to a Python run. The target is at most 2 µs."""

import statistics
import timeit

import numpy as np
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import InferenceSession

import ortshim

ROUNDS, RUNS = 201, 1000


def main() -> None:
    """Run one session on the pool, with and without ortshim's wrapper in turn."""
    bare = InferenceSession.run
    options = ortshim.session_options()
    options.intra_op_num_threads = 1
    session, wrapped = ort.InferenceSession("testdata/add.onnx", options), InferenceSession.run
    inputs = {"x": np.ones(1, np.float32), "y": np.ones(1, np.float32)}

    def microseconds(run: object) -> float:
        InferenceSession.run = run
        return timeit.timeit(lambda: session.run(None, inputs), number=RUNS) / RUNS * 1e6

    for limit in "none", "1GiB":
        ortshim.configure(limit=limit)
        rounds = [(microseconds(bare), microseconds(wrapped)) for _ in range(ROUNDS)]
        added = statistics.median(after - before for before, after in rounds)
        alone = statistics.median(before for before, _ in rounds)
        print(f"limit {limit}: the engine adds {added:.2f} µs to a run of {alone:.2f} µs")


if __name__ == "__main__":
    main()
