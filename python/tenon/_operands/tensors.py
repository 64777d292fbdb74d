"""PyTorch's tensors, and what it is doing with them. This is imported when Tenon meets one."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import empty_strided, get_num_threads, is_grad_enabled
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _is_any_autocast_enabled,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch._C._autograd import _profiler_enabled
from torch.autograd import forward_ad

from tenon._operands.dtypes import BFLOAT16, DType, is_bfloat16

__all__ = ["empty_strided", "get_num_threads", "is_grad_enabled"]

PLAIN_TYPES = frozenset((torch.Tensor, torch.nn.Parameter))

COMPUTE_TYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
DTYPES: dict[Any, DType] = {
    getattr(torch, name): np.dtype(name)
    for name in (*_NAMES.split(), "complex64", "complex128")
    if hasattr(torch, name)
} | {torch.bfloat16: BFLOAT16}
TORCH_DTYPES = {dtype: own for own, dtype in DTYPES.items()}


def numpy_dtype(dtype: Any) -> DType:
    if dtype not in DTYPES:
        raise TypeError(f"the dtype {dtype} is not supported")
    return DTYPES[dtype]


def is_eager() -> bool:
    """Whether nothing but reverse-mode autograd may stand between a call and its kernel."""
    return not (
        _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _get_tracing_state()
        or _is_torch_function_mode_enabled()
        or _is_any_autocast_enabled()
        or forward_ad._current_level >= 0
        or _profiler_enabled()
    )


def are_plain(values: Iterable[Any]) -> bool:
    return PLAIN_TYPES.issuperset(map(type, values))


def need_gradients(tensors: Iterable[Any]) -> bool:
    return bool(is_grad_enabled() and any(x.requires_grad for x in tensors))


def has_saving_hooks() -> bool:
    """Whether hooks would see what is saved for a backward pass, as in a checkpoint."""
    if top := getattr(torch._C._autograd, "_top_saved_tensors_default_hooks", None):
        return top(True) is not None
    try:  # before PyTorch 2.8
        with torch.autograd.graph.disable_saved_tensors_hooks(""):
            return False
    except RuntimeError:
        return True


def has_tangent(tensor: Any) -> bool:
    """A compiled graph enters the dual level behind the back of `forward_ad`."""
    return torch._unpack_dual(tensor, 0).tangent is not None


def check_device(name: str, tensor: Any, allowed: tuple[str, ...] = ("cpu",)) -> None:
    if tensor.device.type not in allowed:
        raise TypeError(f"{name} is on the device '{tensor.device}', but Tenon runs on the CPU")


def check_untracked(name: str, tensor: Any) -> None:
    """For the functions that are no operators of PyTorch's."""
    check_device(name, tensor)
    hint = "which only einsum, einsum_sum and tensordot support"
    if tensor.requires_grad and is_grad_enabled():
        raise TypeError(f"{name} requires gradients, {hint}; use .detach()")
    if forward_ad._current_level >= 0 and has_tangent(tensor):
        raise TypeError(f"{name} has a tangent, {hint}")
    if _are_functorch_transforms_active() or _get_tracing_state() or _is_in_graph():
        raise TypeError(f"{name} is being traced or transformed, {hint}")


def _is_in_graph() -> bool:
    """Other modes only watch, as a counter of flops does."""
    keys = torch._C._TorchDispatchModeKey
    return bool(_len_torch_dispatch_stack() and torch._C._get_dispatch_mode(keys.PROXY))


def as_tensor(result: Any) -> Any:
    array = np.asarray(result)
    if is_bfloat16(array.dtype):
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
