import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnxruntime
import pytest
from unet import MIB, infer, load

import ortshim


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_outputs_equal_stock_and_only_our_sessions_use_the_pool() -> None:
    ours, stock = load(ortshim.session_options()), load(onnxruntime.SessionOptions())
    for side in (32, 160, 64):
        before = ortshim.stats().allocs
        want = infer(stock, side)
        assert ortshim.stats().allocs == before
        assert infer(ours, side).tobytes() == want.tobytes()
        assert ortshim.stats().allocs > before


def test_given_options_keep_their_settings_and_lose_the_pattern() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 3
    assert ortshim.session_options(ortshim.session_options(options)) is options
    assert (options.intra_op_num_threads, options.enable_mem_pattern) == (3, False)


def test_options_that_opt_out_are_refused() -> None:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "0")
    with pytest.raises(ortshim.Error, match="cannot use the pool"):
        ortshim.session_options(options)


def test_an_output_is_pool_memory_and_outlives_its_session() -> None:
    gc.collect()
    before = ortshim.stats().in_use
    output = infer(load(ortshim.session_options()), 256)
    want = output.copy()
    gc.collect()
    ortshim.trim()
    assert ortshim.stats().in_use - before >= output.nbytes
    assert (output == want).all()
    del output
    assert ortshim.stats().in_use == before


def test_a_trim_undoes_one_huge_input() -> None:
    session = load(ortshim.session_options())
    infer(session, 64)
    ortshim.trim()
    small = resident()
    infer(session, 1024)
    infer(session, 64)
    assert ortshim.trim() > 50 * MIB
    assert resident() < small + 8 * MIB


@pytest.mark.usefixtures("settings")
def test_a_run_over_the_limit_fails_and_a_smaller_one_succeeds() -> None:
    session = load(ortshim.session_options())
    want = infer(session, 64).copy()
    ortshim.configure(limit="32MiB")
    before = ortshim.stats()
    with pytest.raises(ortshim.OverLimitError, match=r"ortshim: .*over the limit of 32") as refusal:
        infer(session, 1024)
    assert isinstance(refusal.value, type(refusal.value.__context__)), "it is also what ONNX Runtime raised"
    after = ortshim.stats()
    assert (after.in_use, after.limit) == (before.in_use, 32 * MIB)
    assert after.committed <= after.limit
    assert (infer(session, 64) == want).all()


@pytest.mark.parametrize("limit", [-1, "lots", "", "1GiB,debug=true", "1\0", 1.5j])
def test_a_bad_limit_changes_nothing(limit: str) -> None:
    before = ortshim.stats().limit
    with pytest.raises(ValueError, match=r"limit"):
        ortshim.configure(limit=limit)
    assert ortshim.stats().limit == before


@pytest.mark.parametrize("limit", [0, "0"], ids=repr)
def test_a_limit_of_zero_is_not_taken_for_none(limit: str) -> None:
    with pytest.raises(ValueError, match=r"write none for no limit"):
        ortshim.configure(limit=limit)


@pytest.mark.usefixtures("settings")
@pytest.mark.parametrize("limit", [2e9, "2e9"], ids=repr)
def test_a_limit_may_have_an_exponent(limit: str) -> None:
    ortshim.configure(limit=limit)
    assert ortshim.stats().limit == 2_000_000_000


def test_statistics_are_consistent_during_runs() -> None:
    session = load(ortshim.session_options())
    with ThreadPoolExecutor(4) as threads:
        runs = [threads.submit(infer, session, 32 * n) for n in range(1, 13)]
        while True:
            stats = ortshim.stats()
            assert stats.weights <= stats.in_use <= min(stats.peak, stats.committed)
            if all(run.done() for run in runs):
                break
    assert [run.result().shape[-1] for run in runs] == [32 * n for n in range(1, 13)]
