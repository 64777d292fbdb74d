"""Sessions, and the operations that run in them."""

import functools
import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from tenon import _core
from tenon._api import entries, fallback, gradients, groups
from tenon._operands import arrays, dtypes
from tenon._orders import files, planning, search
from tenon._orders.plan import Plan, session_with
from tenon._types import Axes, Casting, Effort, Optimize, Order, Path, Scalar, Semiring, Settings

_Out = TypeVar("_Out")


class Session:
    """A thread budget, a buffer pool and a plan cache. Any number of threads may use one at once.

    A setting left at None takes its `TENON_*` environment variable, and else the default. Limits
    are bytes, or text such as "2 GiB".
    """

    _handle: object = None  # stands for the default session
    _settings: Settings = ()  # those that were given, and that a result's bits depend on

    def __init__(
        self,
        *,
        threads: int | None = None,
        pool_limit: float | str | None = None,
        memory_limit: float | str | None = None,
        bind: str | None = None,
        isa: str | None = None,
        engine: str | None = None,
        verbose: bool | None = None,
    ) -> None:
        if threads is not None and operator.index(threads) < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        flag = None if verbose is None else int(bool(verbose))
        settings = (bind, pool_limit, memory_limit, isa, engine, flag)
        texts = (None if value is None else str(value) for value in settings)
        self._handle = _core.create_session(threads or 0, *texts)
        chosen = {"engine": engine, "isa": isa, "memory_limit": memory_limit}
        self._settings = tuple((name, str(x)) for name, x in chosen.items() if x is not None)

    def __reduce__(self) -> tuple[Any, tuple[()]]:
        """Lets the module's functions be sent to other processes."""
        if self._handle is not None:
            raise TypeError("a Session cannot be pickled; create one in each process")
        return default_session, ()

    @property
    def threads(self) -> int:
        """The thread budget. Setting it affects the calls that start later."""
        return int(_core.query(self._handle)[0]["threads"])

    @threads.setter
    def threads(self, count: int) -> None:
        if operator.index(count) < 1:
            raise ValueError(f"threads must be at least 1, not {count}")
        _core.set_threads(self._handle, count)

    def info(self) -> dict[str, Any]:
        """The library's version, and the session's threads, isa, engine, blas and limits."""
        return {"version": _core.version, **_core.query(self._handle)[0]}

    def stats(self) -> dict[str, int]:
        """The counters of the pool and the plan cache."""
        return _core.query(self._handle)[1]

    def trim(self) -> None:
        """Return idle buffers and cached plans to the system, and restart `bytes_peak`."""
        _core.trim(self._handle)

    def einsum(
        self,
        *operands: Any,
        out: Any = None,
        dtype: DTypeLike | None = None,
        order: Order = "K",
        casting: Casting = "safe",
        optimize: Optimize = False,
        alpha: Scalar = 1,
        beta: Scalar = 0,
        effort: Effort = "auto",
        progress: bool = False,
        semiring: Semiring = None,
        strip_exponent: bool = False,
    ) -> Any:
        """Evaluate alpha*einsum(...) + beta*out in this session; see `tenon.einsum`."""
        return entries.einsum_in(
            self._handle,
            operands,
            out,
            dtype,
            order,
            casting,
            optimize,
            alpha,
            beta,
            effort,
            progress,
            *((semiring, strip_exponent) if semiring is not None or strip_exponent else ()),
        )

    def einsum_sum(self, terms: Iterable[Sequence[Any]], out: Any = None, beta: Scalar = 0) -> Any:
        """Evaluate a sum of einsums in this session; see `tenon.einsum_sum`."""
        return entries.einsum_sum_in(self._handle, terms, out, beta)

    def plan(
        self,
        *operands: Any,
        dtype: DTypeLike | None = None,
        optimize: Optimize = False,
        effort: Effort = "auto",
        progress: bool = False,
        shapes: bool = False,
        semiring: Semiring = None,
        strip_exponent: bool = False,
        constants: Iterable[int] | None = None,
        min_parts: int = 1,
    ) -> Plan:
        """Plan an einsum without running it. The arguments are those of `einsum`.

        With `shapes`, a shape stands for each operand, which is taken to be row-major. A network
        that is too large to run still gets a plan, which raises when it is called.

        `constants` numbers operands that never change, which are arrays in any case. The plan does
        the steps among them now, keeps copies of what it needs, and is called with the others.

        Slices are added, where there are any to add, until `Plan.parts` is at least `min_parts`.
        """
        request = planning.Request(dtype, optimize, effort, progress, semiring, min_parts)
        plan = planning.make(self._handle, operands, shapes, constants, request)
        if strip_exponent and dtype is None and plan.dtype.kind in "biu":
            request = request._replace(dtype=float)
            plan = planning.make(self._handle, operands, shapes, constants, request)
        return plan._with(strip_exponent=bool(strip_exponent), _settings=self._settings)

    def load_plan(self, file: files.File, *constants: Any) -> Plan:
        """The plan that `Plan.save` has written, in this session. It takes its constants again."""
        plan = planning.restore(self._handle, files.read(file), constants)
        return plan._with(_settings=self._settings)

    def explain(
        self,
        *operands: Any,
        dtype: DTypeLike | None = None,
        optimize: Optimize = False,
        effort: Effort = "auto",
        shapes: bool = False,
    ) -> str:
        """Describe what an einsum would do, for people: the wording may change."""
        return str(
            self.plan(*operands, dtype=dtype, optimize=optimize, effort=effort, shapes=shapes)
        )

    def find_path(
        self,
        inputs: Iterable[Iterable[Hashable]],
        output: Iterable[Hashable],
        size_dict: Mapping[Any, int],
        memory_limit: float | None = None,
        *,
        effort: Effort = "auto",
    ) -> Path:
        """A cheap order of pairs for tensors with these labels, whose extents `size_dict` has.

        No intermediate has more than `memory_limit` elements, if the search finds such an order.
        `tenon.find_path` serves as `optimize=` in opt_einsum, quimb and cotengra.
        """
        return search.find_path(self._handle, inputs, output, size_dict, memory_limit, effort)

    def einsum_path(
        self, *operands: Any, optimize: Optimize = "greedy", effort: Effort = "auto"
    ) -> tuple[list[Any], str]:
        """A path and a report, as `numpy.einsum_path` gives them, from Tenon's search."""
        return search.einsum_path(self._handle, operands, optimize, effort)

    def tensordot(
        self, a: Any, b: Any, axes: Axes = 2, *, dims: Axes | None = None, out: Any = None
    ) -> Any:
        """Sum over pairs of axes, as `numpy.tensordot` does. `dims` is PyTorch's name for them."""
        return entries.tensordot_in(self._handle, a, b, axes, dims, out)

    def value_and_grad(
        self,
        *operands: Any,
        argnums: int | Sequence[int] | None = None,
        cotangent: Any = None,
        optimize: Optimize = False,
        effort: Effort = "auto",
        semiring: Semiring = None,
    ) -> tuple[Any, Any]:
        """An einsum's value, and its gradients with respect to the operands that `argnums` names.

        The gradients are a tuple, by default for all operands, or a single array if `argnums` is an
        integer. Each is its operand's environment: the einsum of the other operands and
        `cotangent`, with nothing conjugated. `cotangent` has the value's shape, and for a scalar is
        1 by default.

        In a `semiring` they are the derivatives of the value. For "log" those are the marginals;
        for the others, ones at the elements of one optimum.
        """
        return gradients.value_and_grad(
            self._handle, operands, argnums, cotangent, optimize, effort, semiring
        )

    def grouped_einsum(
        self,
        subscripts: str,
        *operands: Any,
        out: Sequence[Any] | None = None,
        alpha: Scalar | Sequence[Scalar] = 1,
        beta: Scalar = 0,
    ) -> Any:
        """A list of einsums, whose shapes may differ, in one call. Returns the list of results.

        Each operand is a list with an array for each einsum, or one array that all share. Einsums
        that have the same array in `out` add up there: it gets alpha*(their sum) + beta*itself.
        `alpha` too may be a list, with a coefficient for each einsum.
        """
        return groups.grouped_einsum(self._handle, subscripts, operands, out, alpha, beta)

    def _copy(self, x: arrays.Input, column_major: bool) -> arrays.Array:
        dtype = _core.kernel_dtype(x[0].dtype)
        if dtype is None:
            return np.array(arrays.resolved(x), order="F" if column_major else "C")
        result = _core.empty(self._handle, x[0].shape, dtype, column_major)
        _core.copy(self._handle, (arrays.usable(x[0], dtype), x[1]), result)
        return result

    def transpose(self, a: Any, axes: Sequence[int] | None = None) -> Any:
        """A row-major copy of `a` with its axes permuted, or reversed if `axes` is None."""
        if type(a) is not np.ndarray and arrays.overrides(a):
            return np.transpose(a, axes).copy()
        array, conjugate = arrays.read("transpose: a", a)
        return arrays.like_inputs(self._copy((array.transpose(axes), conjugate), False), [a])

    def materialize(self, a: Any) -> Any:
        """A column-major copy of `a`."""
        return arrays.like_inputs(self._copy(arrays.read("materialize: a", a), True), [a])

    def axpby(self, alpha: Scalar, x: Any, beta: Scalar, y: _Out) -> _Out:
        """Set y = alpha*x + beta*y in this session; see `tenon.axpby`."""
        (source, conjugate), target = (
            arrays.read("axpby: x", x),
            arrays.read_output("axpby: y", y),
        )
        if not (
            np.can_cast(source.dtype, target.dtype, "same_kind")
            or dtypes.can_cast((), source.dtype, target.dtype, True)
        ):
            raise TypeError(f"axpby: cannot cast x from {source.dtype} to y's {target.dtype}")
        if target.dtype.kind in "biu":
            alpha = dtypes.whole(dtypes.number("alpha", alpha, "axpby"), target.dtype)
            beta = dtypes.whole(dtypes.number("beta", beta, "axpby"), target.dtype)
        dtype = _core.kernel_dtype(target.dtype, alpha, beta)
        if dtype is None and target.dtype.kind in "iu":
            source = source.astype(target.dtype, copy=False)
        source = source if dtype is None else arrays.usable(source, dtype)
        try:
            source = np.broadcast_to(source, target.shape)
        except ValueError:
            message = f"axpby: cannot broadcast x of shape {source.shape} to y's {target.shape}"
            raise ValueError(message) from None
        if dtype is None:
            terms: Any = (alpha, arrays.resolved((source, conjugate))), (beta, target)
            total = sum(
                (fallback.scaled(k, term) for k, term in terms if k != 0),
                np.zeros((), target.dtype),
            )
            arrays.write_back("axpby: y", target, total, "same_kind")
        else:
            result = target if _core.is_usable(target, dtype) else target.astype(dtype)
            _core.add(self._handle, alpha, (source, conjugate), beta, result)
            arrays.write_back("axpby: y", target, result)
        arrays.written(y)
        return y

    def _dot(self, dtype: dtypes.DType, real: bool, *inputs: arrays.Input) -> Any:
        """The vdot of two inputs of one shape, or of one with itself."""
        own = _core.kernel_dtype(dtype)
        if own is None:
            total = np.vdot(arrays.resolved(inputs[0]), arrays.resolved(inputs[-1]))
            return total.real if real else total
        usable = [(arrays.usable(array, own), conjugate) for array, conjugate in inputs]
        if own.kind in "biu":
            x, y = usable[0][0], usable[-1][0]
            return self.einsum(x, range(x.ndim), y, range(x.ndim), (), dtype=own, casting="unsafe")
        value = _core.dot(self._handle, own, *usable)
        own = dtypes.real_dtype(own) if real else own
        if own.itemsize > 2:
            return own.type(value if own.kind == "c" else value.real)
        rounded = np.empty((), own)
        _core.copy(self._handle, (np.array(value.real), False), rounded)
        return rounded[()]

    def vdot(self, a: Any, b: Any) -> Any:
        """sum(conj(a)*b). As in NumPy, operands of different shapes are flattened."""
        if not type(a) is type(b) is np.ndarray and arrays.overrides(a, b):
            return np.sum(np.conjugate(np.ravel(a)) * np.ravel(b))
        x, (y, conjugate) = arrays.read("vdot: a", a), arrays.read("vdot: b", b)
        if x[0].size != y.size:
            raise ValueError(f"vdot: a has {x[0].size} elements, but b has {y.size}")
        dtype = dtypes.promote((a, b), (x[0].dtype, y.dtype))
        total = self._dot(dtype, False, x, (y.reshape(x[0].shape), conjugate))
        return arrays.like_inputs(total, [a, b])

    def norm_squared(self, a: Any) -> Any:
        """sum(abs(a)**2), as a real number."""
        if type(a) is not np.ndarray and arrays.overrides(a):
            return np.sum(np.abs(a) ** 2)
        x = arrays.read("norm_squared: a", a)[0]
        return arrays.like_inputs(self._dot(x.dtype, True, (x, False)), [a])


@functools.cache
def default_session() -> Session:
    """The session of the module's functions. Its first call reads the `TENON_*` variables."""
    return Session.__new__(Session)


def load_plan(file: files.File, *constants: Any) -> Plan:
    """The plan that `Plan.save` has written. It takes its constants again.

    It runs in a session with the ISA, engine and memory limit that its own was given, if any.
    """
    saved = files.read(file)
    plan = planning.restore(session_with(saved.settings), saved, constants)
    return plan._with(_settings=saved.settings)
