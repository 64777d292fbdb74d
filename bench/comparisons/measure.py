"""Timing a call, and naming the machine that it was timed on."""

import math
import platform
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Call = Callable[[], Any]


def best_seconds(call: Call, seconds: float) -> float:
    """The best time of one call, over about `seconds` of calling it."""
    best, batch, samples = math.inf, 1, 0
    deadline = time.perf_counter() + seconds
    while samples < 2 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        best = min(best, (time.perf_counter() - start) / batch)
        batch, samples = math.ceil(1e-4 / best), samples + 1
    return best


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
