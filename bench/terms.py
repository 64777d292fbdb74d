#!/usr/bin/env python3
"""Sums of terms by tenon.einsum_sum, beside NumPy, JAX's compiler, and one tenon.einsum for each.

The figures are the others' best times over that of einsum_sum, so above 1 it is faster.
"""

import argparse
import functools
import importlib
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from comparisons.case import Array
from comparisons.measure import cpu_name

import tenon

jax: Any = importlib.import_module("jax")

Term = tuple[float, str, tuple[int, ...]]
"""A coefficient, subscripts, and the numbers of its arrays."""

DOUBLES = 20, 20, 80, 80
SUMS: dict[str, tuple[list[tuple[int, ...]], list[Term]]] = {
    "x - transpose(x)": ([(1500, 1500)], [(1, "ij->ij", (0,)), (-1, "ji->ij", (0,))]),
    "P(ij)P(ab), in cache": (
        [(8, 8, 32, 32)],
        [
            (c, f"{x}->ijab", (0,))
            for c, x in ((1, "ijab"), (-1, "jiab"), (-1, "ijba"), (1, "jiba"))
        ],
    ),
    "doubles plus singles": (
        [DOUBLES, (20, 80)],
        [(1, "ijab->ijab", (0,)), (1, "ia,jb->ijab", (1, 1)), (-1, "ib,ja->ijab", (1, 1))],
    ),
    "five vectors": ([(2_000_000,)] * 5, [(1 / (i + 1), "n->n", (i,)) for i in range(5)]),
    "commutators of 3x3": (
        [(100_000, 3, 3)] * 2,
        [(1, "nij,njk->nik", (0, 1)), (-1, "nij,njk->nik", (1, 0))],
    ),
    "P(ab) of a product": (
        [DOUBLES, (80, 80)],
        [(1, "ijac,bc->ijab", (0, 1)), (-1, "ijbc,ac->ijab", (0, 1))],
    ),
}
PAUSE_SECONDS = 0.2  # after which no library's idle threads spin


def added(einsum: Callable[..., Any], terms: list[Term], arrays: list[Any]) -> Any:
    first, *rest = (c * einsum(text, *(arrays[i] for i in own)) for c, text, own in terms)
    return sum(rest, first)


def one_by_one(terms: list[Term], arrays: list[Array], out: Array) -> Array:
    for number, (c, text, own) in enumerate(terms):
        tenon.einsum(text, *(arrays[i] for i in own), out=out, alpha=c, beta=min(number, 1))
    return out


def ratios(shapes: list[tuple[int, ...]], terms: list[Term], repeats: int) -> list[float]:
    arrays = [np.random.default_rng(i).random(shape) for i, shape in enumerate(shapes)]
    listed = [(c, text, *(arrays[i] for i in own)) for c, text, own in terms]
    expected = added(np.einsum, terms, arrays)
    out, given = np.empty(expected.shape), jax.device_put(arrays)
    compiled = jax.jit(functools.partial(added, jax.numpy.einsum, terms))
    calls: list[Callable[[], Any]] = [
        lambda: tenon.einsum_sum(listed, out=out),
        lambda: added(functools.partial(np.einsum, optimize=True), terms, arrays),
        lambda: compiled(given).block_until_ready(),
        lambda: one_by_one(terms, arrays, out),
    ]
    seconds = []
    for call in calls:
        np.testing.assert_allclose(call(), expected, atol=1e-10)
        time.sleep(PAUSE_SECONDS)
        seconds.append(min(timeit.repeat(call, number=1, repeat=repeats)))
    return [x / seconds[0] for x in seconds[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100, help="(default: %(default)s)")
    repeats = parser.parse_args().repeats
    jax.config.update("jax_enable_x64", True)
    print(f"{cpu_name()}\n{'NumPy':>8}{'JAX':>8}{'einsums':>8}")
    for name, (shapes, terms) in SUMS.items():
        print(*(f"{x:8.2f}" for x in ratios(shapes, terms, repeats)), "  ", name, sep="")


if __name__ == "__main__":
    main()
