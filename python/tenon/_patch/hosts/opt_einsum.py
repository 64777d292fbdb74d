"""opt_einsum's contractions of NumPy arrays, each as one call. Others reach Tenon pair by pair."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from tenon._operands.labels import joined
from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import probe
from tenon._patch.refusals import ask


def _objection(backend: str | None, others: Any) -> str | None:
    if backend not in ("auto", "numpy", None):
        return f"the backend is {backend}"
    if sys.modules["opt_einsum.sharing"].currently_sharing():
        return "intermediates are shared"
    return f"it is given {', '.join(others)}" if others else None


def _learn(
    subscripts: str, operands: Sequence[Any], path: Any, follows: bool
) -> recipes.Recipe | str:
    def call(*small: Any) -> Any:
        return sys.modules["opt_einsum"].contract(subscripts, *small, optimize=path)

    like = probe(("opt_einsum", subscripts, *map(tuple, path)), call, operands)
    return recipes.make(subscripts, operands, like, path if follows else False)


def contract(
    original: Any,
    subscripts: Any,
    *operands: Any,
    out: Any = None,
    optimize: Any = True,
    backend: str = "auto",
    **others: Any,
) -> Outcome:
    if not isinstance(optimize, bool | str | list) or not optimize:
        return "it has an optimizer of its own or none"
    if not isinstance(subscripts, str):
        arguments = subscripts, *operands
        if any(isinstance(x, Iterator) for x in arguments):
            return "its labels can be read only once"
        convert = sys.modules["opt_einsum.parser"].convert_interleaved_input
        subscripts, operands = ask(convert, list(arguments))

    def learn() -> recipes.Recipe | str:
        find_path = sys.modules["opt_einsum"].contract_path
        method = "auto" if optimize is True else optimize  # version 3.3 takes no bool there
        path = ask(lambda: find_path(subscripts, *operands, optimize=method)[0])
        return _learn(subscripts, operands, path, optimize not in (True, "auto", "greedy"))

    key = "opt_einsum", subscripts, repr(optimize)
    recipe = _objection(backend, others) or recipes.find(key, operands, learn)
    return recipes.follow(recipe, operands, out)


def _subscripts_of(steps: Sequence[tuple[Sequence[int], str]], count: int) -> str:
    """Of the steps that an expression has left, once it has done those among its constants. It
    keeps the results among its operands."""
    left = list(range(count))
    terms: dict[int, str] = {}
    for positions, subscripts in steps:
        inputs, _, output = subscripts.partition("->")
        terms.update(zip(map(left.pop, positions), inputs.split(","), strict=True))
        left.append(-1)
    return joined([terms[i] for i in range(count)], output)


def contractexpression_contract(
    original: Any,
    self: Any,
    arrays: Sequence[Any],
    out: Any = None,
    backend: str | None = "auto",
    evaluate_constants: bool = False,
) -> Outcome:
    if evaluate_constants:
        return "it evaluates its constants"
    steps = [(step[0], step[2]) for step in self.contraction_list]
    others = self.kwargs if hasattr(self, "kwargs") else self.einsum_kwargs  # before version 3.4
    recipe = _objection(backend, others) or recipes.find(
        ("expression", *steps),
        arrays,
        lambda: _learn(
            ask(_subscripts_of, steps, len(arrays)), arrays, [x for x, _ in steps], True
        ),
    )
    return recipes.follow(recipe, arrays, out)
