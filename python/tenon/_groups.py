"""Lists of einsums, and block-sparse ones. The extension takes plain arrays of one dtype as they
are, and this makes any others so."""

import functools
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np

from tenon import _arrays, _core, _dtypes, _orders
from tenon._arrays import Array
from tenon._dtypes import DType
from tenon._labels import spell_out
from tenon._types import Scalar

Blocks = dict[tuple[Hashable, ...], Any]


def _plain(
    function: str, values: dict[str, Any], outputs: list[Array]
) -> tuple[dict[int, Array], DType]:
    """Arrays that the library can read, by each named value's `id`, and their common dtype."""
    read = {id(x): _arrays.read(f"{function}: {name}", x) for name, x in values.items()}
    for name, x in values.items():
        if read[id(x)][0].dtype.hasobject:
            raise TypeError(f"{function}: {name} is a {type(x).__name__}, not an array of numbers")
    arrays = {key: np.conjugate(x) if conjugate else x for key, (x, conjugate) in read.items()}
    dtypes = list({x.dtype for x in (*arrays.values(), *outputs)}) or [np.dtype(float)]
    common = _dtypes.promote(list(values.values()), dtypes)
    dtype = _core.kernel_dtype(common)
    if dtype is None:
        raise TypeError(f"{function}: there are no kernels for {common}")
    return {key: _arrays.usable(x, dtype) for key, x in arrays.items()}, dtype


@functools.lru_cache(maxsize=256)
def _sources(subscripts: str, ranks: tuple[int, ...]) -> tuple[int, Array]:
    """The output's rank, and a row for each axis of an input that has a label of the output."""
    _orders.order_of(None, subscripts, [(1,) * rank for rank in ranks], False, "quick")
    terms, output = spell_out(subscripts, list(ranks))
    rows = [
        (output.index(label), i, axis)
        for i, term in enumerate(terms)
        for axis, label in enumerate(term)
        if label in output
    ]
    return len(output), np.array(rows, np.int64)


def _outputs(out: Sequence[Any], dtype: DType | None = None) -> tuple[Array, ...]:
    arrays = tuple(_arrays.read_output(f"grouped_einsum: out[{i}]", x) for i, x in enumerate(out))
    for i, x in enumerate(arrays if dtype else ()):
        if x.dtype != dtype:
            raise TypeError(
                f"grouped_einsum: cannot cast the {dtype} result to out[{i}]'s {x.dtype}"
            )
        if not _core.is_usable(x, x.dtype):
            raise ValueError(f"grouped_einsum: out[{i}] is not aligned")
    return arrays


def _listed(x: Any) -> Any:
    """A generator, a dict's values or a ParameterList is a list too."""
    is_other = isinstance(x, Iterator | ValuesView) or hasattr(x, "parameters")
    return list(x) if is_other else x


def grouped_einsum(
    session: object,
    subscripts: str,
    operands: Sequence[Any],
    out: Sequence[Any] | None,
    alpha: Scalar,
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
    scalars = [_dtypes.number(*x, "grouped_einsum") for x in (("alpha", alpha), ("beta", beta))]
    if out is None and scalars[1]:
        raise ValueError("grouped_einsum: beta is not 0, but there is no out")
    if any(isinstance(x, int) and abs(x) >= 2**53 for x in scalars):
        raise ValueError("grouped_einsum: an integer alpha or beta must be below 2**53")
    if not count:
        return [] if out is None else out
    lists = tuple(tuple(x) if isinstance(x, list | tuple) else (x,) * count for x in operands)
    shaping = _sources(subscripts, tuple(np.ndim(x[0]) for x in lists))
    targets = None if out is None else tuple(out)
    results = _core.group(session, subscripts, lists, count, targets, *shaping, *scalars, None)
    if results is not NotImplemented:
        return results if out is None else out
    values = {f"member {j}: operand {i}": y for i, x in enumerate(lists) for j, y in enumerate(x)}
    arrays, dtype = _plain("grouped_einsum", values, list(_outputs(out or ())))
    lists = tuple(tuple(arrays[id(value)] for value in x) for x in lists)
    targets = None if out is None else _outputs(out, dtype)
    results = _core.group(session, subscripts, lists, count, targets, *shaping, *scalars, dtype)
    if out is None:
        tensors = [value for value in values.values() if _dtypes.is_tensor(value)]
        return [_arrays.like_inputs(x, tensors) for x in results]
    for x in out:
        _arrays.written(x)
    return out


def _names(operands: tuple[Blocks, ...]) -> list[str]:
    return [f"the block {key!r} of operand {i}" for i, x in enumerate(operands) for key in x]


def _blocks_of_any_kind(session: object, subscripts: str, operands: tuple[Blocks, ...]) -> Blocks:
    values = dict(zip(_names(operands), (y for x in operands for y in x.values()), strict=True))
    arrays, dtype = _plain("blocks.einsum", values, [])
    plain = tuple({key: arrays[id(block)] for key, block in x.items()} for x in operands)
    tensors = [value for value in values.values() if _dtypes.is_tensor(value)]
    result = _core.blocks(session, subscripts, plain, dtype)
    return {key: _arrays.like_inputs(block, tensors) for key, block in result.items()}


def blocks_einsum(session: object, subscripts: str, operands: Sequence[Any]) -> Blocks:
    for i, x in enumerate(operands):
        if not isinstance(x, dict | Mapping):
            raise TypeError(f"blocks.einsum: operand {i} is a {type(x).__name__}, not a dict")
    dicts = tuple(x if type(x) is dict else dict(x) for x in operands)
    try:
        result: Blocks = _core.blocks(session, subscripts, dicts, None)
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
