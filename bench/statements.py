#!/usr/bin/env python3
"""Times NumPy statements with and without `tenon.patch()`. Above 1, the patch is faster.

Run it as `OPENBLAS_THREAD_TIMEOUT=18 python bench/statements.py`, as the launcher would set it.
"""

import argparse
import timeit

import numpy as np

import tenon

SHAPES = {
    "t": (40, 50, 50, 40),
    "m": (1500, 1500),
    "points": (500_000, 4),
    "stack": (100_000, 4, 4),
    "w": (4, 4),
    "v": (100,),
}
STATEMENTS = (
    "t.transpose(3, 1, 0, 2).reshape(2000, -1)",
    "m.T.astype('f', order='C')",
    "np.roll(t, 1, 3)",
    "m.copy()",
    "t - t.transpose(3, 2, 1, 0)",
    "points / w[0]",
    "m + m",
    "points.mean(1)",
    "m.sum()",
    "stack @ stack",
    "points @ w",
    "m @ m",
    "v + v",
    "w.T.copy()",
    "w @ w",
    "np.asarray(v)",
)


def seconds_of(timer: timeit.Timer, budget: float) -> float:
    number = max(1, int(budget / 5 / min(timer.repeat(2, 1))))
    return min(timer.repeat(5, number)) / number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=float, default=0.1, help="seconds for each, in each round")
    budget, rng = parser.parse_args().time, np.random.default_rng(0)
    names = {"np": np, **{name: 1 + rng.random(shape) for name, shape in SHAPES.items()}}
    print(f"{'NumPy, us':>10}{'ratio':>7}")
    for statement in STATEMENTS:
        timer, plain, patched = timeit.Timer(statement, globals=names), [], []
        for _ in range(3):
            plain.append(seconds_of(timer, budget))
            with tenon.patch():
                patched.append(seconds_of(timer, budget))
        print(f"{min(plain) * 1e6:10.2f}{min(plain) / min(patched):7.2f}  {statement}", flush=True)


if __name__ == "__main__":
    main()
