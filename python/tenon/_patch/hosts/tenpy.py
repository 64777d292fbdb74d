"""TeNPy's tensordot."""

import functools
from typing import Any

from tenon import _core
from tenon._patch.diversion import Outcome
from tenon._patch.refusals import ask, attempt

_blocks = functools.partial(attempt, _core.blocks)


def tensordot(original: Any, a: Any, b: Any, axes: Any = 2) -> Outcome:
    from tenon.tenpy import _match, _multiply  # which needs all of TeNPy's module

    for x in (a, b):
        if not isinstance(x, original.__globals__["Array"]) or x.dtype.char not in "dD":
            return "an operand is no array of float64 or complex128"
    return _multiply(a, b, *ask(_match, a, b, axes), _blocks)
