"""Brings the ortshim package to a program that did not import it. libortshim.so runs this.

It may run while onnxruntime is half imported, so the package takes what it needs from the modules
inside onnxruntime. This file must work on any Python that onnxruntime does.
"""

from __future__ import annotations

import copyreg
import importlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

SESSIONS = "onnxruntime.capi.onnxruntime_inference_collection"


class Embedded:
    """Finds and loads the library's own copy of the package, which is sure to match it."""

    def __init__(self, sources: dict[str, str]) -> None:
        """Take the text of each file, by its path."""
        self.sources = {path[:-3].replace("/__init__", "").replace("/", "."): text for path, text in sources.items()}

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        """Answer for the package and its modules."""
        if name.partition(".")[0] != "ortshim" or name not in self.sources:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=name == "ortshim")  # type: ignore[arg-type]

    def create_module(self, _: object) -> None:
        """Leave that to Python."""

    def exec_module(self, module: ModuleType) -> None:
        """Run a module's text."""
        exec(compile(self.sources[module.__name__], f"<{module.__name__}>", "exec"), vars(module))


class AfterImport:
    """Calls a function once a module has been imported."""

    def __init__(self, name: str, then: Callable[[], None]) -> None:
        """Take the module's name, and the function."""
        self.name, self.then = name, then

    def find_spec(self, name: str, *_: object) -> Any:  # noqa: ANN401
        """Let the other finders answer, and stand in front of their loader once."""
        if name != self.name:
            return None
        self.name = ""
        spec: Any = importlib.util.find_spec(name)
        loader, then = spec.loader, self.then

        class Loader:
            def create_module(self, spec: object) -> object:
                return loader.create_module(spec)

            def exec_module(self, module: ModuleType) -> None:
                module.__loader__ = spec.loader = loader
                loader.exec_module(module)
                then()

        spec.loader = Loader()
        return spec


def main(sources: dict[str, str], *, every_session: bool) -> None:
    """Serve every session, or else those whose options ask for it."""
    installed = getattr(importlib.machinery.PathFinder.find_spec("ortshim"), "origin", None)

    def start() -> None:
        try:
            sessions = importlib.import_module("ortshim._sessions")
            (sessions.install if every_session else sessions.handle)()
            if not installed:  # then another process could not unpickle our class, but it can ONNX Runtime's
                copyreg.pickle(sessions._library.OverLimitError, lambda error: (sessions._library.Fail, error.args))
        except Exception as error:
            print(f"ortshim: this Python's sessions are not served: {error}", file=sys.stderr)

    if not getattr(sys.modules.get("ortshim"), "__file__", None):  # or else the program is importing its own
        sys.meta_path.insert(0, Embedded(sources))
    if SESSIONS in sys.modules:
        start()
    else:
        sys.meta_path.insert(0, AfterImport(SESSIONS, start))
