"""Loads libortshim.so, introduces ONNX Runtime to it, and turns its statuses into exceptions."""

import ctypes
import os
from collections.abc import Callable
from ctypes import c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException, SessionOptions
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as Unsupported


def _find_library() -> str:
    """Prefer the library that `ortshim exec` has loaded: a process must not have two."""
    try:
        path = ctypes.CDLL("libortshim.so.1", os.RTLD_NOLOAD).ortshim_binding_library
    except (OSError, AttributeError):
        return str(Path(__file__).with_name("libortshim.so"))
    path.restype = c_char_p
    return os.fsdecode(path())


LIBRARY = _find_library()
"""The path of the library, for `onnxruntime.register_execution_provider_library`."""


class Error(RuntimeError):
    """ortshim could not do what was asked."""


class OutOfMemoryError(Error, MemoryError):
    """A limit, the system or a device refused memory."""


class OverLimitError(OutOfMemoryError, Fail, RuntimeException):  # type: ignore[misc]
    """A run or load cannot fit under the limit, even by itself.

    It is also each of the exceptions that ONNX Runtime raises when memory runs out.
    """


class ForkedError(Error):
    """A forked child cannot use a device that its parent had started."""


class TooOldError(Error):
    """ONNX Runtime is too old to serve."""


# These follow ortshim.h and cabi/binding.go.
_EXCEPTIONS: dict[int, type[Exception]] = {1: ValueError, 4: OutOfMemoryError, 5: ForkedError}
_SIGNATURES = {
    "ortshim_open": [c_void_p, c_char_p, c_void_p],
    "ortshim_close": [c_void_p],
    "ortshim_alloc": [c_void_p, c_char_p, c_size_t, c_void_p],
    "ortshim_free": [c_void_p, c_char_p, c_void_p],
    "ortshim_copy": [c_void_p, c_char_p, c_void_p, c_char_p, c_void_p, c_size_t],
    "ortshim_get_stats": [c_void_p, c_char_p, c_void_p],
    "ortshim_trim": [c_void_p, c_void_p],
    "ortshim_binding_load": [c_void_p, c_char_p, c_size_t, c_char_p, c_void_p],
}


def apply(options: SessionOptions) -> None:
    """Put options on the pool.

    Python's ONNX Runtime exports no C API, but hands it to a library of operators.
    """
    try:
        options.register_custom_ops_library(LIBRARY)
    except Unsupported as failure:
        raise TooOldError(str(failure)) from None
    except Fail as failure:
        raise Error(str(failure)) from None


def entry(options: SessionOptions | None, key: str) -> str:
    """Return a config entry, or "" if it is not set."""
    try:
        return options.get_session_config_entry(key) if options else ""
    except RuntimeError:
        return ""


class Handle:
    """An open handle of the library. It is never closed, so memory stays valid at exit."""

    def __init__(self) -> None:
        options = SessionOptions()
        options.add_session_config_entry("ortshim.ask", "1")
        apply(options)
        self._base = int(entry(options, "ortshim.base"))

        self._library = ctypes.CDLL(LIBRARY)
        for name, arguments in _SIGNATURES.items():
            getattr(self._library, name).argtypes = arguments
        self._library.ortshim_last_error.restype = c_char_p
        self._shim = self._open("")
        self.every_session = False

        # These take a session's key first. Run, end and failed are quick, and keep the GIL: taking it
        # back from a busy thread would cost milliseconds.
        self.run, self.end = self._method(0), self._method(1)
        self.failed = _step(ctypes.PyDLL(LIBRARY).ortshim_binding_failed, c_char_p, c_void_p, c_size_t, c_size_t)
        self.arenas = _step(self._library.ortshim_binding_arenas, c_size_t, c_char_p)
        self.shrink = _step(self._library.ortshim_binding_shrink, c_size_t, c_char_p, c_char_p)
        self.wait = _step(self._library.ortshim_binding_wait)
        self.release = _step(self._library.ortshim_binding_release)

    def _method(self, which: int) -> Callable[..., int]:
        python, define = ctypes.pythonapi, self._library.ortshim_binding_method
        define.restype = c_void_p
        create = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_void_p, c_void_p)(("PyCFunction_NewEx", python))
        method: Callable[..., int] = create(define(which, python.PyLong_FromLong, python.PyLong_AsSize_t), None, None)
        return method

    def configure(self, options: str) -> None:
        """Change the process's settings."""
        self._library.ortshim_close(self._open(options))

    def _open(self, options: str) -> c_void_p:
        shim = c_void_p()
        self.check(self._library.ortshim_open(self._base, text(options), ctypes.byref(shim)))
        return shim

    def call(self, name: str, *arguments: object) -> None:
        """Call a function that takes the handle first."""
        self.check(getattr(self._library, name)(self._shim, *arguments))

    def check(self, status: int) -> None:
        """Raise the exception for a status, if it is a failure."""
        if status:
            raise _EXCEPTIONS.get(status, Error)(self.last_error())

    def last_error(self) -> str:
        """Return the reason for this thread's last failure."""
        return self._library.ortshim_last_error().decode(errors="replace")  # type: ignore[no-any-return]


def _step(function: Any, *arguments: type) -> Callable[..., int]:  # noqa: ANN401 (ctypes does not name the type)
    function.argtypes = c_size_t, *arguments
    return function  # type: ignore[no-any-return]


def text(value: str) -> bytes:
    """Encode a string for C."""
    if "\0" in value:
        raise ValueError(f"{value!r} contains a NUL")
    return value.encode()
