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
    tenon._patch.workers.become_one()
    tenon.patch()
"""
"""A worker has not yet got its parent's `sys.path`, and may be another Python."""


is_one = False
"""Whether this process is a worker, or any other forked child."""


def become_one() -> None:
    """Its siblings are likely to have the other cores, so NumPy's light work stays on its own."""
    global is_one
    is_one = True
    if "tenon._core" in sys.modules and not os.environ.get("TENON_NUM_THREADS"):
        sys.modules["tenon._core"].keep_to_one_core()


os.register_at_fork(after_in_child=become_one)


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
