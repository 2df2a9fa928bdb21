"""Holds back the run option that shrinks arenas, as internal/engine/shrink.go asks of every way in."""

import ctypes
import threading
import weakref
from collections.abc import Callable

from onnxruntime.capi.onnxruntime_pybind11_state import RunOptions

from . import _work
from ._library import Handle

_KEY = "memory.enable_memory_arena_shrinkage"
_get, _add = RunOptions.get_run_config_entry, RunOptions.add_run_config_entry  # before they are wrapped
_writing = threading.RLock()

# The program's list, and the one that ONNX Runtime has. Asking it for an entry that is not set is slow.
_wanted: weakref.WeakKeyDictionary[RunOptions, str | None] = weakref.WeakKeyDictionary()
_written: weakref.WeakKeyDictionary[RunOptions, str] = weakref.WeakKeyDictionary()


def wrap() -> None:
    """Wrap the methods of RunOptions."""

    def create(original: Callable[..., None], options: RunOptions) -> None:
        original(options)
        _wanted[options] = None

    def add(original: Callable[..., None], options: RunOptions, key: str, value: str) -> None:
        if key == _KEY and isinstance(value, str):
            wanted(options)
            _wanted[options] = value
        else:
            original(options, key, value)

    def get(original: Callable[..., str], options: RunOptions, key: str) -> str:
        held = wanted(options) if key == _KEY else None
        return original(options, key) if held is None else held

    _work.wrap(RunOptions, "__init__", create)
    _work.wrap(RunOptions, "add_run_config_entry", add)
    _work.wrap(RunOptions, "get_run_config_entry", get)


def wanted(options: RunOptions | None) -> str | None:
    """Return the program's list of arenas, if it has given one."""
    if not isinstance(options, RunOptions):
        return None
    try:
        return _wanted[options]
    except KeyError:  # the options are older than the wrappers
        with _writing:
            if options not in _wanted:
                try:
                    _wanted[options] = _written[options] = _get(options, _KEY)
                except RuntimeError:
                    _wanted[options] = None
        return _wanted[options]


def begin(handle: Handle, key: int, options: RunOptions, arenas: str) -> Callable[[str], bool]:
    """Ready the options for a run. Give its failure, or "", to the result, which says whether to run again."""
    list_ = ctypes.create_string_buffer(arenas.encode())
    handle.arenas(key, id(options), list_)
    with _writing:
        if (rest := list_.value.decode()) != _written.get(options, ""):
            _add(options, _KEY, rest)
            _written[options] = rest
    return lambda failure: bool(handle.shrink(key, id(options), arenas.encode(), failure.encode(errors="replace")))


def during(handle: Handle, key: int, options: RunOptions, arenas: str, run: Callable[[], object]) -> object:
    """Make a run between begin and its end."""
    while True:
        end = begin(handle, key, options, arenas)
        try:
            outputs = run()
        except BaseException as failure:
            if not end(str(failure)):
                raise
        else:
            end("")
            return outputs
