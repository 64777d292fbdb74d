"""The arguments of einsum, as the primitive with JAX's own operations around it."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tenon._operands.labels import joined, spell_out
from tenon._orders.search import order_of
from tenon._types import Effort, Optimize

if jax.__version_info__ < (0, 6, 2):
    raise ImportError(f"Tenon needs JAX 0.6.2 or later, not {jax.__version__}")

from tenon._jax.primitive import product

_SYMBOLIC_EXTENT = 64  # for the order


def _plain(x: Any, term: str, wide: set[str]) -> tuple[Any, str]:
    """Without the axes that broadcast, and with each diagonal taken."""
    short = [i for i, label in enumerate(term) if label in wide and x.shape[i] == 1]
    x = jnp.squeeze(x, short) if short else x
    term = "".join(label for i, label in enumerate(term) if i not in short)
    for label in dict.fromkeys(term):
        while term.count(label) > 1:
            x = jnp.diagonal(x, 0, term.index(label), term.rindex(label))
            term = term.replace(label, "", 1)[::-1].replace(label, "", 1)[::-1] + label
    return x, term


def einsum(
    subscripts: str,
    operands: Sequence[Any],
    out: None = None,
    dtype: Any = None,
    order: Any = "K",
    casting: Any = "safe",
    optimize: Optimize = False,
    alpha: Any = 1,
    beta: Any = 0,
    effort: Effort = "auto",
    progress: bool = False,
) -> Any:
    if out is not None or beta != 0:
        raise TypeError("einsum: under JAX there is no out or beta; add the result instead")
    arrays = [jnp.asarray(x) for x in operands]
    own = jnp.result_type(*arrays) if dtype is None else jax.dtypes.canonicalize_dtype(dtype)
    for x in arrays if dtype is not None else ():
        if not x.weak_type and not np.can_cast(x.dtype, own, casting):
            raise TypeError(f"einsum: cannot cast from {x.dtype} to {own} as '{casting}'")
    terms, output = spell_out(subscripts, [x.ndim for x in arrays], False)
    shapes = [x.shape for x in arrays]
    if not isinstance(math.prod(map(sum, shapes)), int):
        shapes = [tuple(1 if n == 1 else _SYMBOLIC_EXTENT for n in shape) for shape in shapes]
    path = order_of(None, joined(terms, output), shapes, optimize, effort).path
    wide = {
        label
        for term, shape in zip(terms, shapes, strict=True)
        for label, extent in zip(term, shape, strict=True)
        if extent != 1
    }
    given = map(
        functools.partial(_plain, wide=wide),
        (x if x.dtype == own and dtype is None else x.astype(own) for x in arrays),
        terms,
    )
    result = product(list(given), output, tuple(path))
    if not isinstance(alpha, int | float) or alpha not in (0, 1):
        return alpha * result
    return result if alpha else jnp.zeros_like(result)
