"""One limit for a program and all its descendants."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from family import RUNS, WORKERS
from unet import MIB

Run = Callable[..., subprocess.CompletedProcess[str]]

FAMILY = (sys.executable, str(Path(__file__).with_name("family.py")))
WAYS = {
    "exec": (str(Path(sys.executable).with_name("ortshim")), "exec", "--shared-limit", "64MiB", "--"),
    "variable": ("env", "ORTSHIM_SHARED_LIMIT=64MiB"),
}
each_way = pytest.mark.parametrize("limited", WAYS.values(), ids=WAYS)


@each_way
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_that_each_fit_alone_take_turns(run: Run, limited: tuple[str, ...], start: str) -> None:
    done = run(*limited, *FAMILY, start, ORTSHIM_IDLE_WINDOW="10m")
    parent = json.loads(done.stdout)
    workers = parent["workers"]
    assert [worker["sums"] for worker in workers] == [[10 * MIB] * RUNS] * WORKERS
    assert [worker["most_holders"] for worker in workers] == [1] * WORKERS
    assert sum(process["committed"] for process in (parent, *workers)) <= 64 * MIB
    assert "ortshim" not in done.stderr


@each_way
def test_separate_programs_do_not_share(limited: tuple[str, ...]) -> None:
    command = (*limited, *FAMILY, "hold")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout
        assert first.stdout.readline() == "holding\n"
        second = subprocess.run(command, input="", capture_output=True, text=True, timeout=60)
        assert second.stdout == "holding\n", second.stderr


def test_a_run_past_the_shared_limit_is_told_of_it(script: Run) -> None:
    done = script(
        """
        try:
            infer(load(ortshim.session_options()), 1024)
        except ortshim.OverLimitError as error:
            print(error)
        """,
        ORTSHIM_SHARED_LIMIT="32MiB",
    )
    assert "over the limit of 32.0 MiB that is shared" in done.stdout


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("ORTSHIM_LIMIT", "0", "write none for no limit"),
        ("ORTSHIM_SHARED_LIMIT", "0", "write none for no limit"),
        ("ORTSHIM_SHARED_LIMIT", "lots", "is not a number"),
    ],
)
def test_a_bad_limit_in_the_environment_is_named(script: Run, variable: str, value: str, cause: str) -> None:
    done = script("try: ortshim.install()\nexcept ortshim.Error as error: print(error)", **{variable: value})
    assert f"{variable}: " in done.stdout
    assert cause in done.stdout
