"""What the extension leaves to NumPy: other dtypes, outputs that Tenon cannot write, and other
libraries' arrays."""

import functools
import importlib
import itertools
import numbers
from typing import Any, Literal

import numpy as np
from numpy import einsum as numpy_einsum

from tenon import _core
from tenon._operands import arrays
from tenon._operands.arrays import Array, Input
from tenon._operands.dtypes import DType, whole
from tenon._operands.labels import joined, spell_out
from tenon._orders.paths import in_pairs, written_order
from tenon._orders.search import order_of
from tenon._types import Effort, Optimize

_Term = tuple[Array, str]
"""An array, and the labels of its axes."""


def scaled(scalar: Any, array: Any) -> Any:
    return array if scalar == 1 else scalar * array


def add_into(target: Array, result: Any, beta: complex) -> Array:
    """Set target = result + beta*target, in the dtype that holds both."""
    result = arrays.resolved((np.asarray(result), False))
    if result.shape != target.shape:
        raise ValueError(f"einsum: out has shape {target.shape}, not {result.shape}")
    if beta:
        result = result + scaled(whole(beta, target.dtype), arrays.resolved((target, False)))
    arrays.write_back("einsum: out", target, result)
    return target


def _numbered(terms: list[_Term], kept: str) -> list[Any]:
    """Arguments for NumPy's einsum, which has few labels."""
    labels = dict.fromkeys("".join(term for _, term in terms))
    number = {label: i for i, label in enumerate(labels)}
    pairs = ((array, [number[label] for label in term]) for array, term in terms)
    return [*itertools.chain.from_iterable(pairs), [number[label] for label in kept]]


def boxed(value: Any, dtype: DType) -> Array:
    """An array with no axes, even if the value is a sequence."""
    box = np.empty((), dtype)
    box[()] = value
    return box


def _step(terms: list[_Term], kept: str, dtype: DType, optimize: bool) -> _Term:
    if len(terms) == 1 and terms[0][1] == kept:
        return terms[0]
    if optimize:  # NumPy then ignores `dtype`
        terms = [(array.astype(dtype, copy=False), term) for array, term in terms]
    result = numpy_einsum(*_numbered(terms, kept), dtype=dtype, casting="unsafe", optimize=optimize)
    return (result if kept else boxed(result, dtype)), kept


def _commute(inputs: list[Input]) -> bool:
    kinds = {type(item) for array, _ in inputs if array.dtype.hasobject for item in array.flat}
    return all(issubclass(kind, numbers.Number) for kind in kinds)


def _squeezed(term: str, shape: tuple[int, ...]) -> str:
    return "".join(label for label, extent in zip(term, shape, strict=True) if extent != 1)


def einsum(
    session: object,
    subscripts: str,
    sums_ellipsis: bool,
    inputs: list[Input],
    target: Array | None,
    dtype: DType,
    order: Literal["K", "C", "F"],
    optimize: Optimize,
    effort: Effort,
    alpha: complex,
    beta: complex,
) -> Any:
    shapes = [array.shape for array, _ in inputs]
    labels, output = spell_out(subscripts, list(map(len, shapes)), sums_ellipsis)
    path = optimize if optimize or _commute(inputs) else written_order(len(inputs))
    plan = order_of(session, joined(labels, output), shapes, path, effort)
    if alpha == 0:
        result = np.zeros(plan.shape, dtype, "F" if order == "F" else "C")
    else:
        terms = [
            (arrays.resolved(x).squeeze(), _squeezed(term, x[0].shape))
            for x, term in zip(inputs, labels, strict=True)
        ]
        step = functools.partial(_step, dtype=dtype, optimize=bool(optimize) and len(terms) > 1)
        product = in_pairs(terms, _squeezed(output, plan.shape), plan.path, step)[0]
        result = product.reshape(plan.shape).astype(dtype, order)
        if alpha != 1:
            result = np.multiply(result, alpha if target is None else whole(alpha, target.dtype))
    if target is not None:
        return add_into(target, result, beta)
    return result[()] if isinstance(result, np.ndarray) and not result.ndim else result


def _in_jax(session: object, subscripts: str, operands: Any, keywords: dict[str, Any]) -> Any:
    if isinstance(keywords.get("out"), np.ndarray):
        names = "out", "dtype", "order", "casting", "optimize", "alpha", "beta", "effort"
        defaults = None, None, "K", "safe", False, 1, 0, "auto"
        values = map(keywords.get, names, defaults)
        return _core.einsum_in(session, (subscripts, *map(np.asarray, operands)), *values)
    return importlib.import_module("tenon._jax.calls").einsum(subscripts, operands, **keywords)


def overridden(
    session: object, subscripts: str, operands: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """NumPy's einsum passes the call on to an operand's library."""
    if any(map(arrays.is_of_jax, operands)) and not arrays.overrides(*operands):
        return _in_jax(session, subscripts, operands, keywords)
    alpha, beta, out = keywords.get("alpha", 1), keywords.get("beta", 0), keywords.get("out")
    if out is not None and (alpha != 1 or beta != 0):
        raise TypeError("einsum: an operand overrides NumPy's einsum, which has no alpha or beta")
    if beta != 0:
        raise ValueError("einsum: beta is not 0, but there is no out")
    defaults = {"out": None, "dtype": None, "order": "K", "casting": "safe", "optimize": False}
    given = {
        name: keywords[name]
        for name, default in defaults.items()
        if keywords.get(name, default) is not default
        and not (isinstance(keywords[name], str) and keywords[name] == default)
    }
    if isinstance(given.get("optimize"), list) and "einsum_path" not in given["optimize"]:
        given["optimize"] = ["einsum_path", *given["optimize"]]
    return scaled(alpha, numpy_einsum(subscripts, *operands, **given))


def overridden_tensordot(a: Any, b: Any, axes: Any, out: Any) -> Any:
    if not arrays.overrides(a, b):
        subscripts = _core.tensordot_subscripts(np.ndim(a), np.ndim(b), axes)
        x, y = (np.shape(x) for x in (a, b))
        first, second = spell_out(subscripts, [len(x), len(y)])[0]
        if any(y[second.index(s)] != x[i] for i, s in enumerate(first) if s in second):
            raise ValueError(f"tensordot: the shapes {x} and {y} differ on the summed axes")
        return _in_jax(None, subscripts, (a, b), {"out": out})
    if out is not None:
        raise TypeError("tensordot: an operand overrides NumPy's tensordot, which has no out")
    return np.tensordot(a, b, axes)
