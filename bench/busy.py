#!/usr/bin/env python3
"""Times tenon-bench's cases on one thread and on several, while others keep the cores busy.

A ratio is the mean time on several threads over that on one: above 1, the helpers do harm. With
LD_PRELOAD=libgomp.so.1 the calls share the host's OpenMP team, as they do beside PyTorch.
"""

import argparse
import os
import statistics
import subprocess
import time

import numpy as np
from comparisons.case import Case, make_input
from comparisons.cases import add_case_options, list_cases

import tenon

ROUNDS = 4


def slowdown(case: Case, sessions: list[tenon.Session], seconds: float) -> float:
    rng = np.random.default_rng(0)
    inputs = [make_input(case, number, rng) for number in range(len(case.inputs))]
    out = np.ones(case.shape(case.output), case.dtype)
    elapsed, calls = [0.0, 0.0], [0, 0]
    for turn in (0, 1) * ROUNDS:
        start = time.perf_counter()
        while time.perf_counter() < start + seconds:
            sessions[turn].einsum(case.equation, *inputs, out=out)
            calls[turn] += 1
        elapsed[turn] += time.perf_counter() - start
    return (elapsed[1] / calls[1]) / (elapsed[0] / calls[0])


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_options(parser, ("applications",))
    parser.add_argument("--threads", type=int, default=cores)
    parser.add_argument("--busy", type=int, default=2 * cores, help="processes that spin")
    parser.add_argument("--time", type=float, default=0.2, help="seconds in each round")
    options = parser.parse_args()
    cases = list_cases(options)
    sessions = [tenon.Session(threads=threads) for threads in (1, options.threads)]
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(options.busy)]
    ratios = []
    try:
        for case in cases:
            ratios.append(slowdown(case, sessions, options.time))
            print(f"{ratios[-1]:6.2f}  {case.name} {case.dtype}", flush=True)
    finally:
        for rival in rivals:
            rival.kill()
    print(f"geomean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
