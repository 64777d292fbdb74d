"""Seeded random einsums, with diagonals, one-sided sums and broadcasts."""

import string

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
