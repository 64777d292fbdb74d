"""Multithreaded einsum on the CPU, for NumPy arrays, PyTorch tensors and others.

`tenon.einsum` takes what `numpy.einsum` does. The functions here run in `default_session()`; a
`Session` has the same ones, with a thread budget and a buffer pool of its own.
"""

# _numpy is imported now, so that it finds numpy.einsum before a program can replace it.
from tenon import _core, _numpy, _threadpoolctl, blocks  # noqa: F401
from tenon._core import axpby
from tenon._entries import einsum, tensordot
from tenon._finder import find_path
from tenon._plan import Plan
from tenon._session import Session, default_session

__all__ = [
    "Plan",
    "Session",
    "__version__",
    "axpby",
    "blocks",
    "default_session",
    "einsum",
    "einsum_path",
    "explain",
    "find_path",
    "grouped_einsum",
    "info",
    "materialize",
    "norm_squared",
    "plan",
    "tensordot",
    "transpose",
    "value_and_grad",
    "vdot",
]
__version__: str = _core.version

einsum_path = default_session().einsum_path
explain = default_session().explain
grouped_einsum = default_session().grouped_einsum
info = default_session().info
materialize = default_session().materialize
norm_squared = default_session().norm_squared
plan = default_session().plan
transpose = default_session().transpose
value_and_grad = default_session().value_and_grad
vdot = default_session().vdot

_threadpoolctl.register()
