"""Fixtures for the tests that need a process of their own."""

import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import pytest

Script = Callable[..., CompletedProcess[str]]


@pytest.fixture
def script(run: Script) -> Script:
    """Return a function that runs some code, with more variables, after the usual imports."""
    prelude = "import os, ortshim, onnxruntime; from unet import *\n"
    return lambda text, **variables: run(
        sys.executable, "-c", prelude + textwrap.dedent(text), PYTHONPATH=str(Path(__file__).parent), **variables
    )
