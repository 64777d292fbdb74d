#!/usr/bin/env python3
"""Whole networks: Tenon's order of pairs beside opt_einsum's, and its speed beside the backends.

Needs opt_einsum, and pytest for its random networks; PyTorch and pytblis take part if they are
installed. A ratio above 1 means that Tenon is ahead.
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import opt_einsum
from comparisons.measure import best_seconds
from opt_einsum.testing import rand_equation

import tenon

Network = tuple[str, list[tuple[int, ...]]]
SETTLE_SECONDS = 0.3  # for the last library's threads to stop spinning


def network(terms: list[list[int]], output: list[int], extents: list[int]) -> Network:
    *inputs, result = ("".join(map(opt_einsum.get_symbol, term)) for term in (*terms, output))
    return f"{','.join(inputs)}->{result}", [tuple(extents[i] for i in term) for term in terms]


def lattice(side: int, bond: int) -> Network:
    """A square lattice, wrapped round in one direction."""
    sites = side * side
    terms = [[i, i - i % side + (i + 1) % side] for i in range(sites)]
    for i in range(sites - side):
        terms[i].append(sites + i)
        terms[i + side].append(sites + i)
    return network(terms, [], [bond] * 2 * sites)


def circuit(qubits: int, layers: int) -> Network:
    """The state after layers of two-qubit gates in a brick pattern."""
    wires, terms, labels = list(range(qubits)), [[i] for i in range(qubits)], qubits
    for layer in range(layers):
        for i in range(layer % 2, qubits - 1, 2):
            terms.append([*wires[i : i + 2], labels, labels + 1])
            wires[i : i + 2], labels = [labels, labels + 1], labels + 2
    return network(terms, wires, [2] * labels)


def mps_overlap(sites: int, bond: int) -> Network:
    terms = [[3 * i + k, 3 * i + 2, 3 * i + 3 + k] for i in range(sites) for k in (0, 1)]
    return network(terms, [], [bond, bond, 4] * (sites + 1))


def named_networks() -> Iterator[tuple[str, Network]]:
    yield "four-index transform", ("pqrs,pi,qj,rk,sl->ijkl", [(40,) * 4, *[(40, 32)] * 4])
    dmrg = [(96, 5, 96), (96, 2, 2, 96), (5, 2, 2, 5), (5, 2, 2, 5), (96, 5, 96)]
    yield "two-site DMRG", ("awb,bstc,wusx,xvty,dyc->auvd", dmrg)
    yield "MPS overlap", mps_overlap(60, 24)
    yield "6x6 lattice", lattice(6, 3)
    yield "20-qubit circuit", circuit(20, 8)
    yield "3-regular graph", rand_equation(50, 3, d_min=3, d_max=5, seed=4)[:2]


def cost(equation: str, shapes: list[tuple[int, ...]], path: Any) -> float:
    return float(
        opt_einsum.contract_path(equation, *shapes, shapes=True, optimize=path)[1].opt_cost
    )


def plan(equation: str, shapes: list[tuple[int, ...]]) -> tenon.Plan:
    return tenon.plan(equation, *(np.broadcast_to(0.0, shape) for shape in shapes))


def compare_orders(seed: int) -> None:
    ratios = []
    for i, count in enumerate([4, 6, 8, 10, 12, 16, 20, 30, 40, 50] * 10):
        equation, shapes = rand_equation(count, 3, i % 4, d_max=4, seed=1000 * seed + i)[:2]
        ratios.append(
            cost(equation, shapes, "auto") / cost(equation, shapes, plan(equation, shapes).path)
        )
    print(
        f"flops of opt_einsum's auto over Tenon's, {len(ratios)} random networks: "
        f"geomean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}"
    )
    equation, shapes = mps_overlap(500, 8)
    operands = [np.ones(shape) for shape in shapes]

    def plan_anew() -> None:
        tenon.default_session().trim()
        tenon.plan(equation, *operands)

    ours = best_seconds(plan_anew, 0.5)
    theirs = best_seconds(
        partial(opt_einsum.contract_path, equation, *operands, optimize="greedy"), 0.5
    )
    print(f"planning 1000 operands: {ours * 1e3:.1f} ms; opt_einsum's greedy {theirs * 1e3:.1f} ms")


def compare_speed(seed: int) -> None:
    peers = [name for name in ("numpy", "torch", "pytblis") if importlib.util.find_spec(name)]
    print(f"{'ms, on one path':22}{'ratio':>6}" + "".join(f"{n:>9}" for n in (*peers, "tenon")))
    rng = np.random.default_rng(seed)
    for name, (equation, shapes) in named_networks():
        operands = [rng.uniform(0, 2 / np.sqrt(np.prod(shape)), shape) for shape in shapes]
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


def compare_small_call() -> None:
    x = np.ones((4, 4))
    ours, theirs = (best_seconds(partial(f, "ij,jk", x, x), 0.2) for f in (tenon.einsum, np.einsum))
    print(f"a 4x4 product: {ours * 1e9:.0f} ns; numpy.einsum {theirs * 1e9:.0f} ns")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    chosen = parser.parse_args().seed
    compare_orders(chosen)
    compare_speed(chosen)
    compare_small_call()
