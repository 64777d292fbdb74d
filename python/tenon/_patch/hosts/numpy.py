"""numpy.einsum and numpy.tensordot. A call gets here once no operand has overridden it."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenon import _core
from tenon._operands.arrays import Array
from tenon._operands.labels import spell_out
from tenon._patch import recipes
from tenon._patch.diversion import Outcome
from tenon._patch.probe import probe, slowest_first, without_tenon
from tenon._patch.refusals import ask, attempt

LEAST_FLOPS = 16_000
"""Below this, NumPy's plain loop is over before the call has been looked up."""


def _loop_layout(subscripts: str, operands: Sequence[Array]) -> tuple[int, ...]:
    """That of NumPy's plain loop, which has its iterator allocate the result."""
    terms, output = spell_out(subscripts, [x.ndim for x in operands])
    labels = [*output, *sorted(set("".join(terms)) - set(output))]
    views, axes = [], []
    for term, x in zip(terms, operands, strict=True):
        own = list(dict.fromkeys(term))
        numbers = [own.index(label) for label in term]
        views.append(
            without_tenon(np.einsum, x, numbers, range(len(own))) if len(own) < len(term) else x
        )
        axes.append([own.index(label) if label in own else -1 for label in labels])
    axes.append([axis if axis < len(output) else -1 for axis in range(len(labels))])
    flags: Any = [["readonly"]] * len(views) + [["readwrite", "allocate"]]
    dtypes: Any = [None] * len(views) + [np.uint8]
    iterator = np.nditer(
        [*views, None], ["reduce_ok", "external_loop"], flags, dtypes, op_axes=axes
    )
    return slowest_first(iterator.operands[-1].strides)


def _by_extent(subscripts: str, operands: Sequence[Array]) -> str:
    """NumPy sorts an intermediate's labels by extent and then by letter. With letters that rise
    with the extents, a probe's tiny arrays get the same order."""
    terms, output = spell_out(subscripts, [x.ndim for x in operands])
    axes = zip([n for x in operands for n in x.shape], "".join(terms), strict=True)
    rising = [*dict.fromkeys(label for _, label in sorted(axes, reverse=True))][::-1]
    letters = dict(zip(map(ord, rising), sorted(string.ascii_letters), strict=False))
    return f"{','.join(terms)}->{output}".translate(letters)


def einsum(
    original: Any, *arguments: Any, out: Any = None, optimize: Any = False, **keywords: Any
) -> Outcome:
    if arguments and type(arguments[0]) is str:
        subscripts, operands = arguments[0], arguments[1:]
    else:
        subscripts, operands = attempt(_core.split_arguments, arguments)
    if optimize is False:
        bound = 2
        for x in operands:
            bound *= x.size if type(x) is np.ndarray else LEAST_FLOPS
        if bound < LEAST_FLOPS:
            return recipes.TOO_SMALL
    is_path = isinstance(optimize, list)

    def learn() -> recipes.Recipe | str:
        if isinstance(optimize, tuple) or not operands:
            return "optimize has a memory limit, or there is no operand"
        path, probed = optimize, subscripts
        if optimize is not False and len(operands) > 2:
            path = ask(lambda: np.einsum_path(subscripts, *operands, optimize=optimize)[0])
            probed = ask(_by_extent, subscripts, operands)

        def call(*small: Array) -> Any:
            return original(probed, *small, optimize=path, **keywords)

        # With `out`, the layout is given. The plain loop's is not worth a run of it.
        by_loop = optimize is False and keywords.get("order", "K") in ("K", "k")
        key = "numpy", probed, repr(path), *keywords.items()
        like = probe(key, call, operands, 1 if by_loop or out is not None else 2)
        if like and like.dtype != np.result_type(*operands):
            return "dtype asks for a cast"
        if like and by_loop and out is None and len(like.axes) > 1 and not like.is_view:
            like = like._replace(axes=ask(_loop_layout, subscripts, operands))
        least = LEAST_FLOPS if optimize is False else 0
        given = path if is_path else False
        return recipes.make(subscripts, operands, like, given, least, optimize is not False)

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
