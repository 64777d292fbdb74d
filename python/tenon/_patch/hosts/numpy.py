"""numpy.tensordot, and numpy.einsum with `optimize`. No operand overrides a call that is here."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._operands.arrays import Array
from tenon._operands.labels import spell_out
from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import probe
from tenon._patch.refusals import ask, attempt


def _by_extent(subscripts: str, operands: Sequence[Array]) -> str:
    """NumPy sorts an intermediate's labels by extent and then by letter. With letters that rise
    with the extents, a probe's tiny arrays get the same order."""
    terms, output = spell_out(subscripts, [x.ndim for x in operands])
    axes = zip([n for x in operands for n in x.shape], "".join(terms), strict=True)
    rising = [*dict.fromkeys(label for _, label in sorted(axes, reverse=True))][::-1]
    letters = dict(zip(map(ord, rising), sorted(string.ascii_letters), strict=False))
    return f"{','.join(terms)}->{output}".translate(letters)


def einsum(
    original: Any, *arguments: Any, out: Any = None, optimize: Any, **keywords: Any
) -> Outcome:
    if arguments and type(arguments[0]) is str:
        subscripts, operands = arguments[0], arguments[1:]
    else:
        subscripts, operands = attempt(_core.split_arguments, arguments)
    is_path = isinstance(optimize, list)

    def learn() -> recipes.Recipe | str:
        if isinstance(optimize, tuple) or not operands:
            return "optimize has a memory limit, or there is no operand"
        path, probed = optimize, subscripts
        if len(operands) > 2:
            path = ask(lambda: np.einsum_path(subscripts, *operands, optimize=optimize)[0])
            probed = ask(_by_extent, subscripts, operands)

        def call(*small: Array) -> Any:
            return original(probed, *small, optimize=path, **keywords)

        key = "numpy", probed, repr(path), *keywords.items()
        like = probe(key, call, operands, 2 if out is None else 1)  # `out` has its layout
        if like and like.dtype != np.result_type(*operands):
            return "dtype asks for a cast"
        return recipes.make(subscripts, operands, like, path if is_path else False)

    key = (
        "numpy",
        subscripts,
        repr(optimize) if is_path else optimize,
        out is None,
        *keywords.items(),
    )
    return recipes.follow(recipes.find(key, operands, learn), operands, out)


def tensordot(original: Any, a: Any, b: Any, axes: Any = 2) -> Outcome:
    return recipes.tensordot(a, b, axes)
