"""The derivatives of einsum on tensors."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from tenon import _core, _orders
from tenon._labels import spell_out


class Call(NamedTuple):
    subscripts: str
    eager: bool
    """Otherwise it came through the dispatcher, and `optimize` is the operator's flat path."""
    session: object
    optimize: Any
    effort: Any


@functools.lru_cache(maxsize=1024)
def terms_for(subscripts: str, ranks: tuple[int, ...]) -> tuple[list[str], str]:
    inputs, arrow, output = subscripts.partition("->")
    checked = f"{inputs}->...{output}" if arrow and "." not in output else subscripts
    _orders.order_of(None, checked, [(1,) * rank for rank in ranks], False, "quick")
    return spell_out(subscripts, list(ranks))


def terms_of(subscripts: str, operands: Sequence[Any]) -> tuple[list[str], str]:
    """The labels of each operand and of the output, which may leave out an ellipsis to sum it."""
    return terms_for(subscripts, tuple(x.ndim for x in operands))


def for_library(subscripts: str, operands: Sequence[Any]) -> str:
    if "." not in subscripts:
        return subscripts
    terms, output = terms_of(subscripts, operands)
    return f"{','.join(terms)}->{output}"


def _spread(gradient: Any, labels: list[str], term: str, like: Any) -> Any:
    """Gives a gradient with some of an operand's labels that operand's axes and dtype."""
    if gradient.is_complex() and not like.is_complex():
        gradient = gradient.real
    extents = dict(zip(term, like.shape, strict=True))
    gradient = gradient.to(like.dtype)
    for axis, label in enumerate(extents):
        gradient = gradient if label in labels else gradient.unsqueeze(axis)
    gradient, axes = gradient.expand(list(extents.values())), [term.index(x) for x in extents]
    for axis, label in enumerate(term):
        if axis != term.index(label):
            place = axes.index(term.index(label))
            gradient = torch.diag_embed(gradient.movedim(place, -1))
            axes += [axes.pop(place), axis]
    return gradient.permute([axes.index(axis) for axis in range(len(term))]).contiguous()


def gradients_as_einsums(
    subscripts: str, operands: Sequence[Any], cotangent: Any, wanted: Sequence[bool], path: Any
) -> list[Any]:
    """The wanted gradients, each as an einsum of its own, which can be transformed in turn."""
    terms, output = terms_of(subscripts, operands)
    gradients = []
    for i in (i for i, is_wanted in enumerate(wanted) if is_wanted):
        others = [j for j in range(len(terms)) if j != i]
        inputs = ",".join([output, *(terms[j] for j in others)])
        extents = dict(zip(terms[i], operands[i].shape, strict=True))
        labels = [label for label, extent in extents.items() if label in inputs and extent != 1]
        factors = [cotangent, *(operands[j].conj() for j in others)]
        gradient = torch.ops.tenon.einsum.default(f"{inputs}->{''.join(labels)}", factors, [])
        gradients.append(_spread(gradient, labels, terms[i], operands[i]))
    return gradients


class Einsum(_SingleLevelFunction):  # type: ignore[misc]
    """Like the node of a built-in operator, it is for one level of torch.func's transforms."""

    @staticmethod
    def forward(ctx: Any, call: Call, *operands: Any) -> Any:
        ctx.call, tape = call, None
        subscripts, eager, session, optimize, effort = call
        if not eager:
            with (
                torch.enable_grad(),
                forward_ad._set_fwd_grad_enabled(True),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                result = torch.ops.tenon.einsum.default(subscripts, operands, optimize)
        elif len(operands) < 3 or not any(ctx.needs_input_grad):
            subscripts = for_library(subscripts, operands)
            result = _core.einsum_below(session, optimize, effort, subscripts, *operands)
        else:
            subscripts, wanted = for_library(subscripts, operands), ctx.needs_input_grad[1:]
            result, tape = _core.forward(
                session, optimize, effort, subscripts, operands, wanted, True
            )
            ctx.strides = [x.stride() for x in operands]
        wanted = ctx.needs_input_grad[1:]
        if sum(wanted) == 1 and tape is None:
            # It is not read, so it may be freed or changed. Its shape and dtype still count.
            ctx.stand_in = i = wanted.index(True)
            ctx.shape, ctx.dtype = operands[i].shape, operands[i].dtype
            ctx.save_for_backward(*operands[:i], None, *operands[i + 1 :], None)
        else:
            ctx.stand_in = None
            ctx.save_for_backward(*operands, tape)
        return result

    @staticmethod
    def backward(ctx: Any, cotangent: Any) -> tuple[Any, ...]:
        subscripts, eager, session, optimize, effort = ctx.call
        *operands, tape = ctx.saved_tensors
        wanted = ctx.needs_input_grad[1:]
        if ctx.stand_in is not None:
            operands[ctx.stand_in] = torch.empty_strided(
                ctx.shape, [0] * len(ctx.shape), dtype=ctx.dtype, device="cpu"
            )
        if eager:
            # Hooks may have laid the operands out anew, and then the tape is another plan's.
            if tape is not None and ctx.strides == [x.stride() for x in operands]:
                cotangent = cotangent.resolve_conj().contiguous()
            else:
                tape = None
            problem = for_library(subscripts, operands), tuple(operands), wanted, True
            gradients = _core.backward(session, optimize, effort, *problem, cotangent, tape, False)
            if gradients is not NotImplemented:
                return None, *gradients
        path = [] if eager else optimize
        found = iter(
            torch.ops.tenon.einsum_backward.default(subscripts, operands, cotangent, wanted, path)
        )
        return None, *(next(found) if is_wanted else None for is_wanted in wanted)
