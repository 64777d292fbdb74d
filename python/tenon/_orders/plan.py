"""An einsum that is planned once, for operands of fixed shapes."""

import dataclasses
import functools
import struct
from dataclasses import dataclass, field
from typing import Any

from tenon import _core
from tenon._core import HeldPlan
from tenon._operands.dtypes import DType
from tenon._operands.labels import spell_out
from tenon._orders import files
from tenon._orders.paths import SlicedPath
from tenon._types import Path, Scalar, Semiring, Settings, Slices

_MOST_SHOWN = 2000  # operands, in a notebook


@functools.lru_cache(maxsize=8)
def session_with(settings: Settings) -> object:
    """One for the plans that come from elsewhere. With no settings it is the default session."""
    given = dict(settings)
    names = "bind", "pool_limit", "memory_limit", "isa", "engine", "verbose"
    return _core.create_session(0, *map(given.get, names)) if given else None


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
    _held: HeldPlan = field(repr=False, compare=False)  # of what is left, if there are constants
    parts: int = 1
    """The result is the sum of so many parts, which a call may compute some of."""
    semiring: Semiring = None
    strip_exponent: bool = False
    """What a call does unless it is told."""
    constants: tuple[int, ...] = ()
    """The operands that a call is not given."""
    _kept: tuple[Any, ...] = field(default=(), repr=False, compare=False)
    _settings: Settings = field(default=(), repr=False, compare=False)

    def __call__(
        self,
        *operands: Any,
        out: Any = None,
        alpha: Scalar = 1,
        beta: Scalar = 0,
        progress: bool = False,
        strip_exponent: bool | None = None,
        parts: range | None = None,
    ) -> Any:
        if self._kept:
            self._check_count(operands)
            operands += self._kept
        strips = self.strip_exponent if strip_exponent is None else strip_exponent
        some = None if parts is None else self._read_parts(parts)
        return self._held.run(operands, out, alpha, beta, progress, strips, some, self._kept)

    def _check_count(self, operands: tuple[Any, ...]) -> None:
        count = len(self.shapes) - len(self.constants)
        if len(operands) != count:
            beside = " beside its constants" if self.constants else ""
            raise ValueError(f"the plan takes {count} operands{beside}, not {len(operands)}")

    def _read_parts(self, parts: range) -> tuple[int, int]:
        if not isinstance(parts, range):
            raise TypeError(f"parts must be a range, not {parts!r}")
        if parts.step != 1 or not 0 <= parts.start < parts.stop <= self.parts:
            raise ValueError(f"parts must be a piece of range({self.parts}), not {parts}")
        return parts.start, len(parts)

    def _with(self, **changes: Any) -> "Plan":
        is_same = all(getattr(self, name) is value for name, value in changes.items())
        return self if is_same else dataclasses.replace(self, **changes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": self._held.recipe()[1:]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "parts" in state:
            vars(self)["_held"] = HeldPlan(session_with(self._settings), *state["_held"])
        else:  # from version 0.1.0
            order: Any = SlicedPath(self.path, self._slices), "quick", False, True, True
            fields = _core.plan(None, (self.subscripts, *self.shapes), self.dtype, *order)
            vars(self)["parts"] = Plan(*fields).parts

    def save(self, file: files.File) -> None:
        """Write the plan as JSON, for `tenon.load_plan`. A path gets all of it or none."""
        problem = self.subscripts, self.shapes, self.dtype, self.semiring, self.strip_exponent
        order = self.constants, self.path, self._slices, self._settings
        files.write(file, files.Saved(*problem, *order))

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
        lines |= {x: getattr(self, x) for x in ("semiring", "constants") if getattr(self, x)}
        return "\n".join(f"{name:12}{value}" for name, value in lines.items())
