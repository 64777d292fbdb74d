"""cotengra's contractions of NumPy arrays, which are quimb's too.

A network whose order is left to a quick preset is one call. Any other is run pair by pair.
"""

import itertools
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._operands.labels import joined, symbols
from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import Result, probe
from tenon._patch.refusals import ask, attempt

_BACKENDS = (None, "numpy")
_MOST_PROBED_LABELS = 20


def tensordot(
    original: Any, a: Any, b: Any, axes: Any = 2, *, backend: str | None = None
) -> Outcome:
    if backend not in _BACKENDS:
        return f"the backend is {backend}"
    if reason := recipes.objection((a, b)):
        return reason
    attempt(_core.tensordot_subscripts, a.ndim, b.ndim, axes)
    if not isinstance(axes, tuple | list) or not isinstance(axes[0], tuple | list):
        return "its axes are not listed"
    if all(a.shape[axis] == 1 for axis in axes[0]):
        return "nothing is summed"
    return recipes.tensordot(a, b, axes)


def einsum(original: Any, eq: str, a: Any, b: Any = None, *, backend: str | None = None) -> Outcome:
    if backend not in _BACKENDS or b is None:
        return "it has one operand, or another backend"

    def learn() -> recipes.Recipe | str:
        return recipes.make(
            eq, (a, b), probe(("cotengra", eq), lambda x, y: original(eq, x, y), (a, b))
        )

    return recipes.follow(recipes.find(("cotengra", eq), (a, b), learn), (a, b))


def _spelled(inputs: Any, output: Any) -> list[str]:
    if any(isinstance(x, Iterator) for x in itertools.chain((inputs, output), inputs)):
        return []
    letters: dict[Hashable, str] = {}
    spare = symbols()
    return [
        "".join([letters.get(x) or letters.setdefault(x, next(spare)) for x in term])
        for term in (*inputs, output)
    ]


def array_contract(
    original: Any,
    arrays: Sequence[Any],
    inputs: Sequence[Sequence[Hashable]],
    output: Sequence[Hashable] | None = None,
    optimize: Any = "auto",
    *more: Any,
    strip_exponent: bool = False,
    check_zero: bool = False,
    backend: str | None = None,
    **others: Any,
) -> Outcome:
    if strip_exponent or more or others or backend not in _BACKENDS or output is None:
        return "it has options of its own"
    if not isinstance(arrays, Sequence) or len(arrays) < 2:
        return "it has one operand, or no list of them"
    if not isinstance(optimize, str) or optimize not in ("auto", "greedy"):
        return "it has an order of its own"
    spelled = ask(_spelled, inputs, output)
    if not spelled:
        return "its labels can be read only once"
    *terms, result = spelled
    subscripts = joined(terms, result)

    def learn() -> recipes.Recipe | str:
        if len(set("".join(terms))) > _MOST_PROBED_LABELS:
            simple = Result(np.result_type(*arrays), True, False, tuple(range(len(result))))
            return recipes.make(subscripts, arrays, simple if len(result) < 2 else None)
        find_path = sys.modules["cotengra.interface"].array_contract_path
        labels = tuple(map(tuple, terms)), tuple(result)
        shapes = tuple(x.shape for x in arrays)
        path = ask(lambda: tuple(map(tuple, find_path(*labels, shapes=shapes, optimize=optimize))))
        like = probe(("cotengra", subscripts, path), lambda *x: original(x, *labels, path), arrays)
        return recipes.make(subscripts, arrays, like)

    return recipes.follow(recipes.find(("network", subscripts, optimize), arrays, learn), arrays)
