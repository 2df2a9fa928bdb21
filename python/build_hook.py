"""Builds libortshim.so into the wheel."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface[Any]):
    """Runs cabi/build.sh."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Build the library, and tag the wheel for this platform and any Python."""
        if sys.platform != "linux" or not shutil.which("go"):
            raise RuntimeError("building ortshim needs Linux, Go and a C compiler")
        library = Path(self.root, "build", "wheel", "libortshim.so")
        subprocess.run([Path(self.root, "cabi", "build.sh"), library], check=True)
        build_data["force_include"][str(library)] = "ortshim/libortshim.so"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
