"""Wraps the calls that run a session, and those that bind its inputs."""

import functools
import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from onnxruntime.capi.onnxruntime_pybind11_state import InferenceSession, OrtValue, RunOptions, SessionIOBinding

from . import _shrink, _work
from ._library import Handle
from ._work import Footprint, Span

Method = Callable[..., object]

# A binding gives no way to read its inputs back.
_bound: weakref.WeakKeyDictionary[SessionIOBinding, dict[str, Span]] = weakref.WeakKeyDictionary()


def wrap(handle: Handle) -> None:
    """Wrap them all."""
    InferenceSession.run = _with_arrays(handle, InferenceSession.run)
    _work.wrap(InferenceSession, "run_with_ort_values", functools.partial(_with_values, handle))
    _work.wrap(InferenceSession, "run_with_ortvaluevector", functools.partial(_with_vectors, handle))
    _work.wrap(InferenceSession, "run_with_iobinding", functools.partial(_with_binding, handle))
    _work.wrap(InferenceSession, "run_async", functools.partial(_later, handle))
    _work.wrap(SessionIOBinding, "bind_input", _bind)
    _work.wrap(SessionIOBinding, "bind_ortvalue_input", _bind)
    _work.wrap(SessionIOBinding, "clear_binding_inputs", _unbind)
    _shrink.wrap()


def _run(
    handle: Handle,
    original: Method,
    arguments: tuple[object, ...],
    options: RunOptions | None,
    size: int,
    touches: Footprint | None = None,
    *,
    bound: bool = False,
) -> object:
    """Make a run, whose first argument is the native session. A bound one leaves its outputs in an argument."""
    key, work = _work.keys.get(id(arguments[0]), 0), functools.partial(original, *arguments)
    if (arenas := _shrink.wanted(options)) is not None:
        work = functools.partial(_shrink.during, handle, key, options, arenas, work)
    if not key:
        return work()
    try:
        return _work.attempt(handle, key, handle.run(key, size, bound), work, touches, options)
    finally:
        handle.end(key)


def _with_arrays(handle: Handle, original: Method) -> Method:
    """Return _run for InferenceSession.run. The commonest case is unrolled, since each call in it counts."""
    key_of, begin, end = _work.keys.get, handle.run, handle.end

    @functools.wraps(original)
    def run(session: InferenceSession, names: object, inputs: dict[str, Any], options: RunOptions = None) -> object:
        size = 0
        try:
            for value in inputs.values():
                size += value.nbytes
        except AttributeError:
            size = _size(list(inputs.values())) if isinstance(inputs, dict) else 0
        key = key_of(id(session))
        if key is None or (options is not None and _shrink.wanted(options) is not None):
            return _run(handle, original, (session, names, inputs, options), options, size)
        try:
            if not (step := begin(key, size)):
                try:
                    return original(session, names, inputs, options)
                except Exception as failure:
                    if (
                        step := _work.judge(handle, key, failure, functools.partial(_arrays, inputs))
                    ) != _work.MUST_WAIT:
                        raise
            work = functools.partial(original, session, names, inputs, options)
            return _work.attempt(handle, key, step, work, functools.partial(_arrays, inputs), options)
        finally:
            end(key)

    return run


def _arrays(inputs: object) -> tuple[list[Span], list[Span]]:
    """Return the footprint of a run whose outputs are all new."""
    values = inputs.values() if isinstance(inputs, dict) else ()
    return [_span(getattr(value, "_ortvalue", value)) for value in values], []


def _with_values(handle: Handle, original: Method, *arguments: dict[str, OrtValue]) -> object:
    _, inputs, _, options = arguments
    return _run(handle, original, arguments, options, _total(_arrays(inputs)[0]), lambda: _arrays(inputs))


def _with_vectors(handle: Handle, original: Method, *arguments: list[OrtValue]) -> object:
    _, options, _, inputs, _, outputs, _ = arguments
    read = [_span(value) for value in inputs]
    return _run(handle, original, arguments, options, _total(read), lambda: (read, map(_span, outputs)), bound=True)


def _with_binding(
    handle: Handle, original: Method, session: InferenceSession, binding: SessionIOBinding, options: RunOptions = None
) -> object:
    read = list(_bound.get(binding, {}).values())
    arguments = session, binding, options
    return _run(
        handle,
        original,
        arguments,
        options,
        _total(read),
        lambda: (read, map(_span, binding.get_outputs())),
        bound=True,
    )


def _later(handle: Handle, original: Method, session: InferenceSession, *arguments: Method) -> object:
    names, inputs, callback, argument, options = arguments
    if (arenas := _shrink.wanted(options)) is None:
        return original(session, *arguments)
    end = _shrink.begin(handle, _work.keys.get(id(session), 0), options, arenas)

    def finished(outputs: object, argument: object, failure: str) -> None:
        end(failure)
        callback(outputs, argument, failure)

    try:
        return original(session, names, inputs, finished, argument, options)
    except Exception:
        end("")
        raise


def _bind(original: Method, binding: SessionIOBinding, name: str, *what: OrtValue) -> None:
    original(binding, name, *what)
    if len(what) > 1:
        _, element, shape, address = what
        widest = 16  # for one of ONNX's numbers for a type
        span = address, math.prod(shape) * (widest if isinstance(element, int) else np.dtype(element).itemsize)
    else:
        span = _span(what[0])
    _bound.setdefault(binding, {})[name] = span


def _unbind(original: Method, binding: SessionIOBinding) -> None:
    _bound.pop(binding, None)
    original(binding)


def _total(spans: list[Span]) -> int:
    return sum(size for _, size in spans)


def _size(value: object) -> int:
    """Return about how many bytes any kind of input has."""
    if isinstance(value, list):
        return 8 * len(value) if value and isinstance(value[0], int | float) else sum(map(_size, value))
    return getattr(value, "nbytes", 0) or _span(getattr(value, "_ortvalue", value))[1]


def _span(value: OrtValue) -> Span:
    """Locate an array, or a native OrtValue that is a tensor of numbers."""
    if isinstance(value, np.ndarray):
        return value.ctypes.data, value.nbytes
    try:
        return value.data_ptr(), value.tensor_size_in_bytes()
    except Exception:  # ONNX Runtime has several classes for this
        return 0, 0
