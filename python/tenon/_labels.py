"""Between subscripts and lists of labels."""

import collections
import itertools
import string
from collections.abc import Iterator, Sequence
from typing import Any


def symbols() -> Iterator[str]:
    """Characters that may be labels."""
    return itertools.chain(string.ascii_letters, map(chr, itertools.count(0x10000)))


def spell_out(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the output, for subscripts that are known to be valid."""
    text, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = text.split(",")
    widths = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    used = set(subscripts)
    dots = "".join(itertools.islice((s for s in symbols() if s not in used), max(widths)))
    if not arrow:
        counts = collections.Counter(text.replace("...", "").replace(",", ""))
        output = "..." + "".join(sorted(label for label in counts if counts[label] == 1))
    inputs = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, widths, strict=True)]
    return inputs, output.replace("...", dots)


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
