"""How far Tenon's result is from the original's."""

import math
import sys
from typing import Any


def _array(result: Any) -> Any:
    """Of a NumPy array or scalar, a PyTorch tensor, or one of TeNPy's arrays."""
    if hasattr(result, "detach"):
        return result.numpy(force=True)
    return (
        result.to_ndarray()
        if hasattr(result, "to_ndarray")
        else sys.modules["numpy"].asarray(result)
    )


def difference(ours: Any, theirs: Any) -> float:
    """The largest, over the largest finite element. It is infinite if the shapes or dtypes differ,
    or the elements that are not finite."""
    np = sys.modules["numpy"]
    x, y = _array(ours), _array(theirs)
    if (x.shape, x.dtype) != (y.shape, y.dtype):
        return math.inf
    with np.errstate(all="ignore"):
        differs = (x != y) & ((x == x) | (y == y))
        if not differs.any():
            return 0
        # With a dtype, the subtraction is not one that Tenon takes.
        most = np.abs(np.subtract(x[differs], y[differs], dtype=np.clongdouble)).max()
        found = float(most / np.abs(y).max(where=np.isfinite(y), initial=0))
    return math.inf if math.isnan(found) else found
