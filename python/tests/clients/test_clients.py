import json
import sys
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import onnxruntime
from piper import PiperVoice, SynthesisConfig

import ortshim

Run = Callable[..., CompletedProcess[str]]

EXEC = ("build/bin/ortshim", "exec")
NODE = ("env", "NODE_PATH=build/node/node_modules", "node", "python/tests/clients/infer.js")


def test_piper_speaks_the_same_on_the_pool() -> None:
    model = Path("build/clients/voice/en_US-ljspeech-medium.onnx")
    voice = PiperVoice.load(model)

    def speak() -> bytes:
        no_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
        chunks = voice.synthesize("Idle memory goes back. Nothing else changes at all.", no_noise)
        return b"".join(chunk.audio_float_array.tobytes() for chunk in chunks)

    stock = speak()
    voice.session = onnxruntime.InferenceSession(model, ortshim.session_options())
    loaded = ortshim.stats().allocs
    assert len(stock) > 100_000
    assert speak() == stock
    assert ortshim.stats().allocs > loaded


def test_node_gives_the_same_outputs_under_exec(run: Run) -> None:
    ours = run(*EXEC, "--json", "--", *NODE, "64", "256")
    assert ours.stdout == run(*NODE, "64", "256").stdout
    assert len(ours.stdout) == 2 * 65
    assert json.loads(ours.stderr)["allocs"] > 0


def test_node_is_refused_cleanly_and_goes_on(run: Run) -> None:
    done = run(*EXEC, "--limit", "32MiB", "--summary", "--", *NODE, "64", "1024", "64")
    first, refused, last = done.stdout.splitlines()
    assert "over the limit of 32" in refused
    assert first == last
    assert "1 refusals" in done.stderr


def test_a_launcher_whose_child_reaches_ortshim_draws_no_warning(run: Run) -> None:
    launcher = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"
    assert json.loads(run(*EXEC, "--json", "--", sys.executable, "-c", launcher, *NODE, "32").stderr)["allocs"] > 0


def test_python_runs_a_neff_through_the_plugin(run: Run, tmp_path: Path) -> None:
    fake, neff = str(tmp_path / "libnrt.so.1"), tmp_path / "double.neff"
    run("cc", "-shared", "-fPIC", "-pthread", "-o", fake, "provider/neuron/neurontest/fake/libnrt.c")
    neff.write_text("toy-neff\ninput x float32 3\noutput y float32 3 add x x\n")
    model = run("build/bin/ortshim", "wrap", str(neff), LD_LIBRARY_PATH=str(tmp_path)).stdout.strip()
    script = """if True:
        import ortshim, onnxruntime as ort, numpy, sys
        ort.register_execution_provider_library("ortshim", ortshim.LIBRARY)
        cores = [d for d in ort.get_ep_devices() if d.ep_name == "OrtshimNeuronExecutionProvider"]
        options = ortshim.session_options()
        options.add_provider_for_devices(cores[:1], {})
        outputs = ort.InferenceSession(sys.argv[1], options).run(None, {"x": numpy.float32([1, 2, 3])})
        print(outputs[0], ortshim.stats("neuron:0").allocs > 0)
    """
    assert run(sys.executable, "-c", script, model, LD_LIBRARY_PATH=str(tmp_path)).stdout == "[2. 4. 6.] True\n"
