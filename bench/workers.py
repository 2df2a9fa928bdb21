"""Times MiniLM under a limit that processes share.

The targets are that sharing adds under 1% to a run, and that four workers under one limit serve no fewer requests a
second than stock does with none. `make bench-workers` runs this.
"""

import hashlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime as ort
from onnxruntime.capi.onnxruntime_pybind11_state import InferenceSession

MODEL = "build/clients/minilm/model.onnx"
EXEC = ("build/bin/ortshim", "exec")
WORKERS, REQUESTS, PASSES, ROUNDS = 4, 32, 9, 1001
SETUPS = {
    "stock": (),
    "no limit": (*EXEC, "--limit=none", "--"),
    **{f"{size} shared": (*EXEC, f"--shared-limit={size}", "--") for size in ("2GiB", "448MiB", "320MiB")},
}


def load() -> ort.InferenceSession:
    """Return a session with one thread."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(MODEL, options)


def sentences(batch: int, length: int) -> dict[str, npt.NDArray[np.int64]]:
    """Return the same inputs each time."""
    ids = np.random.default_rng(length).integers(1000, 20000, (batch, length))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def admit() -> None:
    """Run one session on the pool, with and without admission in turn, and print the difference."""
    session, inputs, wrapped = load(), sentences(1, 32), InferenceSession.run

    def seconds(run: object) -> float:
        InferenceSession.run = run
        start = time.perf_counter()
        session.run(None, inputs)
        return time.perf_counter() - start

    rounds = [(seconds(wrapped.__wrapped__), seconds(wrapped)) for _ in range(ROUNDS)]
    alone, added = (
        statistics.median(bare for bare, _ in rounds),
        statistics.median(ours - bare for bare, ours in rounds),
    )
    print(f"admission adds {added * 1e6:.0f} µs, or {added / alone:.2%}, to a run of {alone * 1e3:.2f} ms")


def work(taken: "Synchronized[int]", parent: Connection) -> None:
    """Take requests until none is left, once for each message, and answer with a digest of each output."""
    session, random = load(), np.random.default_rng(1)
    requests = [sentences(int(random.integers(1, 13)), int(random.integers(16, 257))) for _ in range(REQUESTS)]
    while parent.recv():
        digests = 0
        while True:
            with taken.get_lock():
                number, taken.value = taken.value, taken.value + 1
            if number >= REQUESTS:
                break
            digests += int.from_bytes(hashlib.sha1(session.run(None, requests[number])[0]).digest()[:8])
        parent.send(digests)


def proportional_mib(pids: list[int | None]) -> float:
    """Return the sum of some processes' proportional set sizes."""
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("\nPss:")[1].split()[0]) for text in texts) / 1024


def serve() -> None:
    """Start workers, and make a pass for each line of input. One that says "watch" also samples their memory."""
    spawn = multiprocessing.get_context("spawn")
    taken, pipes = spawn.Value("i"), [spawn.Pipe() for _ in range(WORKERS)]
    workers = [spawn.Process(target=work, args=(taken, theirs), daemon=True) for _, theirs in pipes]
    for worker in workers:
        worker.start()
    for line in sys.stdin:
        taken.value, start, peak = 0, time.perf_counter(), 0.0
        for ours, _ in pipes:
            ours.send(True)
        while not all(ours.poll(0.01 if "watch" in line else 1) for ours, _ in pipes):
            if not all(worker.is_alive() for worker in workers):
                sys.exit("a worker has failed")
            if "watch" in line:
                peak = max(peak, proportional_mib([worker.pid for worker in workers]))
        print(time.perf_counter() - start, peak, sum(ours.recv() for ours, _ in pipes), flush=True)
    for ours, _ in pipes:
        ours.send(False)


def compare() -> None:
    """Have each set-up make passes in turn."""
    for name in "--limit=2GiB", "--shared-limit=2GiB":
        print(name, end=": ", flush=True)
        subprocess.run([*EXEC, name, "--", sys.executable, __file__, "admit"], check=True)

    # The other set-ups' passes come between each one's own, which is no reason to go idle.
    environment, pipe = os.environ | {"ORTSHIM_IDLE_WINDOW": "5m"}, subprocess.PIPE
    servers = {
        name: subprocess.Popen(
            [*way, sys.executable, __file__, "serve"], stdin=pipe, stdout=pipe, text=True, env=environment
        )
        for name, way in SETUPS.items()
    }
    digests = set()

    def make_pass(name: str, kind: str) -> tuple[float, float]:
        server = servers[name]
        assert server.stdin and server.stdout
        print(kind, file=server.stdin, flush=True)
        seconds, peak, digest = server.stdout.readline().split()
        digests.add(digest)
        return float(seconds), float(peak)

    for name in servers:
        make_pass(name, "warm")
    passes = [{name: make_pass(name, "time")[0] for name in servers} for _ in range(PASSES)]
    print("\n| Set-up | Requests/s | Against stock | Lowest | Highest | Peak memory |\n|---|--:|--:|--:|--:|--:|")
    for name, server in servers.items():
        rate = statistics.median(REQUESTS / times[name] for times in passes)
        ratios = [times["stock"] / times[name] for times in passes]
        spread = " | ".join(f"{pick(ratios):.2f}" for pick in (statistics.median, min, max))
        print(f"| {name} | {rate:.1f} | {spread} | {make_pass(name, 'watch')[1]:.0f} MiB |")
        server.communicate()
    if len(digests) != 1:
        sys.exit("the outputs differ from stock's")


if __name__ == "__main__":
    {"admit": admit, "serve": serve, "": compare}["".join(sys.argv[1:])]()
