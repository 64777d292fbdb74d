"""cotengra's contractions of NumPy arrays, which are quimb's too.

A network whose order is left to a quick preset is one call, as is one that asks for an exponent.
Any other is run pair by pair.
"""

import itertools
import math
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._operands.labels import joined, symbols
from tenon._orders.paths import SlicedPath
from tenon._orders.search import follow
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


def _find(
    arrays: Sequence[Any], inputs: Any, output: Any, key: Any, optimize: Any, follows: bool
) -> recipes.Recipe | str:
    """`key` stands for `optimize`. Tenon takes that order if it `follows`, or finds its own."""
    if not isinstance(arrays, Sequence) or len(arrays) < 2:
        return "it has one operand, or no list of them"
    spelled = ask(_spelled, inputs, output)
    if not spelled:
        return "its labels can be read only once"
    *terms, result = spelled
    subscripts, cotengra = joined(terms, result), sys.modules["cotengra.interface"]

    def learn() -> recipes.Recipe | str:
        labels = tuple(map(tuple, terms)), tuple(result)
        shapes = tuple(x.shape for x in arrays)
        is_probed = len(set("".join(terms))) <= _MOST_PROBED_LABELS
        like = Result(np.result_type(*arrays), True, False, tuple(range(len(result))))
        if not is_probed and not follows:
            return recipes.make(subscripts, arrays, like if len(result) < 2 else None)
        tree = optimize
        if not hasattr(tree, "sliced_inds"):
            tree = ask(
                lambda: cotengra.array_contract_tree(
                    inputs, output, shapes=shapes, optimize=optimize
                )
            )
        path, slices = ask(follow, tree, subscripts, shapes)
        found: Result | None = like if len(result) < 2 else None
        if is_probed and not slices:
            own = tuple(map(tuple, path))
            found = probe(
                ("cotengra", subscripts, own),
                lambda *x: cotengra.array_contract(x, *labels, own),
                arrays,
            )
        recipe = recipes.make(subscripts, arrays, found, path if follows else False)
        return (
            recipe
            if isinstance(recipe, str) or not slices
            else recipe._replace(path=SlicedPath(path, slices))
        )

    return recipes.find(("network", subscripts, key), arrays, learn)


def _strip_exponent(recipe: recipes.Recipe | str, arrays: Sequence[Any]) -> Outcome:
    if isinstance(recipe, str):
        return recipe
    if recipe.like.dtype.kind not in "fc":
        return "its operands are integers"
    mantissa = np.ndarray(recipe.shape, recipe.like.dtype, strides=recipe.strides)
    keywords = {"out": mantissa, "optimize": recipe.path, "strip_exponent": True}
    _, exponent = attempt(_core.einsum, recipe.subscripts, *arrays, **keywords)
    if not (math.isfinite(exponent) and np.isfinite(mantissa).all()):
        return "the result is zero or not finite"
    return (mantissa[()], 0.0 + mantissa.real.dtype.type(exponent)), recipe.flops


def _key_of(optimize: Any) -> Any:
    """None for an optimiser, which may find another order each time."""
    if hasattr(optimize, "get_path") and hasattr(optimize, "sliced_inds"):
        slices = [(x, info.project) for x, info in optimize.sliced_inds.items()]
        return tuple(optimize.get_ssa_path()), *slices
    return repr(optimize) if isinstance(optimize, str | list | tuple) else None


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
    if more or others or backend not in _BACKENDS or output is None:
        return "it has options of its own"
    follows = not isinstance(optimize, str) or optimize not in ("auto", "greedy")
    key = _key_of(optimize) if strip_exponent or not follows else None
    if key is None:
        return "it has an order of its own"
    recipe = _find(arrays, inputs, output, key, optimize, follows)
    return _strip_exponent(recipe, arrays) if strip_exponent else recipes.follow(recipe, arrays)


def contractiontree_contract(
    original: Any,
    self: Any,
    arrays: Sequence[Any],
    *more: Any,
    strip_exponent: bool = False,
    check_zero: bool = False,
    backend: str | None = None,
    **others: Any,
) -> Outcome:
    if not strip_exponent or more or others or backend not in _BACKENDS:
        return "it asks for no exponent, or has options of its own"
    recipe = _find(arrays, self.inputs, self.output, _key_of(self), self, True)
    return _strip_exponent(recipe, arrays)
