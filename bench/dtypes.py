#!/usr/bin/env python3
"""Times tenon-bench's real cases in each dtype, as a multiple of Tenon's own time in float32."""

import argparse
import dataclasses
import importlib
import math
import statistics
from functools import partial

import numpy as np
from comparisons.case import Case, make_input
from comparisons.cases import add_case_options, list_cases
from comparisons.measure import best_seconds, cpu_name

import tenon

ROUNDS = 20
DTYPES = ["float16", "bfloat16", "int8", "int32", "int64", "bool"]


def time_case(case: Case, dtypes: list[str], seconds: float) -> list[float]:
    """The best time in each dtype, over rounds in which they take turns."""
    rng, single = np.random.default_rng(0), dataclasses.replace(case, dtype="float32")
    inputs = [make_input(single, number, rng) for number in range(len(case.inputs))]
    calls = [
        partial(
            tenon.einsum,
            case.equation,
            *(x.astype(np.int8).astype(dtype) for x in inputs),
            out=np.zeros(case.shape(case.output), dtype),
        )
        for dtype in dtypes
    ]
    best = [math.inf] * len(calls)
    for _ in range(ROUNDS):
        best = [
            min(old, best_seconds(call, seconds)) for old, call in zip(best, calls, strict=True)
        ]
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_case_options(parser, ("ml",))
    parser.add_argument("--time", type=float, default=0.01, help="seconds in each round")
    options = parser.parse_args()
    importlib.import_module("ml_dtypes")  # it teaches NumPy the name bfloat16
    cases = [case for case in list_cases(options) if np.dtype(case.dtype).kind == "f"]
    if not cases:
        parser.error("none of the cases is real")
    print(f"{cpu_name()}, {tenon.info()['threads']} threads")
    print(f"{'float32 us':>10}" + "".join(f"{dtype:>10}" for dtype in DTYPES))
    rows = []
    for case in cases:
        single, *others = time_case(case, ["float32", *DTYPES], options.time)
        rows.append([seconds / single for seconds in others])
        ratios = "".join(f"{ratio:10.2f}" for ratio in rows[-1])
        print(f"{single * 1e6:10.0f}{ratios}  {case.name}", flush=True)
    means = map(statistics.geometric_mean, zip(*rows, strict=True))
    print(f"{'geomean':>10}" + "".join(f"{mean:10.2f}" for mean in means))


if __name__ == "__main__":
    main()
