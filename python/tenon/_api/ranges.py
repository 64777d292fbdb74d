"""Groups and blocks of three or more factors, whose intermediates may leave the range of their
dtype. The library only tells of that, so here they are done again."""

import math
from typing import Any

import numpy as np

from tenon import _core
from tenon._api import entries
from tenon._operands import arrays


def _has_left_range() -> bool:
    return any(name != "invalid" for name in _core.exceptions())


def group(
    session: object,
    subscripts: str,
    lists: tuple[tuple[Any, ...], ...],
    count: int,
    out: tuple[Any, ...] | None,
    coefficients: bytes | None,
    /,
    *alpha_beta_dtype: Any,
) -> Any:
    """As `_core.group`. Old values are set aside, and each member is then an einsum of its own."""
    alpha, beta, dtype = alpha_beta_dtype
    distinct = {id(x): x for x in (out if out and beta else ()) if type(x) is np.ndarray}
    saved = [(x, x.copy()) for x in distinct.values()]
    _core.exceptions()
    results = _core.group(session, subscripts, lists, count, out, coefficients, alpha, beta, dtype)
    if results is NotImplemented or not _has_left_range():
        return results
    for x in results:
        x[...] = 0
    for x, old in saved:
        _core.add(session, beta, (old, False), 0, x)
    alphas = np.frombuffer(coefficients, complex) if coefficients else [alpha] * count
    for x, own, *operands in zip(out or results, alphas, *lists, strict=True):
        keywords = x, x.dtype, "K", "unsafe", False, own, 1, "auto", False
        entries.einsum_in(session, (subscripts, *operands), *keywords)
    return results


def _in_double(tensor: dict[Any, Any], dtype: Any) -> tuple[dict[Any, Any], int]:
    """The blocks, divided by a power of two to about 1, and its exponent."""
    wide = {
        key: np.array(arrays.resolved((x, False)), dtype, order="C") for key, x in tensor.items()
    }
    parts = [x.reshape(-1).view(np.float64) for x in wide.values()]
    exponent = math.frexp(max(np.abs(x).max(initial=0) for x in parts))[1]
    for x in parts:
        np.ldexp(x, -exponent, out=x)
    return wide, exponent


def blocks(session: object, subscripts: str, operands: tuple[Any, ...], dtype: Any, /) -> Any:
    """As `_core.blocks`. The second run is in double, on tensors that are scaled."""
    _core.exceptions()
    result = _core.blocks(session, subscripts, operands, dtype)
    if len(operands) < 3 or result is NotImplemented or not result or not _has_left_range():
        return result
    double = np.dtype(complex if np.iscomplexobj(next(iter(result.values()))) else float)
    with np.errstate(all="ignore"):
        scaled, exponents = zip(*(_in_double(x, double) for x in operands), strict=True)
        for key, x in _core.blocks(session, subscripts, scaled, double).items():
            parts = x.reshape(-1).view(np.float64)
            np.ldexp(parts, sum(exponents), out=parts)
            _core.copy(session, (x, False), result[key])
    return result
