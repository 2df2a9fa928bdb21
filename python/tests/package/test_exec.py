"""The wheel's command, and what it says of a program that it cannot serve."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
import onnxruntime
import pytest

import ortshim

Run = Callable[..., CompletedProcess[str]]

EXEC = (str(Path(sys.executable).with_name("ortshim")), "exec", "--json", "--")
PROGRAM = "import onnxruntime as ort, unet; unet.infer(unet.load(ort.SessionOptions()), 32)"
HERE = str(Path(__file__).parent)


@pytest.mark.parametrize("first", ["pass", "import ortshim", "import ortshim; ortshim.install(); ortshim.install()"])
def test_a_program_may_use_the_package_too(run: Run, first: str) -> None:
    done = run(*EXEC, "env", *EXEC, sys.executable, "-c", f"{first}; {PROGRAM}; print(*sorted(dir()))", PYTHONPATH=HERE)
    assert json.loads(done.stderr)["allocs"] > 0
    assert (
        done.stdout == run(sys.executable, "-c", f"{first}; {PROGRAM}; print(*sorted(dir()))", PYTHONPATH=HERE).stdout
    )


def test_a_python_without_the_package_is_served(run: Run, tmp_path: Path) -> None:
    for module in (np, onnxruntime):
        for folder in Path(module.__path__[0]).parent.glob(f"{module.__name__}*"):
            (tmp_path / folder.name).symlink_to(folder)
    # The folder of that name in the repository is Go.
    absent = "import importlib.util as u; assert not u.find_spec('ortshim').origin"
    done = run(*EXEC, sys.executable, "-S", "-c", f"{absent}; {PROGRAM}", PYTHONPATH=f"{HERE}:{tmp_path}")
    assert json.loads(done.stderr)["allocs"] > 0

    # Only the worker imports onnxruntime, so the parent has never seen the package.
    pool = "import multiprocessing; pool = multiprocessing.Pool(1)"
    pool += f"; pool.apply_async(exec, [{PROGRAM!r}], error_callback=print).wait(30)"
    done = run(*EXEC, sys.executable, "-S", "-c", pool, PYTHONPATH=f"{HERE}:{tmp_path}", ORTSHIM_LIMIT="1MiB")
    assert "over the limit of 1" in done.stdout


def test_the_library_may_be_in_a_folder_with_a_space(run: Run, tmp_path: Path) -> None:
    (tmp_path / "a b").mkdir()
    shim = shutil.copy(ortshim.LIBRARY, tmp_path / "a b")
    done = run(*EXEC[:-1], "--shim", shim, sys.executable, "-c", PROGRAM, PYTHONPATH=HERE)
    assert json.loads(done.stderr)["allocs"] > 0


def test_a_broken_standard_error_does_not_end_the_program(run: Run) -> None:
    broken = "import os; r, w = os.pipe(); os.close(r); os.dup2(w, 2)"
    assert run(*EXEC, sys.executable, "-c", f"{broken}; {PROGRAM}; print(1)", PYTHONPATH=HERE).stdout == "1\n"


def test_spawned_workers_are_served(run: Run) -> None:
    spawn = (
        f"import multiprocessing as m; p = m.get_context('spawn').Process(target=exec, args=[{PROGRAM!r}]); p.start()"
    )
    assert json.loads(run(*EXEC, sys.executable, "-c", spawn, PYTHONPATH=HERE).stderr)["allocs"] > 0


def test_a_bad_setting_in_a_descendant_leaves_it_working(run: Run) -> None:
    done = run(*EXEC, "env", "ORTSHIM_LIMIT=lots", sys.executable, "-c", f"{PROGRAM}; {PROGRAM}", PYTHONPATH=HERE)
    [warning] = done.stderr.splitlines()
    assert "not served" in warning
    assert "ORTSHIM_LIMIT" in warning


@pytest.mark.parametrize("command", [EXEC, ()], ids=["exec", "install"])
def test_an_old_runtime_works_and_says_so_once(run: Run, command: tuple[str, ...]) -> None:
    install = "pass" if command else "import ortshim; ortshim.install(); ortshim.install()"
    done = run(
        *command, sys.executable, "-c", f"{install}; {PROGRAM}; {PROGRAM}", PYTHONPATH=f"{HERE}:build/python/too-old"
    )
    [warning] = (line for line in done.stderr.splitlines() if "warnings.warn" not in line)
    assert all(words in warning for words in ("no session is served", "1.22.1", "1.23 or newer"))


def test_a_hidden_runtime_is_reported_at_its_first_session(run: Run, tmp_path: Path) -> None:
    # A copy whose entry point has another name is as hidden as one that is linked statically.
    [library] = Path(onnxruntime.__path__[0], "capi").glob("libonnxruntime.so.*")
    hidden = shutil.copy(library, tmp_path / "libhidden.so")
    symbols = run("nm", "-D", str(library)).stdout.split()
    offsets = {name.partition("@")[0]: symbols[i - 2] for i, name in enumerate(symbols) if name.startswith("Ort")}
    known = next(name for name in offsets if name != "OrtGetApiBase")
    program = f"""if True:
        import ctypes as c, sys
        start = c.cast(c.CDLL({str(hidden)!r}).{known}, c.c_void_p).value - 0x{offsets[known]}
        call = lambda address, *given: c.CFUNCTYPE(c.c_void_p, *[c.c_void_p] * len(given))(address)(*given)
        slots = lambda address: c.cast(address, c.POINTER(c.c_void_p))
        api, env = slots(call(slots(call(start + 0x{offsets["OrtGetApiBase"]}))[0], 23)), c.c_void_p()
        assert not call(api[3], 3, b"", c.byref(env))
        for _ in range(2):
            assert not call(api[7], env, b"testdata/add.onnx", None, c.byref(c.c_void_p()))
            print("loaded", file=sys.stderr, flush=True)
    """
    warning, *rest = run(*EXEC, sys.executable, "-c", program).stderr.splitlines()
    assert rest == ["loaded", "loaded"]
    assert all(word in warning for word in ("cannot reach", "libhidden.so", "custom operators"))
