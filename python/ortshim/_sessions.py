"""Takes onnxruntime's loads and runs through the steps of ortshim's engine.

Python's module calls ONNX Runtime directly and not through the C API, whose table the library
hooks. So its methods are wrapped here. Every decision is the library's.
"""

import ctypes
import functools
import math
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from onnxruntime.capi import _pybind_state as native
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession

from . import _library, _shrink

Span = tuple[int, int]  # an address and a size
Footprint = Callable[[], tuple[Iterable[Span], Iterable[Span]]]  # what a run reads, and what it writes

# These follow cabi/binding.go.
_MUST_WAIT, _OVER_LIMIT = -1, -2

_USE_ENV = "session.use_env_allocators"

_keys: dict[int, int] = {}  # the library's key for each native session that it serves, by id
_bound: weakref.WeakKeyDictionary[Any, dict[str, Span]] = weakref.WeakKeyDictionary()  # each binding's inputs
_every_session = False
_wrapping = threading.Lock()
_handle: _library.Handle


def install() -> None:
    """Serve every session that is made from now on, by whatever library.

    A session opts out by setting the config entry session.use_env_allocators to 0. If ONNX Runtime
    is too old, this warns, and sessions work as they would without ortshim.
    """
    global _every_session  # noqa: PLW0603
    try:
        handle()
    except _library.TooOldError as error:
        warnings.warn(f"{error}; no session is served", RuntimeWarning, stacklevel=1)
    else:
        _every_session = True


def handle() -> _library.Handle:
    """Return the process's handle. From the first call on, sessions that ask for the pool are served."""
    global _handle  # noqa: PLW0603
    if "_handle" not in globals():
        with _wrapping:
            if "_handle" not in globals():
                _handle = _library.Handle()
                _wrap_all()
    return _handle


def _attempt(key: int, step: int, call: Callable[..., Any], arguments: Sequence[Any], touches: Footprint | None) -> Any:
    """Make the attempts at some work that has begun. The caller ends it."""
    while True:
        while step == _MUST_WAIT:
            step = _handle.wait(key)
        if step == _OVER_LIMIT:
            raise _library.OverLimitError(_handle.last_error())
        if step:
            _handle.check(step)
        try:
            return call(*arguments)
        except Exception as failure:
            read, written = map(list, touches()) if touches else ([], [])
            spans = (ctypes.c_size_t * 2 * len(read + written))(*read, *written)
            step = _handle.failed(key, str(failure).encode(errors="replace"), spans, len(read), len(written))
            if step == _OVER_LIMIT:
                raise _library.OverLimitError(str(failure)) from None
            if step != _MUST_WAIT:
                raise


def _load(options: Any, path: str | None, size: int, create: Callable[[Any], Any]) -> Any:
    """Return the native session that create makes from some options."""
    choice = _library.entry(options, _USE_ENV)
    key, session = ctypes.c_size_t(), None
    try:
        if choice or _every_session:
            _handle.call("ortshim_binding_load", os.fsencode(path or ""), size, choice.encode(), ctypes.byref(key))
        if key:
            options = options or native.SessionOptions()
            _library.apply(options)
        session = _attempt(key.value, _MUST_WAIT if key else 0, create, [options], None)
    finally:
        _handle.end(key)
        if session is None or not key:
            _handle.release(key)
    if key:
        _keys[id(session)] = key.value
    weakref.finalize(session, _release, id(session)).atexit = False
    return session


def _release(session: int) -> None:
    _handle.release(_keys.pop(session, 0))


def _create(original: Callable[..., None], session: Any, *arguments: object, **keywords: object) -> None:
    def create(options: Any) -> Any:
        session._sess_options = options
        original(session, *arguments, **keywords)
        return session._sess

    try:
        _load(session._sess_options, session._model_path, len(session._model_bytes or b""), create)
    except _library.OverLimitError:
        session.disable_fallback()  # or it would blame the provider, and try again
        raise


def _create_from_package(original: Callable[..., Any], component: Any, options: Any = None) -> Any:
    if options is not None:
        return _load(options, None, 0, functools.partial(original, component))
    if _every_session:
        warnings.warn("ortshim: a model package's session is served only if given options", RuntimeWarning, 1)
    return original(component, None)


def _run(call: Callable[..., Any], arguments: Sequence[Any], options: Any, size: int, touches: Footprint | None) -> Any:
    """Make a run, whose first argument is the native session."""
    key = _keys.get(id(arguments[0]), 0)
    if options is not None and (arenas := _shrink.wanted(options)) is not None:
        call = functools.partial(_shrink.during, _handle, key, options, arenas, call)
    if not key:
        return call(*arguments)
    try:
        return _attempt(key, _handle.run(key, size), call, arguments, touches)
    finally:
        _handle.end(key)


def _size(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    return getattr(value, "nbytes", 0) or _span(getattr(value, "_ortvalue", value))[1]


def _span(value: Any) -> Span:
    """Locate a native OrtValue, if it is a tensor of numbers."""
    try:
        return value.data_ptr(), value.tensor_size_in_bytes()
    except Exception:  # noqa: BLE001 (ONNX Runtime has several classes for this)
        return 0, 0


def _run_arrays(original: Callable[..., Any]) -> Callable[..., Any]:
    def run(session: Any, names: Any, inputs: Any, options: Any = None) -> Any:
        size = 0
        try:
            for value in inputs.values():
                size += value.nbytes
        except AttributeError:
            size = _size(list(inputs.values())) if isinstance(inputs, dict) else 0
        return _run(original, (session, names, inputs, options), options, size, None)

    return run


def _run_values(original: Callable[..., Any], session: Any, inputs: Any, names: Any, options: Any = None) -> Any:
    return _run(original, (session, inputs, names, options), options, _size(list(inputs.values())), None)


def _run_vectors(original: Callable[..., Any], *arguments: Any) -> Any:
    _, options, _, inputs, _, outputs, _ = arguments
    return _run(original, arguments, options, _size(list(inputs)), lambda: (map(_span, inputs), map(_span, outputs)))


def _run_bound(original: Callable[..., Any], session: Any, binding: Any, options: Any = None) -> Any:
    inputs = _bound.get(binding, {}).values()
    size = sum(size for _, size in inputs)
    return _run(original, (session, binding, options), options, size, lambda: (inputs, map(_span, binding.get_outputs())))


def _run_later(original: Callable[..., None], session: Any, *arguments: Any) -> None:
    names, inputs, callback, argument, options = arguments
    if options is None or (arenas := _shrink.wanted(options)) is None:
        return original(session, *arguments)
    end = _shrink.begin(_handle, _keys.get(id(session), 0), options, arenas)

    def finished(outputs: object, argument: object, failure: str) -> None:
        end(failure)
        callback(outputs, argument, failure)

    try:
        return original(session, names, inputs, finished, argument, options)
    except Exception:
        end("")
        raise


def _bind(original: Callable[..., None], binding: Any, name: str, *what: Any) -> None:
    """Note an input, which a binding gives no way to read back."""
    original(binding, name, *what)
    if len(what) > 1:
        _, element, shape, address = what
        widest = 16  # for ONNX's number of a type
        span = address, math.prod(shape) * (widest if isinstance(element, int) else np.dtype(element).itemsize)
    else:
        span = (what[0].ctypes.data, what[0].nbytes) if isinstance(what[0], np.ndarray) else _span(what[0])
    _bound.setdefault(binding, {})[name] = span


def _unbind(original: Callable[..., None], binding: Any) -> None:
    _bound.pop(binding, None)
    original(binding)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    if original := getattr(owner, name, None):  # an older release may lack it
        setattr(owner, name, functools.wraps(original)(lambda *given, **named: wrapper(original, *given, **named)))


def _wrap_all() -> None:
    native.InferenceSession.run = _run_arrays(native.InferenceSession.run)
    _wrap(native.InferenceSession, "run_with_ort_values", _run_values)
    _wrap(native.InferenceSession, "run_with_ortvaluevector", _run_vectors)
    _wrap(native.InferenceSession, "run_with_iobinding", _run_bound)
    _wrap(native.InferenceSession, "run_async", _run_later)
    _wrap(native.SessionIOBinding, "bind_input", _bind)
    _wrap(native.SessionIOBinding, "bind_ortvalue_input", _bind)
    _wrap(native.SessionIOBinding, "clear_binding_inputs", _unbind)
    _wrap(native.RunOptions, "add_run_config_entry", _shrink.hold_back)
    _wrap(native.RunOptions, "get_run_config_entry", _shrink.read_back)
    _wrap(getattr(native, "ModelPackageComponentContext", None), "_create_session", _create_from_package)
    _wrap(InferenceSession, "_create_inference_session", _create)
