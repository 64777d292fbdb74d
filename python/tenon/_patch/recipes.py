"""How Tenon gives what a library's einsum on NumPy arrays would."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenon import _core, _orders
from tenon._arrays import Array
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Memory, Result

TOO_SMALL = "too small to gain"

_FLOATS = frozenset(np.dtype(code) for code in "fdFD")
_INTEGERS = frozenset(np.dtype(code) for code in "ilIL")


class Recipe(NamedTuple):
    subscripts: str
    path: Any
    flops: float
    like: Result
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def objection(operands: Sequence[Any]) -> str | None:
    """NumPy rounds and wraps other dtypes at each step, and mixed integers too."""
    for x in operands:
        if type(x) is not np.ndarray:
            return f"an operand is a {type(x).__name__}"
        if x.dtype not in _FLOATS and (
            x.dtype not in _INTEGERS or any(y.dtype != x.dtype for y in operands)
        ):
            return f"an operand is of {x.dtype}"
        if not x.size:
            return "an operand is empty"
    return None


def make(
    subscripts: str,
    operands: Sequence[Array],
    like: Result | None,
    path: Any = False,
    least: float = 0,
) -> Recipe | str:
    """For a result that is `like` this. A call with fewer flops than the `least` is left alone."""
    if like is None:
        return "the result's layout is not known"
    if like.is_view:
        return "the result is a view"
    plan = _orders.order_of(None, subscripts, [x.shape for x in operands], path, "auto")
    flops = plan.flops * (4 if like.dtype.kind == "c" else 1)
    if max(flops, 2 * max(x.size for x in operands)) < least:
        return TOO_SMALL
    strides, stride = [0] * len(plan.shape), like.dtype.itemsize
    for axis in reversed(like.axes):
        strides[axis], stride = stride, stride * plan.shape[axis]
    return Recipe(
        subscripts,
        plan.path if len(operands) > 2 else False,
        flops,
        like,
        plan.shape,
        tuple(strides),
    )


_recipes = Memory()


def find(key: Hashable, operands: Sequence[Any], learn: Callable[[], Recipe | str]) -> Recipe | str:
    """`key` stands for all of a call but its operands. `learn` is called once for each layout."""
    for x in operands:
        if type(x) is not np.ndarray:
            return f"an operand is a {type(x).__name__}"
    key = key, *[(x.shape, x.strides, x.dtype) for x in operands]
    recipe: Recipe | str = _recipes.get(key) or _recipes.remember(
        key, objection(operands) or learn()
    )
    return recipe


def follow(
    recipe: Recipe | str, operands: Sequence[Array], out: Any = None, alpha: Any = 1, beta: Any = 0
) -> Outcome:
    if isinstance(recipe, str):
        return recipe
    subscripts, path, flops, like, shape, strides = recipe
    if out is not None and (type(out) is not np.ndarray or out.dtype != like.dtype):
        return "out is of another type than the result"
    if out is None and beta != 0:
        return "beta has no out"
    if (alpha != 1 or beta != 0) and (
        not alpha or np.result_type(like.dtype, alpha, beta) != like.dtype
    ):
        return "alpha is 0, or a scalar is of a wider type"
    result = np.ndarray(shape, like.dtype, strides=strides) if out is None else out
    _core.einsum(subscripts, *operands, out=result, optimize=path, alpha=alpha, beta=beta)
    return result if like.is_array or out is not None else result[()], flops


def tensordot(a: Any, b: Any, axes: Any) -> Outcome:
    """With a row-major result."""
    if reason := objection((a, b)):
        return reason
    result = _core.row_major_tensordot(a, b, axes)
    flops = 2 * math.sqrt(a.size * b.size * result.size)
    return result, flops * (4 if result.dtype.kind == "c" else 1)
