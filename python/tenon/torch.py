"""Importing this registers Tenon's operators with PyTorch, as the first call that needs them does.

A process that loads an exported or traced program must import it first.
"""

from tenon import _api  # noqa: F401
from tenon._torch import operators  # noqa: F401

__all__: list[str] = []
