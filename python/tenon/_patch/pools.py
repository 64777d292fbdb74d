"""Keeps the idle threads of OpenBLAS from spinning on the cores that Tenon needs."""

import os
from collections.abc import Callable

from tenon import _core

_VARIABLE = "OPENBLAS_THREAD_TIMEOUT"
# It is the binary logarithm of the cycles that they spin for. Some 0.1 ms bridges the gaps within a
# LAPACK routine. OpenBLAS keeps the last value unless it is given another.
_SHORT, _DEFAULT = "18", "28"

_is_quiet = False


def _set_timeout(value: str) -> None:
    os.putenv(_VARIABLE, value)
    try:
        _core.restart_openblas()
    finally:
        os.unsetenv(_VARIABLE)


def quieten() -> Callable[[], None]:
    """For the libraries that are loaded by now, unless the user has chosen a timeout."""
    global _is_quiet
    if _VARIABLE not in os.environ:
        _is_quiet = True
        _set_timeout(_SHORT)
    return _restore


def _restore() -> None:
    global _is_quiet
    if _is_quiet and _VARIABLE not in os.environ:
        _set_timeout(_DEFAULT)
    _is_quiet = False
