"""Does one job from standard input with PyTorch on the GPU, and prints its cost."""

import importlib
import json
import statistics
import sys
import time

torch = importlib.import_module("torch")  # so that checking this file needs no PyTorch


def peak_mib(trace: list[list[int]]) -> float:
    """Return the most memory that the allocator reserves on a trace."""
    slots = {}
    for slot, size in trace:
        if size:
            slots[slot] = torch.empty(size, dtype=torch.uint8, device="cuda")
        else:
            del slots[slot]
    return float(torch.cuda.max_memory_reserved()) / 2**20


def permute_ms(dtype: str, shape: list[int], order: list[int], repeats: int) -> float:
    """Return the median time to copy a permuted view into a contiguous tensor."""
    view = torch.zeros(shape, dtype=getattr(torch, dtype), device="cuda").permute(order)
    out = torch.empty(view.shape, dtype=view.dtype, device="cuda")
    times = []
    for _ in range(10):
        start = time.perf_counter()
        for _ in range(repeats):
            out.copy_(view)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3 / repeats


job = json.load(sys.stdin)
json.dump(peak_mib(**job) if "trace" in job else permute_ms(**job), sys.stdout)
