"""Sums of terms that the extension cannot take as they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._api import entries, fallback
from tenon._operands import arrays, dtypes, labels, terms
from tenon._operands.terms import Term


def _is_tracked(values: Sequence[Any]) -> bool:
    """Whether PyTorch must see the call."""
    found = [x for x in values if dtypes.is_tensor(x)]
    if not found:
        return False
    from tenon._operands import tensors

    is_plain = tensors.is_eager() and tensors.are_plain(found) and all(x.is_cpu for x in found)
    return not is_plain or tensors.need_gradients(found)


def _einsum(session: object, subscripts: str, operands: Sequence[Any], dtype: Any) -> Any:
    keywords = None, dtype, "K", "unsafe", False, 1, 0, "auto", False
    return entries.einsum_in(session, (subscripts, *operands), *keywords)


def _one_by_one(session: object, given: list[Term], dtype: Any) -> Any:
    products = [(x.coefficient, _einsum(session, x.subscripts, x.operands, dtype)) for x in given]
    return terms.added(products)


def _dtype_of(given: list[Term], own: list[Any], target: arrays.Array | None, beta: Any) -> Any:
    values = [y for x in given for y in x.operands]
    dtype = dtypes.einsum_dtype(values, own if target is None else [*own, target.dtype], None)
    for scalar in (*(x.coefficient for x in given), beta):
        is_wider = isinstance(scalar, complex) and dtype.kind != "c"
        if not dtype.hasobject and (is_wider or _core.kernel_dtype(dtype, scalar) is None):
            dtype = dtypes.with_scalars(dtype, scalar, 1, target is not None)
    if target is not None and not dtypes.can_cast(
        values, dtype, target.dtype.newbyteorder("="), False
    ):
        raise TypeError(f"einsum_sum: cannot cast the {dtype} result to out's {target.dtype}")
    return dtype


def _in_library(
    session: object, given: list[Term], target: arrays.Array | None, beta: Any, dtype: Any
) -> Any:
    plain: dict[int, arrays.Array] = {}  # an operand that is copied stays one array
    listed = []
    for coefficient, subscripts, operands in given:
        for x in operands:
            if id(x) not in plain:
                array, conjugate = arrays.read("einsum_sum: an operand", x)
                plain[id(x)] = arrays.usable(np.conjugate(array) if conjugate else array, dtype)
        found = [plain[id(x)] for x in operands]
        if any(map(dtypes.is_tensor, operands)):
            subscripts = labels.joined(*labels.spell_out(subscripts, [x.ndim for x in found]))
        listed.append((coefficient, subscripts, *found))
    if target is None or (target.dtype == dtype and _core.is_usable(target, dtype)):
        return _core.add_terms(session, tuple(listed), target, beta, dtype)
    total = _core.add_terms(session, tuple(listed), None, 0, dtype)
    return total if total is NotImplemented else fallback.add_into(target, total, beta)


def einsum_sum(session: object, listed: Sequence[Any], out: Any, beta: Any) -> Any:
    given = terms.read(listed)
    operands = [y for x in given for y in x.operands]
    if _is_tracked([*operands, *(x.coefficient for x in given), out, beta]):
        from tenon._torch import calls

        return calls.einsum_sum(session, listed, out, beta)
    beta = dtypes.number("beta", beta, "einsum_sum")
    if out is None and beta != 0:
        raise ValueError("einsum_sum: beta is not 0, but there is no out")
    if arrays.overrides(*operands):
        if out is not None:
            raise TypeError("einsum_sum: an operand overrides NumPy's einsum, and there is an out")
        return _one_by_one(session, given, None)
    target = None if out is None else arrays.read_output("einsum_sum: out", out)
    own = [
        arrays.read(f"einsum_sum: term {i}: operand {j}", y)[0].dtype
        for i, x in enumerate(given)
        for j, y in enumerate(x.operands)
    ]
    if not any(x.hasobject for x in own):
        for i, x in enumerate(given):
            number = dtypes.number(f"the coefficient of term {i}", x.coefficient, "einsum_sum")
            number = number if target is None else dtypes.whole(number, target.dtype)
            given[i] = x._replace(coefficient=number)
    dtype = _dtype_of(given, own, target, beta)
    beta = dtypes.whole(beta, dtype)
    native = _core.kernel_dtype(dtype)
    result = NotImplemented if native is None else _in_library(session, given, target, beta, native)
    if result is NotImplemented:
        result = _one_by_one(session, given, dtype)
        result = result if target is None else fallback.add_into(target, result, beta)
    if out is not None:
        return arrays.written(out)
    return result if dtypes.is_tensor(result) else arrays.like_inputs(result, operands)
