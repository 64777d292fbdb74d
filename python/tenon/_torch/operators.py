"""Registers tenon::einsum and tenon::einsum_backward with PyTorch's dispatcher.

Exported programs name them, so their schemas may only gain arguments that have defaults.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch._C import _functorch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.utils import flop_counter
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from tenon import _core
from tenon._operands import dtypes, tensors
from tenon._operands.labels import joined, spell_out, symbols
from tenon._operands.tensors import has_tangent, need_gradients
from tenon._orders.search import order_of
from tenon._torch.derivatives import attach, gradients_as_einsums, terms_of
from tenon._torch.orders import SCHEMA, for_extension

_library = torch.library.Library("tenon", "DEF")
_tags = (torch.Tag.pt2_compliant_tag,)
_library.define(f"einsum(str subscripts, Tensor[] operands, {SCHEMA}) -> Tensor", tags=_tags)
_library.define(
    "einsum_backward(str subscripts, Tensor[] operands, Tensor cotangent, bool[] wanted,"
    f" {SCHEMA}) -> Tensor[]",
    tags=_tags,
)
einsum = torch.ops.tenon.einsum.default
einsum_backward = torch.ops.tenon.einsum_backward.default


def _compute(subscripts: str, operands: Sequence[Any], *order: Any) -> Any:
    return _core.einsum_below(None, *for_extension(order, len(operands)), subscripts, *operands)


def _compute_backward(
    subscripts: str, operands: Sequence[Any], cotangent: Any, wanted: Sequence[bool], *order: Any
) -> list[Any]:
    problem = *for_extension(order, len(operands)), subscripts, tuple(operands), tuple(wanted), True
    return [x for x in _core.backward(None, *problem, cotangent, None, True) if x is not None]


def _fake(subscripts: str, operands: Sequence[Any], *_: Any) -> Any:
    terms, output = terms_of(subscripts, operands)
    extents: dict[str, Any] = {}
    for term, x in zip(terms, operands, strict=True):
        for label, extent in zip(term, x.shape, strict=True):
            if _is_one(extents.get(label, 1)):
                extents[label] = extent
            elif not _is_one(extent):
                message = f"einsum: the label {label!r} has two extents"
                torch._check(extent == extents[label], lambda text=message: text)
    given = [tensors.numpy_dtype(x.dtype) for x in operands]
    dtype = tensors.TORCH_DTYPES[dtypes.einsum_dtype(operands, given, subscripts)]
    like = next((x for x in operands if x.is_meta), operands[0])
    return like.new_empty([extents[label] for label in output], dtype=dtype)


def _is_one(extent: Any) -> bool:
    """PyTorch makes an extent of 1 a constant, unless that depends on data."""
    return isinstance(extent, int) and extent == 1


def _fake_backward(
    subscripts: str, operands: Sequence[Any], cotangent: Any, wanted: Sequence[bool], *_: Any
) -> list[Any]:
    return [x.new_empty(x.shape) for x in itertools.compress(operands, wanted)]


def _record(subscripts: str, operands: Sequence[Any], *order: Any) -> Any:
    # An outer level of torch.func may want either kind of derivative.
    with (
        torch.enable_grad(),
        forward_ad._set_fwd_grad_enabled(True),
        torch._C._AutoDispatchBelowAutograd(),
    ):
        result = einsum(subscripts, operands, *order)
    with enable_single_level_autograd_function():
        return attach((result, None), (subscripts, order, False, None), *operands)


def _differentiate(subscripts: str, operands: Sequence[Any], *order: Any) -> Any:
    if any(map(has_tangent, operands)):
        primals, tangents = zip(*(torch._unpack_dual(x, 0) for x in operands), strict=True)
        terms = [
            einsum(subscripts, [*primals[:i], tangent, *primals[i + 1 :]], *order)
            for i, tangent in enumerate(tangents)
            if tangent is not None
        ]
        # The graph gets the duals, since the gradients have tangents too.
        with forward_ad._set_fwd_grad_enabled(False):
            primal = _record(subscripts, operands, *order)
        return torch._make_dual(primal, functools.reduce(torch.add, terms), 0)
    if need_gradients(operands):
        return _record(subscripts, operands, *order)
    with torch._C._AutoDispatchBelowAutograd():
        return einsum(subscripts, operands, *order)


def _differentiate_backward(
    subscripts: str, operands: list[Any], cotangent: Any, *rest: Any
) -> Any:
    if need_gradients([cotangent, *operands]) or any(map(has_tangent, [cotangent, *operands])):
        return gradients_as_einsums(subscripts, operands, cotangent, *rest)
    with torch._C._AutoDispatchBelowAutograd():
        return einsum_backward(subscripts, operands, cotangent, *rest)


def _excluding(key: Any) -> Any:
    return torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key))


def _with_batch(subscripts: str, ranks: Sequence[int], batched: Sequence[bool]) -> str:
    """The subscripts with one more label, at the front of these operands and of the output."""
    terms, output = spell_out(subscripts, ranks)
    label = next(x for x in symbols() if not any(x in term for term in terms))
    terms = [label * has + term for has, term in zip(batched, terms, strict=True)]
    return joined(terms, label + output)


def _unsliced(order: Sequence[Any]) -> tuple[Any, ...]:
    """Slices name axes, which a batch moves. Tenon adds those that are needed."""
    return order[0], (), *order[2:]


def _vmap(subscripts: str, operands: Sequence[Any], *order: Any) -> Any:
    """`torch.library.register_vmap` fails below other transforms in PyTorch 2.5."""
    level = _functorch.maybe_current_level()
    unwrapped = [_functorch._unwrap_batched(x, level) for x in operands]
    batched = [dim is not None for _, dim in unwrapped]
    with _excluding(torch._C.DispatchKey.FuncTorchBatched):
        if not any(batched):
            return einsum(subscripts, operands, *order)
        moved = [x if dim is None else x.movedim(dim, 0) for x, dim in unwrapped]
        ranks = [x.ndim - has for x, has in zip(moved, batched, strict=True)]
        result = einsum(_with_batch(subscripts, ranks, batched), moved, *_unsliced(order))
    return _functorch._add_batch_dim(result, 0, level)


def _legacy_vmap(subscripts: str, operands: Sequence[Any], *order: Any) -> Any:
    """For the vmap behind `is_grads_batched`, whose levels count from 1. A tensor that lacks one
    gets an axis of extent 1."""
    levels = 0
    while any(map(_functorch.is_legacy_batchedtensor, operands)):
        levels += 1
        subscripts = _with_batch(subscripts, [x.ndim for x in operands], [True] * len(operands))
        operands = [torch._remove_batch_dim(x, levels, 1, 0) for x in operands]
    result = einsum(subscripts, operands, *_unsliced(order))
    for level in range(levels, 0, -1):
        result = torch._add_batch_dim(result, 0, level)
    return result


def _autocast(subscripts: str, operands: Sequence[Any], *order: Any) -> Any:
    """As for torch.einsum, it takes a sum of products to lower the precision."""
    terms, output = terms_of(subscripts, operands)
    summed = [
        {label for label, extent in zip(term, x.shape, strict=True) if not _is_one(extent)}
        - set(output)
        for term, x in zip(terms, operands, strict=True)
    ]
    if sum(map(len, summed)) > len(set().union(*summed)):
        dtype = torch.get_autocast_dtype("cpu")
        operands = [
            x.to(dtype) if x.is_floating_point() and x.itemsize < 8 else x for x in operands
        ]
    with _excluding(torch._C.DispatchKey.AutocastCPU):
        return einsum(subscripts, operands, *order)


def _flops(subscripts: str, shapes: Sequence[Any], *order: Any, **_: Any) -> int:
    """As PyTorch counts them: two for each multiply-add, real or complex."""
    spelled = joined(*spell_out(subscripts, [len(shape) for shape in shapes]))
    optimize, effort = for_extension(order, len(shapes))
    return round(order_of(None, spelled, shapes, optimize, effort).flops)


def _backward_flops(
    subscripts: str, shapes: Sequence[Any], _: Any, wanted: Sequence[bool], *order: Any, **__: Any
) -> int:
    return min(2, sum(wanted)) * _flops(subscripts, shapes, *order)


def join_flop_counters() -> None:
    """A counter copies the formulas when it is made, which may be before this file is imported."""
    for mode in _get_current_dispatch_mode_stack():
        counter = getattr(mode, "counter", mode)
        if isinstance(counter, flop_counter.FlopCounterMode):
            for packet in (einsum.overloadpacket, einsum_backward.overloadpacket):
                counter.flop_registry.setdefault(packet, flop_counter.flop_registry[packet])


_library.impl("einsum", _compute, "CPU")
_library.impl("einsum", _differentiate, "Autograd")
_library.impl("einsum", _autocast, "AutocastCPU")
_library.impl("einsum", _legacy_vmap, "Batched")
_library.impl("einsum", _vmap, "FuncTorchBatched")
torch.library.register_fake(einsum, _fake, lib=_library)
flop_counter.register_flop_formula(einsum.overloadpacket)(_flops)

_library.impl("einsum_backward", _compute_backward, "CPU")
_library.impl("einsum_backward", _differentiate_backward, "Autograd")
_library.impl("einsum_backward", gradients_as_einsums, "Batched")
_library.impl("einsum_backward", gradients_as_einsums, "FuncTorchBatched")
torch.library.register_fake(einsum_backward, _fake_backward, lib=_library)
flop_counter.register_flop_formula(einsum_backward.overloadpacket)(_backward_flops)
