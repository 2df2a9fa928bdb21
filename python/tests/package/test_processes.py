import json
import multiprocessing
import time
from collections.abc import Callable
from subprocess import CompletedProcess

import numpy as np
import pytest
from unet import MIB, infer, load

import ortshim

Script = Callable[..., CompletedProcess[str]]


@pytest.mark.usefixtures("settings")
def test_workers_forked_from_a_preloaded_parent() -> None:
    ortshim.configure(limit="256MiB", idle_window=0.02)
    inherited = load(ortshim.session_options())
    want = infer(inherited, 32).tobytes()

    def work() -> None:
        before = ortshim.stats()
        own = load(ortshim.session_options())
        for session in [own, inherited] * 200:
            assert infer(session, 32).tobytes() == want
        assert ortshim.stats().allocs > before.allocs
        with pytest.raises(ortshim.OverLimitError, match="over the limit of 256"):
            infer(own, 2048)
        infer(own, 512)
        assert ortshim.stats().peak_committed > 48 * MIB
        while ortshim.stats().committed > 16 * MIB:  # idle memory goes back by itself
            time.sleep(0.01)
        assert ortshim.trim() < 16 * MIB
        assert ortshim.Tensor.from_numpy(np.arange(3)).to_numpy().tolist() == [0, 1, 2]
        ortshim.configure(limit="1GiB")
        assert ortshim.stats().limit == 1024 * MIB

    workers = [multiprocessing.get_context("fork").Process(target=work, daemon=True) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0, 0]


def test_a_child_forked_before_first_use_has_everything(script: Script) -> None:
    done = script("""
        if os.fork():
            raise SystemExit(os.wait()[1] != 0)
        ortshim.configure(limit="32MiB")
        try:
            infer(load(ortshim.session_options()), 1024)
        except Exception as error:
            print(error)
    """)
    assert "over the limit of 32" in done.stdout


@pytest.mark.parametrize("door", ["direct", "ordinary"])
def test_a_fork_may_come_at_any_moment(script: Script, door: str) -> None:
    done = script(
        """
        import signal, threading
        from concurrent.futures import ThreadPoolExecutor
        ortshim.install()
        session = load(onnxruntime.SessionOptions())
        want, stop = infer(session, 32).tobytes(), threading.Event()

        def churn():
            while not stop.is_set():
                infer(session, 32), ortshim.configure(idle_window=0.01), ortshim.Tensor((1000,))

        def check(_):
            assert infer(session, 32).tobytes() == want

        with ThreadPoolExecutor(2) as parents:
            churning = [parents.submit(churn) for _ in range(2)]
            try:
                for _ in range(60):
                    if not (child := os.fork()):
                        signal.alarm(30)
                        before = ortshim.stats().allocs
                        list(ThreadPoolExecutor(4).map(check, range(4)))
                        os._exit(ortshim.stats().allocs == before)
                    assert os.waitpid(child, 0)[1] == 0
            finally:
                stop.set()
        print([thread.result() for thread in churning])
        """,
        ORTSHIM_DOOR=door,
        ORTSHIM_LIMIT="64MiB",
    )
    assert done.stdout == "[None, None]\n"


def test_memory_stays_valid_through_exit(script: Script) -> None:
    done = script("""
        import atexit, numpy
        atexit.register(lambda: print(output.sum() == total, array.tolist(), ortshim.stats().in_use > 0))
        session = load(ortshim.session_options())
        output = infer(session, 64)
        total = output.sum()
        array = numpy.from_dlpack(ortshim.Tensor.from_numpy([1, 2]))
    """)
    assert (done.stdout, done.stderr) == ("True [1, 2] True\n", "")


def test_the_environment_is_read_at_first_use(script: Script) -> None:
    done = script(
        """
        os.environ["ORTSHIM_LIMIT"] = "much"
        try:
            ortshim.session_options()
        except ortshim.Error as error:
            print(error, os.environ["ORT_DISABLE_TELEMETRY"])
        """,
        ORT_DISABLE_TELEMETRY="",
    )
    assert "ORTSHIM_LIMIT" in done.stdout
    assert done.stdout.endswith(" 1\n")
    assert script("print(ortshim.stats().limit)", ORTSHIM_LIMIT="1GiB").stdout == f"{1 << 30}\n"


def test_python_and_go_report_the_same_figures(script: Script) -> None:
    done = script(
        """
        import dataclasses, json
        infer(load(ortshim.session_options()), 128)
        print(json.dumps(dataclasses.asdict(ortshim.stats())))
        """,
        ORTSHIM_SUMMARY="json",
        ORTSHIM_LIMIT="1GiB",
    )
    python, go = json.loads(done.stdout), json.loads(done.stderr)
    del python["committed"]  # which falls with time
    assert python["allocs"] > 0
    assert python == {name: go[name] for name in python}


def test_the_library_is_a_plugin(script: Script) -> None:
    done = script("""
        onnxruntime.register_execution_provider_library("ortshim", ortshim.LIBRARY)
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.use_env_allocators", "1")
        same = (infer(load(options), 64) == infer(load(onnxruntime.SessionOptions()), 64)).all()
        print(same, ortshim.stats().allocs > 0)
    """)
    assert done.stdout == "True True\n"


def test_a_forked_child_has_the_plugins_provider(script: Script) -> None:
    done = script("""
        onnxruntime.register_execution_provider_library("ortshim", ortshim.LIBRARY)
        devices = [d for d in onnxruntime.get_ep_devices() if d.ep_name == "OrtshimExecutionProvider"]
        if os.fork():
            raise SystemExit(os.wait()[1] != 0)
        options = ortshim.session_options()
        options.add_provider_for_devices(devices, {})
        session = load(options)
        print(session.get_providers()[0], infer(session, 32).shape, ortshim.stats().allocs > 0)
    """)
    assert done.stdout == "OrtshimExecutionProvider (1, 3, 32, 32) True\n"
