#!/usr/bin/env python3
"""Whole networks in one order of pairs: Tenon's speed beside that of opt_einsum's backends.

Needs opt_einsum, and pytest for its random networks; PyTorch and pytblis take part if they are
installed. A ratio above 1 means that Tenon is ahead.
"""

import argparse
import importlib.util
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import opt_einsum
from comparisons.measure import best_seconds
from comparisons.networks import Network, circuit, lattice, norm, operands_for
from opt_einsum.testing import rand_equation

import tenon

SETTLE_SECONDS = 0.3  # for the last library's threads to stop spinning


def named_networks() -> Iterator[tuple[str, Network]]:
    yield "four-index transform", ("pqrs,pi,qj,rk,sl->ijkl", [(40,) * 4, *[(40, 32)] * 4])
    dmrg = [(96, 5, 96), (96, 2, 2, 96), (5, 2, 2, 5), (5, 2, 2, 5), (96, 5, 96)]
    yield "two-site DMRG", ("awb,bstc,wusx,xvty,dyc->auvd", dmrg)
    yield "MPS overlap", norm((60,), 24, 4)
    yield "10x10 lattice", lattice((10, 10), 3)
    yield "20-qubit circuit", circuit(20, 76, 0)
    yield "3-regular graph", rand_equation(50, 3, d_min=3, d_max=5, seed=4)[:2]


def compare_speed(seed: int) -> None:
    peers = [name for name in ("numpy", "torch", "pytblis") if importlib.util.find_spec(name)]
    print(f"{'ms, on one path':22}{'ratio':>6}" + "".join(f"{n:>9}" for n in (*peers, "tenon")))
    for name, (equation, shapes) in named_networks():
        operands = operands_for(shapes, seed)
        ours = tenon.plan(equation, *operands)
        expression = opt_einsum.contract_expression(equation, *shapes, optimize=ours.path)
        np.testing.assert_allclose(ours(*operands), expression(*operands), 1e-9)
        calls = []
        for peer in peers:
            convert = importlib.import_module(peer).from_numpy if peer == "torch" else np.asarray
            calls.append(partial(expression, *map(convert, operands), backend=peer))
        times = []
        for call in (*calls, partial(tenon.einsum, equation, *operands, optimize=ours.path)):
            time.sleep(SETTLE_SECONDS)
            times.append(best_seconds(call, 0.4))
        ratio = min(times[:-1]) / times[-1]
        print(f"{name:22}{ratio:6.2f}" + "".join(f"{t * 1e3:9.2f}" for t in times), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    compare_speed(parser.parse_args().seed)
