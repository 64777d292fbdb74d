"""The calls that the extension cannot run as they are.

Each function here converts its arguments, copying only the arrays that need it, and calls its
namesake in the extension again; or it says why it cannot.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tenon import _core

Array = NDArray[Any]
DType = np.dtype[Any]

_DTYPES = tuple(map(np.dtype, ("float32", "float64", "complex64", "complex128")))


def _input(name: str, value: ArrayLike) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, and Tenon would ignore its mask")
    return np.asarray(value)


def _output(name: str, value: object) -> Array:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(value).__name__}")
    if not value.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return _input(name, value)


def _kernel_dtype(operation: str, dtype: DType) -> DType:
    """The native-endian form of a dtype that has kernels."""
    for supported in _DTYPES:
        if dtype.type is supported.type:
            return supported
    names = ", ".join(map(str, _DTYPES))
    raise TypeError(f"{operation}: cannot compute in {dtype}; cast to one of {names}")


def _usable(array: Array, dtype: DType) -> Array:
    """The array itself if Tenon can use it as this dtype, or else a copy."""
    return (
        array if array.dtype.type is dtype.type and _core.is_usable(array) else array.astype(dtype)
    )


def _write_back(name: str, target: Array, result: Array) -> None:
    """Finish a call that ran on `_usable(target)`."""
    if result is target:
        return
    if _may_self_overlap(target):
        raise ValueError(f"{name} may address one element twice: its strides are {target.strides}")
    target[...] = result


def _may_self_overlap(array: Array) -> bool:
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return array.size > 0
        span += stride * (extent - 1)
    return False


def einsum(subscripts: object, /, *operands: ArrayLike, out: object = None) -> Any:
    if not isinstance(subscripts, str):
        raise TypeError(f"einsum: the subscripts must be a str, not {type(subscripts).__name__}")
    if not 1 <= len(operands) <= 2:
        raise ValueError(f"einsum: takes one or two operands, not {len(operands)}")
    inputs = [_input(f"einsum: operand {i}", x) for i, x in enumerate(operands)]
    dtype = np.result_type(*(x.dtype for x in inputs))
    if out is None:
        dtype = _kernel_dtype("einsum", dtype)
        return _core.einsum(subscripts, *(_usable(x, dtype) for x in inputs))

    target = _output("einsum: out", out)
    if not np.can_cast(dtype, target.dtype, "safe"):
        raise TypeError(f"einsum: cannot safely cast the {dtype} result to out's {target.dtype}")
    dtype = _kernel_dtype("einsum", target.dtype)
    inputs = [_usable(x, dtype) for x in inputs]
    result = _core.einsum(subscripts, *inputs, out=_usable(target, dtype))
    _write_back("einsum: out", target, result)
    return out


def axpby(alpha: complex, x: ArrayLike, beta: complex, y: object) -> object:
    source, target = _input("axpby: x", x), _output("axpby: y", y)
    dtype = _kernel_dtype("axpby", target.dtype)
    if not np.can_cast(source.dtype, dtype, "same_kind"):
        raise TypeError(f"axpby: cannot cast x from {source.dtype} to y's {dtype}")
    source = _usable(source, dtype)
    try:
        source = np.broadcast_to(source, target.shape)
    except ValueError:
        message = f"axpby: cannot broadcast x of shape {source.shape} to y's {target.shape}"
        raise ValueError(message) from None
    _write_back("axpby: y", target, _core.axpby(alpha, source, beta, _usable(target, dtype)))
    return y
