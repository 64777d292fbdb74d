"""NumPy's einsum arguments, reduced to what the library takes."""

import array
import itertools
import operator
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy import einsum as numpy_einsum
from numpy.typing import DTypeLike

from tenon import _arrays, _core
from tenon._arrays import Array, DType, Input

Order: TypeAlias = Literal["K", "A", "C", "F", "k", "a", "c", "f"] | None
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Optimize: TypeAlias = bool | str | Sequence[Any] | None
Path: TypeAlias = list[tuple[int, ...]]

_MAX_OPERANDS = 4096
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_FIRST_SYMBOL, _SYMBOLS = 0x10000, 0x100000
_SEARCHES = ("greedy", "optimal", "auto")


def symbol(label: int) -> str:
    """A character for an integer label. As in NumPy, they sort as the labels do."""
    if not 0 <= label < _SYMBOLS:
        raise ValueError(f"einsum: the label {label} is not within the range [0, {_SYMBOLS})")
    return _LETTERS[label] if label < len(_LETTERS) else chr(_FIRST_SYMBOL + label)


def _term(labels: Any) -> str:
    try:
        return "".join("..." if x is Ellipsis else symbol(operator.index(x)) for x in labels)
    except TypeError:
        raise TypeError(f"einsum: {labels!r} is not a list of integers and Ellipsis") from None


def split_arguments(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, from either form of the call."""
    if len(arguments) < 2:
        raise ValueError("einsum: needs subscripts and at least one operand")
    if isinstance(arguments[0], str | bytes):
        text, operands = arguments[0], arguments[1:]
        subscripts = text.decode("ascii") if isinstance(text, bytes) else text
    else:
        operands = arguments[0:-1:2]
        subscripts = ",".join(map(_term, arguments[1::2]))
        subscripts += "->" + _term(arguments[-1]) if len(arguments) % 2 else ""
    if len(operands) > _MAX_OPERANDS:
        raise ValueError(f"einsum: takes at most {_MAX_OPERANDS} operands, not {len(operands)}")
    return subscripts, operands


def _given_path(optimize: Optimize) -> Path | None:
    if optimize is None or isinstance(optimize, bool | np.bool_):
        return None
    if isinstance(optimize, str):
        optimize = (optimize,)
    if not isinstance(optimize, list | tuple):
        raise TypeError(f"einsum: optimize must be a bool, a name or a path, not {optimize!r}")
    name = optimize[0] if optimize and isinstance(optimize[0], str) else None
    if name in _SEARCHES:
        return None
    if name not in (None, "einsum_path"):
        raise ValueError(f"einsum: optimize is {name!r}; the names are {', '.join(_SEARCHES)}")
    return list(map(tuple, optimize[1:] if name else optimize))


def _as_pairs(path: Path, count: int) -> Iterable[tuple[int, ...]]:
    """A path whose steps have any length, in pairs. Those of a last, longer step are left open."""
    names = itertools.count(count)
    theirs, ours = list(range(count)), list(range(count))
    for number, step in enumerate(path):
        if not step or len(set(step)) < len(step) or not all(0 <= i < len(theirs) for i in step):
            raise ValueError(
                f"einsum: step {number} of the path is {step}, with {len(theirs)} left"
            )
        if len(step) == len(theirs):
            return
        product, *others = (theirs[i] for i in step)
        for other in others:
            yield ours.index(product), ours.index(other)
            ours.remove(product)
            ours.remove(other)
            ours.append(product := next(names))
        theirs = [*(x for i, x in enumerate(theirs) if i not in step), product]


def _pack_path(path: Path | None, count: int) -> bytes:
    if path is None:
        return b""
    left = count - sum(map(len, path)) + len(path)
    if left > 1:
        raise RuntimeError(f"einsum: the path is incomplete: it leaves {left} tensors")
    pairs = path if set(map(len, path)) <= {2} else _as_pairs(path, count)
    try:
        return array.array("i", itertools.chain.from_iterable(pairs)).tobytes()
    except OverflowError:
        raise ValueError("einsum: a position in the path is out of range") from None


def unpack_path(packed: bytes) -> Path:
    positions = array.array("i", packed)
    return list(zip(positions[::2], positions[1::2], strict=True))


def _scalar(name: str, value: Any) -> int | float | complex:
    """A Python number, so that it does not widen the operands' precision."""
    number = value.item() if hasattr(value, "item") else value
    if not isinstance(number, int | float | complex):
        raise TypeError(f"einsum: {name} must be a number, not {type(value).__name__}")
    return number.real if number.imag == 0 else number


def _common_dtype(
    inputs: list[Input], target: Array | None, dtype: Any, casting: Casting, scalars: list[complex]
) -> DType:
    dtypes = {x.dtype for x, _ in inputs}
    if dtype is None:
        dtype = np.result_type(*dtypes, *([] if target is None else [target.dtype]))
        dtype = np.result_type(dtype, *(x for x in scalars if x not in (0, 1)))
    common: DType = np.dtype(dtype)
    for source in dtypes:
        if not np.can_cast(source, common, casting):
            raise TypeError(
                f"einsum: cannot cast an operand from {source} to {common} as {casting!r}"
            )
    if target is not None and not np.can_cast(common, target.dtype, casting):
        raise TypeError(
            f"einsum: cannot cast the {common} result to out's {target.dtype} as {casting!r}"
        )
    if common.kind in "biuf" and any(x.imag for x in scalars):
        raise TypeError(f"einsum: alpha or beta is complex, but the dtype is {common}")
    return common


def _usable_inputs(inputs: list[Input], dtype: DType) -> tuple[Array, ...]:
    """Real operands stay real, but one at least has the result's dtype."""
    if dtype.kind != "c":
        return tuple([_arrays.usable(x, dtype) for x, _ in inputs])
    real = np.finfo(dtype).dtype
    arrays = [_arrays.usable(x, dtype if x.dtype.kind in "cO" else real) for x, _ in inputs]
    if all(x.dtype.kind != "c" for x in arrays):
        smallest = min(range(len(arrays)), key=lambda i: arrays[i].size)
        arrays[smallest] = arrays[smallest].astype(dtype)
    return tuple(arrays)


@dataclass
class Call:
    """One einsum with its arguments checked."""

    subscripts: str
    operands: Sequence[Any]
    inputs: list[Input]
    target: Array | None
    dtype: DType
    order: str
    casting: Casting
    optimize: Optimize
    path: Path | None
    alpha: complex
    beta: complex

    @classmethod
    def read(
        cls,
        arguments: Sequence[Any],
        out: object = None,
        dtype: DTypeLike | None = None,
        order: Order = "K",
        casting: Casting = "safe",
        optimize: Optimize = False,
        alpha: object = 1,
        beta: object = 0,
    ) -> "Call":
        subscripts, operands = split_arguments(arguments)
        inputs = [
            (x, False) if type(x) is np.ndarray else _arrays.read(f"einsum: operand {i}", x)
            for i, x in enumerate(operands)
        ]
        target = None if out is None else _arrays.read_output("einsum: out", out)
        a, b = _scalar("alpha", alpha), _scalar("beta", beta)
        if b != 0 and target is None:
            raise ValueError("einsum: beta is not 0, but there is no out")
        layout = "K" if order is None else str(order).upper()
        if layout not in ("K", "A", "C", "F"):
            raise ValueError(f"einsum: order must be 'C', 'F', 'A' or 'K', not {order!r}")
        if layout == "A":
            layout = "F" if all(x.flags.f_contiguous for x, _ in inputs) else "C"
        common = _common_dtype(inputs, target, dtype, casting, [a, b])
        path = _given_path(optimize)
        return cls(
            subscripts, operands, inputs, target, common, layout, casting, optimize, path, a, b
        )

    def for_library(self, dtype: DType) -> tuple[str, tuple[Array, ...], bytes, bytes]:
        conjugate = bytes([flag for _, flag in self.inputs])
        path = _pack_path(self.path, len(self.inputs))
        return self.subscripts, _usable_inputs(self.inputs, dtype), conjugate, path

    def run(self, session: object) -> Any:
        """The result as NumPy has it, which is in `target` if there is one."""
        dtype = _arrays.kernel_dtype(self.dtype)
        if dtype is None:
            return self._run_in_numpy()
        problem = self.for_library(dtype)
        out = None if self.target is None else _arrays.usable(self.target, dtype)
        if out is None and self.order != "K":
            shape, path, *_ = _core.describe(session, *problem, None)
            if len(shape) > 1:
                out = _core.empty(session, shape, dtype.num, self.order == "F")
                problem = (*problem[:3], path)
        result = _core.contract(session, *problem, out, self.alpha, self.beta)
        if self.target is not None:
            _arrays.write_back("einsum: out", self.target, result)
        return result

    def _run_in_numpy(self) -> Any:
        plain = self.alpha == 1 and self.beta == 0
        optimize = self.optimize if self.path is None else ["einsum_path", *self.path]
        options: dict[str, Any] = {
            "out": self.target if plain else None,
            "dtype": self.dtype,
            "order": self.order,
            "casting": self.casting,
            "optimize": "greedy" if optimize == "auto" else optimize or False,
        }
        result = numpy_einsum(self.subscripts, *map(_arrays.resolved, self.inputs), **options)
        if plain:
            return result
        result = self.alpha * result
        if self.target is not None:
            if np.shape(result) != self.target.shape:
                raise ValueError(
                    f"einsum: out has shape {self.target.shape}, not {np.shape(result)}"
                )
            total = result + self.beta * self.target if self.beta else result
            np.copyto(self.target, total, casting=self.casting)
        return result
