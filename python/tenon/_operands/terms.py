"""The terms of a sum, as callers give them. torch.compile reads this file."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Term(NamedTuple):
    coefficient: Any
    subscripts: str
    operands: Sequence[Any]


def read(terms: Iterable[Any]) -> list[Term]:
    found = []
    for i, term in enumerate(terms):
        if not isinstance(term, (tuple, list)) or len(term) < 3 or not isinstance(term[1], str):
            raise TypeError(f"einsum_sum: term {i} is not (coefficient, subscripts, *operands)")
        found.append(Term(term[0], term[1], term[2:]))
    if not found:
        raise ValueError("einsum_sum: there are no terms")
    return found


def added(products: Sequence[tuple[Any, Any]]) -> Any:
    """The sum of (coefficient, array) pairs, by the arrays' own arithmetic."""
    total, rank = None, getattr(products[0][1], "ndim", 0)
    for i, (coefficient, x) in enumerate(products):
        if getattr(x, "ndim", 0) != rank:
            raise ValueError(f"einsum_sum: term {i} has {x.ndim} axes, but term 0 has {rank}")
        is_one = isinstance(coefficient, numbers.Integral) and coefficient == 1
        part = x if is_one and len(products) > 1 else coefficient * x
        total = part if total is None else total + part
    return total
