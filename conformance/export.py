"""Write ONNX's backend test cases, each with what Python's onnxruntime makes of it.

The output has one JSON object a line; case.go describes it.
"""

import base64
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests

Plain: TypeAlias = "np.ndarray | list[Plain] | None"

# Where ortshim's name for a type is not NumPy's without the underscores.
RENAMED = {"float4_e2m1fn": "float4e2m1", "float8_e8m0fnu": "float8e8m0"}


def plain(value: object) -> Plain:
    """Return a value as onnxruntime takes it: an array, a list or None."""
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if value is None else np.asarray(value)


def encode(value: Plain) -> dict[str, Any] | None:
    """Return the JSON form of a plain value."""
    if value is None:
        return None
    if isinstance(value, list):
        return {"type": "sequence", "items": [encode(item) for item in value]}
    if value.dtype.kind in "OSU":
        texts = [text.decode() if isinstance(text, bytes) else str(text) for text in value.flat]
        return {"type": "string", "shape": value.shape, "strings": texts}
    name = RENAMED.get(value.dtype.name, value.dtype.name.replace("_", ""))
    return {
        "type": name,
        "shape": value.shape,
        "data": base64.b64encode(numpy_helper.from_array(value).raw_data).decode(),
    }


def read_values(folder: Path, role: str) -> list[Any]:
    """Read the numbered inputs or outputs of a data set on disk."""
    count = len(list(folder.glob(f"{role}_*.pb")))
    return [onnx.load_tensor(folder / f"{role}_{i}.pb") for i in range(count)]


def data_sets(case: TestCase) -> Iterator[tuple[onnx.ModelProto, Sequence[Any], Sequence[Any]]]:
    """Yield the model with each set of inputs and expected outputs."""
    if case.model is not None:
        for inputs, outputs in case.data_sets or ():
            yield case.model, inputs, outputs
    elif case.model_dir is not None:
        model = onnx.load(Path(case.model_dir) / "model.onnx")
        for folder in sorted(Path(case.model_dir).glob("test_data_set_*")):
            yield model, read_values(folder, "input"), read_values(folder, "output")


def run_stock(model: bytes, feeds: dict[str, Any]) -> dict[str, Any] | None:
    """Return stock's outputs, or None if it gives none."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        results = session.run(None, feeds)
    except Exception:  # its error types share no other base
        return None
    return {port.name: encode(result) for port, result in zip(session.get_outputs(), results, strict=True)}


def main() -> None:
    """Write every case to the file named on the command line."""
    onnxruntime.set_default_logger_severity(4)
    with Path(sys.argv[1]).open("w") as file:
        for case in load_model_tests(kind="node") + load_model_tests(kind="simple"):
            for model, inputs, outputs in data_sets(case):
                feeds = {port.name: plain(value) for port, value in zip(model.graph.input, inputs, strict=False)}
                serialized = model.SerializeToString()
                record = {
                    "name": case.name,
                    "model": base64.b64encode(serialized).decode(),
                    "rtol": case.rtol,
                    "atol": case.atol,
                    "inputs": {name: encode(value) for name, value in feeds.items()},
                    "expected": {p.name: encode(plain(v)) for p, v in zip(model.graph.output, outputs, strict=False)},
                    "stock": run_stock(serialized, feeds),
                }
                print(json.dumps(record), file=file)


if __name__ == "__main__":
    main()
