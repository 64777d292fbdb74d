"""Lists of einsums, and block-sparse ones. The extension takes plain arrays of one dtype as they
are, and this makes any others so."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np

from tenon import _core
from tenon._api import ranges
from tenon._operands import arrays, dtypes
from tenon._operands.arrays import Array
from tenon._operands.dtypes import DType
from tenon._types import Scalar

Blocks = dict[tuple[Hashable, ...], Any]


def _plain(
    function: str, values: dict[str, Any], outputs: list[Array]
) -> tuple[dict[int, Array], DType]:
    """Arrays that the library can read, by each named value's `id`, and their common dtype."""
    read = {id(x): arrays.read(f"{function}: {name}", x) for name, x in values.items()}
    for name, x in values.items():
        if read[id(x)][0].dtype.hasobject:
            raise TypeError(f"{function}: {name} is a {type(x).__name__}, not an array of numbers")
    found = {key: np.conjugate(x) if conjugate else x for key, (x, conjugate) in read.items()}
    present = list({x.dtype for x in (*found.values(), *outputs)}) or [np.dtype(float)]
    common = dtypes.promote(list(values.values()), present)
    dtype = _core.kernel_dtype(common)
    if dtype is None:
        raise TypeError(f"{function}: there are no kernels for {common}")
    return {key: arrays.usable(x, dtype) for key, x in found.items()}, dtype


def _outputs(out: Sequence[Any], dtype: DType | None = None) -> tuple[Array, ...]:
    found = tuple(arrays.read_output(f"grouped_einsum: out[{i}]", x) for i, x in enumerate(out))
    for i, x in enumerate(found if dtype else ()):
        if x.dtype != dtype:
            raise TypeError(
                f"grouped_einsum: cannot cast the {dtype} result to out[{i}]'s {x.dtype}"
            )
        if not _core.is_usable(x, x.dtype):
            raise ValueError(f"grouped_einsum: out[{i}] is not aligned")
    return found


def _listed(x: Any) -> Any:
    """A generator, a dict's values or a ParameterList is a list too."""
    is_other = isinstance(x, Iterator | ValuesView) or hasattr(x, "parameters")
    return list(x) if is_other else x


def _coefficients(alpha: Any, count: int) -> bytes | None:
    """As the extension takes them, if there is one for each member."""
    if not isinstance(alpha, list | tuple) and not getattr(alpha, "ndim", 0):
        return None
    values = arrays.resolved(arrays.read("grouped_einsum: alpha", alpha))
    if values.dtype.kind not in "biufc" or values.shape != (count,):
        raise ValueError(f"grouped_einsum: alpha must be a number, or a list of {count} numbers")
    if values.dtype.kind in "iu" and np.any(np.abs(values.astype(float)) >= 2**53):
        raise ValueError("grouped_einsum: an integer alpha or beta must be below 2**53")
    return values.astype(complex).tobytes()


def grouped_einsum(
    session: object,
    subscripts: str,
    operands: Sequence[Any],
    out: Sequence[Any] | None,
    alpha: Any,
    beta: Scalar,
) -> Any:
    if not isinstance(subscripts, str):
        raise TypeError(f"grouped_einsum: the subscripts are a {type(subscripts).__name__}")
    operands, out = [_listed(x) for x in operands], _listed(out)
    given = [x for x in (*operands, out) if isinstance(x, list | tuple)]
    lengths = sorted(set(map(len, given)))
    if not operands or not given or not isinstance(out, list | tuple | None):
        raise TypeError("grouped_einsum: takes lists of operands, and for out a list or None")
    if len(lengths) > 1:
        raise ValueError(f"grouped_einsum: the lists have the lengths {lengths}")
    count = lengths[0]
    most = _core.MAX_BLOCKS if out is None else _core.MAX_MEMBERS  # each has an output of its own
    if count > most:
        raise ValueError(f"grouped_einsum: there are {count} members; allowed: 0 to {most}")
    coefficients = _coefficients(_listed(alpha), count)
    alpha = alpha if coefficients is None else 1
    named = {"alpha": alpha, "beta": beta}
    scalars = [dtypes.number(name, x, "grouped_einsum") for name, x in named.items()]
    if out is None and scalars[1]:
        raise ValueError("grouped_einsum: beta is not 0, but there is no out")
    if any(isinstance(x, int) and abs(x) >= 2**53 for x in scalars):
        raise ValueError("grouped_einsum: an integer alpha or beta must be below 2**53")
    if not count:
        return [] if out is None else out
    lists = tuple(tuple(x) if isinstance(x, list | tuple) else (x,) * count for x in operands)
    targets = None if out is None else tuple(out)
    run = ranges.group if len(lists) > 2 else _core.group
    results = run(session, subscripts, lists, count, targets, coefficients, *scalars, None)
    if results is not NotImplemented:
        return results if out is None else out
    values = {f"member {j}: operand {i}": y for i, x in enumerate(lists) for j, y in enumerate(x)}
    found, dtype = _plain("grouped_einsum", values, list(_outputs(out or ())))
    lists = tuple(tuple(found[id(value)] for value in x) for x in lists)
    targets = None if out is None else _outputs(out, dtype)
    results = run(session, subscripts, lists, count, targets, coefficients, *scalars, dtype)
    if out is None:
        tensors = [value for value in values.values() if dtypes.is_tensor(value)]
        return [arrays.like_inputs(x, tensors) for x in results]
    for x in out:
        arrays.written(x)
    return out


def _names(operands: tuple[Blocks, ...]) -> list[str]:
    return [f"the block {key!r} of operand {i}" for i, x in enumerate(operands) for key in x]


def _blocks_of_any_kind(session: object, subscripts: str, operands: tuple[Blocks, ...]) -> Blocks:
    values = dict(zip(_names(operands), (y for x in operands for y in x.values()), strict=True))
    found, dtype = _plain("blocks.einsum", values, [])
    plain = tuple({key: found[id(block)] for key, block in x.items()} for x in operands)
    tensors = [value for value in values.values() if dtypes.is_tensor(value)]
    result = ranges.blocks(session, subscripts, plain, dtype)
    return {key: arrays.like_inputs(block, tensors) for key, block in result.items()}


def blocks_einsum(session: object, subscripts: str, operands: Sequence[Any]) -> Blocks:
    for i, x in enumerate(operands):
        if not isinstance(x, dict | Mapping):
            raise TypeError(f"blocks.einsum: operand {i} is a {type(x).__name__}, not a dict")
    dicts = tuple(x if type(x) is dict else dict(x) for x in operands)
    try:
        result: Blocks = ranges.blocks(session, subscripts, dicts, None)
        return (
            _blocks_of_any_kind(session, subscripts, dicts) if result is NotImplemented else result
        )
    except ValueError as error:
        # The library counts the blocks through, but in the subscripts it counts the tensors.
        names = _names(dicts)
        message = str(error).replace("plan_blocks", "blocks.einsum")
        message = message.replace("but its tensor has", "but its key has the length")
        if "subscripts" not in message:
            message = re.sub(r"input (\d+)", lambda match: names[int(match[1])], message)
        raise ValueError(message) from None
