"""Runs that wait for memory, through every way in. ways.py describes the steps."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pytest
from ways import MIB, WAYS, Way, assert_quiet, drive, every_way, message, stock

LIMIT = 64 * MIB
RUN, KEEP, START, CROWD = (f"{step}=32" for step in ("run", "keep", "start", "crowd"))
Seen = dict[str, list[Any]]


@pytest.fixture(scope="module")
def load(tmp_path_factory: pytest.TempPathFactory) -> str:
    """Return the step that loads a model whose output is 40 MiB of copies of its input, so that two do not fit."""
    path = tmp_path_factory.mktemp("models") / "copies.onnx"
    floats = message((1, message((1, 1))))
    shape = [(7, n) for n in (40 * MIB // (3 * 32 * 32 * 4), 1, 1, 1)]
    graph = message(
        (1, message((1, "input"), (1, "shape"), (2, "output"), (4, "Expand"))),
        (2, "copies"),
        (5, message((1, 4), (2, 7), *shape, (8, "shape"))),
        (11, message((1, "input"), (2, floats))),
        (12, message((1, "output"), (2, floats))),
    )
    path.write_bytes(message((1, 8), (7, graph), (8, message((2, 17)))))
    return f"load={path}"


def served(way: Way, load: str) -> dict[str, int]:
    [run] = stock(way.stock, load, RUN)["run"]
    assert "bits" in run
    return run


@every_way()
def test_runs_wait_for_outputs_that_are_about_to_close(way: Way, load: str) -> None:
    """Scenario 25."""
    seen = drive(way.command, load, CROWD, limit=LIMIT, summary="json")
    assert seen["crowd"] == [served(way, load)] * 16
    [summary] = (json.loads(line) for line in seen["stderr"] if line.startswith("{"))
    assert summary["refusals"] == 0
    assert summary["peak_committed"] <= LIMIT


@every_way()
def test_a_run_that_succeeds_on_its_retry_logs_nothing(way: Way, load: str) -> None:
    seen = drive(way.command, load, KEEP, START, "refusal", "drop", "join", limit=LIMIT)
    assert seen["start"] == [served(way, load)]
    assert_quiet(way, seen)


@every_way()
def test_a_queued_run_can_be_terminated(way: Way, load: str) -> None:
    # Until the busy run ends, nothing else can let a run that needs the kept memory out of the queue.
    crowded = (load, KEEP, "busy=testdata/slow.onnx")
    beforehand = ("terminate", START, "join", "resume")
    # A new session does not know its need, so it queues only after a refusal, which shows when that is.
    meanwhile = (load, START, "refusal", "terminate", "join", "resume")
    not_at_all = (START, "refusal", "drop", "idle", "join")
    *ended, last = drive(way.command, *crowded, *beforehand, *meanwhile, *not_at_all, limit=LIMIT)["start"]
    assert [bool(re.search("terminate flag|context canceled", run.get("error", ""))) for run in ended] == [True] * 2, (
        ended
    )
    assert last == served(way, load)


@pytest.fixture(scope="module")
def hoarders(load: str) -> Iterator[dict[Way, Future[Seen]]]:
    """Start a caller who keeps an output in every way at once, since each waits for seconds."""
    with ThreadPoolExecutor(len(WAYS)) as threads:
        yield {
            way: threads.submit(drive, way.command, load, KEEP, RUN, "drop", RUN, limit=LIMIT) for way in WAYS.values()
        }


@every_way()
def test_a_caller_who_keeps_its_output_is_told_why(way: Way, load: str, hoarders: dict[Way, Future[Seen]]) -> None:
    refused, later = hoarders[way].result()["run"]
    assert re.search(r"allocate 40\.0 MiB.*over the limit of 64\.0 MiB", refused.get("error", "")), refused
    assert refused["typed"] == way.typed
    assert later == served(way, load)
