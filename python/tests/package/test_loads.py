"""Loads whose weights ONNX Runtime allocates on threads of its own."""

from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np


def field(number: int, *parts: bytes) -> bytes:
    """Encode a field of a protocol buffer that has a length."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    data = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(data)) + data


def products(path: Path, layers: int) -> str:
    """Write a chain of products with matrices of 1 MiB, which ONNX Runtime prepacks. The numbers are onnx.proto's."""
    floats, square_of_floats = field(2, field(1, b"\x08\x01")), field(1, b"\x80\x04" * 2) + b"\x10\x01"  # 512 by 512
    graph = [field(2, b"products"), field(11, field(1, b"x0"), floats), field(12, field(1, b"x%d" % layers), floats)]
    for i in range(layers):
        weights = np.random.default_rng(i).random((512, 512), np.float32).tobytes()
        names = field(1, b"x%d" % i), field(1, b"w%d" % i), field(2, b"x%d" % (i + 1))
        graph += (
            field(1, *names, field(4, b"MatMul")),
            field(5, square_of_floats, field(8, b"w%d" % i), field(9, weights)),
        )
    path.write_bytes(b"\x08\x08" + field(7, *graph) + field(8, b"\x10\x11"))
    return str(path)


def test_weights_prepacked_in_parallel_cannot_pass_the_limit(
    script: Callable[..., CompletedProcess[str]], tmp_path: Path
) -> None:
    script(
        """
        import pathlib, pytest

        options = ortshim.session_options()
        options.intra_op_num_threads = 4
        options.add_session_config_entry("session.prepack.enable_parallel", "1")
        with pytest.raises(ortshim.OverLimitError, match="over the limit of 16"):
            onnxruntime.InferenceSession(os.environ["LARGE"], options)
        stats = ortshim.stats()
        assert stats.in_use == 0 and stats.peak_committed <= stats.limit, stats
        assert "ortshim-scratch-" not in pathlib.Path("/proc/self/maps").read_text()

        session = onnxruntime.InferenceSession(os.environ["SMALL"], options)
        assert session.run(None, {"x0": np.ones((1, 512), np.float32)})[0].min() > 0
        """,
        ORTSHIM_LIMIT="16MiB",
        LARGE=products(tmp_path / "large.onnx", 32),
        SMALL=products(tmp_path / "small.onnx", 4),
    )
