from typing import Any, TypeAlias, TypeVar, overload

from numpy.typing import DTypeLike, NDArray

from tenon._einsum import Casting, Optimize, Order
from tenon._session import Scalar

_Out = TypeVar("_Out")
_Array: TypeAlias = NDArray[Any]
_Input: TypeAlias = tuple[_Array, bool]  # with whether it is conjugated
_Session: TypeAlias = object  # a capsule, or None for the default session

version: str

@overload
def einsum(
    *operands: object,
    out: None = None,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    casting: Casting = "safe",
    optimize: Optimize = False,
    alpha: Scalar = 1,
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
) -> _Out: ...
def axpby(alpha: Scalar, x: object, beta: Scalar, y: _Out) -> _Out: ...
def contract(
    session: _Session,
    subscripts: str,
    operands: tuple[_Array, ...],
    conjugate: bytes,
    path: bytes,
    out: _Array | None,
    alpha: complex,
    beta: complex,
    /,
) -> Any: ...
def describe(
    session: _Session,
    subscripts: str,
    operands: tuple[_Array, ...],
    conjugate: bytes,
    path: bytes,
    out: _Array | None,
    /,
) -> tuple[tuple[int, ...], bytes, float, int, str, str]: ...
def add(session: _Session, alpha: Scalar, x: _Input, beta: Scalar, y: _Array, /) -> None: ...
def dot(session: _Session, x: _Input, y: _Input = ..., /) -> complex: ...
def empty(
    session: _Session, shape: tuple[int, ...], type: int, column_major: bool, /
) -> _Array: ...
def is_usable(array: object, /) -> bool: ...
def create_session(threads: int, *settings: str | None) -> _Session: ...
def set_threads(session: _Session, threads: int, /) -> None: ...
def trim(session: _Session, /) -> None: ...
def query(session: _Session, /) -> tuple[dict[str, Any], dict[str, int]]: ...
