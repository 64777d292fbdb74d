"""Callers' objects as NumPy arrays, with no copy where one can be avoided, and back."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tenon import _core

Array = NDArray[Any]
DType = np.dtype[Any]
Input = tuple[Array, bool]
"""An array, and whether it stands for its complex conjugate."""

_KERNEL_DTYPES = {t: np.dtype(t) for t in (np.float32, np.float64, np.complex64, np.complex128)}
_HOST_DEVICES = (1, 3, 11, 13)  # DLPack's numbers for CPU, pinned and managed memory


def is_tensor(value: object) -> bool:
    """Whether it is a PyTorch tensor. There can be none until the caller imports PyTorch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _read_tensor(name: str, tensor: Any) -> Input:
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise TypeError(f"{name} requires gradients, which Tenon cannot record; use .detach()")
    if tensor.device.type != "cpu":
        raise TypeError(f"{name} is on the device '{tensor.device}', but Tenon runs on the CPU")
    tensor = tensor.detach().resolve_neg()
    conjugate = tensor.is_conj()
    try:
        return (tensor.conj() if conjugate else tensor).numpy(), conjugate
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read: {error}") from None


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
    device = value.__dlpack_device__()[0]
    if device not in _HOST_DEVICES:
        raise TypeError(f"{name} is on a device of DLPack type {device}, but Tenon runs on the CPU")
    return np.from_dlpack(value), False


def read_output(name: str, value: Any) -> Array:
    """A writable view of the caller's memory."""
    if is_tensor(value):
        if value.is_conj() or value.is_neg():
            raise ValueError(f"{name} has its conjugate or negative bit set; resolve that first")
    elif not hasattr(value, "__dlpack__"):
        try:
            value = memoryview(value)
        except TypeError:
            raise TypeError(f"{name} must be an array, not {type(value).__name__}") from None
    array = read(name, value)[0]
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    return array


def resolved(x: Input) -> Array:
    return np.conjugate(x[0]) if x[1] else x[0]


def kernel_dtype(dtype: DType) -> DType | None:
    """The native-endian form of a dtype that has kernels."""
    return _KERNEL_DTYPES.get(dtype.type)


def usable(array: Array, dtype: DType) -> Array:
    """The array itself if Tenon can use it as this dtype, or else a copy."""
    same = array.dtype.type is dtype.type and _core.is_usable(array)
    return array if same else array.astype(dtype)


def _may_self_overlap(array: Array) -> bool:
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < span:
            return array.size > 0
        span += stride * (extent - 1)
    return False


def write_back(name: str, target: Array, result: Array) -> None:
    """Finish a call that ran on a stand-in for `target`."""
    if result is target:
        return
    if _may_self_overlap(target):
        raise ValueError(f"{name} may address one element twice: its strides are {target.strides}")
    np.copyto(target, result, casting="unsafe")


def written(out: Any) -> Any:
    """Return an output, after telling PyTorch's autograd that it has changed."""
    if is_tensor(out) and not out.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(out)
    return out


def like_inputs(result: Any, values: Iterable[object]) -> Any:
    """A new result as a PyTorch tensor, if any of the values is one."""
    if "torch" in sys.modules and any(type(v) is not np.ndarray and is_tensor(v) for v in values):
        return sys.modules["torch"].from_numpy(np.asarray(result))
    return result
