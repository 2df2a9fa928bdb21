"""The same behaviours through every way in. ways.py describes the steps."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from ways import MIB, UNET, Way, assert_quiet, drive, every_way, message, stock, stock_run


@pytest.fixture
def conv(way: Way, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Return a chain of convolutions, whose weights ORT keeps in the C heap. The numbers are those of onnx.proto."""
    path = tmp_path_factory.getbasetemp() / f"conv{way.layers}.onnx"
    if not path.exists():
        channels = [3, *[256] * (way.layers + 1), 3]
        names = ["input", *(f"x{i}" for i in range(way.layers + 1)), "output"]
        floats = message((1, message((1, 1))))
        graph = [(2, "conv"), (11, message((1, "input"), (2, floats))), (12, message((1, "output"), (2, floats)))]
        for i in range(len(names) - 1):
            weights = np.random.default_rng(i).random((channels[i + 1], channels[i], 3, 3), np.float32) / 1000
            graph.append((1, message((1, names[i]), (1, f"w{i}"), (2, names[i + 1]), (4, "Conv"))))
            graph.append((5, message(*((1, n) for n in weights.shape), (2, 1), (8, f"w{i}"), (9, weights.tobytes()))))
        path.write_bytes(message((1, 8), (7, message(*graph)), (8, message((2, 17)))))
    return path


@every_way()
def test_a_session_is_served(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=64", "stats")
    assert seen["run"] == [stock_run(way, 64)]
    assert seen["stats"][0]["allocs"] > 0
    assert_quiet(way, seen)


@every_way()
def test_a_session_opts_out(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=64", "stats", f"optout={UNET}", "run=64", "stats")
    before, after = seen["stats"]
    assert seen["run"] == [stock_run(way, 64)] * 2
    assert after["allocs"] == before["allocs"] > 0


def assert_crowd_queues(way: Way, step: str, *first: str, **settings: str) -> None:
    side, limit = way.crowd
    seen = drive(way.command, f"load={UNET}", *first, f"{step}={side}", limit=limit, summary="json", **settings)
    assert seen[step] == [stock_run(way, side)] * 16
    summaries = [json.loads(line) for line in seen["stderr"] if line.startswith("{")]
    assert len(summaries) == 1, seen["stderr"]
    summary = summaries[0]
    assert summary["waits"] > 0
    assert summary["refusals"] == 0
    assert limit / 2 < summary["peak_committed"] <= limit


@every_way()
def test_a_crowd_queues(way: Way) -> None:
    assert_crowd_queues(way, "crowd")


@every_way(needs="bound")
def test_a_crowd_of_bindings_queues(way: Way) -> None:
    assert_crowd_queues(way, "bound")


@every_way(needs="fork")
@pytest.mark.parametrize("door", ["direct", "ordinary"])
@pytest.mark.parametrize("then", [[], [f"load={UNET}"]], ids=["inherited", "own"])
def test_a_crowd_queues_in_a_forked_child(way: Way, door: str, then: list[str]) -> None:
    assert_crowd_queues(way, "crowd", "run=64", "fork", *then, door=door)


@every_way(needs="fork")
def test_a_forked_child_frees_the_run_of_another_thread(way: Way) -> None:
    underway = (f"load={UNET}", "run=512", "start=512", f"holding={40 * MIB}")
    seen = drive(way.command, *underway, "fork", "stats", "run=512", limit="100MiB")
    [stats] = seen["stats"]
    assert stats["in_use"] - stats["weights"] <= 4 * MIB  # That is the output, if the run ended before the fork.
    assert seen["run"] == [stock_run(way, 512)] * 2
    assert seen["start"] == [stock_run(way, 512)]


@every_way()
def test_a_run_that_cannot_fit_is_refused(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=512", "run=64", "stats", limit="22MiB")
    (refused, smaller), [stats] = seen["run"], seen["stats"]
    assert re.search(r"allocate [\d.]+ [KM]iB.*over the limit of 22\.0 MiB", refused.get("error", "")), refused
    assert refused["typed"] == way.typed
    assert smaller == stock_run(way, 64)
    assert stats["in_use"] == stats["weights"]


@every_way(needs="shrink")
def test_shrinking_returns_idle_memory(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "shrink=512", "stats")
    [stats] = seen["stats"]
    assert seen["shrink"] == [stock_run(way, 512)]
    assert stats["allocs"] > 0
    assert stats["committed"] - stats["in_use"] <= 8 * MIB  # The output's pages were live as the run ended.
    assert_quiet(way, seen)


@every_way(needs="shrink")
def test_shrinking_still_reaches_the_arena_of_a_session_that_opted_out(way: Way) -> None:
    steps = (f"load={UNET}", f"optout={UNET}", "memory", "run=512", "memory", "shrink=512", "memory")
    seen, usual = drive(way.command, *steps), stock(way.stock, *steps)
    _, full, shrunk = (reading["grown"] for reading in usual["memory"])
    assert shrunk < full / 2, "stock must shrink for this test to mean anything"
    assert seen["shrink"] == [stock_run(way, 512)]
    assert seen["memory"][-1]["grown"] <= shrunk + 8 * MIB
    assert_quiet(way, seen)


@every_way()
def test_a_load_leaves_warm_pages_alone(way: Way) -> None:
    seen = drive(way.command, f"load={UNET}", "run=256", "stats", "load=testdata/encoder.onnx", "stats")
    before, after = seen["stats"]
    assert after["committed"] >= before["committed"] > 16 * MIB


@every_way()
def test_the_c_heap_is_returned_under_traffic(way: Way, conv: Path) -> None:
    live = 8 * conv.stat().st_size
    bound = live + live // 10 + 16 * MIB
    loads = [f"load={conv}"] * 8 + [f"load={conv}", "close"] * 16
    # The sleep lets any trim that the first session caused go by.
    seen = drive(way.command, f"traffic={UNET}", "sleep=700", "memory", *loads, f"memory={bound}", idle_window="300ms")
    assert 0.9 * live < seen["memory"][-1]["grown"] <= bound


@every_way()
def test_the_c_heap_is_returned_when_sessions_are_deleted(way: Way, conv: Path) -> None:
    # The last session pins the top of the heap, and the sleep lets any trim that the loads caused go by.
    bound = conv.stat().st_size + 16 * MIB
    loads = [f"load={UNET}", "close", "memory", *[f"load={conv}"] * 9]
    seen = drive(way.command, *loads, "sleep=400", *["close"] * 8, f"memory={bound}", idle_window="100ms")
    assert seen["memory"][-1]["grown"] <= bound
