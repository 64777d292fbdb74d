"""PySCF's lib.einsum, and its CCSDT code's. What they leave to NumPy reaches Tenon there."""

from types import FunctionType
from typing import Any

import numpy as np

from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Result, probe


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
        return recipes.make(subscripts, operands, like)

    recipe = recipes.find(("pyscf", subscripts), operands, learn)
    return recipes.follow(recipe, operands, out, alpha, beta)


def einsum(original: Any, scripts: str, *tensors: Any, out: Any = None, **others: Any) -> Outcome:
    if original.__globals__.get("EINSUM_BACKEND") != "pytblis" or set(others) - {"optimize"}:
        return "it goes on to lib.contract or numpy.einsum"

    def learn() -> recipes.Recipe | str:
        like = probe(("pytblis", scripts), lambda *x: original(scripts, *x), tensors)
        return recipes.make(scripts, tensors, like)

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
        return recipes.make(script, tensors, Result(np.result_type(*tensors), True, False, ()))

    return recipes.follow(
        recipes.find(("rccsdt", script), tensors, learn), tensors, out, alpha, beta
    )
