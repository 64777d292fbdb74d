#!/usr/bin/env python3
"""Runs NumPy statements on ever new shapes, in several threads and with forks, and prints the
resident memory as it goes. Run it under `python -m tenon`."""

import argparse
import os
import resource
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import threadpoolctl

import tenon

THREADS, STAGES, ROUNDS_BETWEEN_FORKS = 4, 10, 50


def compute(rng: np.random.Generator) -> None:
    x = np.ones(np.exp(rng.uniform(1, 5, 3)).astype(int), rng.choice(list("fdD")))
    y = np.stack([x, 2 * x], -1).transpose(rng.permutation(4))
    y -= y[:1] / 2 - y[:1] * 0.5
    z = y.reshape(-1, y.shape[-1]) @ np.ones((y.shape[-1], 3), x.dtype)
    if not np.allclose([z.sum(), 3 * np.einsum("abcd,abcd", y, y) * 0.6], 9 * x.size, 1e-2):
        raise ArithmeticError(f"a wrong result for {x.shape} in {x.dtype}")


def work(seed: int, end: float) -> int:
    rng, rounds = np.random.default_rng(seed), 0
    while time.monotonic() < end:
        compute(rng)
        rounds += 1
        if rounds % ROUNDS_BETWEEN_FORKS:
            continue
        if not (child := os.fork()):
            try:
                compute(rng)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            raise ChildProcessError("a forked child has failed")
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    warnings.filterwarnings("ignore", ".* use of fork")
    threadpoolctl.threadpool_limits(1, "blas")  # whose own threads can hang a forked child
    with ThreadPoolExecutor(THREADS) as pool:
        for stage in range(STAGES):
            seeds, end = range(stage * THREADS, (stage + 1) * THREADS), time.monotonic()
            rounds = sum(pool.map(work, seeds, [end + seconds / STAGES] * THREADS))
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            stats = tenon.default_session().stats()
            sizes = pages * resource.getpagesize(), stats["bytes_idle"], stats["bytes_peak"]
            line = "{:8} rounds; MiB resident {:5}, idle in the pool {:5}, most in use {:5}"
            print(line.format(rounds, *(x >> 20 for x in sizes)), flush=True)
    left = tenon.default_session().stats()["bytes_in_use"]
    print(f"{left} bytes of the pool are in use")
    sys.exit(left > 0)


if __name__ == "__main__":
    main()
