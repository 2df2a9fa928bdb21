"""NumPy's side of the copy benchmark.

Each line of standard input is JSON. A case is set up, and answered with the
CRC of its destination after one copy. A number is answered with the
nanoseconds that so many copies of the last case took.
"""

import json
import sys
import timeit
import zlib
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

PERIOD = 251  # of the ramp that fills a source


class View(TypedDict):
    """A dense array and the order in which to take its axes."""

    type: str
    parent: list[int]
    order: list[int] | None


class Case(TypedDict):
    """A copy between the corners of two views."""

    dst: View
    src: View
    shape: list[int]


def corner(parent: NDArray[Any], view: View, shape: list[int]) -> NDArray[Any]:
    """Return the part of parent that a case copies."""
    if view["order"] is not None:
        parent = parent.transpose(view["order"])
    return parent[tuple(slice(length) for length in shape)]


def prepare(case: Case) -> tuple[timeit.Timer, int]:
    """Return a timer for the bare copyto call, and the CRC of its result."""
    dst = np.zeros(case["dst"]["parent"], case["dst"]["type"])
    src = np.resize(np.arange(PERIOD, dtype=case["src"]["type"]), case["src"]["parent"])
    names = {
        "copyto": np.copyto,
        "dst": corner(dst, case["dst"], case["shape"]),
        "src": corner(src, case["src"], case["shape"]),
    }
    timer = timeit.Timer("copyto(dst, src)", globals=names)
    timer.timeit(1)
    return timer, zlib.crc32(dst.data)


def main() -> None:
    """Announce NumPy's version, then serve requests until the input ends."""
    print(json.dumps(np.__version__), flush=True)
    timer = timeit.Timer()
    for line in sys.stdin:
        request = json.loads(line)
        if isinstance(request, int):
            reply = round(timer.timeit(request) * 1e9)
        else:
            timer, reply = prepare(request)
        print(reply, flush=True)


if __name__ == "__main__":
    main()
