"""Seeded random einsums, with diagonals, one-sided sums and broadcasts."""

import functools
import string

import numpy as np

from tenon._orders.paths import SlicedPath

try:
    from opt_einsum.testing import rand_equation as rand_equation
except ImportError:  # before opt_einsum 3.4
    from opt_einsum.helpers import rand_equation as rand_equation


def draw(rng, operands, most_rank=3, most_extent=3, labels=5, broadcasts=True):
    """The terms, the output and the shapes."""
    letters = string.ascii_lowercase[:labels]
    extents = {label: int(rng.integers(1, most_extent + 1)) for label in letters}
    terms = [
        "".join(rng.choice(list(letters), rng.integers(most_rank + 1))) for _ in range(operands)
    ]
    used = sorted(set("".join(terms)))
    output = "".join(rng.permutation(used)[: rng.integers(min(len(used), most_rank) + 1)])
    shapes = []
    for term in terms:
        own = {
            x: 1 if broadcasts and rng.random() < 0.15 else extents[x] for x in sorted(set(term))
        }
        shapes.append(tuple(own[label] for label in term))
    return terms, output, shapes


def joined(terms, output):
    return f"{','.join(terms)}->{output}"


def sliced(rng, terms, shapes):
    """A random path and slices, as `optimize`."""
    path = [
        tuple(map(int, rng.choice(left, 2, replace=False))) for left in range(len(terms), 1, -1)
    ]
    places = {
        label: (i, axis, int(rng.integers(1, shape[axis])))
        for i, (term, shape) in enumerate(zip(terms, shapes, strict=True))
        for axis, label in enumerate(term)
        if shape[axis] > 1
    }
    return SlicedPath(path, tuple(x for x in places.values() if rng.random() < 0.6)[:3])


def ising(rows, columns, beta, dtype=float):
    """The partition function of an open lattice, with a tensor for each site, column by column."""
    root = np.sqrt([np.cosh(beta), np.sinh(beta)]) * np.array([[1, 1], [1, -1]])
    arguments = []
    for j in range(columns):
        for i in range(rows):
            bonds = [("down", i - 1, j), ("down", i, j), ("right", i, j - 1), ("right", i, j)]
            inside = [i > 0, i < rows - 1, j > 0, j < columns - 1]
            labels = [
                2 * (y * rows + x) + (way == "down")
                for (way, x, y), is_inside in zip(bonds, inside, strict=True)
                if is_inside
            ]
            tensor = sum(functools.reduce(np.multiply.outer, [x] * len(labels)) for x in root)
            arguments.append((tensor.astype(dtype), "".join(chr(0x10000 + x) for x in labels)))
    arrays, terms = zip(*arguments, strict=True)
    return joined(terms, ""), list(arrays)
