"""TeNPy's tensordot, on Tenon's block-sparse einsum. `tenon.patch()` puts it behind TeNPy's own."""

import functools
from typing import Any

import numpy as np
from tenpy.linalg import np_conserved
from tenpy.tools.misc import to_iterable
from tenpy.tools.optimization import OptimizationFlag, optimize

from tenon import _api, _core  # noqa: F401
from tenon._operands import arrays

__all__ = ["tensordot"]


@functools.lru_cache(maxsize=1024)
def _labels(
    ranks: tuple[int, int], ours: tuple[int, ...], theirs: tuple[int, ...]
) -> tuple[str, list[int], list[int]]:
    """The subscripts, and the axes of each operand that are kept."""
    left, right = (
        [i for i in range(n) if i not in x] for n, x in zip(ranks, (ours, theirs), strict=True)
    )
    return _core.tensordot_subscripts(*ranks, (ours, theirs)), left, right


def _match(a: Any, b: Any, axes: Any) -> tuple[str, list[int], list[int]]:
    """The same, for legs that are checked."""
    if a.chinfo != b.chinfo:
        raise ValueError("tensordot: the operands have different charges")
    if isinstance(axes, int | np.integer):
        if axes < 0:
            raise ValueError(f"tensordot: the count of axes is {axes}")
        axes = range(-axes, 0), range(axes)
    ours, theirs = (
        tuple(x.get_leg_indices(to_iterable(y))) for x, y in zip((a, b), axes, strict=True)
    )
    labels = _labels((a.rank, b.rank), ours, theirs)
    checks = not optimize(OptimizationFlag.skip_arg_checks)
    for i, j in zip(ours, theirs, strict=True):
        if checks or a.shape[i] != b.shape[j]:
            a.legs[i].test_contractible(b.legs[j])
    return labels


def _multiply(
    a: Any, b: Any, subscripts: str, left: list[int], right: list[int], run: Any = _core.blocks
) -> tuple[Any, float]:
    """The result, and its flops."""
    dtype = np.promote_types(a.dtype, b.dtype)
    found = run(None, subscripts, ((a._qdata, a._data), (b._qdata, b._data)), dtype)
    if found is NotImplemented:
        usable = tuple(
            (x._qdata, [arrays.usable(np.asarray(y), dtype) for y in x._data]) for x in (a, b)
        )
        found = run(None, subscripts, usable, dtype)
    sectors, blocks, flops = found
    if not left and not right:
        return blocks[0][()] if blocks else dtype.type(0), flops
    legs = [a.legs[i] for i in left] + [b.legs[j] for j in right]
    result = np_conserved.Array(legs, dtype, a.chinfo.make_valid(a.qtotal + b.qtotal))
    order = np.lexsort(sectors.T)
    result._qdata, result._data = sectors[order], [blocks[i] for i in order.tolist()]
    result._labels = np_conserved._drop_duplicate_labels(
        [a._labels[i] for i in left], [b._labels[j] for j in right]
    )
    return result, flops


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    """What `tenpy.linalg.np_conserved.tensordot` gives, for two of its arrays."""
    return _multiply(a, b, *_match(a, b, axes))[0]
