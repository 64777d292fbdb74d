"""How Tenon gives what a library's einsum on NumPy arrays would."""

import contextlib
import itertools
import math
import numbers
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenon import _core
from tenon._operands.arrays import Array
from tenon._operands.labels import spell_out
from tenon._orders.plan import Plan
from tenon._patch import errstate
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Memory, Result
from tenon._patch.refusals import Refusal, ask, attempt, is_direct
from tenon._types import Effort

_ARRAYS = np.ndarray, np.memmap  # whose contractions are plain arrays
_FLOATS = frozenset(np.dtype(code) for code in "fdFD")
_INTEGERS = frozenset(np.dtype(code) for code in "ilIL")
_UNCHANGED = contextlib.nullcontext()
_BOOL = np.dtype(bool)
_PROMOTES_BY_VALUE = np.__version__.startswith("1.")


class Recipe(NamedTuple):
    subscripts: str
    path: Any
    flops: float
    like: Result
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    heeds_errstate: bool


def objection(operands: Sequence[Any]) -> str | None:
    """NumPy rounds and wraps other dtypes at each step, and mixed integers too. It multiplies two
    bools as such, so they may be all of the operands or one of them."""
    for x in operands:
        if type(x) not in _ARRAYS:
            return f"an operand is a {type(x).__name__}"
    for x in operands:
        if x.dtype not in _FLOATS and not (
            sum(y.dtype == _BOOL for y in operands) in (1, len(operands))
            if x.dtype == _BOOL
            else x.dtype in _INTEGERS and all(y.dtype in (x.dtype, _BOOL) for y in operands)
        ):
            return f"an operand is of {x.dtype}"
        if _PROMOTES_BY_VALUE and not x.ndim and any(y.dtype != x.dtype for y in operands):
            return "the dtype depends on a scalar's value"
        if not x.size:
            return "an operand is empty"
    return None


def outline(
    subscripts: str, shapes: Sequence[Any], path: Any, effort: Effort
) -> tuple[Any, float, Any]:
    """The path, the flops and the result's shape, or a refusal. A pair needs no plan for those."""
    if len(shapes) > 2:
        options = float, path, effort, False, True, True
        plan = Plan(*attempt(_core.plan, None, (subscripts, *shapes), *options))
        return plan.path, plan.flops, plan.shape
    terms, output = ask(spell_out, subscripts, [len(shape) for shape in shapes])
    axes = sorted(zip("".join(terms), itertools.chain(*shapes), strict=True))
    extents = dict(axes)
    if any(n not in (1, extents[label]) for label, n in axes):
        raise Refusal("the extents do not agree")
    flops = len(shapes) * math.prod(extents.values())
    return False, flops, tuple([extents[label] for label in output])


def _may_sum_bools(subscripts: str, operands: Sequence[Array], like: Result) -> bool:
    """Whether it may do so in another dtype than the result's."""
    bools = [i for i, x in enumerate(operands) if x.dtype == _BOOL]
    if len(bools) != 1:
        return bool(bools) and like.dtype != _BOOL
    terms, output = ask(spell_out, subscripts, [x.ndim for x in operands])
    own = set(terms.pop(bools[0]))
    others = [x for x in operands if x.dtype != _BOOL]
    shared = (zip(term, x.shape, strict=True) for term, x in zip(terms, others, strict=True))
    return not own <= {*output, *(label for label, n in itertools.chain(*shared) if n > 1)}


def make(
    subscripts: str,
    operands: Sequence[Array],
    like: Result | None,
    path: Any = False,
    heeds_errstate: bool = True,
) -> Recipe | str:
    """For a result that is `like` this."""
    if like is None:
        return "the result's layout is not known"
    if like.is_view:
        return "the result is a view"
    if _may_sum_bools(subscripts, operands, like):
        return "the library may count bools, or take their OR"
    path, flops, shape = outline(subscripts, [x.shape for x in operands], path, "auto")
    flops *= 4 if like.dtype.kind == "c" else 1
    strides, stride = [0] * len(shape), like.dtype.itemsize
    for axis in reversed(like.axes):
        strides[axis], stride = stride, stride * shape[axis]
    return Recipe(subscripts, path, flops, like, shape, tuple(strides), heeds_errstate)


_recipes = Memory()


def find(key: Hashable, operands: Sequence[Any], learn: Callable[[], Recipe | str]) -> Recipe | str:
    """`key` stands for all of a call but its operands. `learn` is called once for each layout."""
    for x in operands:
        if type(x) not in _ARRAYS:
            return f"an operand is a {type(x).__name__}"
    key = key, *[(x.shape, x.strides, x.dtype) for x in operands]
    try:
        recipe: Recipe | str | None = _recipes.get(key)
    except TypeError as error:
        if not is_direct(error):
            raise
        return "an argument cannot be hashed"
    return recipe or _recipes.learn(key, lambda: objection(operands) or learn())


def _takes_scalars(dtype: np.dtype[Any], alpha: Any, beta: Any) -> bool:
    are_numbers = isinstance(alpha, numbers.Number) and isinstance(beta, numbers.Number)
    return are_numbers and bool(alpha) and ask(np.result_type, dtype, alpha, beta) == dtype


def follow(
    recipe: Recipe | str, operands: Sequence[Array], out: Any = None, scalars: Any = None
) -> Outcome:
    """`scalars` are alpha and beta."""
    if isinstance(recipe, str):
        return recipe
    subscripts, path, flops, like, shape, strides, heeds_errstate = recipe
    if scalars and not _takes_scalars(like.dtype, *scalars):
        return "alpha is 0, or a scalar is of a wider type"
    alpha, beta = scalars or (1, 0)
    _core.exceptions()
    if out is None:
        if beta:
            return "beta has no out"
        result: Array = np.ndarray(shape, like.dtype, strides=strides)
        attempt(_core.fill, result, path, alpha if scalars else None, subscripts, *operands)
    elif type(out) is not np.ndarray or out.dtype != like.dtype or not out.flags.writeable:
        return "out is read-only, or of another type than the result"
    else:
        with np.errstate(over="ignore") if len(operands) > 2 else _UNCHANGED:  # Tenon's own warning
            result = attempt(
                _core.einsum, subscripts, *operands, out=out, optimize=path, alpha=alpha, beta=beta
            )
    if heeds_errstate and (exceptions := _core.exceptions()):
        errstate.honour(exceptions, out is not None)
    return result if like.is_array or out is not None else result[()], flops


def tensordot(a: Any, b: Any, axes: Any) -> Outcome:
    """With a row-major result."""
    if reason := objection((a, b)):
        return reason
    _core.exceptions()
    result = attempt(_core.row_major_tensordot, a, b, axes)
    if exceptions := _core.exceptions():
        errstate.honour(exceptions, False)
    flops = 2 * math.sqrt(a.size * b.size * result.size)
    return result, flops * (4 if result.dtype.kind == "c" else 1)
