"""Callers' objects as NumPy arrays, with no copy where one can be avoided, and back."""

import importlib
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenon import _core
from tenon._operands.dtypes import BFLOAT16, DType, is_tensor, real_dtype
from tenon._types import Casting

Array = NDArray[Any]
Input = tuple[Array, bool]
"""An array, and whether it stands for its complex conjugate."""

_HOST_DEVICES = (1, 3, 11, 13)  # DLPack's numbers for CPU, pinned and managed memory


def _read_tensor(name: str, tensor: Any) -> Input:
    from tenon._operands.tensors import check_untracked

    check_untracked(name, tensor)
    try:
        return _core.read_tensor(tensor)
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read: {error}") from None


def _check_device(name: str, value: Any) -> None:
    device = value.__dlpack_device__()[0] if hasattr(value, "__dlpack_device__") else 1
    if device not in _HOST_DEVICES:
        raise TypeError(f"{name} is on a device of DLPack type {device}, but Tenon runs on the CPU")


class _Export:
    """Passes a DLPack capsule on to `numpy.from_dlpack`, and looks into it on the way."""

    is_bfloat16 = is_copy = False
    refusal: TypeError | None = None

    def __init__(self, export: Callable[..., object]) -> None:
        self._export = export

    def __dlpack__(self, **options: object) -> Any:
        capsule = self._export(**options)
        try:
            self.is_bfloat16, self.is_copy = _core.open_capsule(capsule)
        except TypeError as error:  # NumPy would take that for an old exporter's, and ask again
            self.refusal = error
            raise BufferError from None
        return capsule

    def array(self, name: str) -> Array:
        try:
            array = np.from_dlpack(self)
        except BufferError:
            if self.refusal:
                raise TypeError(f"{name} cannot be read: {self.refusal}") from None
            raise
        return (
            array.view(importlib.import_module("ml_dtypes").bfloat16) if self.is_bfloat16 else array
        )


def _export_without_copy(name: str, value: Any) -> Array:
    _check_device(name, value)
    refusal = f"{name} cannot promise to export its own memory, and not a copy"
    try:
        capsule = value.__dlpack__(max_version=(1, 0), copy=False)
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise ValueError(f"{refusal}: {error}") from None
    export = _Export(lambda **_: capsule)
    array = export.array(name)
    if export.is_copy:
        raise ValueError(refusal)
    return array


def read(name: str, value: Any) -> Input:
    if type(value) is np.ndarray:
        return value, False
    if is_tensor(value):
        return _read_tensor(name, value)
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(value, masked.MaskedArray):
        raise TypeError(f"{name} is a masked array, and Tenon would ignore its mask")
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value), False
    _check_device(name, value)
    return _Export(value.__dlpack__).array(name), False


def overrides(*values: object) -> bool:
    """Whether one overrides NumPy's functions, as Pint's quantities and Dask's arrays do."""
    plain = np.ndarray.__array_function__
    return any(getattr(type(x), "__array_function__", plain) is not plain for x in values)


def is_of_jax(value: object) -> bool:
    """An array or a tracer."""
    return isinstance(value, getattr(sys.modules.get("jax"), "Array", ()))


def read_operand(function: str, index: int, value: Any, anyway: bool) -> Array | None:
    """For the extension, which reads tensors itself. None if the value overrides the function."""
    name = "ab"[index] if function == "tensordot" else f"operand {index}"
    is_left = not anyway and (overrides(value) or is_of_jax(value))
    return None if is_left else read(f"{function}: {name}", value)[0]


def read_output(name: str, value: Any) -> Array:
    """A writable view of the caller's memory."""
    if is_tensor(value) and (value.is_conj() or value.is_neg()):
        raise ValueError(f"{name} has its conjugate or negative bit set; resolve that first")
    if (
        is_tensor(value)
        and value.is_inference()
        and not sys.modules["torch"].is_inference_mode_enabled()
    ):
        raise RuntimeError(f"{name} is an inference tensor, which only inference mode may write")
    if is_tensor(value) or isinstance(value, np.ndarray):
        array = read(name, value)[0]
    elif hasattr(value, "__dlpack__"):
        array = _export_without_copy(name, value)
    else:
        try:
            array = np.asarray(memoryview(value))
        except TypeError:
            raise TypeError(f"{name} must be an array, not {type(value).__name__}") from None
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return array


def resolved(x: Input) -> Array:
    """An array that NumPy can compute on."""
    array, conjugate = x
    if array.dtype == BFLOAT16:
        wide = np.empty(array.shape, np.float32)
        _core.copy(None, x, wide)
        return wide
    return np.conjugate(array) if conjugate else array


def usable(array: Array, dtype: DType) -> Array:
    """The array itself if Tenon can read it as this dtype, or else a copy that it can.

    An axis that is broadcast stays so, and real elements stay real.
    """
    if array.dtype.kind == "c" and dtype.kind != "c":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=2)
        array = array.real
    if _core.is_usable(array, dtype):
        return array
    distinct = array[(..., *(slice(None if stride else 1) for stride in array.strides))]
    own = dtype if array.dtype.kind in "cO" else real_dtype(dtype)
    copy = resolved((distinct, False)).astype(np.float64 if own == BFLOAT16 else own)
    return np.broadcast_to(copy, array.shape)


def _may_self_overlap(array: Array) -> bool:
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return array.size > 0
        span += stride * (extent - 1)
    return False


def write_back(name: str, target: Array, result: Array, casting: Casting = "unsafe") -> None:
    """Finish a call whose result could not be written straight to `target`."""
    if result is target:
        return
    if _may_self_overlap(target):
        raise ValueError(f"{name} may address one element twice: its strides are {target.strides}")
    if target.dtype == BFLOAT16:
        _core.copy(None, (np.asarray(result).astype(np.float64), False), target)
    else:
        np.copyto(target, result, casting=casting)


def written(out: Any) -> Any:
    """Return an output, after telling PyTorch's autograd that it has changed."""
    if is_tensor(out) and not out.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(out)
    return out


def like_inputs(result: Any, values: Iterable[object]) -> Any:
    """A new result as a PyTorch tensor, if any of the values is one."""
    if not any(map(is_tensor, values)):
        return result
    from tenon._operands.tensors import as_tensor

    return as_tensor(result)
