"""What the extension calls back, under the names that it uses."""

import importlib
import sys
import warnings
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, Literal

import numpy as np

from tenon._api import fallback, sums
from tenon._api.session import default_session
from tenon._operands import arrays, dtypes, labels
from tenon._orders import search

read, read_operand, read_output = arrays.read, arrays.read_operand, arrays.read_output
usable, written = arrays.usable, arrays.written
can_cast, einsum_dtype = dtypes.can_cast, dtypes.einsum_dtype
number, with_scalars = dtypes.number, dtypes.with_scalars
listed_axes, unpacked = labels.listed_axes, labels.unpacked
follow = search.follow
add_into, boxed, einsum_in_numpy = fallback.add_into, fallback.boxed, fallback.einsum
overridden, overridden_tensordot = fallback.overridden, fallback.overridden_tensordot
einsum_sum = sums.einsum_sum
axpby = default_session().axpby

optimized_einsum: Callable[..., Any]
"""The patch sets it, for `numpy.einsum` with `optimize`."""


def minds(exceptions: Iterable[Literal["divide", "over", "under", "invalid"]]) -> bool:
    """Whether NumPy would tell of one."""
    settings = np.geterr()
    return any(settings[name] != "ignore" for name in exceptions)


def warn_of_range(result: Any, has_overflowed: int) -> None:
    """For a network that has raised overflow or underflow. Most underflow loses nothing."""
    values = read("result", result)[0]
    is_lost = not np.isfinite(values).all() if has_overflowed else not values.any()
    if is_lost and minds(["over"]):
        size = "large" if has_overflowed else "small"
        message = f"einsum: the result is too {size} for {values.dtype}; pass strip_exponent=True"
        level = 2
        while (
            sys._getframe(level - 1).f_globals.get("__name__", "").startswith("tenon.")
            and sys._getframe(level - 1).f_back
        ):
            level += 1
        warnings.warn(message, RuntimeWarning, stacklevel=level)


# The rest need libraries that are optional or slow to import.


def bars() -> Any:
    from tenon._api.progress import Bars

    return Bars()


def tensors() -> ModuleType:
    return importlib.import_module("tenon._operands.tensors")


def torch_calls() -> ModuleType:
    return importlib.import_module("tenon._torch.calls")
