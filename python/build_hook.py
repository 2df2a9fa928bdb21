"""Builds libortshim.so and the command into the wheel."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface[Any]):
    """Runs the Go compiler."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Build both, and tag the wheel for this platform and any Python."""
        if sys.platform != "linux" or not shutil.which("go"):
            raise RuntimeError("building ortshim needs Linux, Go and a C compiler")
        library, command = (Path(self.root, "build", "wheel", name) for name in ("libortshim.so", "ortshim"))
        subprocess.run([Path(self.root, "cabi", "build.sh"), library], check=True)
        flags = "-trimpath", "-buildvcs=false", "-ldflags=-s -w"
        subprocess.run(["go", "build", *flags, "-o", command, "./cmd/ortshim"], check=True, cwd=self.root)
        build_data["force_include"][str(library)] = "ortshim/libortshim.so"
        build_data["shared_scripts"][str(command)] = "ortshim"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
