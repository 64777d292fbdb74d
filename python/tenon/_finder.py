"""`tenon.find_path`. opt_einsum takes no plain function, so this is one of its optimisers."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from tenon._session import Session, default_session
from tenon._types import Effort, Path

try:
    from opt_einsum.paths import PathOptimizer
except ImportError:
    PathOptimizer = object


class PathFinder(PathOptimizer):  # type: ignore[misc]
    __doc__ = Session.find_path.__doc__

    def __call__(
        self,
        inputs: Iterable[Iterable[Hashable]],
        output: Iterable[Hashable],
        size_dict: Mapping[Any, int],
        memory_limit: float | None = None,
        *,
        effort: Effort = "auto",
    ) -> Path:
        return default_session().find_path(inputs, output, size_dict, memory_limit, effort=effort)


find_path = PathFinder()
