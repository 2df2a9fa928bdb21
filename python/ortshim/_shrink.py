"""Holds back the run option that shrinks arenas, as internal/engine/shrink.go asks of every way in."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from onnxruntime.capi.onnxruntime_pybind11_state import RunOptions

from . import _library

_REAL, _HELD = "memory.enable_memory_arena_shrinkage", "ortshim.enable_memory_arena_shrinkage"
_get, _add = RunOptions.get_run_config_entry, RunOptions.add_run_config_entry  # before they are wrapped
_writing = threading.RLock()


def _entry(options: RunOptions, key: str) -> str | None:
    try:
        return str(_get(options, key))
    except (RuntimeError, TypeError):  # the second is for options of the wrong type, which ORT will report
        return None


def hold_back(add: Callable[..., None], options: RunOptions, key: str, value: str) -> None:
    """Wrap add_run_config_entry."""
    add(options, _HELD if key == _REAL else key, value)


def read_back(get: Callable[..., str], options: RunOptions, key: str) -> str:
    """Wrap get_run_config_entry."""
    return get(options, _HELD if key == _REAL and _entry(options, _HELD) is not None else key)


def wanted(options: RunOptions) -> str | None:
    """Return the program's list of arenas, if it has given one."""
    with _writing:
        held = _entry(options, _HELD)
        if held is None and (held := _entry(options, _REAL)) is not None:  # the options are older than the wrappers
            _add(options, _HELD, held)
        return held


def begin(handle: _library.Handle, key: int, options: RunOptions, arenas: str) -> Callable[[str], bool]:
    """Ready the options for a run. Give its failure, or "", to the result, which says whether to run again."""
    rest = ctypes.create_string_buffer(arenas.encode())
    handle.arenas(key, id(options), rest)
    with _writing:
        if rest.value.decode() != (_entry(options, _REAL) or ""):
            _add(options, _REAL, rest.value.decode())
    return lambda failure: bool(handle.shrink(key, id(options), arenas.encode(), failure.encode(errors="replace")))


def during(handle: _library.Handle, key: int, options: RunOptions, arenas: str, run: Any, *arguments: object) -> Any:
    """Make a run between begin and its end."""
    while True:
        end = begin(handle, key, options, arenas)
        try:
            outputs = run(*arguments)
        except BaseException as failure:
            if not end(str(failure)):
                raise
        else:
            end("")
            return outputs
