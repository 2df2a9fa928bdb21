"""The same behaviours of each real program, by each way in that it has."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess, check_output
from typing import Any, NamedTuple

import pytest

Run = Callable[..., CompletedProcess[str]]
Command = tuple[str, ...]

ROOT, HERE, BIN = Path(__file__).parents[3], Path(__file__).parent, Path(sys.executable).parent
ORT = check_output([ROOT / "build/bin/ortshim", "install", "--keep-default"], text=True).strip()

EXEC = ("build/bin/ortshim", "exec", "--json", "--")
WHEEL_EXEC = (f"{BIN}/ortshim", *EXEC[1:])

FASTEMBED = (sys.executable, f"{HERE}/libraries.py", "fastembed")
RAPIDOCR = (sys.executable, f"{HERE}/libraries.py", "rapidocr")
LOAD = (sys.executable, f"{HERE}/load.py")
GUNICORN = (f"{BIN}/gunicorn", f"--pythonpath={HERE}", "service", "--workers=2", "--threads=3", "--keep-alive=60")
GUNICORN += ("--log-level=warning", "--no-control-socket")
JAVA = ("java", "-cp", "build/clients/onnxruntime-1.23.2.jar", f"{HERE}/Infer.java")
RUST = ("env", f"ORT_DYLIB_PATH={ORT}", "build/clients/rust/target/debug/infer")
HUGOT = ("env", f"ORTSHIM_LIBRARY={ORT}", "build/clients/hugot", "-model=build/clients/minilm")


class Program(NamedTuple):
    stock: Command
    ours: Command
    limit: int  # In MiB. One run needs more than half of it, and two runs do not fit.
    workers: int = 1


def under_exec(command: Command, limit: int, way: Command = EXEC) -> Program:
    return Program(command, (*way, *command), limit)


def installed(command: Command, limit: int) -> Program:
    return Program(command, ("env", "ORTSHIM_SUMMARY=json", *command, "--install"), limit)


def gunicorn(*flags: str) -> Program:
    return Program((*LOAD, *GUNICORN, *flags), (*LOAD, *WHEEL_EXEC, *GUNICORN, *flags), 220, workers=2)


PROGRAMS = {
    "fastembed-exec": under_exec(FASTEMBED, 220, WHEEL_EXEC),
    "fastembed-install": installed(FASTEMBED, 220),
    "rapidocr-exec": under_exec(RAPIDOCR, 140, WHEEL_EXEC),
    "rapidocr-install": installed(RAPIDOCR, 140),
    "gunicorn": gunicorn(),
    "gunicorn-preload": gunicorn("--preload"),
    "java": under_exec(JAVA, 220),
    "java-shrinking": under_exec((*JAVA, "memory.enable_memory_arena_shrinkage=cpu:0"), 220),
    "rust": under_exec(RUST, 220),
    "hugot": installed((*HUGOT, f"-ort={Path(ORT).parent}"), 150),
}
each_program = pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
stock_runs: dict[Command, CompletedProcess[str]] = {}


def compare(run: Run, program: Program, limit: str) -> tuple[list[dict[str, Any]], list[str]]:
    """Require stock's outputs. Return the summaries, and the other lines of stderr that stock lacks."""
    if program.stock not in stock_runs:
        stock_runs[program.stock] = run(*program.stock)
    stock, ours = stock_runs[program.stock], run(*program.ours, ORTSHIM_LIMIT=limit)
    assert len(set(stock.stdout.split())) == 6 * program.workers
    assert ours.stdout == stock.stdout
    added = [line for line in ours.stderr.splitlines() if line not in stock.stderr.splitlines()]
    return [json.loads(line) for line in added if line[:1] == "{"], [line for line in added if line[:1] != "{"]


def of_workers(summaries: list[dict[str, Any]], program: Program) -> list[dict[str, Any]]:
    """Require that each worker ran on the pool. Leave out processes that only loaded a model."""
    busy = [summary for summary in summaries if summary["peak_committed"] > (program.limit << 20) / 2]
    assert len(busy) == program.workers, summaries
    return busy


@each_program
def test_runs_on_the_pool_with_the_same_outputs_and_no_complaint(run: Run, program: Program) -> None:
    summaries, complaints = compare(run, program, "none")
    assert complaints == []
    for worker in of_workers(summaries, program):
        assert worker["allocs"] > 100


@each_program
def test_requests_queue_under_a_limit_and_all_succeed(run: Run, program: Program) -> None:
    summaries, _ = compare(run, program, f"{program.limit}MiB")
    for worker in of_workers(summaries, program):
        assert worker["peak_committed"] <= worker["limit"] == program.limit << 20
        assert worker["waits"] > 0
        assert worker["refusals"] == 0


def test_hugot_on_another_copy_of_ort_is_served_too(run: Run, tmp_path: Path) -> None:
    shutil.copy(ORT, tmp_path)
    program = PROGRAMS["hugot"]._replace(ours=(*HUGOT, f"-ort={tmp_path}", "--install"))
    (summary,), complaints = compare(run, program, "none")
    assert summary["allocs"] > 100
    assert complaints == []
