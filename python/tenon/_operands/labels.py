"""Between subscripts and lists of labels."""

import functools
import itertools
import string
from collections.abc import Iterator, Sequence
from typing import Any

from tenon import _core


def symbols() -> Iterator[str]:
    """Characters that may be labels."""
    return itertools.chain(string.ascii_letters, map(chr, itertools.count(0x10000)))


@functools.lru_cache(maxsize=1024)
def _spelled(subscripts: str, ranks: tuple[int, ...], sums_ellipsis: bool) -> tuple[str, ...]:
    terms = _core.parse(subscripts, ranks, sums_ellipsis)
    hidden = -min(0, *itertools.chain(*terms), 0)
    dots = [*itertools.islice((x for x in symbols() if x not in subscripts), hidden)]
    return tuple("".join(dots[x] if x < 0 else chr(x) for x in term) for term in terms)


def spell_out(
    subscripts: str, ranks: Sequence[int], sums_ellipsis: bool = True
) -> tuple[list[str], str]:
    """The labels of each operand and of the output, with spare ones for the axes of an ellipsis."""
    *terms, output = _spelled(subscripts, tuple(ranks), sums_ellipsis)
    return terms, output


def joined(terms: Sequence[str], output: str) -> str:
    return f"{','.join(terms)}->{output}"


def unpacked(subscripts: Any, tensors: Sequence[Any]) -> tuple[Any, ...]:
    """einsum's arguments, if its second is a list of tensors. Like any other list, that is a single
    operand where the subscripts give it one axis more than its items have."""
    if not isinstance(subscripts, str):
        return subscripts, tensors
    term = subscripts.replace(" ", "").partition("->")[0]
    stacks = len(tensors) > 1 or ("." not in term and len(term) == tensors[0].ndim + 1)
    return (subscripts, tensors) if "," not in term and stacks else (subscripts, *tensors)


def listed_axes(axes: Any) -> Any:
    """tensordot's axes, from a tensor that has a count or two rows."""
    return axes.tolist() if axes.numel() > 1 else axes.item()
