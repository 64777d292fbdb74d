#!/usr/bin/env python3
"""Times whole programs from start to exit: under plain `python`, under `python` with the
environment that an expert would set, and under `python -m tenon`.

The programs, in unedited/, name no part of Tenon. Each prints one number, which must be the same
every way. bench/requirements.txt lists their libraries. Above 1, Tenon is faster.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROGRAMS = sorted(Path(__file__).with_name("unedited").glob("*.py"))
TOLERANCE = 1e-8
TUNED = {
    "OPENBLAS_THREAD_TIMEOUT": "18",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
}
"""OpenBLAS's idle threads stop spinning, and malloc keeps what is freed."""


def run(*words: str | Path, **variables: str) -> tuple[float, float]:
    """The seconds, and the number."""
    start = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, *words], text=True, env=os.environ | variables
    )
    return time.perf_counter() - start, float(output.split()[-1])


def best_seconds(program: Path, rounds: int) -> list[float]:
    """Plain, tuned and with Tenon."""
    runs = [
        (run(program), run(program, **TUNED), run("-m", "tenon", program)) for _ in range(rounds)
    ]
    for (_, expected), _, (_, actual) in runs:
        if not math.isclose(actual, expected, rel_tol=TOLERANCE):
            sys.exit(f"{program.name} gives {actual} with Tenon, and {expected} without")
    return [min(seconds for seconds, _ in way) for way in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, default=PROGRAMS)
    parser.add_argument("--rounds", type=int, default=2, choices=range(1, 10), metavar="1..9")
    options = parser.parse_args()
    print(f"{'program':22}{'plain, s':>9}{'tuned, s':>10}{'Tenon, s':>10}  over plain  over tuned")
    ratios = []
    for program in options.programs:
        plain, tuned, patched = best_seconds(program, options.rounds)
        ratios.append((plain / patched, tuned / patched))
        times = f"{program.stem:22}{plain:9.1f}{tuned:10.1f}{patched:10.1f}"
        print(times + "".join(f"{ratio:12.2f}" for ratio in ratios[-1]), flush=True)
    for name, summary in (("geomean", statistics.geometric_mean), ("worst", min)):
        print(f"{name:51}" + "".join(f"{summary(x):12.2f}" for x in zip(*ratios, strict=True)))


if __name__ == "__main__":
    main()
