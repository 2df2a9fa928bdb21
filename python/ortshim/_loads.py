"""Wraps the calls that create a session."""

import ctypes
import functools
import os
import warnings
import weakref
from collections.abc import Callable

from onnxruntime.capi import onnxruntime_pybind11_state as native
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import SessionOptions as Options

from . import _library, _work
from ._library import Handle

Create = Callable[[Options | None], native.InferenceSession]


def wrap(handle: Handle) -> None:
    """Wrap them all."""
    _work.wrap(InferenceSession, "_create_inference_session", functools.partial(_from_model, handle))
    component = getattr(native, "ModelPackageComponentContext", None)
    _work.wrap(component, "_create_session", functools.partial(_from_package, handle))


def _from_model(
    handle: Handle, original: Callable[..., None], session: InferenceSession, *given: object, **named: object
) -> None:
    def create(options: Options | None) -> native.InferenceSession:
        session._sess_options = options
        original(session, *given, **named)
        return session._sess

    try:
        _load(handle, create, session._sess_options, session._model_path or "", len(session._model_bytes or b""))
    except _library.OverLimitError:
        session.disable_fallback()  # or it would blame the provider, and try again
        raise


def _from_package(
    handle: Handle, original: Callable[..., object], component: object, options: Options | None = None
) -> object:
    if options is not None:
        return _load(handle, functools.partial(original, component), options, "", 0)
    if handle.every_session:
        warnings.warn("ortshim: a model package's session is served only if it is given options", RuntimeWarning, 1)
    return original(component, None)


def _load(handle: Handle, create: Create, options: Options | None, path: str, size: int) -> native.InferenceSession:
    if not (options is None or isinstance(options, Options)):  # that is for ONNX Runtime to report
        return create(options)
    before = options and (options.enable_mem_pattern, options.execution_mode)
    choice = _library.entry(options, "session.use_env_allocators")
    key, session = ctypes.c_size_t(), None
    try:
        if choice or handle.every_session:
            handle.call("ortshim_binding_load", os.fsencode(path), size, choice.encode(), ctypes.byref(key))
        if key:
            options = options or Options()
            _library.apply(options)
        session = _work.attempt(handle, key.value, _work.MUST_WAIT, lambda: create(options))
    finally:
        handle.end(key.value)
        if before and options:  # the session has its own copy
            options.enable_mem_pattern, options.execution_mode = before
        if session is None or not key:
            handle.release(key)
    if key:
        _work.keys[id(session)] = key.value
    weakref.finalize(session, _release, handle, id(session)).atexit = False
    return session


def _release(handle: Handle, session: int) -> None:
    handle.release(_work.keys.pop(session, 0))
