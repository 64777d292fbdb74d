from typing import Any, SupportsComplex, SupportsFloat, TypeAlias, TypeVar, overload

from numpy.typing import ArrayLike, NDArray

_Array = TypeVar("_Array", bound=NDArray[Any])
_Scalar: TypeAlias = complex | SupportsComplex | SupportsFloat

version: str

@overload
def einsum(subscripts: str, /, *operands: ArrayLike, out: None = None) -> Any: ...
@overload
def einsum(subscripts: str, /, *operands: ArrayLike, out: _Array) -> _Array: ...
def axpby(alpha: _Scalar, x: ArrayLike, beta: _Scalar, y: _Array) -> _Array: ...
def is_usable(array: object, /) -> bool: ...
