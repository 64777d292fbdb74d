from collections.abc import Callable, Iterable, Sequence
from types import ModuleType
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tenon._types import Axes, Casting, Effort, Optimize, Order, Scalar, Semiring

_Out = TypeVar("_Out")
_Array: TypeAlias = NDArray[Any]
_DType: TypeAlias = np.dtype[Any]
_Input: TypeAlias = tuple[_Array, bool]  # with whether it is conjugated
_Session: TypeAlias = object  # a capsule, or None for the default session

version: str
MAX_BLOCKS: int
MAX_MEMBERS: int

def connect(hooks: ModuleType, /) -> None: ...

# Takes this thread's floating-point exceptions, by their names in `numpy.errstate`.
def exceptions() -> tuple[Literal["divide", "over", "under", "invalid"], ...]: ...
@overload
def einsum(
    *operands: object,
    out: None = None,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    casting: Casting = "safe",
    optimize: Optimize = False,
    alpha: Scalar = 1,
    effort: Effort = "auto",
    progress: bool = False,
    semiring: Semiring = None,
    strip_exponent: bool = False,
) -> Any: ...
@overload
def einsum(
    *operands: object,
    out: _Out,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    casting: Casting = "safe",
    optimize: Optimize = False,
    alpha: Scalar = 1,
    beta: Scalar = 0,
    effort: Effort = "auto",
    progress: bool = False,
    semiring: Semiring = None,
    strip_exponent: bool = False,
) -> _Out: ...
def axpby(alpha: Scalar, x: object, beta: Scalar, y: _Out) -> _Out: ...
def tensordot(
    a: object, b: object, axes: Axes = 2, *, dims: Axes | None = None, out: object = None
) -> Any: ...
def einsum_in(session: _Session, operands: tuple[object, ...], /, *keywords: object) -> Any: ...
def tensordot_in(
    session: _Session, a: object, b: object, axes: Axes, dims: Axes | None, out: object, /
) -> Any: ...

# These take `optimize` and `effort` after the session. A call that is below PyTorch's dispatcher
# does not ask whether PyTorch is tracking it. `backward` otherwise gives NotImplemented if it is.
def einsum_below(
    session: _Session, optimize: Optimize, effort: Effort | None, /, *operands: object
) -> Any: ...
def forward(
    session: _Session,
    optimize: Optimize,
    effort: Effort | None,
    subscripts: str,
    operands: tuple[object, ...],
    wanted: tuple[bool, ...],
    adjoint: bool,
    semiring: Semiring = None,
    /,
) -> tuple[Any, Any]: ...
def backward(
    session: _Session,
    optimize: Optimize,
    effort: Effort | None,
    subscripts: str,
    operands: tuple[object, ...],
    wanted: tuple[bool, ...],
    adjoint: bool,
    cotangent: object,
    tape: object,
    below: bool,
    semiring: Semiring = None,
    /,
) -> Any: ...

# With no dtype, these give NotImplemented unless all arrays are plain and have the same.
def einsum_sum(terms: Iterable[Sequence[Any]], out: Any = None, beta: Scalar = 0) -> Any: ...
def einsum_sum_in(
    session: _Session, terms: Iterable[Sequence[Any]], out: Any, beta: Scalar, /
) -> Any: ...
def add_terms(
    session: _Session, terms: tuple[Any, ...], out: object, beta: Scalar, dtype: object, /
) -> Any: ...
def group(
    session: _Session,
    subscripts: str,
    lists: tuple[tuple[object, ...], ...],
    count: int,
    out: tuple[object, ...] | None,
    coefficients: bytes | None,
    /,
    *alpha_beta_dtype: object,
) -> Any: ...
def blocks(
    session: _Session, subscripts: str, operands: tuple[object, ...], dtype: _DType | None, /
) -> Any: ...
def row_major_tensordot(a: object, b: object, axes: Axes, /) -> _Array: ...
def read_tensor(tensor: object, /) -> _Input: ...

# An einsum into an array that nobody else has, so a signal may stop it at any time.
def fill(new: _Array, optimize: Optimize, alpha: Scalar | None, /, *operands: object) -> Any: ...

class Function: ...

def split_arguments(arguments: Sequence[object], /) -> tuple[str, tuple[Any, ...]]: ...
def parse(
    subscripts: str, ranks: tuple[int, ...], sums_ellipsis: bool, /
) -> list[tuple[int, ...]]: ...

# The path and the most elements; None for an optimiser or a tree.
def pairs(optimize: Optimize, effort: Effort, count: int, /) -> Any: ...
def tensordot_subscripts(a_rank: int, b_rank: int, axes: Axes, /) -> str: ...
def xla_handler() -> object: ...

class HeldPlan:
    def __init__(self, session: _Session, /, *recipe: object) -> None: ...
    def recipe(self) -> tuple[Any, ...]: ...  # with the session first
    def run(
        self,
        operands: tuple[object, ...],
        out: object,
        alpha: Scalar,
        beta: Scalar,
        progress: bool,
        strip_exponent: bool,
        parts: tuple[int, int] | None,  # the first, and the count
        kept: tuple[object, ...],  # the last of the operands
        /,
    ) -> Any: ...

def plan(
    session: _Session,
    operands: tuple[object, ...],
    dtype: DTypeLike | None,
    optimize: Optimize,
    effort: Effort,
    progress: bool,
    shapes: bool,
    order_only: bool,
    semiring: Semiring = None,
    least_parts: int = 0,
    constants: bytes = b"",
    /,
) -> list[Any]: ...
def add(session: _Session, alpha: Scalar, x: _Input, beta: Scalar, y: _Array, /) -> None: ...
def copy(session: _Session, x: _Input, y: _Array, /) -> None: ...
def dot(session: _Session, dtype: _DType, x: _Input, y: _Input = ..., /) -> complex: ...
def empty(
    session: _Session, shape: tuple[int, ...], dtype: _DType, column_major: bool, /
) -> _Array: ...
def is_usable(array: object, dtype: _DType, /) -> bool: ...
def kernel_dtype(dtype: _DType, alpha: Scalar = 1, beta: Scalar = 0, /) -> _DType | None: ...
def open_capsule(capsule: object, /) -> tuple[bool, bool]: ...
def create_session(threads: int, *settings: str | None) -> _Session: ...
def set_threads(session: _Session, threads: int, /) -> None: ...
def trim(session: _Session, /) -> None: ...
def pool_arrays(wanted: bool, /) -> bool: ...
def can_take() -> bool: ...
def keep_to_one_core() -> None: ...
def set_hook(name: str, target: object, only_self: object = ..., /) -> bool: ...
def remove_hook(name: str, /) -> None: ...
def watch_hooks(
    observer: Callable[..., object] | None, checks: bool, any_size: bool, /
) -> None: ...
def query(session: _Session, /) -> tuple[dict[str, Any], dict[str, int]]: ...
