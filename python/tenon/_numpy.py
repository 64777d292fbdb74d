"""What the extension leaves to NumPy: other dtypes, and outputs that Tenon cannot write."""

from typing import Any, Literal

import numpy as np
from numpy import einsum as numpy_einsum

from tenon import _arrays
from tenon._arrays import Array, DType, Input
from tenon._types import Casting, Optimize


def number(name: str, value: Any) -> int | float | complex:
    """A Python number, so that it does not widen the operands' precision."""
    item = value.item() if hasattr(value, "item") else value
    if not isinstance(item, int | float | complex):
        raise TypeError(f"einsum: {name} must be a number, not {type(value).__name__}")
    return item.real if item.imag == 0 else item


def with_scalars(dtype: DType, alpha: complex, beta: complex) -> DType:
    return np.result_type(dtype, *(x for x in (alpha, beta) if x not in (0, 1)))


def add_into(target: Array, result: Any, beta: complex, casting: Casting = "unsafe") -> Array:
    """Set target = result + beta*target, in the dtype that holds both."""
    if np.shape(result) != target.shape:
        raise ValueError(f"einsum: out has shape {target.shape}, not {np.shape(result)}")
    _arrays.write_back("einsum: out", target, result + beta * target if beta else result, casting)
    return target


def einsum(
    subscripts: str,
    inputs: list[Input],
    target: Array | None,
    dtype: DType,
    order: Literal["K", "C", "F"],
    casting: Casting | None,
    optimize: Optimize,
    steps: tuple[tuple[int, ...], ...] | None,
    alpha: complex,
    beta: complex,
) -> Any:
    casting = casting or "safe"
    plain = alpha == 1 and beta == 0
    optimize = optimize if steps is None else ["einsum_path", *steps]
    options: dict[str, Any] = {
        "out": target if plain else None,
        "dtype": dtype,
        "order": order,
        "casting": casting,
        "optimize": "greedy" if optimize == "auto" else optimize or False,
    }
    result = numpy_einsum(subscripts, *map(_arrays.resolved, inputs), **options)
    if plain:
        return result
    return alpha * result if target is None else add_into(target, alpha * result, beta, casting)
