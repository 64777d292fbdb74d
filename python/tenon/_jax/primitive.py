"""The primitive `tenon_einsum`. Its operands have one dtype, and no diagonal or broadcast."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import core
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from tenon._jax import lowering
from tenon._operands.labels import joined, symbols
from tenon._orders.paths import in_pairs
from tenon._orders.search import order_of

LEAST_COST = 20_000
"""Below this, a custom call takes longer than XLA's own loops."""

_Path = tuple[tuple[int, ...], ...]
_Term = tuple[Any, str]

_einsum = Primitive("tenon_einsum")
_vary_alike = getattr(core, "auto_insert_reshard", None) or vars(core)["standard_insert_pvary"]


def _step_in_xla(pair: list[_Term], kept: str) -> _Term:
    return jnp.einsum(joined([term for _, term in pair], kept), *(x for x, _ in pair)), kept


def _step(pair: list[_Term], kept: str) -> _Term:
    return product(pair, kept), kept


def _by_steps(
    step: Callable[..., _Term], *operands: Any, terms: Sequence[str], output: str, path: _Path
) -> Any:
    return in_pairs(list(zip(operands, terms, strict=True)), output, list(path), step)[0]


_in_xla = functools.partial(_by_steps, _step_in_xla)


def product(given: Sequence[_Term], output: str, path: _Path | None = None) -> Any:
    """Three or more operands need a path."""
    operands, terms = zip(*given, strict=True)
    options: dict[str, Any] = {"terms": terms, "output": output}
    options["path"] = ((0, 1),) * (len(terms) - 1) if path is None else path
    is_served = all(
        x.dtype.name in lowering.DTYPES
        and all(isinstance(extent, int) for extent in x.shape)
        and not any(x.sharding.spec)
        for x in map(jax.typeof, operands)
    )
    if not is_served:
        return _in_xla(*operands, **options)
    return _einsum.bind(*_vary_alike(*operands), **options)


def _abstract(*operands: Any, terms: Sequence[str], output: str, path: _Path) -> Any:
    extents = dict(zip("".join(terms), (n for x in operands for n in x.shape), strict=True))
    whole = jax.sharding.NamedSharding(operands[0].sharding.mesh, jax.sharding.PartitionSpec())
    return operands[0].update(
        shape=tuple(map(extents.get, output)),
        weak_type=all(x.weak_type for x in operands),
        sharding=whole,
    )


@functools.lru_cache(maxsize=1024)
def _compiled(**options: Any) -> Any:
    return jax.jit(functools.partial(_einsum.bind, **options))


def _run(*operands: Any, **options: Any) -> Any:
    with jax.disable_jit(False):
        return _compiled(**options)(*operands)


def _lower(context: Any, *operands: Any, terms: Sequence[str], output: str, path: _Path) -> Any:
    subscripts, shapes = joined(terms, output), [x.shape for x in context.avals_in]
    plan = order_of(None, subscripts, shapes, list(path) or False, "quick")
    cost = max(plan.cost, *(x.size for x in context.avals_in))
    if cost >= LEAST_COST and lowering.can_call(context):
        return lowering.call(context, operands, subscripts, path)
    return _lower_in_xla(context, *operands, terms=terms, output=output, path=path)


def _jvp(primals: Sequence[Any], tangents: Sequence[Any], **options: Any) -> Any:
    """A network goes by pairs, so that the terms of its derivative share their intermediates."""
    moving = [i for i, x in enumerate(tangents) if type(x) is not ad.Zero]

    def with_others(evaluate: Callable[..., Any], changes: dict[int, Any]) -> Any:
        return evaluate(*(changes.get(i, x) for i, x in enumerate(primals)), **options)

    if len(primals) > 2:
        by_pairs = functools.partial(_by_steps, _step)
        own = [{i: values[i] for i in moving} for values in (primals, tangents)]
        return jax.jvp(functools.partial(with_others, by_pairs), own[:1], own[1:])
    parts = [with_others(_einsum.bind, {i: tangents[i]}) for i in moving]
    return _einsum.bind(*primals, **options), functools.reduce(operator.add, parts)


def _transpose(
    cotangent: Any, *operands: Any, terms: Sequence[str], output: str, path: _Path
) -> list[Any]:
    """It is linear in one operand."""
    (own,) = (i for i, x in enumerate(operands) if ad.is_undefined_primal(x))
    results: list[Any] = [None] * len(operands)
    if type(cotangent) is ad.Zero:
        return results
    given = list(zip(operands, terms, strict=True))
    given[own] = cotangent, output
    present = set().union(*(term for _, term in given))
    kept = "".join(label for label in terms[own] if label in present)
    subscripts, shapes = joined([term for _, term in given], kept), [x.shape for x, _ in given]
    order = order_of(None, subscripts, shapes, False, "auto").path
    axes = [terms[own].index(label) for label in kept]
    result = product(given, kept, tuple(order))
    results[own] = jax.lax.broadcast_in_dim(result, operands[own].aval.shape, axes)
    return results


def _batch(
    _: Any, operands: Sequence[Any], axes: Sequence[Any], terms: Any, output: str, path: _Path
) -> tuple[Any, int | None]:
    is_batched = any(axis is not None for axis in axes)
    label = next(x for x in symbols() if x not in "".join(terms)) * is_batched
    given = [
        (x, term if axis is None else term[:axis] + label + term[axis:])
        for x, term, axis in zip(operands, terms, axes, strict=True)
    ]
    return product(given, label + output, path), 0 if is_batched else None


_einsum.def_abstract_eval(_abstract)
_einsum.def_impl(_run)
_lower_in_xla = mlir.lower_fun(_in_xla, multiple_results=False)
mlir.register_lowering(_einsum, _lower_in_xla)
mlir.register_lowering(_einsum, _lower, "cpu")
ad.primitive_jvps[_einsum] = _jvp
ad.primitive_transposes[_einsum] = _transpose
batching.fancy_primitive_batchers[_einsum] = _batch
