"""The node of an einsum in autograd's graph."""

from collections.abc import Sequence
from typing import Any

import torch

from tenon import _core
from tenon._operands import tensors
from tenon._operands.labels import spell_out
from tenon._torch.orders import Order, for_extension

Call = tuple[str, Order, bool, object]
"""The subscripts, the order, whether the call took the shortcut, and if so its session."""


def terms_of(subscripts: str, operands: Sequence[Any]) -> tuple[list[str], str]:
    return spell_out(subscripts, [x.ndim for x in operands])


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
    subscripts: str, operands: Sequence[Any], cotangent: Any, wanted: Sequence[bool], *_: Any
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


class Einsum(torch.autograd.Function):  # type: ignore[misc]
    """With no tape, it saves the same tensors however it is reached, as checkpoints need."""

    @staticmethod
    def forward(ctx: Any, made: tuple[Any, Any], call: Call, *operands: Any) -> Any:
        """`made` has the result, which is computed beforehand, and the tape or None."""
        result, tape = made
        wanted = ctx.needs_input_grad[2:]
        layouts: Any = None
        if tape is not None:
            layouts = [x.stride() for x in operands]
            operands += (tape,)
        elif wanted.count(True) == 1:
            # That operand is not read again, so it may be freed or changed.
            i = wanted.index(True)
            layouts = i, operands[i].shape, operands[i].dtype
            operands = operands[:i] + operands[i + 1 :]
        ctx.to_save, ctx.materialize_grads = operands, False
        ctx.state = call, wanted, layouts
        return result

    @staticmethod
    def backward(ctx: Any, cotangent: Any) -> tuple[Any, ...]:
        (subscripts, order, eager, session), wanted, layouts = ctx.state
        if cotangent is None:
            return (None,) * (2 + len(wanted))
        eager = eager and not torch.compiler.is_compiling()
        operands, tape = tuple(ctx.saved_tensors), None
        if len(operands) < len(wanted):
            i, shape, dtype = layouts
            unread = torch.empty_strided(
                shape, [0] * len(shape), dtype=dtype, device=cotangent.device
            )
            operands = (*operands[:i], unread, *operands[i:])
        elif len(operands) > len(wanted):
            operands, tape = operands[:-1], operands[-1]
            if eager and layouts == [x.stride() for x in operands]:
                cotangent = cotangent.resolve_conj().contiguous()
            else:  # hooks have laid the operands out anew, so the tape is another plan's
                tape = None
        if eager:
            problem = *for_extension(order, len(operands)), subscripts, operands, wanted, True
            gradients = _core.backward(session, *problem, cotangent, tape, False)
            if gradients is not NotImplemented:
                return None, None, *gradients
        operator = torch.ops.tenon.einsum_backward.default
        found = iter(operator(subscripts, list(operands), cotangent, list(wanted), *order))
        return None, None, *[next(found) if is_wanted else None for is_wanted in wanted]


attach = super(torch.autograd.Function, Einsum).apply
"""Like the node of a built-in operator, it is for one level of torch.func's transforms."""


def record(session: object, subscripts: str, operands: tuple[Any, ...], order: Order) -> Any:
    """The shortcut: what the operator does in plain eager mode. A network also keeps its
    intermediates, unless hooks see what is saved."""
    problem = *for_extension(order, len(operands)), subscripts
    if len(operands) > 2 and tensors.need_gradients(operands) and not tensors.has_saving_hooks():
        wanted = tuple([x.requires_grad for x in operands])
        made = _core.forward(session, *problem, operands, wanted, True)
    else:
        made = _core.einsum_below(session, *problem, *operands), None
    return attach(made, (subscripts, order, True, session), *operands)
