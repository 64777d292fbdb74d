"""An einsum that is planned once, for operands of fixed shapes."""

import struct
from dataclasses import dataclass, field
from typing import Any

from tenon._core import HeldPlan
from tenon._operands.dtypes import DType
from tenon._operands.labels import spell_out
from tenon._types import Path, Scalar, Slices

_MOST_SHOWN = 2000  # operands, in a notebook


@dataclass(frozen=True)
class Plan:
    """What an einsum will do. Call it with operands of the planned shapes to run it."""

    __module__ = "tenon"  # for pickles

    subscripts: str
    shapes: tuple[tuple[int, ...], ...]
    """Of the operands."""
    shape: tuple[int, ...]
    """Of the result."""
    dtype: DType
    path: Path
    """The order of pairs, as `optimize` takes it."""
    flops: float
    """2 for each real multiply-add, and 8 for each complex one."""
    peak_bytes: int
    """What a run takes from the pool, apart from its result; or would, if it cannot run."""
    engine: str
    """The engine that does most of the work."""
    cost: float
    """Of the order: its multiply-adds, plus 16 for each element that it writes."""
    _slices: Slices = field(repr=False)
    _steps: bytes = field(repr=False)
    _description: str = field(repr=False)
    _held: HeldPlan = field(repr=False, compare=False)

    def __call__(
        self,
        *operands: Any,
        out: Any = None,
        alpha: Scalar = 1,
        beta: Scalar = 0,
        progress: bool = False,
    ) -> Any:
        return self._held.run(operands, out, alpha, beta, progress)

    def _terms(self) -> list[str]:
        return spell_out(self.subscripts, [len(shape) for shape in self.shapes])[0]

    @property
    def slices(self) -> dict[str, int]:
        """The labels that a run loops over to fit in memory, each with its number of slices."""
        terms = self._terms()
        return {terms[i][axis]: -(-self.shapes[i][axis] // n) for i, axis, n in self._slices}

    def svg(self) -> str:
        """The order as a tree, with a circle for each step whose area shows its cost."""
        from tenon._orders.drawing import draw

        caption = f"cost {self.cost:.3g}, peak {self.peak_bytes:.3g} bytes"
        caption += f", {len(self._slices)} sliced labels" if self._slices else ""
        return draw(self._terms(), self.path, list(struct.iter_unpack("dd", self._steps)), caption)

    def _repr_svg_(self) -> str | None:
        return self.svg() if len(self.shapes) <= _MOST_SHOWN else None

    def __str__(self) -> str:
        lines = {
            "subscripts": self.subscripts,
            "result": f"{self.dtype} {self.shape}",
            "flops": f"{self.flops:.4g}",
            "peak bytes": f"{self.peak_bytes:,}",
            "cost": f"{self.cost:.4g}",
            "path": self.path,
            "slices": self.slices or "none",
            "engine": self.engine,
            "schedule": self._description,
        }
        return "\n".join(f"{name:12}{value}" for name, value in lines.items())
