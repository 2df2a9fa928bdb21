"""Sessions on the pool, its settings and its statistics."""

import ctypes
import dataclasses

from onnxruntime.capi.onnxruntime_pybind11_state import SessionOptions

from . import _library, _sessions


def session_options(options: SessionOptions | None = None) -> SessionOptions:
    """Return options, or new ones, with which sessions take their host memory from the pool, and queue.

    Raises Error if they would not.
    """
    if options is None:
        options = SessionOptions()
    _sessions.handle()
    _library.apply(options)
    if options.get_session_config_entry("session.use_env_allocators") != "1":
        raise _library.Error("ortshim: the options turn session.use_env_allocators off, so they cannot use the pool")
    return options


def configure(*, limit: float | str | None = None, device: str = "cpu", idle_window: float | None = None) -> None:
    """Change the settings that are given, for the whole process.

    limit is the most that the device's pool may hold: bytes, a size such as "2GiB", or "none".
    idle_window is how many seconds memory must go unused before it is returned.
    """
    if isinstance(limit, float) and limit.is_integer():
        limit = int(limit)
    settings = {f"limit.{device}": limit, "idle_window": None if idle_window is None else f"{idle_window:f}s"}
    options = [f"{key}={value}" for key, value in settings.items() if value is not None]
    if any("," in option for option in options):
        raise ValueError(f"ortshim: a setting cannot contain a comma: {options}")
    _sessions.handle().configure(",".join(options))


@dataclasses.dataclass(frozen=True)
class Stats:
    """A consistent snapshot of one pool. The fields are those of ortshim_stats, in order."""

    limit: int
    """The most that committed may be, or 0 for no limit."""
    in_use: int
    """Bytes in live blocks."""
    peak: int
    """The most that in_use has been."""
    weights: int
    """The part of in_use that sessions took as they loaded."""
    committed: int
    """Bytes held from the system."""
    peak_committed: int
    """The most that committed has been."""
    allocs: int
    """Blocks handed out."""
    frees: int
    """Blocks taken back."""
    failures: int
    """Allocations refused."""


def stats(device: str = "cpu") -> Stats:
    """Return the statistics of a device's pool."""
    words = (ctypes.c_uint64 * (1 + len(dataclasses.fields(Stats))))()
    words[0] = ctypes.sizeof(words)
    _sessions.handle().call("ortshim_get_stats", _library.text(device), words)
    return Stats(*words[1:])


def trim() -> int:
    """Return idle memory to the system now, instead of in a few seconds, and say how many bytes."""
    released = ctypes.c_uint64()
    _sessions.handle().call("ortshim_trim", ctypes.byref(released))
    return released.value
