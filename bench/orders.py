#!/usr/bin/env python3
"""Tenon's search and slices beside cotengra's, on generated networks.

Needs cotengra, which is at its best with cotengrust, kahypar and optuna installed. A ratio above 1
means that Tenon is ahead.
"""

import argparse
import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cotengra
import numpy as np
from comparisons import networks
from comparisons.measure import cpu_name

import tenon

PRESETS = ("auto", "auto-hq")
SETTLE_SECONDS = 0.3  # for the last library's threads to stop spinning


def named_networks(seed: int) -> Iterator[tuple[str, networks.Network]]:
    yield "3-regular, 80 tensors", networks.regular_graph(80, 3, 3, seed)
    yield "4-regular, 60 tensors", networks.regular_graph(60, 4, 2, seed)
    yield "30-qubit amplitude", networks.circuit(30, 90, seed, closed=True)
    yield "20x20 lattice", networks.lattice((20, 20), 2)
    yield "4x4x6 lattice", networks.lattice((4, 4, 6), 2)
    yield "6x6 PEPS norm", networks.norm((6, 6), 3)
    yield "MPS norm, 100 sites", networks.norm((100,), 64)
    yield "20-qubit state", networks.circuit(20, 150, seed)


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def compare_end_to_end(seed: int) -> None:
    """Once each, since both libraries keep the orders that they find."""
    print(
        f"{'search and run, in s':24}{'ratio':>7}" + "".join(f"{n:>9}" for n in (*PRESETS, "tenon"))
    )
    for library in (cotengra, tenon):  # imports and threads
        library.einsum("ab,bc,cd,da", *np.ones((4, 200, 200)))
    for name, (equation, shapes) in named_networks(seed):
        operands = networks.operands_for(shapes, seed)
        ours, seconds = timed(partial(tenon.einsum, equation, *operands))
        times = []
        for preset in PRESETS:
            theirs, taken = timed(partial(cotengra.einsum, equation, *operands, optimize=preset))
            np.testing.assert_allclose(ours, theirs, 1e-9)
            times.append(taken)
        row = "".join(f"{t:9.2f}" for t in (*times, seconds))
        print(f"{name:24}{min(times) / seconds:7.1f}{row}", flush=True)


def their_slices(plan: tenon.Plan, limit: int) -> Iterator[Any]:
    """Of the same order, with the fewest slices that fit, as it is and then reordered."""
    tree = cotengra.einsum_tree(plan.subscripts, *plan.shapes, optimize=plan.path)
    for slicer in (tree.slice, tree.slice_and_reconfigure):
        size = limit // 8
        while 8 * (sliced := slicer(target_size=size)).peak_size() > limit:
            size = sliced.max_size() - 1
        yield sliced


def compare_slices(seed: int) -> None:
    """The overhead is the sliced multiply-adds over the whole order's."""
    print(f"{'overhead of slices':24}{'limit':>7}{'slice':>9}{'reconf':>9}{'tenon':>9}")
    for name, (equation, shapes) in itertools.islice(named_networks(seed), 6):
        whole = tenon.plan(equation, *shapes, shapes=True)
        for part in (4, 16):
            limit = whole.peak_bytes // part
            if limit < 2**21:  # operands and plans would count for too much
                continue
            ours = tenon.Session(memory_limit=limit).plan(equation, *shapes, shapes=True)
            flops = [2 * tree.contraction_cost() for tree in their_slices(whole, limit)]
            flops.append(ours.flops if ours.peak_bytes <= limit else math.nan)
            row = "".join(f"{x / whole.flops:9.2f}" for x in flops)
            print(f"{name:24}{f'1/{part}':>7}{row}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    chosen = parser.parse_args().seed
    print(f"{cpu_name()}; cotengra {cotengra.__version__}, numpy {np.__version__}")
    compare_slices(chosen)
    compare_end_to_end(chosen)
