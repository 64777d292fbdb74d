"""TeNPy's tensordot."""

from typing import Any

from tenon._patch.diversion import Outcome


def tensordot(original: Any, a: Any, b: Any, axes: Any = 2) -> Outcome:
    if a.dtype.char not in "dD" or b.dtype.char not in "dD":
        return "an operand is not of float64 or complex128"
    from tenon.tenpy import _tensordot  # which needs all of TeNPy's module

    return _tensordot(a, b, axes)
