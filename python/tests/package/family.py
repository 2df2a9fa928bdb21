"""A program whose workers each want 40 MiB at a time. It prints, as JSON, how each of them fared.

Its argument is how to start them: fork or spawn. With `hold` instead, it keeps one output until its input ends.
"""

import json
import multiprocessing
import sys
import time
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Barrier

import numpy as np
import onnxruntime

import ortshim

WORKERS, RUNS = 3, 4
REQUEST = {"shape": np.array([10 << 20])}
session = None


def load() -> onnxruntime.InferenceSession:
    """Return a session with one thread, since ONNX Runtime's own do not survive a fork."""
    ortshim.install()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession("testdata/expand.onnx", options)


def work(together: Barrier, holders: "Synchronized[int]", reports: "multiprocessing.Queue[object]") -> None:
    """Run beside the other workers, and report once all have finished."""
    own, sums, most_holders = session or load(), [], 0
    together.wait()
    for _ in range(RUNS):
        try:
            [output] = own.run(None, REQUEST)
        except ortshim.OverLimitError as error:
            sums.append(str(error))
            continue
        with holders.get_lock():
            holders.value += 1
        sums.append(float(output.sum()))
        time.sleep(0.02)
        with holders.get_lock():
            most_holders = max(most_holders, holders.value)
            holders.value -= 1
        del output
    together.wait()
    reports.put({"sums": sums, "most_holders": most_holders, "committed": ortshim.stats().committed})
    together.wait()


if __name__ == "__main__":
    session = load()
    outputs = session.run(None, REQUEST)
    if sys.argv[1] == "hold":
        print("holding", flush=True)
        sys.stdin.read()
        sys.exit()
    del outputs  # The pages stay in the pool, until a worker needs them.
    context = multiprocessing.get_context(sys.argv[1])
    shared = context.Barrier(WORKERS, timeout=60), context.Value("i"), context.Queue()
    workers = [context.Process(target=work, args=shared, daemon=True) for _ in range(WORKERS)]
    for worker in workers:
        worker.start()
    reports = [shared[-1].get(timeout=60) for _ in workers]
    print(json.dumps({"workers": reports, "committed": ortshim.stats().committed}))
    for worker in workers:
        worker.join()
