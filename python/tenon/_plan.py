"""An einsum that is planned once, for operands of fixed shapes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from tenon._arrays import DType
from tenon._einsum import Path

if TYPE_CHECKING:
    from tenon._session import Scalar, Session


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
    """The most that a run holds of the pool, apart from its result."""
    engine: str
    """The engine that does most of the work."""
    _description: str = field(repr=False)
    _session: "Session" = field(repr=False)

    def __call__(
        self, *operands: Any, out: Any = None, alpha: "Scalar" = 1, beta: "Scalar" = 0
    ) -> Any:
        shapes = tuple(tuple(np.shape(x)) for x in operands)
        if shapes != self.shapes:
            raise ValueError(f"the plan is for the shapes {self.shapes}, not {shapes}")
        return self._session.einsum(
            self.subscripts,
            *operands,
            out=out,
            dtype=self.dtype,
            optimize=self.path,
            alpha=alpha,
            beta=beta,
        )

    def __str__(self) -> str:
        lines = {
            "subscripts": self.subscripts,
            "result": f"{self.dtype} {self.shape}",
            "flops": f"{self.flops:.4g}",
            "peak bytes": f"{self.peak_bytes:,}",
            "path": self.path,
            "engine": self.engine,
            "steps": self._description,
        }
        return "\n".join(f"{name:12}{value}" for name, value in lines.items())
