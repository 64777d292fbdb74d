#!/usr/bin/env python3
"""How the time and memory of a block-sparse product grow: two banded matrices of 4x4 blocks."""

import multiprocessing
import resource
import time

import numpy as np

import tenon

SIDE = 4


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(blocks: int, band: int) -> None:
    data = np.random.default_rng(0).random((blocks, SIDE, SIDE))
    rows = blocks // band
    matrix = {(i // band, (i // band + i % band) % rows): block for i, block in enumerate(data)}
    before, pairs, times = peak_bytes(), blocks * band, []
    for _ in range(5):
        start = time.perf_counter()
        tenon.blocks.einsum("ij,jk->ik", matrix, matrix)
        times.append((time.perf_counter() - start) / pairs * 1e9)
    peak = (peak_bytes() - before) / pairs
    print(f"{blocks:8}{pairs:10}{times[0]:13.0f}{min(times[1:]):13.0f}{peak:13.0f}")


if __name__ == "__main__":
    print(f"{'':18}{'for each pair of blocks':>39}")
    print(
        f"{'blocks':>8}{'pairs':>10}{'first, ns':>13}{'again, ns':>13}{'peak bytes':>13}",
        flush=True,
    )
    for count, width in ((10_000, 4), (100_000, 1), (100_000, 4), (100_000, 16)):
        child = multiprocessing.Process(target=measure, args=(count, width))
        child.start()
        child.join()
