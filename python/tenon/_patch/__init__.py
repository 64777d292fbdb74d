"""Puts Tenon behind other libraries' contractions. Nothing here imports one, or NumPy, before the
program has."""

import importlib
import sys
import threading
from collections.abc import Callable
from types import ModuleType

from tenon._patch import diversion, imports
from tenon._patch.report import Report

Undo = Callable[[], None]

_HOSTS = {
    "numpy": ("numpy", "einsum", "tensordot"),
    "opt_einsum.contract": ("opt_einsum", "contract", "ContractExpression._contract"),
    "cotengra.contract": ("cotengra", "einsum", "tensordot"),
    "cotengra.interface": ("cotengra", "array_contract"),
    "pyscf.lib.numpy_helper": ("pyscf", "einsum", "contract or _contract"),
    "pyscf.cc.rccsdt": ("pyscf", "_einsum"),
    "tenpy.linalg.np_conserved": ("tenpy", "tensordot"),
    "torch.functional": ("torch", "einsum", "tensordot"),
}
"""For each module: the file in `hosts` with its adapters, and the functions that they serve."""

_lock = threading.RLock()
_patches: list["Patch"] = []
_undos: list[Undo] = []


def _divert(module: ModuleType, host: str, adapters: object, names: str) -> Undo | str:
    for path in names.split(" or "):
        owner, _, function = path.rpartition(".")
        if target := getattr(getattr(module, owner, None) if owner else module, function, None):
            adapter = getattr(adapters, f"{owner.lower()}{function}")
            return diversion.divert(target, f"{host}.{path}", adapter)
    return "this version lacks it"


def _adapt(module: ModuleType) -> None:
    host, *functions = _HOSTS.get(module.__name__, ("",))
    # Outside the lock, which a thread that is importing these may be waiting for.
    importlib.import_module("tenon._api")
    adapters = importlib.import_module(f"tenon._patch.hosts.{host}") if host else None
    if host == "numpy":
        importlib.import_module("tenon._api.session").Session()  # raises if a setting is bad
    with _lock:
        if not _patches:
            return
        for names in functions:
            outcome = _divert(module, host, adapters, names)
            if not isinstance(outcome, str):
                _undos.append(outcome)
            elif diversion.report:
                diversion.report.miss(f"{module.__name__}.{names}", outcome)
        if "threadpoolctl" in sys.modules:
            importlib.import_module("tenon._api.threadpoolctl").register()


def _on_import(module: ModuleType) -> None:
    if "numpy" in sys.modules:
        _adapt(module)


class Patch:
    """Holds until `undo`, or the end of a `with` block. Patches may overlap."""

    def __init__(self, report: Report | None = None) -> None:
        with _lock:
            _patches.append(self)
            if len(_patches) == 1:
                diversion.report = report
                names = [*_HOSTS, "threadpoolctl"]
                _undos.append(imports.watch(names, _on_import))
                try:
                    for module in filter(None, map(sys.modules.get, names)):
                        _on_import(module)
                except BaseException:
                    self.undo()
                    raise

    def undo(self) -> None:
        """Gives the libraries their own functions back, unless another patch still holds."""
        with _lock:
            if self in _patches:
                _patches.remove(self)
            while _undos and not _patches:
                _undos.pop()()

    def __enter__(self) -> "Patch":  # noqa: PYI034 (Python 3.10 has no typing.Self)
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


def patch() -> Patch:
    """Puts Tenon behind the contractions of NumPy, PyTorch, opt_einsum, cotengra, quimb, PySCF and
    TeNPy, whenever the program imports them. It is a context manager, and has `undo()`."""
    return Patch()
