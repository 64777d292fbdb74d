"""torch.einsum and torch.tensordot, in eager mode. Traces and graphs keep PyTorch's own."""

import math
from collections.abc import Sequence
from typing import Any

from tenon import _core, _orders
from tenon._labels import spell_out
from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Memory, slowest_first

LEAST_FLOPS = 50_000
"""Below this, looking the call up takes what Tenon would save."""

_recipes = Memory()


def _objection(operands: Sequence[Any]) -> str | None:
    from tenon import _tensors  # PyTorch is still being imported when this file is

    if not _tensors.is_eager():
        return "the call is traced, transformed or under autocast"
    for x in operands:
        if type(x) not in _tensors.PLAIN_TYPES or not x.is_cpu:
            return "an operand is no plain tensor on the CPU"
        # PyTorch has kernels for halves that Tenon lacks, and refuses a mix.
        if x.dtype != operands[0].dtype or _tensors.numpy_dtype(x.dtype).char not in "fdFD":
            return f"an operand is of {x.dtype}"
        if _tensors.has_tangent(x):
            return "an operand has a tangent"
    return None


def _learn(
    original: Any, subscripts: str, operands: Sequence[Any]
) -> tuple[str, list[int], float] | str:
    """Subscripts whose output is in the order of PyTorch's result in memory, the way back from that
    order, and the flops."""
    import torch

    terms, output = spell_out(subscripts, [x.ndim for x in operands])
    inputs, shapes = ",".join(terms), [tuple(x.shape) for x in operands]
    flops = _orders.order_of(None, f"{inputs}->{output}", shapes, False, "quick").flops
    if flops < LEAST_FLOPS:
        return recipes.TOO_SMALL
    empty = [
        torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta") for x in operands
    ]
    axes = slowest_first(original(subscripts, *empty).stride())
    back = [axes.index(axis) for axis in range(len(axes))]
    factor = 4 if operands[0].is_complex() else 1
    return f"{inputs}->{''.join(output[axis] for axis in axes)}", back, factor * flops


def einsum(original: Any, subscripts: Any, *operands: Any) -> Outcome:
    if not isinstance(subscripts, str):
        subscripts, operands = _core.split_arguments((subscripts, *operands))
    elif len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    if reason := "it has one operand" if len(operands) < 2 else _objection(operands):
        return reason
    key = subscripts, *[(x.shape, x.stride(), x.dtype) for x in operands]
    recipe = _recipes.get(key) or _recipes.remember(key, _learn(original, subscripts, operands))
    if isinstance(recipe, str):
        return recipe
    subscripts, back, flops = recipe
    result = _core.einsum(subscripts, *operands)
    return result if back == sorted(back) else result.permute(back), flops


def tensordot(original: Any, a: Any, b: Any, dims: Any = 2, out: Any = None) -> Outcome:
    if reason := "it has out" if out is not None else _objection((a, b)):
        return reason
    if dims < 0 if isinstance(dims, int) else any(isinstance(x, int) for x in dims):
        return "dims is neither a count nor two lists"
    if 2 * a.numel() * b.numel() < LEAST_FLOPS:
        return recipes.TOO_SMALL
    result = _core.tensordot(a, b, dims)
    return result, math.sqrt(a.numel() * b.numel() * result.numel()) * (8 if a.is_complex() else 2)
