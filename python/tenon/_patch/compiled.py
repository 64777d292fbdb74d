"""Which products a compiler gives to Tenon. A call ends its fusion, so the gain must be clear."""

import math
from collections.abc import Sequence

from tenon._operands.labels import joined
from tenon._patch import diversion, recipes

DTYPES = "float32", "float64", "complex64", "complex128"

_LEAST_REUSE = 3
"""Multiply-adds for each element of the largest tensor. With fewer, fusion gains more."""

_PLAIN_FLOPS = 16_000_000
"""From this on, a host's own real matrix product runs near the peak."""


def _is_plain(terms: Sequence[str], output: str) -> bool:
    """Whether it is a product of two matrices, as they lie or transposed."""
    a, b = terms
    m, n = ("".join(x for x in term if x in output) for term in terms)
    k = "".join(x for x in a if x not in output)
    return all(term in (x + y, y + x) for term, x, y in ((a, m, k), (b, k, n), (output, m, n)))


def objection(
    terms: Sequence[str], output: str, shapes: Sequence[Sequence[int]], is_complex: bool, least: int
) -> str | None:
    """A call of fewer than `least` flops costs this host more than it saves."""
    if diversion.report and diversion.report.checks:
        return "a compiled call cannot be checked"
    _, flops, shape = recipes.outline(joined(terms, output), shapes, False, "quick")
    if flops * (4 if is_complex else 1) < least:
        return "too small to gain"
    if len(terms) < 2 or flops < 2 * _LEAST_REUSE * max(map(math.prod, (*shapes, shape))):
        return "the compiler may fuse it"
    if len(terms) == 2 and not is_complex and flops >= _PLAIN_FLOPS and _is_plain(terms, output):
        return "it is a large plain product"
    return None


def note(function: str, reason: str | None) -> None:
    """The report counts a place once, when it is compiled."""
    if diversion.report and reason:
        diversion.report.leave(f"compiled {function}", 0, reason)
    elif diversion.report:
        diversion.report.add(f"compiled {function}", 0, 0)
