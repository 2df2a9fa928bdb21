"""The memory layer for ONNX Runtime: one pool for all sessions, which gives idle memory back.

    ortshim.install()  # serves every session that is made afterwards

Importing this package starts nothing. Its first use does.
"""

import os

# ONNX Runtime reads this once, as it is imported.
if not os.environ.get("ORT_DISABLE_TELEMETRY"):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Under `ortshim exec`, importing it imports the modules below. They must not be half done by then.
import onnxruntime  # noqa: F401

from ._library import LIBRARY, Error, ForkedError, OutOfMemoryError, OverLimitError
from ._pool import Stats, configure, session_options, stats, trim
from ._sessions import install
from ._tensor import Tensor

__all__ = [
    "LIBRARY",
    "Error",
    "ForkedError",
    "OutOfMemoryError",
    "OverLimitError",
    "Stats",
    "Tensor",
    "configure",
    "install",
    "session_options",
    "stats",
    "trim",
]
