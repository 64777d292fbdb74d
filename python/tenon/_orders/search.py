"""Orders from shapes alone, and orders that other libraries find."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._operands.labels import joined, spell_out, symbols
from tenon._orders.paths import SlicedPath
from tenon._orders.plan import Plan
from tenon._types import Effort, Optimize, Path, Slices


def order_of(
    session: object,
    subscripts: str,
    shapes: Iterable[Sequence[int]],
    optimize: Optimize,
    effort: Effort,
) -> Plan:
    """A plan that has an order, and no schedule yet."""
    options = float, optimize, effort, False, True, True
    return Plan(*_core.plan(session, (subscripts, *shapes), *options))


def find_path(
    session: object,
    inputs: Iterable[Iterable[Hashable]],
    output: Iterable[Hashable],
    size_dict: Mapping[Any, int],
    memory_limit: float | None,
    effort: Effort,
) -> Path:
    # Callers may pass sets, whose order differs from one process to the next.
    symbol = dict(zip(size_dict, symbols(), strict=False))
    extent = dict(zip(symbols(), size_dict.values(), strict=False))
    try:
        *terms, result = ("".join(sorted(symbol[x] for x in term)) for term in (*inputs, output))
    except KeyError as error:
        raise ValueError(f"find_path: size_dict lacks the label {error}") from None
    present = set().union(*terms)
    if missing := [x for x in size_dict if symbol[x] in result and symbol[x] not in present]:
        raise ValueError(f"find_path: the output's label {missing[0]!r} is in no input")
    if len(set(result)) < len(result):
        raise ValueError("find_path: the output repeats a label")
    shapes = ([extent[x] for x in term] for term in terms)
    subscripts = joined(terms, result)
    return order_of(session, subscripts, shapes, ("auto", memory_limit), effort).path or [(0,)]


def einsum_path(
    session: object, operands: Sequence[Any], optimize: Optimize, effort: Effort
) -> tuple[list[Any], str]:
    subscripts, arrays = _core.split_arguments(operands)
    shapes = [np.shape(x) for x in arrays]
    whole = [tuple(range(len(shapes)))]
    plan = order_of(session, subscripts, shapes, optimize, effort if optimize else "quick")
    path: list[Any] = ["einsum_path", *(plan.path if optimize and plan.path else whole)]
    if isinstance(optimize, list | tuple) and optimize and optimize[0] == "einsum_path":
        path = list(optimize)
    if re.search(r"[^a-zA-Z,.>\- ]", subscripts):  # NumPy has only letters
        return path, str(plan)
    blanks = (np.broadcast_to(0.0, shape) for shape in shapes)
    return path, np.einsum_path(subscripts, *blanks, optimize=path)[1]


def _slices_of(tree: Any, terms: list[str], extents: dict[str, int]) -> Slices:
    """A cotengra tree may have other names for the labels, so they are matched by position."""
    theirs = [[tree.size_dict[x] for x in term] for term in tree.inputs]
    if theirs != [[extents[x] for x in term] for term in terms]:
        raise ValueError("einsum: the tree in optimize is for operands of other shapes")
    places = {x: (i, axis, 1) for i, term in enumerate(tree.inputs) for axis, x in enumerate(term)}
    return tuple(places[x] for x in tree.sliced_inds)


def follow(optimize: Any, subscripts: str, shapes: Sequence[Sequence[int]]) -> tuple[Path, Slices]:
    """The path and the slices of a cotengra tree, or of what an optimiser finds."""
    if isinstance(optimize, Plan):
        if tuple(map(tuple, shapes)) != optimize.shapes:
            raise ValueError(f"einsum: the plan in optimize is for the shapes {optimize.shapes}")
        optimize = SlicedPath.exactly(optimize.path, optimize._slices, optimize.shapes)
    if isinstance(optimize, SlicedPath):
        return optimize.path, optimize.slices
    if not (callable(optimize) or hasattr(optimize, "get_path")):
        kinds = "a bool, a name, a path, a plan, an optimiser or a tree"
        raise TypeError(f"einsum: optimize must be {kinds}, not {optimize!r}")
    if any(x.project is not None for x in getattr(optimize, "sliced_inds", {}).values()):
        raise ValueError(
            "einsum: the tree in optimize projects a label; index the operands instead"
        )
    pairs: Path = [(0, 1)] * (len(shapes) - 1)
    terms, output = spell_out(subscripts, [len(shape) for shape in shapes])
    order_of(None, joined(terms, output), shapes, pairs, "quick")  # checks the extents
    if len(shapes) < 3:
        return pairs, ()
    axes = [
        axis
        for term, shape in zip(terms, shapes, strict=True)
        for axis in zip(term, shape, strict=True)
    ]
    extents = dict(axes) | {label: extent for label, extent in axes if extent != 1}
    if hasattr(optimize, "search"):
        optimize = optimize.search(list(map(tuple, terms)), tuple(output), extents)
    elif not hasattr(optimize, "get_path"):
        return list(optimize(list(map(frozenset, terms)), frozenset(output), extents, None)), ()
    return list(optimize.get_path()), _slices_of(optimize, terms, extents)
