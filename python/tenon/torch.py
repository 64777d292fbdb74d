"""Importing this registers Tenon's operators with PyTorch, as the first call that needs them does.

A process that loads an exported or traced program must import it first.
"""

from tenon import _operators  # noqa: F401

__all__: list[str] = []
