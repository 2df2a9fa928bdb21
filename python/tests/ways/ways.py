"""Every way in, and how the tests drive each. `make test-ways` builds the drivers and runs the tests.

A driver is a program in Go, C or Python that knows only public interfaces. Its arguments are a way in and then
steps. Sessions have one intra-op thread, runs go to the newest, and an output is released once it is hashed.

    load=PATH, optout=PATH  Open a session; the second sets session.use_env_allocators to 0.
    close                   Close the oldest session.
    run=SIDE, shrink=SIDE   Run a square image; the second asks for the arena to shrink.
    crowd=SIDE, bound=SIDE  Run it twice on each of eight threads; the second goes through an IoBinding.
    keep=SIDE               Run it, and keep the output open until `drop`.
    start=SIDE, join        Run it on another thread, and wait for that. All such runs share their run options.
    terminate, resume       Set and unset the terminate flag of those options, or else cancel and replace a context.
    refusal                 Wait until the pool has refused something since the last `start`, and a little longer.
    holding=BYTES           Wait until the run of the last `start` holds that much of the pool, or has ended.
    busy=PATH, idle         Start a run of slow.onnx that would never end, and end it.
    traffic=PATH            Send small requests to another session until the script ends.
    fork                    Continue in a child. The parent waits for that, and then joins any run that it has started.
    sleep=MILLISECONDS      Do nothing.
    memory, memory=BYTES    Print how far anonymous memory has grown since the first such step. The second polls
                            for five seconds until that is at most BYTES.
    stats                   Print the pool's statistics. This may open ortshim, so it follows what it checks.

A step that reports prints its name and then key=number pairs. Each run prints `bits=HASH`, or else
`typed=0 error: TEXT`, where typed is 1 for the language's own over-limit error.
"""

import dataclasses
import functools
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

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
    """A way in, and what differs about it."""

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
    """Return a mark that repeats a test for each way that has a step."""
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
    """Return what the U-Net gives with no ortshim."""
    [run] = stock(way.stock, f"load={UNET}", f"run={side}")["run"]
    assert "bits" in run, run
    return run


def assert_quiet(way: Way, seen: dict[str, list[Any]]) -> None:
    """Require that stock, too, says everything on stderr, apart from numbers such as the time."""
    usual = stock(way.stock, f"load={UNET}", "run=64")["stderr"]
    usual = {re.sub(r"\d+", "", line) for line in usual}
    unusual = [line for line in seen["stderr"] if re.sub(r"\d+", "", line) not in usual]
    assert not unusual, unusual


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
