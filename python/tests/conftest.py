"""Fixtures for every test of the package."""

import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import ortshim


@pytest.fixture(autouse=True)
def in_repository(monkeypatch: pytest.MonkeyPatch) -> None:
    """Run each test from the repository's root."""
    monkeypatch.chdir(Path(__file__).parents[2])


@pytest.fixture
def settings() -> Iterator[None]:
    """Undo what a test configures."""
    yield
    ortshim.configure(limit="none", idle_window=3)


@pytest.fixture
def run() -> Callable[..., subprocess.CompletedProcess[str]]:
    """Return a function that runs a command, with more variables, and requires it to succeed."""

    def run(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done

    return run
