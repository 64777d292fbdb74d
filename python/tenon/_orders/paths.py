"""A path counts positions in the list of the tensors that are left."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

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
