"""PySCF's lib.einsum, and its CCSDT code's. What they leave to NumPy reaches Tenon there."""

from types import FunctionType
from typing import Any

import numpy as np

from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Result, probe


def _scalars(alpha: Any, beta: Any) -> tuple[Any, Any] | None:
    are_plain = isinstance(alpha, int | float) and isinstance(beta, int | float)
    return None if are_plain and alpha == 1 and beta == 0 else (alpha, beta)


def contract(
    original: Any,
    subscripts: str,
    A: Any,
    B: Any,
    alpha: Any = 1,
    beta: Any = 0,
    out: Any = None,
    **_: Any,
) -> Outcome:
    operands = np.asarray(A), np.asarray(B)  # they may be HDF5 datasets
    if min(x.size for x in operands) < original.__globals__["EINSUM_MAX_SIZE"]:
        return "it goes on to numpy.einsum"

    def learn() -> recipes.Recipe | str:
        names = {**original.__globals__, "EINSUM_MAX_SIZE": 0}  # for the probe's tiny arrays
        as_if_large = FunctionType(original.__code__, names, None, original.__defaults__)
        like = probe(("pyscf", subscripts), lambda *x: as_if_large(subscripts, *x), operands)
        return recipes.make(subscripts, operands, like, heeds_errstate=False)

    recipe = recipes.find(("pyscf", subscripts), operands, learn)
    return recipes.follow(recipe, operands, out, _scalars(alpha, beta))


def _contract(original: Any, subscripts: str, A: Any, B: Any, **others: Any) -> Outcome:
    """That of older versions, which heed their keywords only with TBLIS."""
    return f"it is given {', '.join(others)}" if others else contract(original, subscripts, A, B)


def einsum(original: Any, scripts: str, *tensors: Any, out: Any = None, **others: Any) -> Outcome:
    if original.__globals__.get("EINSUM_BACKEND") != "pytblis" or set(others) - {"optimize"}:
        return "it goes on to lib.contract or numpy.einsum"

    def learn() -> recipes.Recipe | str:
        like = probe(("pytblis", scripts), lambda *x: original(scripts, *x), tensors)
        return recipes.make(scripts, tensors, like, heeds_errstate=False)

    return recipes.follow(recipes.find(("pytblis", scripts), tensors, learn), tensors, out)


def _einsum(
    original: Any,
    einsum_backend: str,
    script: str,
    *tensors: Any,
    out: Any = None,
    alpha: Any = 1.0,
    beta: Any = 0.0,
) -> Outcome:
    if out is None or einsum_backend not in ("numpy", "pyscf", "pytblis"):
        return "it goes on to another einsum"

    def learn() -> recipes.Recipe | str:
        like = Result(np.result_type(*tensors), True, False, ())
        return recipes.make(script, tensors, like, heeds_errstate=False)

    recipe = recipes.find(("rccsdt", script), tensors, learn)
    return recipes.follow(recipe, tensors, out, _scalars(alpha, beta))
