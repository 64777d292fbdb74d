"""One case of bench/compare.py, and its inputs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DTYPES = {"f32": "float32", "f64": "float64", "c64": "complex64", "c128": "complex128"}


@dataclass(frozen=True)
class Case:
    """output = alpha*einsum(inputs) + beta*output, into a row-major array."""

    suite: str
    name: str
    inputs: tuple[str, ...]
    output: str
    extents: dict[str, int]
    dtype: str
    layout: str = "row"
    alpha: complex = 1
    beta: complex = 0
    steps: tuple[tuple[int, ...], ...] = ()
    """If given, each input is a view with these steps along its axes. A step of 0 broadcasts."""
    path: tuple[tuple[int, ...], ...] = ()
    """The order of pairs that all libraries follow, if there are over two inputs."""

    @property
    def equation(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}"

    @property
    def is_permutation(self) -> bool:
        return len(self.inputs) == 1 and sorted(self.inputs[0]) == sorted(self.output)

    def shape(self, labels: str) -> tuple[int, ...]:
        return tuple(self.extents[label] for label in labels)


def make_input(case: Case, number: int, rng: np.random.Generator) -> Array:
    shape = case.shape(case.inputs[number])
    steps = case.steps[number] if case.steps else (1,) * len(shape)
    padded = min(2, len(shape)) if case.layout == "sliced" else 0
    spans = [n * abs(step) or 1 for n, step in zip(shape, steps, strict=True)]
    stored = tuple(n + (axis >= len(shape) - padded) for axis, n in enumerate(spans))
    parts = 2 if np.dtype(case.dtype).kind == "c" else 1
    values = rng.integers(-2, 3, math.prod(stored) * parts, np.int8)
    array: Array = values.astype(np.finfo(case.dtype).dtype).view(case.dtype)
    array = array.reshape(stored, order="F" if case.layout == "column" else "C")
    within: Any = (..., *map(slice, spans))
    stepped: Any = (..., *(slice(None, None, step or 1) for step in steps))
    view: Array = array[within][stepped]
    strides = [stride * bool(step) for stride, step in zip(view.strides, steps, strict=True)]
    return np.lib.stride_tricks.as_strided(view, shape, strides)
