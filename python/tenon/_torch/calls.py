"""The arguments of einsum, einsum_sum and tensordot: products, with PyTorch's operations around it.

torch.compile reads this file, and takes what `_constant` marks as given.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from tenon import _core
from tenon._operands import labels, tensors, terms
from tenon._torch import operators, orders
from tenon._torch.derivatives import record

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _constant(function: _Function) -> _Function:
    """`torch.compiler.assume_constant_result`, which would import the compiler."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def _frozen(value: Any) -> Any:
    """With no symbolic integer in it."""
    if isinstance(value, (list, tuple)):
        return tuple([_frozen(x) for x in value])
    is_integer = isinstance(value, (int, torch.SymInt)) and not isinstance(value, bool)
    return operator.index(value) if is_integer else value


@_constant
def _order(optimize: Any, effort: Any, subscripts: str, shapes: Any) -> orders.Order:
    return orders.for_operator(optimize, effort, subscripts, shapes)


@_constant
def _interleaved(lists: Sequence[Any], count: int) -> str:
    pairs = [x for term in lists[:count] for x in (None, term)]
    return _core.split_arguments((*pairs, *lists[count:]))[0]


@_constant
def _tensordot_subscripts(a: int, b: int, axes: Any) -> str:
    return _core.tensordot_subscripts(a, b, axes)


@_constant
def _diagonal_terms(subscripts: str, rank: int) -> str:
    """Spelled out if they take a diagonal and sum nothing, and else empty."""
    (term,), output = labels.spell_out(subscripts, [rank])
    return f"{term} {output}" if len(output) == len(set(term)) < len(term) else ""


def _diagonal(x: Any, term: str, output: str) -> Any:
    for label in output:
        while term.count(label) > 1:
            first, last = term.index(label), term.rindex(label)
            if x.shape[first] != x.shape[last]:
                raise ValueError(f"einsum: the label {label!r} has two extents")
            x = x.diagonal(0, first, last)
            term = term[:first] + term[first + 1 : last] + term[last + 1 :] + label
    return x.permute([term.index(label) for label in output])


def _product(
    session: object, subscripts: str, operands: list[Any], eager: bool, optimize: Any, effort: str
) -> Any:
    order = orders.OWN_ORDER
    if not (optimize is None or isinstance(optimize, bool)) or effort != "auto":
        is_plain = optimize is None or isinstance(optimize, (bool, str, list, tuple))
        shapes = [() if is_plain else x.shape for x in operands]
        order = _order(_frozen(optimize), effort, subscripts, _frozen(shapes))
    if eager:
        return record(session, subscripts, tuple(operands), order)
    if not torch.compiler.is_compiling():
        operators.join_flop_counters()
    return operators.einsum(subscripts, operands, *order)


def _as_operand(index: int, value: Any) -> Any:
    tensor = value if isinstance(value, torch.Tensor) else torch.as_tensor(np.array(value))
    tensors.check_device(f"einsum: operand {index}", tensor, ("cpu", "meta"))
    return tensor


def _is_number(value: Any, number: int) -> bool:
    return not isinstance(value, torch.Tensor) and value == number


def _kind(dtype: Any) -> int:
    """In the order of `torch.can_cast`, which `torch.compile` cannot trace."""
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype != torch.bool)


def _check_cast(source: Any, target: Any, casting: str) -> None:
    is_safe = torch.promote_types(source, target) == target
    allowed = {"safe": is_safe, "same_kind": _kind(source) <= _kind(target), "unsafe": True}
    if source != target and not allowed.get(casting, False):
        raise TypeError(f"einsum: cannot cast from {source} to {target} as '{casting}'")


def _with_keywords(
    session: object,
    subscripts: str,
    operands: list[Any],
    eager: bool,
    out: Any = None,
    dtype: Any = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
    alpha: Any = 1,
    beta: Any = 0,
    effort: str = "auto",
    progress: bool = False,
) -> Any:
    if out is not None and not isinstance(out, torch.Tensor):
        raise TypeError("einsum: out must be a tensor if PyTorch is to see the call")
    if out is None and not _is_number(beta, 0):
        raise ValueError("einsum: beta is not 0, but there is no out")
    if dtype is None and out is not None:
        dtype = functools.reduce(torch.promote_types, [x.dtype for x in (*operands, out)])
    if dtype is not None:
        dtype = dtype if isinstance(dtype, torch.dtype) else tensors.TORCH_DTYPES[np.dtype(dtype)]
        for x in operands:
            _check_cast(x.dtype, dtype, casting)
        operands = [x.to(dtype) for x in operands]
    diagonal = _diagonal_terms(subscripts, operands[0].ndim) if len(operands) == 1 else ""
    if diagonal and out is None and order in ("K", "k", None):
        result = _diagonal(operands[0], *diagonal.split(" "))
    else:
        result = _product(session, subscripts, operands, eager, optimize, effort)
    result = result if dtype is None else result.to(dtype)
    if _is_number(alpha, 0):
        result = torch.where(torch.tensor(False), result, result.new_zeros(()))
    elif not _is_number(alpha, 1):
        result = result * alpha
    if out is not None:
        _check_cast(result.dtype, out.dtype, casting)
        if not torch.jit.is_tracing() and out.shape != result.shape:
            raise ValueError(f"einsum: out has shape {tuple(out.shape)}, not {tuple(result.shape)}")
        return out.copy_(result if _is_number(beta, 0) else result + beta * out.clone())
    backwards = list(range(result.ndim))[::-1]
    return (
        result.permute(backwards).contiguous().permute(backwards) if order in ("F", "f") else result
    )


def evaluate(
    session: object, subscripts: str, operands: Sequence[Any], eager: bool, keywords: dict[str, Any]
) -> Any:
    """An `eager` call's operands are known to be readable."""
    if eager and not keywords and len(operands) > 1 and tensors.are_plain(operands):
        return record(session, subscripts, tuple(operands), orders.OWN_ORDER)
    given = [_as_operand(index, value) for index, value in enumerate(operands)]
    return _with_keywords(session, subscripts, given, eager, **keywords)


def einsum(*arguments: Any, **keywords: Any) -> Any:
    if len(arguments) == 2 and isinstance(arguments[1], (list, tuple)):
        arguments = labels.unpacked(*arguments)
    if isinstance(arguments[0], str):
        return evaluate(None, arguments[0], arguments[1:], False, keywords)
    end = len(arguments) // 2 * 2
    subscripts = _interleaved(_frozen(arguments[1::2] + arguments[end:]), end // 2)
    return evaluate(None, subscripts, arguments[:end:2], False, keywords)


def tensordot(session: object, a: Any, b: Any, axes: Any, dims: Any, out: Any) -> Any:
    a, b = _as_operand(0, a), _as_operand(1, b)
    axes = axes if dims is None else dims
    axes = labels.listed_axes(axes) if isinstance(axes, torch.Tensor) else axes
    subscripts = _tensordot_subscripts(a.ndim, b.ndim, _frozen(axes))
    return _with_keywords(session, subscripts, [a, b], False, out)


def einsum_sum(session: object, listed: Any, out: Any, beta: Any) -> Any:
    given = [
        (x.coefficient, x.subscripts, [_as_operand(i, y) for i, y in enumerate(x.operands)])
        for x in terms.read(listed)
    ]
    if out is not None and not isinstance(out, torch.Tensor):
        raise TypeError("einsum_sum: out must be a tensor if PyTorch is to see the call")
    if out is None and not _is_number(beta, 0):
        raise ValueError("einsum_sum: beta is not 0, but there is no out")
    dtypes = [y.dtype for x in given for y in x[2]] + ([] if out is None else [out.dtype])
    dtype = functools.reduce(torch.promote_types, dtypes)
    total = terms.added(
        [(c, _with_keywords(session, s, x, False, dtype=dtype)) for c, s, x in given]
    )
    if out is None:
        return total
    _check_cast(total.dtype, out.dtype, "safe")
    if total.ndim != out.ndim:
        raise ValueError(f"einsum_sum: out has {out.ndim} axes, but the terms have {total.ndim}")
    return out.copy_(total if _is_number(beta, 0) else total + beta * out.clone())


def _einsum_sum(terms: Any, out: Any = None, beta: Any = 0) -> Any:
    return einsum_sum(None, terms, out, beta)


def _einsum_in(session: object, arguments: Sequence[Any], *values: Any) -> Any:
    names = "out", "dtype", "order", "casting", "optimize", "alpha", "beta", "effort"
    return einsum(*arguments, **{name: values[i] for i, name in enumerate(names)})


def _tensordot(a: Any, b: Any, axes: Any = 2, *, dims: Any = None, out: Any = None) -> Any:
    return tensordot(None, a, b, axes, dims, out)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def untraced(builtin: Callable[..., Any], arguments: Any, keywords: dict[str, Any]) -> Any:
    """For what has no operator. The public torch.compiler.disable would import the compiler."""
    return builtin(*arguments, **keywords)


ENTRIES: dict[str, Callable[..., Any]] = {
    "einsum": einsum,
    "einsum_in": _einsum_in,
    "einsum_sum": _einsum_sum,
    "einsum_sum_in": einsum_sum,
    "tensordot": _tensordot,
    "tensordot_in": tensordot,
}
"""For each function of the extension, one that takes the same arguments."""
