"""The worker for -via python. It serves the job in a file, in the protocol of package trial."""

import hashlib
import json
import math
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

import ortshim


def set_up(job: dict[str, Any]) -> tuple[ort.SessionOptions, ort.RunOptions | None]:
    """Return the options for the job's memory set-up."""
    options, run_options = ort.SessionOptions(), None
    options.intra_op_num_threads = job["threads"]
    match job["memory"]:
        case "ortshim":
            ortshim.install()
        case "shared":
            host = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
            ort.create_and_register_allocator(host, None)
            options.add_session_config_entry("session.use_env_allocators", "1")
            options.enable_mem_pattern = False
        case "shrink":
            run_options = ort.RunOptions()
            run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        case "none":
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return options, run_options


def main(job: dict[str, Any]) -> None:
    """Load the job, and make passes until the input ends."""
    data = {spec["name"]: np.fromfile(spec["file"], spec["type"]) for spec in job["inputs"]}
    cases = [
        {name: data[name][: math.prod(shape)].reshape(shape) for name, shape in zip(data, shapes, strict=True)}
        for shapes in job["cases"]
    ]
    start = time.perf_counter_ns()
    options, run_options = set_up(job)
    sessions = [ort.InferenceSession(job["model"], options) for _ in range(job["sessions"])]
    print(json.dumps({"ns": time.perf_counter_ns() - start}), flush=True)

    for request in map(json.loads, sys.stdin):
        times, digest = [], hashlib.sha256()
        for c, inputs in enumerate(cases):
            for _ in range(request["repeat"]):
                start = time.perf_counter_ns()
                outputs = sessions[c % len(sessions)].run(job["outputs"], inputs, run_options)
                times.append(time.perf_counter_ns() - start)
                while outputs and request["digest"]:
                    digest.update(outputs.pop())
                del outputs
        pool = vars(ortshim.stats()) if job["memory"] == "ortshim" else None
        reply = {"ns": sum(times), "first_ns": sum(times[:1]), "digest": digest.hexdigest(), "pool": pool}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
