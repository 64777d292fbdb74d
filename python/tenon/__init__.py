"""Multithreaded einsum and AXPBY on NumPy arrays."""

from tenon import _core
from tenon._core import axpby, einsum

__all__ = ["__version__", "axpby", "einsum"]
__version__: str = _core.version
