"""A network's value, with its gradients."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._operands import arrays
from tenon._operands.dtypes import can_cast, is_tensor
from tenon._types import Effort, Optimize, Semiring


def _numbers(argnums: int | Sequence[int] | None, count: int) -> list[int]:
    given = range(count) if argnums is None else np.atleast_1d(np.array(argnums, object))
    for number in given:
        if not -count <= operator.index(number) < count:
            raise ValueError(
                f"value_and_grad: argnums has {number}, but there are {count} operands"
            )
    return [number % count for number in given]


def _cotangent(given: Any, value: arrays.Array) -> arrays.Array:
    if given is None and value.size != 1:
        raise ValueError(f"value_and_grad: a value of shape {value.shape} needs a cotangent")
    x = arrays.read(
        "value_and_grad: cotangent", np.ones(value.shape, bool) if given is None else given
    )
    if x[0].shape != value.shape:
        raise ValueError(f"value_and_grad: the cotangent has shape {x[0].shape}, not {value.shape}")
    if x[0].dtype == value.dtype and x[0].flags.c_contiguous and x[0].flags.aligned and not x[1]:
        return x[0]
    if not (
        np.can_cast(x[0].dtype, value.dtype, "same_kind")
        or can_cast((), x[0].dtype, value.dtype, True)
    ):
        raise TypeError(
            f"value_and_grad: cannot cast the cotangent from {x[0].dtype} to {value.dtype}"
        )
    converted = np.empty_like(value)
    _core.add(None, 1, (arrays.usable(x[0], value.dtype), x[1]), 0, converted)
    return converted


def value_and_grad(
    session: object,
    arguments: Sequence[Any],
    argnums: int | Sequence[int] | None,
    cotangent: Any,
    optimize: Optimize,
    effort: Effort,
    semiring: Semiring,
) -> tuple[Any, Any]:
    subscripts, operands = _core.split_arguments(arguments)
    for i, x in enumerate(operands):
        if is_tensor(x):  # it is refused if PyTorch would record the call
            arrays.read(f"value_and_grad: operand {i}", x)
    numbers = _numbers(argnums, len(operands))
    wanted = set(numbers)
    problem = subscripts, operands, tuple(i in wanted for i in range(len(operands))), False
    value, tape = _core.forward(session, optimize, effort, *problem, semiring)
    cotangent = _cotangent(cotangent, arrays.read("value", value)[0])
    found = _core.backward(session, optimize, effort, *problem, cotangent, tape, True, semiring)
    gradients = tuple(found[i] for i in numbers)
    is_single = argnums is not None and np.ndim(argnums) == 0
    return value[()] if value.ndim == 0 else value, gradients[0] if is_single else gradients
