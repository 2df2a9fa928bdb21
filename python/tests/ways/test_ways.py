"""The same behaviours through every way in. `make test-ways` builds the drivers and runs this.

A driver is a program in Go, C or Python that knows only public interfaces. Its arguments are a way in and then
steps. Sessions have one intra-op thread, runs go to the newest, and an output is released once it is hashed.

    load=PATH, optout=PATH  Open a session; the second sets session.use_env_allocators to 0.
    close                   Close the oldest session.
    run=SIDE, shrink=SIDE   Run a square image; the second asks for the arena to shrink.
    crowd=SIDE, bound=SIDE  Run it twice on each of eight threads; the second goes through an IoBinding.
    traffic=PATH            Send small requests to another session until the script ends.
    fork                    Continue in a child, while the parent only waits.
    sleep=MILLISECONDS      Do nothing.
    memory, memory=BYTES    Print how far anonymous memory has grown since the first such step. The second polls
                            for five seconds until that is at most BYTES.
    stats                   Print the pool's statistics. This may open ortshim, so it follows what it checks.

A step that reports prints its name and then key=number pairs. Each run prints `bits=HASH`, or else
`typed=0 error: TEXT`, where typed is 1 for the language's own over-limit error.
"""

import dataclasses
import functools
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import ortshim

MIB = 1 << 20
UNET = "testdata/unet.onnx"
ORT = "build/ways/lib/libonnxruntime.so"
SHIM = "build/libortshim.so"
EXEC = ("build/bin/ortshim", "exec", "--shim")
GO, LINKED, UNLINKED = "build/ways/go", "build/ways/c-linked", "build/ways/c-unlinked"
PYTHON = (sys.executable, "python/tests/ways/driver.py")


@dataclasses.dataclass(frozen=True)
class Way:
    command: tuple[str, ...]
    stock: tuple[str, ...]  # This is the same driver with no ortshim.
    lacks: tuple[str, ...] = ()  # These steps have no meaning, so the tests that need them are left out.
    typed: bool = False  # A refusal has a type of its own.
    crowd: tuple[int, int] = (384, 60 * MIB)  # One image of this side fits under this limit, and two do not.
    layers: int = 4  # The Conv model has this many weights of 2.25 MiB.


go = functools.partial(Way, stock=(GO, "stock"), lacks=("fork",))
c = functools.partial(Way, stock=(LINKED, "linked"))
python = functools.partial(Way, stock=(*PYTHON, "plain"), typed=True, crowd=(1024, 400 * MIB))
WAYS = {
    "go_session": go((GO, "session"), typed=True, lacks=("fork", "bound", "shrink")),
    "go_install": go((GO, "install"), layers=24),
    "go_guard": go((GO, "guard"), typed=True),
    "c_open": c(("build/ways/c-with-ortshim", "open")),
    "c_operators": c((LINKED, f"operators={SHIM}")),
    "c_provider": c((LINKED, f"provider={Path(__file__).parents[3] / SHIM}")),  # ORT needs an absolute path here.
    "c_exec_linked": c((*EXEC, SHIM, "--", LINKED, "linked")),
    "c_exec_dlopen": c((*EXEC, SHIM, "--", UNLINKED, f"dlopen={ORT}")),
    "c_in_place": c((UNLINKED, f"dlopen={SHIM}")),
    "python_install": python((*PYTHON, "install")),
    "python_options": python((*PYTHON, "session_options")),
    "python_exec": python((*EXEC, ortshim.LIBRARY, "--", *PYTHON, "plain")),
}


def every_way(needs: str = "") -> Callable[..., Any]:
    ways = {name: way for name, way in WAYS.items() if needs not in way.lacks}
    return pytest.mark.parametrize("way", ways.values(), ids=ways)


def drive(command: tuple[str, ...], *steps: str, **settings: object) -> dict[str, list[Any]]:
    """Return what each kind of step printed, and the lines of stderr. The settings are ORTSHIM_ variables."""
    settings = {"library": Path(ORT).resolve(), "limit": "none", "idle_window": "1m"} | settings
    env = {key: value for key, value in os.environ.items() if not key.startswith("ORTSHIM_")}
    env |= {f"ORTSHIM_{key.upper()}": str(value) for key, value in settings.items()}
    if "exec" in command or sys.executable in command:
        del env["ORTSHIM_LIBRARY"]  # These must find the program's own ORT.
    done = subprocess.run([*command, *steps], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    seen = defaultdict(list, stderr=done.stderr.splitlines())
    for line in done.stdout.splitlines():
        words, _, error = line.partition(" error: ")
        numbers = {key: int(value) for key, value in re.findall(r"(\w+)=(-?\d+)", words)}
        seen[words.split()[0]].append(numbers | {"error": error} if error else numbers)
    return seen


stock = functools.cache(drive)


def stock_run(way: Way, side: int) -> dict[str, int]:
    [run] = stock(way.stock, f"load={UNET}", f"run={side}")["run"]
    assert "bits" in run
    return run


def assert_quiet(way: Way, seen: dict[str, list[Any]]) -> None:
    """Require that stock, too, says everything on stderr, apart from numbers such as the time."""
    usual = stock(way.stock, f"load={UNET}", "run=64")["stderr"]
    usual = {re.sub(r"\d+", "", line) for line in usual}
    assert [line for line in seen["stderr"] if re.sub(r"\d+", "", line) not in usual] == []


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Encode a protocol buffer from the numbers and values of its fields."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += varint(number << 3), varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += varint(number << 3 | 2), varint(len(data)), data
    return b"".join(parts)


@pytest.fixture
def conv(way: Way, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Return a chain of convolutions, whose weights ORT keeps in the C heap. The numbers are those of onnx.proto."""
    path = tmp_path_factory.getbasetemp() / f"conv{way.layers}.onnx"
    if not path.exists():
        channels = [3, *[256] * (way.layers + 1), 3]
        names = ["input", *(f"x{i}" for i in range(way.layers + 1)), "output"]
        floats = message((1, message((1, 1))))
        graph = [(2, "conv"), (11, message((1, "input"), (2, floats))), (12, message((1, "output"), (2, floats)))]
        for i in range(len(names) - 1):
            weights = np.random.default_rng(i).random((channels[i + 1], channels[i], 3, 3), np.float32) / 1000
            graph.append((1, message((1, names[i]), (1, f"w{i}"), (2, names[i + 1]), (4, "Conv"))))
            graph.append((5, message(*((1, n) for n in weights.shape), (2, 1), (8, f"w{i}"), (9, weights.tobytes()))))
        path.write_bytes(message((1, 8), (7, message(*graph)), (8, message((2, 17)))))
    return path


@every_way()
def test_a_session_is_served(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=64", "stats")
    assert seen["run"] == [stock_run(way, 64)]
    assert seen["stats"][0]["allocs"] > 0
    assert_quiet(way, seen)


@every_way()
def test_a_session_opts_out(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=64", "stats", f"optout={UNET}", "run=64", "stats")
    before, after = seen["stats"]
    assert seen["run"] == [stock_run(way, 64)] * 2
    assert after["allocs"] == before["allocs"] > 0


def assert_crowd_queues(way: Way, step: str, *first: str, **settings: str) -> None:
    side, limit = way.crowd
    seen = drive(way.command, f"load={UNET}", *first, f"{step}={side}", limit=limit, summary="json", **settings)
    assert seen[step] == [stock_run(way, side)] * 16
    summaries = [json.loads(line) for line in seen["stderr"] if line.startswith("{")]
    assert len(summaries) == 1, seen["stderr"]
    summary = summaries[0]
    assert summary["waits"] > 0
    assert summary["refusals"] == 0
    assert limit / 2 < summary["peak_committed"] <= limit


@every_way()
def test_a_crowd_queues(way: Way) -> None:
    assert_crowd_queues(way, "crowd")


@every_way(needs="bound")
def test_a_crowd_of_bindings_queues(way: Way) -> None:
    assert_crowd_queues(way, "bound")


@every_way(needs="fork")
@pytest.mark.parametrize("door", ["direct", "ordinary"])
@pytest.mark.parametrize("then", [[], [f"load={UNET}"]], ids=["inherited", "own"])
def test_a_crowd_queues_in_a_forked_child(way: Way, door: str, then: list[str]) -> None:
    assert_crowd_queues(way, "crowd", "run=64", "fork", *then, door=door)


@every_way()
def test_a_run_that_cannot_fit_is_refused(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=512", "run=64", "stats", limit="22MiB")
    (refused, smaller), [stats] = seen["run"], seen["stats"]
    assert re.search(r"allocate [\d.]+ [KM]iB.*limit of 22\.0 MiB", refused.get("error", "")), refused
    assert refused["typed"] == way.typed
    assert smaller == stock_run(way, 64)
    assert stats["in_use"] == stats["weights"]


@every_way(needs="shrink")
def test_shrinking_returns_idle_memory(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "shrink=512", "stats")
    [stats] = seen["stats"]
    assert seen["shrink"] == [stock_run(way, 512)]
    assert stats["allocs"] > 0
    assert stats["committed"] - stats["in_use"] <= 8 * MIB  # The output's pages were live as the run ended.
    assert_quiet(way, seen)


@every_way(needs="shrink")
def test_shrinking_still_reaches_the_arena_of_a_session_that_opted_out(way: Way) -> None:
    steps = (f"load={UNET}", f"optout={UNET}", "memory", "run=512", "memory", "shrink=512", "memory")
    seen, usual = drive(way.command, *steps), stock(way.stock, *steps)
    _, full, shrunk = (reading["grown"] for reading in usual["memory"])
    assert shrunk < full / 2, "stock must shrink for this test to mean anything"
    assert seen["shrink"] == [stock_run(way, 512)]
    assert seen["memory"][-1]["grown"] <= shrunk + 8 * MIB
    assert_quiet(way, seen)


@every_way()
def test_a_load_leaves_warm_pages_alone(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=256", "stats", "load=testdata/encoder.onnx", "stats")
    before, after = seen["stats"]
    assert after["committed"] >= before["committed"] > 16 * MIB


@every_way()
def test_the_c_heap_is_returned_under_traffic(way: Way, conv: Path) -> None:
    live = 8 * conv.stat().st_size
    bound = live + live // 10 + 16 * MIB
    loads = [f"load={conv}"] * 8 + [f"load={conv}", "close"] * 16
    # The sleep lets any trim that the first session caused go by.
    seen = drive(way.command, f"traffic={UNET}", "sleep=700", "memory", *loads, f"memory={bound}", idle_window="300ms")
    assert 0.9 * live < seen["memory"][-1]["grown"] <= bound


@every_way()
def test_the_c_heap_is_returned_when_sessions_are_deleted(way: Way, conv: Path) -> None:
    # The last session pins the top of the heap, and the sleep lets any trim that the loads caused go by.
    bound = conv.stat().st_size + 16 * MIB
    loads = [f"load={UNET}", "close", "memory", *[f"load={conv}"] * 9]
    seen = drive(way.command, *loads, "sleep=400", *["close"] * 8, f"memory={bound}", idle_window="100ms")
    assert seen["memory"][-1]["grown"] <= bound
