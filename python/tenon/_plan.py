"""An einsum that is planned once, for operands of fixed shapes."""

from dataclasses import dataclass, field
from typing import Any

from tenon._arrays import DType
from tenon._core import HeldPlan
from tenon._types import Path, Scalar


@dataclass(frozen=True)
class Plan:
    """What an einsum will do. Call it with operands of the planned shapes to run it."""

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
    """What a run takes from the pool, apart from its result."""
    engine: str
    """The engine that does most of the work."""
    _description: str = field(repr=False)
    _held: HeldPlan = field(repr=False, compare=False)

    def __call__(self, *operands: Any, out: Any = None, alpha: Scalar = 1, beta: Scalar = 0) -> Any:
        return self._held.run(operands, out, alpha, beta)

    def __str__(self) -> str:
        lines = {
            "subscripts": self.subscripts,
            "result": f"{self.dtype} {self.shape}",
            "flops": f"{self.flops:.4g}",
            "peak bytes": f"{self.peak_bytes:,}",
            "path": self.path,
            "engine": self.engine,
            "schedule": self._description,
        }
        return "\n".join(f"{name:12}{value}" for name, value in lines.items())
