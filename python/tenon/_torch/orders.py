"""`optimize` and `effort` as the last arguments of the operators, which take only plain values."""

import itertools
from collections.abc import Sequence
from typing import Any

from tenon import _core
from tenon._orders.paths import SlicedPath
from tenon._orders.search import follow
from tenon._types import Effort, Optimize

SCHEMA = 'int[] path, int[] slices=[], int max_elements=0, str effort="auto"'

Order = tuple[Any, ...]
"""Those arguments, of which all but the first may be left out. The lists are flat."""

_DEFAULTS: Order = (), (), 0, "auto"
OWN_ORDER = _DEFAULTS[:1]


def for_operator(
    optimize: Optimize, effort: Effort, subscripts: str, shapes: Sequence[Sequence[int]]
) -> Order:
    """Only an optimiser or a tree needs the shapes."""
    slices: Any = ()
    if _core.pairs(optimize, effort, len(shapes)) is None:
        optimize, slices = follow(optimize, subscripts, shapes)
    path, max_elements = _core.pairs(optimize, effort, len(shapes))
    return tuple(itertools.chain(*path)), tuple(itertools.chain(*slices)), max_elements, effort


def _rows(flat: Sequence[int], width: int) -> list[Any]:
    return [tuple(flat[i : i + width]) for i in range(0, len(flat), width)]


def for_extension(order: Order, count: int) -> tuple[Any, Any]:
    """`optimize` and `effort` again, for so many operands."""
    if order is OWN_ORDER:
        return False, None
    flat, slices, max_elements, effort = order + _DEFAULTS[len(order) :]
    if not flat:
        return ("auto", max_elements) if max_elements else False, effort
    path = _rows(flat, 2)
    if count - len(path) > 1:  # Tenon orders the rest
        path.append(tuple(range(count - len(path))))
    return SlicedPath(path, tuple(_rows(slices, 3))) if slices else path, effort
