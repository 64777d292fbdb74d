"""A path counts positions in the list of the tensors that are left."""

import collections
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tenon._types import Path, Slices


@dataclass(frozen=True)
class SlicedPath:
    """Serves as `optimize`."""

    path: Path
    slices: Slices

    @classmethod
    def exactly(cls, path: Path, slices: Slices, shapes: Sequence[Sequence[int]]) -> "SlicedPath":
        """A slice of a whole extent keeps others from being added, unless memory is short."""
        whole = next((((i, 0, sys.maxsize),) for i, x in enumerate(shapes) if x), ())
        return cls(path, slices or whole)


def factors_of(path: Path) -> list[tuple[int, ...]]:
    """Each pair's factors by number: the operands come first, then each step's result."""
    left, factors = list(range(len(path) + 1)), []
    for result, step in enumerate(path, len(left)):
        factors.append(tuple(left.pop(i) for i in sorted(step, reverse=True))[::-1])
        left.append(result)
    return factors


def written_order(count: int) -> Path:
    """From left to right."""
    return [(0, count - step if step > 1 else 1) for step in range(1, count)]


_Term = tuple[Any, str]


def in_pairs(
    terms: list[_Term], output: str, path: Path, step: Callable[[list[_Term], str], _Term]
) -> _Term:
    """Multiplies arrays with their labels, the earlier on the left. `step` gets those to keep."""
    holders = collections.Counter(label for _, term in terms for label in set(term))
    holders.update(output)
    made = dict(enumerate(enumerate(terms)))
    for result, pair in enumerate(factors_of(path)[:-1], len(terms)):
        (place, x), (_, y) = sorted(map(made.pop, pair))
        holders.subtract([*set(x[1]), *set(y[1])])
        kept = "".join(label for label in dict.fromkeys(x[1] + y[1]) if holders[label])
        holders.update(kept)
        made[result] = place, step([x, y], kept)
    return step([term for _, term in sorted(made.values())], output)
