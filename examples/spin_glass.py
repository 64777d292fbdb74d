#!/usr/bin/env python3
"""A spin glass on a square lattice: its partition function, its marginals and a ground state.

One network gives all three. It has a label for each spin, and a tensor for each bond and field.
"""

import math
from typing import Any

import numpy as np

import tenon

ROWS, COLUMNS, BETA = 12, 60, 1.5
SPIN = np.array([1.0, -1.0])

rng = np.random.default_rng(0)
sites = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
bonds = [
    *zip(sites[1:].flat, sites[:-1].flat, strict=True),
    *zip(sites[:, 1:].flat, sites[:, :-1].flat, strict=True),
]
labels = [(site,) for site in sites.flat] + bonds
energies = [0.1 * rng.normal() * SPIN for _ in sites.flat]
energies += [rng.choice(SPIN) * np.outer(SPIN, SPIN) for _ in bonds]


def network(tensors: list[Any]) -> list[Any]:
    """Each tensor and its labels, and then the output's, as einsum takes them."""
    return [*(x for pair in zip(tensors, labels, strict=True) for x in pair), ()]


plan = tenon.plan(*network(energies))  # for its order, which the three share

weights = [np.exp(-BETA * x) for x in energies]
mantissa, exponent = plan(*weights, strip_exponent=True)
print(f"Z = {mantissa * 10 ** (exponent % 1):.6f}e{math.floor(exponent)}")

logarithms = [-BETA * x for x in energies]
log_z, marginals = tenon.value_and_grad(*network(logarithms), semiring="log", optimize=plan)
print(f"log Z = {log_z:.6f}; the first spin is up with probability {marginals[0][0]:.4f}")

least, marks = tenon.value_and_grad(*network(energies), semiring="min-plus", optimize=plan)
state = np.array([mark.argmax() for mark in marks[: sites.size]])
print(f"The least energy is {least:.6f}, in this state:")
for row in state.reshape(ROWS, COLUMNS):
    print("".join("#."[spin] for spin in row))

energy = sum(x[tuple(state[list(own)])] for x, own in zip(energies, labels, strict=True))
assert math.isclose(energy, least)
assert math.isclose(log_z, exponent * math.log(10))
