"""The memory layer for ONNX Runtime: one pool for all sessions, which gives idle memory back.

    session = onnxruntime.InferenceSession(path, ortshim.session_options())

Importing this package starts nothing. Its first use does.
"""

import os

# ONNX Runtime reads this once, as it is imported.
if not os.environ.get("ORT_DISABLE_TELEMETRY"):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from ._library import LIBRARY, Error, ForkedError, OutOfMemoryError
from ._pool import Stats, configure, session_options, stats, trim
from ._tensor import Tensor

__all__ = [
    "LIBRARY",
    "Error",
    "ForkedError",
    "OutOfMemoryError",
    "Stats",
    "Tensor",
    "configure",
    "session_options",
    "stats",
    "trim",
]
