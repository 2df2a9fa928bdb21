"""Make the guest's disk from what rules.mk has built. This runs in the repository's root."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

SOURCE = Path(__file__).parent
BUILD = Path("build/container")
ROOT = BUILD / "root"
STDLIB, PACKAGES = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("platlib"))

FILES = {
    "init": SOURCE / "init",
    "bin/busybox": BUILD / "debian/busybox",
    "lib64/ld-linux-x86-64.so.2": Path("/lib64/ld-linux-x86-64.so.2"),
    "opt/ortshim": Path("build/bin/ortshim"),
    "opt/libortshim.so": Path("build/libortshim.so"),
    "opt/lib/libonnxruntime.so.1": BUILD / "lib/libonnxruntime.so.1",
    "opt/lib/libonnxruntime_providers_shared.so": BUILD / "lib/libonnxruntime_providers_shared.so",
    "opt/worker-c": BUILD / "worker-c",
    "opt/worker-go": BUILD / "worker-go",
    "opt/worker.py": SOURCE / "worker.py",
    "opt/python/bin/python": Path(sys.executable),
    f"opt/python/lib/{STDLIB.name}": STDLIB,
    **{f"opt/packages/{name}": PACKAGES / name for name in ("numpy", "numpy.libs", "onnxruntime", "ortshim")},
}
UNUSED = shutil.ignore_patterns("test", "tests", "site-packages", "config-*", "*.opt-?.pyc")


def copy(source: Path, name: str) -> None:
    """Copy a file or a folder to the guest's root, following links."""
    (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, ROOT / name, ignore=UNUSED, ignore_dangling_symlinks=True)
    else:
        shutil.copy2(source, ROOT / name)


def system_libraries() -> set[Path]:
    """Return the libraries that the programs need from outside the guest's root."""
    binaries = [sys.executable, *(ROOT / "opt").glob("*"), *(ROOT / "opt").rglob("*.so*")]
    # ldd fails for each file that is not a program, and goes on to the next.
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    found = {Path(path) for path in re.findall(r"=> (/.*) \(0x", listing)}
    return {path for path in found if not path.is_relative_to(ROOT.resolve())}


for folder in ("bin", "dev", "lib", "lib64", "mnt", "opt", "proc", "run", "sys", "tmp", "var/tmp"):
    shutil.rmtree(ROOT / folder, ignore_errors=True)
    (ROOT / folder).mkdir(parents=True)
for name, source in FILES.items():
    copy(source, name)
for library in system_libraries():
    copy(library, f"lib/x86_64-linux-gnu/{library.name}")
(BUILD / "disk").write_bytes(b"")
subprocess.run(["mkfs.ext4", "-q", "-O", "^has_journal", "-d", ROOT, BUILD / "disk", "4G"], check=True)
