"""Runs that wait for memory. python/tests/ways has what every way in shares."""

import contextlib
import gc
import signal
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from subprocess import CompletedProcess

import numpy as np
import onnxruntime
import pytest
from unet import MIB, infer, load

import ortshim

pytestmark = pytest.mark.usefixtures("settings")

SHRINK = "memory.enable_memory_arena_shrinkage"
IMAGE = np.random.default_rng(384).random((1, 3, 384, 384), np.float32)  # One fits in 60 MiB, and two do not.
Session = onnxruntime.InferenceSession


def with_values(session: Session, options: onnxruntime.RunOptions | None = None) -> np.ndarray:
    inputs = {"input": onnxruntime.OrtValue.ortvalue_from_numpy(IMAGE)}
    return session.run_with_ort_values(None, inputs, options)[0].numpy().copy()


def with_binding(session: Session, options: onnxruntime.RunOptions | None = None) -> np.ndarray:
    binding = session.io_binding()
    binding.bind_input("input", "cpu", 0, np.float32, IMAGE.shape, IMAGE.ctypes.data)
    binding.bind_output("output")
    session.run_with_iobinding(binding, options)
    return binding.copy_outputs_to_cpu()[0].copy()


def with_lists(session: Session, options: onnxruntime.RunOptions | None = None) -> np.ndarray:
    return session.run(None, {"input": list(IMAGE.tolist())}, options)[0].copy()


def later(session: Session, options: onnxruntime.RunOptions) -> np.ndarray:
    outputs, done = [], threading.Event()
    session.run_async(None, {"input": IMAGE}, lambda got, *_: (outputs.extend(got), done.set()), None, options)
    assert done.wait(60)
    return outputs[0].copy()


@pytest.mark.parametrize("way", [with_values, with_binding, with_lists])
def test_every_way_to_run_queues_and_is_refused_alike(way: Callable[[Session], np.ndarray]) -> None:
    want, session = infer(load(onnxruntime.SessionOptions()), 384), load(ortshim.session_options())
    ortshim.configure(limit="60MiB")
    with ThreadPoolExecutor(6) as threads:
        assert all((got == want).all() for got in threads.map(way, [session] * 12))
    ortshim.configure(limit="20MiB")
    with pytest.raises(ortshim.OverLimitError, match="over the limit of 20"):
        way(session)


@pytest.mark.parametrize("way", [with_values, with_binding, later])
def test_every_way_to_run_shrinks(way: Callable[[Session, onnxruntime.RunOptions], np.ndarray]) -> None:
    settings = ortshim.session_options()
    settings.intra_op_num_threads = 2  # which run_async needs
    session, options = Session("testdata/unet.onnx", settings), onnxruntime.RunOptions()
    options.add_run_config_entry(SHRINK, "cpu:0")
    assert (way(session, options) == infer(load(onnxruntime.SessionOptions()), 384)).all()
    assert ortshim.stats().committed < 16 * MIB
    assert options.get_run_config_entry(SHRINK) == "cpu:0"


@contextlib.contextmanager
def another_run() -> Iterator[None]:
    """Keep a run going that holds nearly nothing."""
    settings, options = ortshim.session_options(), onnxruntime.RunOptions()
    settings.intra_op_num_threads, options.log_severity_level = 1, 4
    slow = Session("testdata/slow.onnx", settings)
    with ThreadPoolExecutor(1) as thread:
        before = ortshim.stats().allocs
        running = thread.submit(slow.run, None, {"trips": np.array(1 << 60)}, options)
        while ortshim.stats().allocs == before:
            time.sleep(0.001)
        try:
            yield
        finally:
            options.terminate = True
    assert "terminate" in str(running.exception())


def test_a_wait_releases_the_gil_and_ends_at_ctrl_c() -> None:
    session = load(ortshim.session_options())
    ortshim.configure(limit="60MiB")
    with another_run():
        held = ortshim.Tensor((30 * MIB,), np.uint8)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            infer(session, 384)  # It is refused, and waits to run alone.
        del held
        infer(session, 32)  # This would wait for ever behind a run that had kept its place.


def test_a_signal_handler_may_run_the_session_that_is_waiting() -> None:
    session = load(ortshim.session_options())
    ortshim.configure(limit="60MiB")
    with contextlib.ExitStack() as crowd:
        crowd.enter_context(another_run())
        held = [ortshim.Tensor((30 * MIB,), np.uint8)]

        def handler(*_: object) -> None:
            infer(session, 32)
            threading.Timer(0.2, lambda: (held.clear(), crowd.close())).start()

        signal.signal(signal.SIGUSR1, handler)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGUSR1]).start()
        infer(session, 384)  # It is refused, and fits only once the others have gone.


def test_a_failure_does_not_keep_the_session_alive() -> None:
    session = load(ortshim.session_options())
    alive = weakref.ref(session._sess)
    gc.disable()
    with contextlib.suppress(Exception):
        infer(session, 33)
    del session
    gone = alive() is None
    gc.enable()
    assert gone


def test_a_run_that_overwrites_its_input_is_not_repeated() -> None:
    session, image = load(ortshim.session_options()), onnxruntime.OrtValue.ortvalue_from_numpy(IMAGE.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("input", image)
    binding.bind_ortvalue_output("output", image)
    ortshim.configure(limit="60MiB")
    held = ortshim.Tensor((30 * MIB,), np.uint8)
    with another_run(), pytest.raises(ortshim.OverLimitError):
        session.run_with_iobinding(binding)  # To be repeated, it would wait for ever.
    del held
    session.run_with_iobinding(binding)


def test_a_load_that_cannot_fit_is_refused_once(script: Callable[..., CompletedProcess[str]]) -> None:
    done = script(
        """
        ortshim.install()
        try:
            onnxruntime.InferenceSession("testdata/encoder.onnx")
        except ortshim.OverLimitError as error:
            print(ortshim.stats().failures, ortshim.stats().in_use, "over the limit of 1" in str(error))
        """,
        ORTSHIM_LIMIT="1MiB",
    )
    assert done.stdout == "1 0 True\n"


def test_other_failures_are_as_they_were() -> None:
    def failures(options: onnxruntime.SessionOptions) -> Iterator[tuple[type, str]]:
        session = load(options)
        for fail in (
            lambda: Session("absent.onnx", options),
            lambda: Session("testdata/add.onnx", ["CPUExecutionProvider"]),
            lambda: session.run(None, {"input": IMAGE.astype(np.int8)}),
            lambda: session.run(None, {"input": None}),
            lambda: infer(session, 33),
        ):
            with pytest.raises(Exception) as failure:
                fail()
            yield failure.type, str(failure.value)

    assert list(failures(ortshim.session_options())) == list(failures(onnxruntime.SessionOptions()))
