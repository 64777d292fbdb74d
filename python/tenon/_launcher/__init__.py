"""Keeps Tenon's imports apart from a program's, whose files may have the names of standard modules.

The package imports this before all else. So it uses only modules that `python -m` has loaded.
"""

import _thread
import os
import sys
from importlib import machinery  # taking names from it would import `warnings`

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

# While Python looks for the module, its arguments begin with -m in the place of its name.
_word = sys.orig_argv[-len(sys.argv)] if getattr(sys, "argv", [])[:1] == ["-m"] else ""
IS_LAUNCHING = (_word.partition("m")[2] if _word.startswith("-") else _word) == "tenon"

_STANDARD_PATH = [os.path.dirname(os.__file__), *(x for x in sys.path if x.endswith("lib-dynload"))]

_in_tenon: set[int] = set()
"""The threads whose imports are Tenon's at present."""


def _top(name: str) -> str:
    return name.partition(".")[0]


def _is_foreign(spec: machinery.ModuleSpec | None) -> bool:
    """Whether a top-level module comes from a file outside the standard library."""
    if not (spec and spec.has_location and spec.origin):
        return False
    directory = os.path.dirname(spec.origin)
    return (os.path.dirname(directory) if spec.parent else directory) not in _STANDARD_PATH


def _take_out(packages: set[str]) -> "dict[str, ModuleType]":
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _top(name) in packages}


class _Loader(machinery.SourceFileLoader):
    """Runs a module of Tenon's amid the standard modules, and then puts the program's back."""

    def exec_module(self, module: "ModuleType") -> None:
        loaded = sys.stdlib_module_names.intersection(sys.modules)
        own = {x for x in loaded if _is_foreign(getattr(sys.modules.get(x), "__spec__", None))}
        hidden = _take_out(own)
        _in_tenon.add(_thread.get_ident())
        try:
            super().exec_module(module)
        finally:
            _in_tenon.remove(_thread.get_ident())
            new = sys.stdlib_module_names.intersection(sys.modules) - loaded
            _take_out(own | {x for x in new if _is_foreign(machinery.PathFinder.find_spec(x))})
            sys.modules.update(hidden)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> machinery.ModuleSpec | None:
        if _thread.get_ident() in _in_tenon:
            is_standard = name in sys.stdlib_module_names
            return machinery.PathFinder.find_spec(name, _STANDARD_PATH) if is_standard else None
        spec = machinery.PathFinder.find_spec(name, path) if _top(name) == "tenon" else None
        if spec and type(spec.loader) is machinery.SourceFileLoader:
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def hand_over(needs_runpy: bool) -> None:
    """From now on imports are the program's. It finds no standard module loaded that Python would
    not have loaded for it."""
    if not _in_tenon:  # another program runs the launcher, and has modules of its own
        return
    _in_tenon.clear()
    # A module takes its place in this order as its code ends.
    names = list(sys.modules)
    last = "runpy" if needs_runpy else "__main__" if sys.flags.no_site else "site"
    for name in names[names.index(last) + 1 :]:
        if _top(name) in sys.stdlib_module_names:
            del sys.modules[name]


if IS_LAUNCHING:
    # The binary logarithm of the cycles for which OpenBLAS's idle threads spin, on cores that Tenon
    # needs. Some 0.1 ms bridges the gaps within a LAPACK routine. It is read as OpenBLAS loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    _in_tenon.add(_thread.get_ident())
    sys.meta_path.insert(sys.meta_path.index(machinery.PathFinder), _Finder)
