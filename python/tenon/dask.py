"""Tenon on Dask's workers: einsum on chunked arrays, and networks by their slices."""

import itertools
import math
import operator
import sys
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT
from numpy.typing import DTypeLike

import tenon
from tenon._core import HeldPlan, split_arguments
from tenon._operands.labels import spell_out
from tenon._orders.planning import divided
from tenon._types import Casting, Optimize, Order, Semiring, Settings

__all__ = ["contract", "einsum"]

_POOL_LIMIT = "128M"  # for each worker thread; Dask cannot spill what the pool keeps
_RECOUNT_SECONDS = 5.0  # workers come and go
_SMALL_BLOCK = 1 << 20  # bytes; below it a task costs Dask more than it costs Tenon
_MOST_CUT_LABELS = 8
_ADDITIONS: dict[Semiring, np.ufunc] = {
    None: np.add,
    "max-plus": np.maximum,
    "min-plus": np.minimum,
    "log": np.logaddexp,
}
_local = threading.local()

_Chunks = dict[str, tuple[int, ...]]
"""For each label."""


def _tasks_on_this_machine() -> int:
    """How many tasks may run here at once, over all worker processes."""
    distributed = sys.modules.get("distributed")
    try:
        worker = distributed.get_worker() if distributed else None
    except ValueError:
        worker = None
    if not (distributed and worker):
        return int(dask.config.get("num_workers", None) or CPU_COUNT)
    try:
        threads = distributed.utils.sync(worker.loop, worker.scheduler.ncores, callback_timeout=5)
    except (OSError, TimeoutError):
        return int(CPU_COUNT)
    host = urlsplit(worker.address).hostname
    return max(1, sum(n for address, n in threads.items() if urlsplit(address).hostname == host))


def _session(threads: int | None, settings: Settings = ()) -> tenon.Session:
    """This thread's session, with its share of the cores."""
    if getattr(_local, "settings", None) != settings:
        given: dict[str, Any] = dict(settings)
        _local.session = tenon.Session(threads=1, pool_limit=_POOL_LIMIT, **given)
        _local.settings, _local.expiry = settings, -1.0
    if threads is None and time.monotonic() > _local.expiry:
        _local.share = max(1, CPU_COUNT // _tasks_on_this_machine())
        _local.expiry = time.monotonic() + _RECOUNT_SECONDS
    session: tenon.Session = _local.session
    session.threads = threads or _local.share
    return session


def _check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and operator.index(count) < 1:
            raise ValueError(f"{name} must be at least 1, not {count}")


def _unwrapped(block: Any) -> Any:
    """Dask puts a block in one list for each of its labels that the term lacks."""
    return _unwrapped(block[0]) if isinstance(block, list) else block


def _contract_block(
    *blocks: Any, subscripts: str, summed: int, threads: int | None, options: dict[str, Any]
) -> Any:
    """One term of the sum, with `summed` more axes, of extent 1."""
    result = np.asarray(_session(threads).einsum(subscripts, *map(_unwrapped, blocks), **options))
    return result.reshape(result.shape + (1,) * summed)


def _cut(chunks: _Chunks, most: int) -> _Chunks:
    """Halves the longest chunks until a block has at most that many elements. Chunks of unknown
    length stay."""
    chunks = dict(chunks)
    while math.prod(map(max, chunks.values())) > most:
        label = max(chunks, key=lambda x: max(chunks[x]))
        half = (max(chunks[label]) + 1) // 2
        chunks[label] = tuple(
            part for n in chunks[label] for part in ((n - n // 2, n // 2) if n > half else (n,))
        )
    return chunks


def _merged(chunks: _Chunks, arrays: list[da.Array], inputs: list[str], output: str) -> _Chunks:
    """There is a task for each combination of chunks. So where many summed labels are cut, those
    are made whole whose operands' blocks stay small."""
    cut = [label for label in chunks if label not in output and len(chunks[label]) > 1]
    merged: _Chunks = {}
    for label in cut if len(cut) > _MOST_CUT_LABELS else ():
        trial = chunks | merged | {label: (sum(chunks[label]),)}
        holders = ((x, term) for x, term in zip(arrays, inputs, strict=True) if label in term)
        if all(
            x.itemsize * math.prod(max(trial[s]) for s in term) <= _SMALL_BLOCK
            for x, term in holders
        ):
            merged[label] = trial[label]
    return merged


def _rechunked(x: da.Array, labels: str, chunks: _Chunks) -> da.Array:
    """An axis that is broadcast stays as it is."""
    axes = {i: chunks[s] for i, s in enumerate(labels) if sum(chunks.get(s, [-1])) == x.shape[i]}
    result: da.Array = x.rechunk(axes)
    return result


def _with_labels(arrays: list[da.Array], inputs: list[str]) -> list[Any]:
    return [part for x, labels in zip(arrays, inputs, strict=True) for part in (x, tuple(labels))]


def einsum(
    *operands: Any,
    dtype: DTypeLike | None = None,
    optimize: Optimize = False,
    split_every: int | None = None,
    threads: int | None = None,
    order: Order = "K",
    casting: Casting = "safe",
) -> da.Array:
    """A lazy einsum of Dask arrays, and of anything that `dask.array.asarray` takes.

    There is a task for each combination of the labels' chunks, and their results are summed
    `split_every` at a time. The output's chunks are cut until a block is no larger than the largest
    of an operand, or 1 MiB. Each task gets `threads` threads; by default, the machine's cores over
    the number of tasks that its workers can run at once.
    """
    _check_positive(threads=threads)
    subscripts, values = split_arguments(operands)
    arrays = [da.asarray(value) for value in values]
    options: dict[str, Any] = {
        "dtype": dtype,
        "optimize": optimize,
        "order": order,
        "casting": casting,
    }
    # A trial on one element checks the arguments, and tells the result's dtype.
    trial = tenon.einsum(subscripts, *(np.zeros((1,) * x.ndim, x.dtype) for x in arrays), **options)
    inputs, output = spell_out(subscripts, [x.ndim for x in arrays])
    chunks, arrays = da.unify_chunks(*_with_labels(arrays, inputs), warn=False)
    # Many terms of the sum are in memory at once, and each has the size of an output block.
    most = max(_SMALL_BLOCK // trial.itemsize, *(math.prod(x.chunksize) for x in arrays))
    cut = _cut({label: chunks[label] for label in output}, most)
    merged = _merged(chunks, arrays, inputs, output)
    chunks |= merged
    arrays = [_rechunked(x, labels, cut | merged) for x, labels in zip(arrays, inputs, strict=True)]
    # A label with a single chunk is summed within a task, and needs no axis.
    summed = sorted(label for label in chunks if label not in output and len(chunks[label]) > 1)
    terms = da.blockwise(
        _contract_block,
        (*output, *summed),
        *_with_labels(arrays, inputs),
        align_arrays=False,
        adjust_chunks=cut | dict.fromkeys(summed, 1),
        meta=np.empty((0,) * (len(output) + len(summed)), trial.dtype),
        subscripts=f"{','.join(inputs)}->{output}",
        summed=len(summed),
        threads=threads,
        options=options,
    )
    axes = tuple(range(len(output), terms.ndim))
    result: da.Array = terms.sum(axes, trial.dtype, split_every=split_every) if axes else terms
    return result


def _tasks_at_once() -> int:
    distributed = sys.modules.get("distributed")
    try:
        counts = distributed.default_client().nthreads() if distributed else {}
    except ValueError:  # there is no client
        counts = {}
    return int(sum(counts.values()) or dask.config.get("num_workers", None) or CPU_COUNT)


def _compute_parts(
    plan: tenon.Plan, operands: tuple[Any, ...], first: int, end: int, threads: int | None
) -> Any:
    session = _session(threads, plan._settings)
    own = plan._with(_held=HeldPlan(session._handle, *plan._held.recipe()[1:]))
    return own(*operands, parts=range(first, end))


def _add_stripped(x: tuple[Any, float], y: tuple[Any, float]) -> tuple[Any, float]:
    top = max(x[1], y[1])
    total = (
        x[0] + y[0] if top == -math.inf else x[0] * 10 ** (x[1] - top) + y[0] * 10 ** (y[1] - top)
    )
    mantissa, exponent = tenon.einsum("...->...", total, strip_exponent=True)
    return mantissa, top + exponent


def contract(
    plan: tenon.Plan,
    *operands: Any,
    tasks: int | None = None,
    threads: int | None = None,
    strip_exponent: bool | None = None,
) -> Any:
    """A lazy `plan(*operands)`: a Dask array, or with `strip_exponent` two of them.

    Each of so many `tasks` computes a range of the plan's parts, which is sliced further if it has
    too few. By default there is one for each thread that the workers have now. Their results are
    added in a fixed order. Operands may be arrays, Dask arrays or futures; a worker gets them once.
    `threads` is as for `einsum`.
    """
    _check_positive(tasks=tasks, threads=threads)
    plan._check_count(operands)
    shapes = (x for i, x in enumerate(plan.shapes) if i not in plan.constants)
    for i, (x, shape) in enumerate(zip(operands, shapes, strict=True)):
        if tuple(getattr(x, "shape", shape) if not isinstance(x, Delayed) else shape) != shape:
            raise ValueError(f"contract: operand {i} has shape {x.shape}, not {shape}")
    tasks = tasks or _tasks_at_once()
    strips = plan.strip_exponent if strip_exponent is None else bool(strip_exponent)
    if strips and (plan.semiring or plan.dtype.kind in "biu"):
        raise TypeError("contract: strip_exponent takes a plan of floats, with no semiring")
    whole = divided(plan, tasks)._with(strip_exponent=strips)
    tasks = min(tasks, whole.parts)
    shared = delayed(whole, traverse=False), delayed(tuple)(list(operands))
    ends = [whole.parts * i // tasks for i in range(tasks + 1)]
    sums = [delayed(_compute_parts)(*shared, *pair, threads) for pair in itertools.pairwise(ends)]
    add = delayed(_add_stripped if strips else _ADDITIONS[plan.semiring])
    while len(sums) > 1:
        sums = [
            add(*sums[i : i + 2]) if i + 1 < len(sums) else sums[i] for i in range(0, len(sums), 2)
        ]
    if not strips:
        return _as_array(sums[0], plan.shape, plan.dtype)
    return _as_array(sums[0][0], plan.shape, plan.dtype), _as_array(sums[0][1], (), np.dtype(float))


def _as_array(value: Delayed, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    return da.from_delayed(delayed(np.asarray)(value, dtype), shape, dtype)
