"""The Python driver of ways.py, which describes the steps.

Its first argument is the way in: plain, install or session_options.
"""

import importlib
import os
import signal
import sys
import threading
import time
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
import onnxruntime as ort

THREADS = 8
way = sys.argv[1]
sessions: list[ort.InferenceSession] = []
readings: list[int] = []
kept: list[object] = []
ending = threading.Event()
started_options, busy_options = ort.RunOptions(), ort.RunOptions()


def ortshim() -> ModuleType:
    """Import the package only when it is needed, so that the plain way is an unmodified program until then."""
    return importlib.import_module("ortshim")


def load(path: str, opt_out: bool = False) -> ort.InferenceSession:
    """Return a session with one thread."""
    options = ortshim().session_options() if way == "session_options" and not opt_out else ort.SessionOptions()
    options.intra_op_num_threads = 1
    if opt_out:
        options.add_session_config_entry("session.use_env_allocators", "0")
    return ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def infer(session: ort.InferenceSession, step: str, side: int) -> int:
    """Return a hash of the output for an image."""
    image = np.resize(np.arange(251, dtype=np.float32) / 251, (1, 3, side, side))
    if step == "bound":
        binding = session.io_binding()
        binding.bind_cpu_input("input", image)
        binding.bind_output("output")
        session.run_with_iobinding(binding)
        return zlib.crc32(binding.copy_outputs_to_cpu()[0])
    options = started_options if step == "start" else None
    if step == "shrink":
        options = ort.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    [output] = session.run(None, {"input": image}, options)
    if step == "keep":
        kept.append(output)
    return zlib.crc32(output)


def run(step: str, side: int) -> str:
    """Run the newest session, and return the line to print."""
    try:
        return f"{step} bits={infer(sessions[-1], step, side)}"
    except Exception as error:
        typed = isinstance(error, getattr(ortshim(), "OverLimitError", ()))
        return f"{step} typed={typed:d} error: {error}".replace("\n", " ")


def crowd(step: str, side: int) -> None:
    """Run twice on each of the threads, which start together."""
    together = threading.Barrier(THREADS)

    def twice(_: int) -> str:
        together.wait()
        return f"{run(step, side)}\n{run(step, side)}"

    with ThreadPoolExecutor(THREADS) as threads:
        print(*threads.map(twice, range(THREADS)), sep="\n")


def send_traffic(session: ort.InferenceSession) -> None:
    """Send small requests until the script ends."""
    while not ending.wait(0.02):
        infer(session, "run", 32)


def await_change(statistic: str, before: object) -> None:
    """Wait until one of the pool's statistics is no longer what it was."""
    while getattr(ortshim().stats(), statistic) == getattr(before, statistic):
        time.sleep(0.001)


def memory(bound: str) -> None:
    """Print the growth of anonymous memory, once it is within the bound or the deadline has passed."""
    for _ in range(100):
        readings.append(1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]))
        if not bound or readings[-1] - readings[0] <= int(bound):
            break
        time.sleep(0.05)
    print(f"memory grown={readings[-1] - readings[0]}")


def continue_in_child(started: Future[str] | None) -> None:
    """Fork, and return only in the child."""
    sys.stdout.flush()
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        if started:
            print(started.result(), flush=True)
        os._exit(os.waitstatus_to_exitcode(status))
    signal.alarm(100)


if way == "install":
    ortshim().install()
traffic = started = None
try:
    for word in sys.argv[2:]:
        step, _, argument = word.partition("=")
        match step:
            case "load" | "optout":
                sessions.append(load(argument, step == "optout"))
            case "close":
                del sessions[0]
            case "run" | "shrink" | "keep":
                print(run(step, int(argument)))
            case "drop":
                kept.clear()
            case "start":
                at_start = ortshim().stats()
                started = ThreadPoolExecutor(1).submit(run, step, int(argument))
            case "join":
                print(started.result())
                started = None
            case "terminate" | "resume":
                started_options.terminate = step == "terminate"
            case "refusal":
                await_change("failures", at_start)
                time.sleep(0.1)
            case "holding":
                while not started.done() and ortshim().stats().in_use < at_start.in_use + int(argument):
                    time.sleep(0.001)
            case "busy":
                slow, quiet = load(argument), ortshim().stats()
                busy = ThreadPoolExecutor(1).submit(slow.run, None, {"trips": np.array(1 << 60)}, busy_options)
                await_change("allocs", quiet)
            case "idle":
                busy_options.terminate = True
                busy.exception()
            case "crowd" | "bound":
                crowd(step, int(argument))
            case "traffic":
                traffic = ThreadPoolExecutor(1).submit(send_traffic, load(argument))
            case "fork":
                continue_in_child(started)
            case "sleep":
                time.sleep(int(argument) / 1000)
            case "memory":
                memory(argument)
            case "stats":
                print("stats", *(f"{key}={value}" for key, value in vars(ortshim().stats()).items()))
            case _:
                sys.exit(f"unknown step {step}")
finally:
    ending.set()
    busy_options.terminate = True
if traffic:
    traffic.result()
