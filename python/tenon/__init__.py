"""Multithreaded einsum on the CPU, for NumPy arrays, PyTorch tensors and others.

`tenon.einsum` takes what `numpy.einsum` does. The functions here run in `default_session()`; a
`Session` has the same ones, with a thread budget and a buffer pool of its own.
"""

from tenon._launcher import IS_LAUNCHING as _IS_LAUNCHING  # before any standard module

# isort: split

import importlib
import sys
from typing import TYPE_CHECKING, Any

from tenon._patch import Patch as _Patch
from tenon._patch import patch

if TYPE_CHECKING:
    from tenon import blocks
    from tenon._api import (
        Plan,
        Session,
        axpby,
        default_session,
        einsum,
        einsum_path,
        einsum_sum,
        explain,
        find_path,
        grouped_einsum,
        info,
        load_plan,
        materialize,
        norm_squared,
        plan,
        tensordot,
        transpose,
        value_and_grad,
        vdot,
    )
    from tenon._api import version as __version__

__all__ = [
    "Plan",
    "Session",
    "__version__",
    "axpby",
    "blocks",
    "default_session",
    "einsum",
    "einsum_path",
    "einsum_sum",
    "explain",
    "find_path",
    "grouped_einsum",
    "info",
    "load_plan",
    "materialize",
    "norm_squared",
    "patch",
    "plan",
    "tensordot",
    "transpose",
    "value_and_grad",
    "vdot",
]

_FROM_NUMPY = "abs array asarray conj log10 matmul max multiply reshape stack sum".split()  # noqa: SIM905
"""What cotengra and quimb ask of a backend, beside its contractions."""


def astype(x: Any, dtype: Any, /, **keywords: Any) -> Any:
    """For cotengra and quimb too. NumPy 1.26 has no such function."""
    return x.astype(dtype, **keywords)


_notebook_patches: list[_Patch] = []


def load_ipython_extension(_: object) -> None:
    """For `%load_ext tenon`."""
    _notebook_patches.append(patch())


def unload_ipython_extension(_: object) -> None:
    while _notebook_patches:
        _notebook_patches.pop().undo()


def _load() -> None:
    numpy = importlib.import_module("numpy")
    api = importlib.import_module("tenon._api")
    importlib.import_module("tenon.blocks")
    globals().update({name: getattr(api, name) for name in __all__ if hasattr(api, name)})
    globals().update({name: getattr(numpy, name) for name in _FROM_NUMPY})
    globals()["__version__"] = api.version
    globals().pop("__getattr__", None)  # which slows every lookup in a module by some 30 ns


def __getattr__(name: str) -> Any:
    if name not in __all__ and name not in _FROM_NUMPY:
        raise AttributeError(f"module 'tenon' has no attribute {name!r}")
    _load()
    return globals()[name]


# Under `python -m tenon` and in its workers, NumPy waits for the program, which may first set up
# its environment.
if not (_IS_LAUNCHING or hasattr(sys, "_tenon_waits")):
    _load()
    importlib.import_module("tenon._api.threadpoolctl").register()
