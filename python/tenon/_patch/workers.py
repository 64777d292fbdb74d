"""Patches the workers of multiprocessing and loky that start a new interpreter."""

import os
import sys
from typing import Any

from tenon._patch import diversion

_START = """if sys.prefix == prefix:
    sys.path.append(directory)
    sys._tenon_waits = True
    try:
        import tenon
    finally:
        del sys.path[-1], sys._tenon_waits
    tenon.patch()
"""
"""A worker has not yet got its parent's `sys.path`, and may be another Python."""


class _Starter:
    """Unpickling it patches a process."""

    def __reduce__(self) -> tuple[Any, ...]:
        directory = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        return exec, (f"import sys\n{_START}", {"prefix": sys.prefix, "directory": directory})


def patch_workers(module: Any) -> diversion.Undo | str:
    """The module is one that collects what a worker needs to know of its parent."""

    def extend(original: Any) -> diversion.Call:
        return lambda arguments, keywords: original(*arguments, **keywords) | {"tenon": _Starter()}

    return diversion.replace(getattr(module, "get_preparation_data", None), extend)
