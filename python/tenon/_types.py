"""The types of the package's arguments."""

from collections.abc import Sequence
from typing import Any, Literal, SupportsComplex, SupportsFloat, TypeAlias

Axes: TypeAlias = int | Sequence[int | Sequence[int]]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
Optimize: TypeAlias = bool | str | Sequence[Any] | None
Order: TypeAlias = Literal["K", "A", "C", "F", "k", "a", "c", "f"] | None
Path: TypeAlias = list[tuple[int, ...]]
Scalar: TypeAlias = complex | SupportsComplex | SupportsFloat
