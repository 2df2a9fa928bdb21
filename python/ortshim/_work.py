"""The steps that loads and runs share. cabi/binding.go is their other half."""

import ctypes
import functools
from collections.abc import Callable, Iterable
from typing import TypeVar

from onnxruntime.capi.onnxruntime_pybind11_state import RunOptions

from ._library import Handle, OverLimitError

T = TypeVar("T")
Span = tuple[int, int]  # an address and a size
Footprint = Callable[[], tuple[Iterable[Span], Iterable[Span]]]  # what a run reads, and what it writes

MUST_WAIT, _OVER_LIMIT = -1, -2

keys: dict[int, int] = {}
"""The library's key for each native session that it serves, by the session's id."""


def attempt(
    handle: Handle,
    key: int,
    step: int,
    work: Callable[[], T],
    touches: Footprint | None = None,
    options: RunOptions | None = None,
) -> T:
    """Make the attempts at work that has begun, given the answer to the last step. The caller ends it."""
    while True:
        while step == MUST_WAIT:  # ONNX Runtime ends a terminated run at once, with its own error
            step = 0 if getattr(options, "terminate", False) else handle.wait(key)
        if step == _OVER_LIMIT:
            raise OverLimitError(handle.last_error())
        handle.check(step)
        try:
            return work()
        except Exception as failure:
            if (step := judge(handle, key, failure, touches)) != MUST_WAIT:
                raise


def judge(handle: Handle, key: int, failure: Exception, touches: Footprint | None = None) -> int:
    """Return MUST_WAIT if the library wants another attempt. Otherwise the caller raises the failure."""
    read, written = map(list, touches()) if touches else ([], [])
    words = [word for span in read + written for word in span]
    spans = (ctypes.c_size_t * len(words))(*words)
    step: int = handle.failed(key, str(failure).encode(errors="replace"), spans, len(read), len(written))
    if step == _OVER_LIMIT:
        raise OverLimitError(handle.last_error()) from None
    return step


def wrap(owner: type | None, name: str, wrapper: Callable[..., object]) -> None:
    """Replace a method with a function that is given the original first. An older release may lack it."""
    if original := getattr(owner, name, None):
        setattr(owner, name, functools.wraps(original)(lambda *given, **named: wrapper(original, *given, **named)))
