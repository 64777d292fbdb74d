"""The types of the package's arguments."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, SupportsComplex, SupportsFloat, TypeAlias


class Tree(Protocol):
    """A contraction tree of cotengra's."""

    def get_path(self) -> Sequence[Sequence[int]]: ...


Axes: TypeAlias = int | Sequence[int | Sequence[int]]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Effort: TypeAlias = Literal["quick", "auto", "high"]
Optimize: TypeAlias = bool | str | Sequence[Any] | Callable[..., Any] | Tree | None
Order: TypeAlias = Literal["K", "A", "C", "F", "k", "a", "c", "f"] | None
Path: TypeAlias = list[tuple[int, ...]]
Scalar: TypeAlias = complex | SupportsComplex | SupportsFloat
Semiring: TypeAlias = Literal["max-plus", "min-plus", "log"] | None
Settings: TypeAlias = tuple[tuple[str, str], ...]  # of a session, by name
Slices: TypeAlias = tuple[tuple[int, int, int], ...]  # input, axis, block
