"""Tells when a program has imported a module."""

import importlib.util
import sys
import threading
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Listener = Callable[[ModuleType], None]


class _Loader:
    """Stands in for a module's own loader, until the module's code begins."""

    def __init__(self, spec: ModuleSpec, listener: Listener) -> None:
        self._spec, self._listener = spec, listener
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._listener(module)


class _Finder(threading.local):
    asking = False

    def __init__(self, names: frozenset[str], listener: Listener) -> None:
        self._names, self._listener = names, listener

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._names or self.asking or name in sys.modules:
            return None
        self.asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.asking = False
        if spec and spec.loader:
            spec.loader = _Loader(spec, self._listener)  # type: ignore[assignment]
        return spec


def watch(names: Iterable[str], listener: Listener) -> Callable[[], None]:
    """Calls the listener for each of these modules that is imported from now on, as soon as its
    code has run. Returns the function that ends this."""
    finder = _Finder(frozenset(names), listener)
    sys.meta_path.insert(0, finder)

    def end() -> None:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)

    return end
