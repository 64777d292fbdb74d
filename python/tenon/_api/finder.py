"""`tenon.find_path`. opt_einsum takes no plain function, so this is an object."""

import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from tenon._api.session import Session, default_session
from tenon._types import Effort, Path


class PathFinder:
    __doc__ = Session.find_path.__doc__

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Passes opt_einsum's isinstance, with no need to import it for a base class."""
        return getattr(sys.modules.get("opt_einsum.paths"), "PathOptimizer", PathFinder)

    def __reduce__(self) -> str:
        return "find_path"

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
