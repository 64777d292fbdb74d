"""Puts Tenon behind NumPy, and behind other libraries' contractions. Nothing here imports one of
them before the program has."""

import functools
import importlib
import sys
import threading
from types import ModuleType

from tenon._patch import diversion, imports, workers
from tenon._patch.diversion import Undo
from tenon._patch.report import Report

_HOSTS = {
    "numpy": ("numpy", "tensordot"),
    "opt_einsum.contract": ("opt_einsum", "contract", "ContractExpression._contract"),
    "cotengra.contract": ("cotengra", "einsum", "tensordot"),
    "cotengra.core": ("cotengra", "ContractionTree.contract"),
    "cotengra.interface": ("cotengra", "array_contract"),
    "pyscf.lib.numpy_helper": ("pyscf", "einsum", "contract or _contract"),
    "pyscf.cc.rccsdt": ("pyscf", "_einsum"),
    "tenpy.linalg.np_conserved": ("tenpy", "tensordot"),
    "torch.functional": ("torch", "einsum", "tensordot"),
}
"""For each module: the file in `hosts` with its adapters, and the functions that they serve."""

_COMPILERS = {"jax": "jax", "torch._inductor.config": "inductor"}
"""For each module: the file in `hosts` whose `install` hooks it."""

_SPAWNERS = "multiprocessing.spawn", "loky.backend.spawn", "joblib.externals.loky.backend.spawn"

_lock = threading.RLock()
_patches: list["Patch"] = []
_undos: list[Undo] = []


def _divert(module: ModuleType, host: str, adapters: object, names: str) -> Undo | str:
    for path in names.split(" or "):
        owner, _, function = path.rpartition(".")
        if target := getattr(getattr(module, owner, None) if owner else module, function, None):
            adapter = getattr(
                adapters, f"{owner.lower()}_{function.lstrip('_')}" if owner else function
            )
            wrap = functools.partial(diversion.diverted, f"{host}.{path}", adapter=adapter)
            return diversion.replace(target, wrap)
    return "this version lacks it"


def _keep(name: str, outcome: Undo | str) -> None:
    if not isinstance(outcome, str):
        _undos.append(outcome)
    elif diversion.report:
        diversion.report.miss(name, outcome)


def _adapt(module: ModuleType) -> None:
    host, *functions = _HOSTS.get(module.__name__, (_COMPILERS.get(module.__name__, ""),))
    # Outside the lock, which a thread that is importing these may be waiting for.
    importlib.import_module("tenon._api")
    adapters = importlib.import_module(f"tenon._patch.hosts.{host}") if host else None
    takeover = importlib.import_module("tenon._patch.takeover") if host == "numpy" else None
    with _lock:
        if not _patches:
            return
        if takeover:
            _keep(host, takeover.take_over())
        if adapters and not functions:
            _keep(module.__name__, adapters.install())
        for names in functions:
            _keep(f"{module.__name__}.{names}", _divert(module, host, adapters, names))
    if "threadpoolctl" in sys.modules:
        importlib.import_module("tenon._api.threadpoolctl").register()


def _on_import(module: ModuleType) -> None:
    if module.__name__ in _SPAWNERS:
        with _lock:
            if _patches:
                _keep(module.__name__, workers.patch_workers(module))
    elif "numpy" in sys.modules:
        _adapt(module)


class Patch:
    """Holds until `undo`, or the end of a `with` block. Patches may overlap."""

    def __init__(self, report: Report | None = None) -> None:
        names = [*_HOSTS, *_COMPILERS, *_SPAWNERS, "threadpoolctl"]
        with _lock:
            _patches.append(self)
            if len(_patches) > 1:
                return
            diversion.report = report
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
    """Puts Tenon behind NumPy, and behind the contractions of PyTorch, JAX, opt_einsum,
    cotengra, quimb, PySCF and TeNPy, whenever the program imports them. It is a context manager,
    and has `undo()`."""
    return Patch()
