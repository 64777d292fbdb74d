"""What the operands' own library says of dtypes, and what scalars do to them."""

import collections
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenon._operands.labels import spell_out

DType = np.dtype[Any]

BFLOAT16 = np.dtype([("bfloat16", np.uint16)], align=True)
"""Stands for PyTorch's, which so needs no ml_dtypes. NumPy refuses to compute on it."""


def is_tensor(value: object) -> bool:
    """Whether it is a PyTorch tensor. There can be none until the caller imports PyTorch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_bfloat16(dtype: DType) -> bool:
    return dtype == BFLOAT16 or dtype.type.__name__ == "bfloat16"


def real_dtype(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def _promote_in_torch(dtypes: Sequence[DType]) -> DType:
    """PyTorch has no rule for some pairs of integers, so floats come first."""
    torch = sys.modules["torch"]
    ordered = sorted(set(dtypes), key=lambda x: (x.kind in "biu", x.name))
    try:
        own = [torch.bfloat16 if is_bfloat16(x) else getattr(torch, x.name) for x in ordered]
        name = str(functools.reduce(torch.promote_types, own)).removeprefix("torch.")
    except (AttributeError, RuntimeError):
        return np.result_type(*(np.float32 if is_bfloat16(x) else x for x in ordered))
    return BFLOAT16 if name == "bfloat16" else np.dtype(name)


def _sums_within_an_operand(subscripts: str, operands: Sequence[Any]) -> bool:
    terms, output = spell_out(subscripts, [x.ndim for x in operands])
    if len(terms) == 1:
        return not set(terms[0]) <= set(output)
    holders = collections.Counter(
        label
        for term, x in zip(terms, operands, strict=True)
        for label in {label for label, extent in zip(term, x.shape, strict=True) if extent != 1}
    )
    return any(count == 1 and label not in output for label, count in holders.items())


def _has_numpy_dtypes(value: object) -> bool:
    """Whether it is of a library such as JAX, which promotes them by rules of its own."""
    return hasattr(value, "__array_namespace__") and isinstance(
        getattr(value, "dtype", 0), np.dtype
    )


def promote(operands: Sequence[Any], dtypes: Sequence[DType]) -> DType:
    if len(set(dtypes)) == 1:
        return dtypes[0] if dtypes[0].isnative else dtypes[0].newbyteorder()
    if (operands and all(map(is_tensor, operands))) or BFLOAT16 in dtypes:
        return _promote_in_torch(dtypes)
    if len(set(map(type, operands))) == 1 and _has_numpy_dtypes(operands[0]):
        promoted: DType = np.dtype(operands[0].__array_namespace__().result_type(*dtypes))
        return promoted
    return np.result_type(*dtypes)


def einsum_dtype(operands: Sequence[Any], dtypes: Sequence[DType], subscripts: str | None) -> DType:
    """`dtypes` ends with that of `out`, if there is one. With `subscripts`, sums may be widened."""
    common, tensors = promote(operands, dtypes[: len(operands)]), all(map(is_tensor, operands))
    if len(dtypes) > len(operands):  # JAX would narrow an `out` of 64 bits
        return promote(operands if tensors else (), (common, dtypes[-1]))
    if (
        tensors
        and common.kind in "biu"
        and subscripts
        and _sums_within_an_operand(subscripts, operands)
    ):
        return np.dtype(np.uint64 if common == np.uint64 else np.int64)  # as torch.sum does
    return common


def can_cast(operands: Sequence[Any], source: DType, target: DType, same_kind: bool) -> bool:
    """Whether the cast is within its kind, if that will do, or is a promotion."""
    x, y = (np.dtype(np.float16) if is_bfloat16(t) else t for t in (source, target))
    if x.kind not in "biufc" or y.kind not in "biufc":
        return False
    if is_bfloat16(source) and is_bfloat16(target):
        return True
    if same_kind and np.can_cast(x, y, "same_kind"):
        return True
    try:
        return promote(operands, (source, target)) == target
    except TypeError:
        return False


def number(name: str, value: Any, function: str = "einsum") -> int | float | complex:
    """A Python number, so that it does not widen the operands' precision."""
    item = value.item() if hasattr(value, "item") else value
    if not isinstance(item, int | float | complex):
        raise TypeError(f"{function}: {name} must be a number, not {type(value).__name__}")
    return item.real if item.imag == 0 else item


def whole(scalar: Any, dtype: DType) -> Any:
    """A scalar for an output of this dtype. A float that is whole leaves integers exact."""
    return (
        int(scalar)
        if dtype.kind in "biu" and isinstance(scalar, float) and scalar.is_integer()
        else scalar
    )


def with_scalars(dtype: DType, alpha: complex, beta: complex, has_out: bool) -> DType:
    scalars = [whole(x, dtype) if has_out else x for x in (alpha, beta) if x not in (0, 1)]
    kinds = [type(x)(1) for x in scalars]  # NumPy 1 would go by their values
    return np.result_type(np.float32 if is_bfloat16(dtype) else dtype, *kinds)
