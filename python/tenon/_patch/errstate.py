"""Has `numpy.errstate` see the floating-point exceptions of Tenon's calls."""

from typing import Literal

import numpy as np

from tenon._api.hooks import minds
from tenon._patch.refusals import Refusal

_FACTORS = {"over": (1e300, 1e300), "under": (1e-300, 1e-300), "invalid": (np.inf, 0.0)}


def honour(
    exceptions: tuple[Literal["divide", "over", "under", "invalid"], ...], has_written: bool
) -> None:
    """If NumPy would tell of one, a call with a new result is left to the original. For a call that
    has written its `out`, a product of NumPy's raises the exception."""
    if not has_written and minds(exceptions):
        raise Refusal("numpy.errstate asks for its floating-point exceptions")
    for name in (x for x in exceptions if has_written and x in _FACTORS):
        np.dot(*(np.full((2, 2), x) for x in _FACTORS[name]))
