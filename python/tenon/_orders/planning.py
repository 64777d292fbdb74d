"""From a call's arguments, or from a saved plan, to a `Plan`."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from tenon import _core
from tenon._operands import arrays
from tenon._operands.labels import joined, symbols
from tenon._orders.files import Saved
from tenon._orders.paths import SlicedPath, written_order
from tenon._orders.plan import Plan
from tenon._types import Effort, Optimize, Semiring

_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}  # by DLPack's codes


class Request(NamedTuple):
    dtype: DTypeLike | None
    optimize: Optimize | SlicedPath
    effort: Effort = "auto"
    progress: bool = False
    semiring: Semiring = None
    min_parts: int = 1


def _plan(
    session: object,
    arguments: Sequence[Any],
    shapes: bool,
    request: Request,
    constants: Sequence[int] = (),
    order_only: bool = False,
) -> Plan:
    if operator.index(request.min_parts) < 1:
        raise ValueError(f"min_parts must be at least 1, not {request.min_parts}")
    dtype = float if shapes and request.dtype is None else request.dtype
    order: Any = request.optimize
    options = dtype, order, request.effort, request.progress, shapes, order_only
    numbers = np.array(constants, np.int32).tobytes() if constants else b""
    parts = request.min_parts if request.min_parts > 1 else 0
    return Plan(*_core.plan(session, tuple(arguments), *options, request.semiring, parts, numbers))


def _numbers(constants: Iterable[int], count: int) -> tuple[int, ...]:
    given = [operator.index(i) for i in constants]
    for i in given:
        if not -count <= i < count:
            raise ValueError(f"plan: constants has {i}, but there are {count} operands")
    numbers = tuple(sorted({i % count for i in given}))
    if len(numbers) == count:
        raise ValueError("plan: every operand is a constant, so call einsum once instead")
    return numbers


def _kept(description: tuple[Any, ...], dtypes: Sequence[Any]) -> tuple[Any, list[int]]:
    """A tensor that the library keeps, and its labels. A pickle keeps it row-major too."""
    memory, (code, bits), shape, strides, labels = description
    dtype = (
        np.dtype(f"{_KINDS[code]}{bits // 8}")
        if code in _KINDS
        else next(x for x in dtypes if x.kind == "V")
    )
    axes = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    return memory.view(dtype).reshape([shape[i] for i in axes]), [labels[i] for i in axes]


def _fold(session: object, whole: Plan, operands: Sequence[Any], request: Request) -> Plan:
    """`whole` has the library's account of the rest in place of a HeldPlan. That is planned as any
    einsum, so it takes operands of any strides."""
    rest: Any = whole._held
    described, path, slices = rest
    *terms, output = _core.parse(whole.subscripts, tuple(map(len, whole.shapes)), False)
    variables = [i for i in range(len(terms)) if i not in whole.constants]
    dtypes = [whole.dtype, *(x.dtype for x in operands)]
    kept, labels = map(list, zip(*(_kept(x, dtypes) for x in described), strict=True))
    before = [*(terms[i] for i in variables), *(x[-1] for x in described)]
    labels = [list(terms[i]) for i in variables] + labels
    slices = tuple((i, labels[i].index(before[i][axis]), n) for i, axis, n in slices)
    for label, extent in zip(output, whole.shape, strict=True):
        if extent < 2:  # the library keeps no such axis
            kept[-1] = kept[-1][..., None][..., :extent]
            labels[-1].append(label)
    symbol = dict(zip(dict.fromkeys(x for term in labels for x in term), symbols(), strict=False))
    *inputs, result = ("".join(map(symbol.__getitem__, term)) for term in (*labels, output))
    given = [*(operands[i] for i in variables), *kept]
    order = SlicedPath.exactly(path, slices, [x.shape for x in given])
    shapes = [x.shape for x in given]
    plan = _plan(session, (joined(inputs, result), *shapes), True, request._replace(optimize=order))
    return whole._with(_held=plan._held, _kept=tuple(kept), parts=plan.parts)


def make(
    session: object,
    arguments: Sequence[Any],
    shapes: bool,
    constants: Iterable[int] | None,
    request: Request,
) -> Plan:
    if constants is None:
        return _plan(session, arguments, shapes, request)
    subscripts, given = _core.split_arguments(arguments)
    numbers = _numbers(constants, len(given))
    if not numbers:
        return _plan(session, arguments, shapes, request)
    operands = list(given)
    for i in range(len(given)):
        if i in numbers or not shapes:
            array, conjugate = arrays.read(f"plan: operand {i}", given[i])
            operands[i] = np.conjugate(array) if conjugate else array
    if shapes:
        dtype = (
            np.result_type(*(operands[i] for i in numbers))
            if request.dtype is None
            else request.dtype
        )
        blank = np.zeros((), dtype)
        operands = [
            x if i in numbers else np.broadcast_to(blank, x) for i, x in enumerate(operands)
        ]
    checked = request._replace(optimize=written_order(len(given)))
    dtype = _plan(session, (subscripts, *operands), False, checked, order_only=True).dtype
    request = request._replace(dtype=dtype)
    # What is kept must not depend on the others' strides. These pages are never touched.
    operands = [x if i in numbers else np.empty(x.shape, dtype) for i, x in enumerate(operands)]
    whole = _plan(session, (subscripts, *operands), False, request, numbers)
    return _fold(session, whole._with(constants=numbers), operands, request._replace(min_parts=1))


def _with_given_slices(session: object, shapes: Sequence[Any], request: Request) -> Plan:
    """Row-major operands may need more slices than those that the plan was made for, such as
    broadcast ones. It is then left to each call to plan for its own."""
    order = _plan(session, shapes, True, request, order_only=True)
    plan = _plan(session, shapes, True, request)
    return plan if plan._slices == order._slices else order


def restore(session: object, saved: Saved, constants: Sequence[Any]) -> Plan:
    if len(constants) != len(saved.constants):
        counts = f"{len(saved.constants)} constants after the file, not {len(constants)}"
        raise ValueError(f"load_plan: the plan takes {counts}")
    given = dict(zip(saved.constants, constants, strict=True))
    operands = [given.get(i, shape) for i, shape in enumerate(saved.shapes)]
    for i, shape in enumerate(saved.shapes):
        if i in given and tuple(np.shape(given[i])) != shape:
            raise ValueError(f"load_plan: operand {i} has shape {np.shape(given[i])}, not {shape}")
    order = SlicedPath.exactly(saved.path, saved.slices, saved.shapes)
    request = Request(saved.dtype, order, semiring=saved.semiring)
    arguments = saved.subscripts, *operands
    try:
        if constants:
            plan = make(session, arguments, True, saved.constants, request)
        else:
            plan = _with_given_slices(session, arguments, request)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"load_plan: the file's plan is invalid: {error}") from None
    return plan._with(strip_exponent=saved.strip_exponent)


def divided(plan: Plan, parts: int) -> Plan:
    """One that runs as the plan does, with at least so many parts if it can. It tells of no slices,
    and does not round to 16 bits."""
    session, subscripts, shapes, dtype, path, slices, _, semiring = plan._held.recipe()
    order = SlicedPath.exactly(path, slices, shapes)
    dtype = np.float32 if dtype.itemsize == 2 and dtype.kind in "fV" else dtype
    request = Request(dtype, order, semiring=semiring, min_parts=parts)
    own = _plan(session, (subscripts, *shapes), True, request)
    return plan._with(_held=own._held, parts=own.parts)
