"""Takes onnxruntime's loads and runs through the steps of ortshim's engine.

Python's module calls ONNX Runtime directly and not through the C API, whose table the library
hooks. So its methods are wrapped. When to wait, repeat or refuse is the library's decision.
"""

import threading
import warnings

from . import _library, _loads, _runs

_opened: list[_library.Handle] = []
_opening = threading.Lock()


def install() -> None:
    """Serve every session that is made from now on, by whatever library.

    A session opts out by setting the config entry session.use_env_allocators to 0. If ONNX Runtime
    is too old, this warns, and sessions work as they would without ortshim.
    """
    try:
        handle().every_session = True
    except _library.TooOldError as error:
        warnings.warn(f"no session is served: {error}", RuntimeWarning, stacklevel=1)


def handle() -> _library.Handle:
    """Return the process's handle. From the first call on, sessions that ask for the pool are served."""
    if not _opened:
        with _opening:
            if not _opened:
                opened = _library.Handle()
                _runs.wrap(opened)
                _loads.wrap(opened)
                _opened.append(opened)
    return _opened[0]
