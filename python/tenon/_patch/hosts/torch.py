"""torch.einsum and torch.tensordot, in eager mode. Traces keep PyTorch's own."""

import functools
import importlib
import itertools
import math
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from tenon import _core
from tenon._operands.labels import joined, spell_out
from tenon._orders.paths import written_order
from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Memory, probe
from tenon._patch.refusals import Refusal, ask, attempt

LEAST_FLOPS = 50_000
"""Below this, looking the call up takes what Tenon would save."""

_TOO_SMALL = "too small to gain"

_Recipe = tuple[str, Any, list[int], float]
"""Subscripts whose output is in the order of PyTorch's result in memory, `optimize`, the way back
from that order if there is one to go, and the flops."""

_recipes = Memory()


def _backend() -> Any:
    """Some versions of PyTorch import it in their first einsum."""
    name = "torch.backends.opt_einsum"
    return sys.modules.get(name) or importlib.import_module(name)


@functools.cache
def _tensors() -> Any:
    """PyTorch is still being imported when this file is."""
    return importlib.import_module("tenon._operands.tensors")


def _objection(operands: Sequence[Any]) -> str | None:
    torch = sys.modules["torch"]
    if torch.compiler.is_compiling():
        return "the call is compiled"
    tensors = _tensors()
    if not tensors.is_eager():
        return "the call is traced, transformed, profiled or under autocast"
    for x in operands:
        if type(x) not in tensors.PLAIN_TYPES or not x.is_cpu:
            return "an operand is no plain tensor on the CPU"
        if x.layout is not torch.strided or x.is_nested or any(getattr(x, "names", ())):
            return "an operand is sparse, nested or named"
        # PyTorch has kernels for halves that Tenon lacks, and refuses a mix.
        if x.dtype != operands[0].dtype or x.dtype not in tensors.COMPUTE_TYPES:
            return f"an operand is of {x.dtype}"
        if tensors.has_tangent(x):
            return "an operand has a tangent"
    # A checkpoint's second pass must save what its first did, which may have been PyTorch's.
    if tensors.need_gradients(operands) and tensors.has_saving_hooks():
        return "hooks see what it saves"
    return None


def _is_small(a: Any, b: Any, subscripts: str = "") -> bool:
    """Told before all else, but only of plain tensors that nothing watches."""
    torch = sys.modules["torch"]
    if (
        type(a) is not torch.Tensor
        or type(b) is not torch.Tensor
        or torch.compiler.is_dynamo_compiling()
        or torch._C._is_torch_function_mode_enabled()
        or torch._C._get_tracing_state()
    ):
        return False
    flops = 2 * a.numel()
    if flops * b.numel() < LEAST_FLOPS:
        return True
    if flops >= LEAST_FLOPS or b.is_nested:
        return False
    first, _, second = subscripts.partition("->")[0].partition(",")
    for label, extent in zip(second, b.shape, strict=False):
        flops *= extent if label not in first else 1
    return bool(flops < LEAST_FLOPS) and f"{first}{second}".isalpha()


def _flops(subscripts: str, operands: Sequence[Any], path: Any) -> float:
    flops = recipes.outline(subscripts, [x.shape for x in operands], path, "quick")[1]
    if flops < LEAST_FLOPS:
        raise Refusal(_TOO_SMALL)
    return flops * (4 if operands[0].is_complex() else 1)


def own_order(count: int) -> Any:
    """`optimize` for so many operands. A program that turns opt_einsum off asks for their order."""
    is_written = count > 2 and _backend().is_available() and not _backend().enabled
    return written_order(count) if is_written else False


def _learn(subscripts: str, operands: Sequence[Any], strategy: str | None) -> _Recipe:
    """`strategy` is opt_einsum's, if PyTorch uses that."""
    torch = sys.modules["torch"]
    ours = own_order(len(operands))
    terms, output = ask(spell_out, subscripts, [x.ndim for x in operands])
    flops, theirs = _flops(joined(terms, output), operands, ours), None
    if strategy and len(operands) > 2:
        find_path = _backend().get_opt_einsum().contract_path
        path = ask(lambda: find_path(subscripts, *operands, optimize=strategy)[0])
        theirs = tuple(itertools.chain(*path))

    def call(*small: Any) -> Any:
        return torch._VF.einsum(subscripts, list(map(torch.from_numpy, small)), path=theirs).numpy()

    arrays = [attempt(_core.read_tensor, x)[0] for x in operands]
    like = probe(("torch", subscripts, theirs), call, arrays, most=math.inf)
    axes = like.axes if like else ()
    back = [axes.index(axis) for axis in range(len(axes))]
    ordered = joined(terms, "".join(output[axis] for axis in axes))
    return ordered, ours, [] if back == sorted(back) else back, flops


def _run(key: Hashable, operands: Sequence[Any], learn: Callable[[], _Recipe]) -> Outcome:
    key = key, *[(x.shape, x.stride(), x.dtype) for x in operands]
    recipe: _Recipe | str = _recipes.get(key) or _recipes.learn(key, learn)
    if isinstance(recipe, str):
        return recipe
    subscripts, path, back, flops = recipe
    keywords = {"optimize": path} if path else {}
    result = _core.einsum(subscripts, *operands, **keywords)
    return result.permute(back) if back else result, flops


def einsum(original: Any, subscripts: Any, *operands: Any) -> Outcome:
    if not isinstance(subscripts, str):
        subscripts, operands = attempt(_core.split_arguments, (subscripts, *operands))
    elif len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    if len(operands) == 2 and _is_small(operands[0], operands[1], subscripts):
        return _TOO_SMALL
    if reason := "it has one operand" if len(operands) < 2 else _objection(operands):
        return reason
    strategy = None
    if len(operands) > 2:
        backend = _backend()
        strategy = backend.strategy if backend.enabled and backend.is_available() else None
    return _run((subscripts, strategy), operands, lambda: _learn(subscripts, operands, strategy))


def tensordot(original: Any, a: Any, b: Any, dims: Any = 2, out: Any = None) -> Outcome:
    if _is_small(a, b):
        return _TOO_SMALL
    if reason := "it has out" if out is not None else _objection((a, b)):
        return reason
    are_lists = isinstance(dims, list | tuple) and all(isinstance(x, list | tuple) for x in dims)
    if not (are_lists or (type(dims) is int and dims >= 0)):
        return "dims is neither a count nor two lists"
    subscripts = attempt(_core.tensordot_subscripts, a.ndim, b.ndim, dims)
    return _run(
        subscripts, (a, b), lambda: (subscripts, False, [], _flops(subscripts, (a, b), False))
    )
