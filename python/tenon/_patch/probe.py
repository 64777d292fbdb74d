"""Finds out what a library's function would return, by calling it on tiny arrays that lie alike."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tenon._operands.arrays import Array
from tenon._patch.diversion import without_tenon
from tenon._patch.refusals import Refusal, ask

_Value = TypeVar("_Value")

_MOST_REMEMBERED = 16384  # as many as the session has plans


class Memory(dict[Hashable, Any]):
    """When it is full it forgets every other entry, so a longer cycle of keys still finds some."""

    def remember(self, key: Hashable, value: _Value) -> _Value:
        if len(self) >= _MOST_REMEMBERED:
            for old in list(self)[::2]:
                self.pop(old, None)
        self[key] = value
        return value

    def learn(self, key: Hashable, lesson: Callable[[], _Value]) -> _Value | str:
        """Remembers what it gives, or the reason of its refusal."""
        try:
            return self.remember(key, lesson())
        except Refusal as refusal:
            return self.remember(key, str(refusal))


class Result(NamedTuple):
    dtype: np.dtype[Any]
    is_array: bool
    """Or else it is a scalar."""
    is_view: bool
    """Of an operand."""
    axes: tuple[int, ...]
    """From the slowest to the fastest."""


def slowest_first(strides: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


def _shrunk(x: Array, extent: int) -> tuple[tuple[int, ...], tuple[int, ...], np.dtype[Any]]:
    """A shape, and strides in the same order with the same gaps and signs."""
    shape, strides = tuple(min(n, extent) for n in x.shape), [0] * x.ndim
    step = reach = small_step = small_reach = x.itemsize
    for axis in reversed(slowest_first(x.strides)):
        stride = abs(x.strides[axis])
        if stride and stride != step:
            small_step = small_reach if stride == reach else 2 * small_reach
        if stride:
            strides[axis] = small_step if x.strides[axis] > 0 else -small_step
            step, reach = stride, max(reach, stride * x.shape[axis])
            small_reach = max(small_reach, small_step * shape[axis])
    return shape, tuple(strides), x.dtype


def _zeros(shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    memory = np.zeros(sum(map(abs, reaches)) + dtype.itemsize, np.uint8)
    return np.ndarray(shape, dtype, memory, -sum(x for x in reaches if x < 0), strides)


_results = Memory()


def probe(
    key: Hashable,
    function: Callable[..., Any],
    operands: Sequence[Array],
    extent: int = 2,
    most: float = 1 << 14,
) -> Result | None:
    """`key` stands for the function, which takes the operands alone. None if no axis can be cut
    enough: with two elements on each, an array would still have more than the `most`."""
    layouts = tuple(_shrunk(x, extent) for x in operands)
    known: Result | None = _results.get((key, layouts))
    if known or max(math.prod(shape) for shape, _, _ in layouts) > most:
        return known
    small = [_zeros(*layout) for layout in layouts]
    found = ask(without_tenon, function, *small)
    is_array = isinstance(found, np.ndarray)
    is_view = is_array and any(np.may_share_memory(found, x) for x in small)
    result = Result(found.dtype, is_array, is_view, slowest_first(found.strides))
    _results.remember((key, layouts), result)
    return result
