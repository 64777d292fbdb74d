"""One library's side of bench/compare.py: runs cases in a process of its own and times them."""

import importlib
import math
import multiprocessing
import os
import signal
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from comparisons.case import Array, Case, make_input
from comparisons.measure import Call, best_seconds


@dataclass(frozen=True)
class Timing:
    seconds: float
    digest: list[complex]


def permutation_calls(name: str, lib: Any, case: Case, x: Array, y: Array) -> list[Call]:
    alpha, beta = (z if z.imag else z.real for z in (case.alpha, case.beta))
    view = x.transpose([case.inputs[0].index(label) for label in case.output])
    if name == "tenon":
        return [lambda: lib.axpby(alpha, view, beta, y)]
    if name == "pytblis":
        return [lambda: lib.transpose_add(case.equation, x, alpha=alpha, beta=beta, out=y)]
    wrap: Any = lib.from_numpy if name == "torch" else np.asarray
    source, target = wrap(view), wrap(y)
    if beta == 0 and alpha == 1:
        return [lambda: target.copy_(source) if name == "torch" else np.copyto(y, view)]
    if beta == 0:
        return [lambda: lib.multiply(source, alpha, out=target)]
    if name == "torch":
        return [lambda: (target if beta == 1 else target.mul_(beta)).add_(source, alpha=alpha)]
    return [lambda: np.add(y if beta == 1 else np.multiply(y, beta, out=y), alpha * view, out=y)]


def matmul_calls(lib: Any, case: Case, operands: list[Any], out: Any) -> list[Call]:
    """matmul on transposed views, if the case is a plain batched matrix product."""
    summed = set("".join(case.inputs)) - set(case.output)
    if len(case.inputs) != 2 or len(summed) != 1 or len(case.output) < 2:
        return []
    (k,), batch, row, column = summed, case.output[:-2], case.output[-2], case.output[-1]
    left = 0 if row in case.inputs[0] else 1
    pairs = [(left, batch + row + k), (1 - left, batch + k + column)]
    if any(sorted(case.inputs[i]) != sorted(labels) for i, labels in pairs):
        return []
    a, b = (lib.einsum(f"{case.inputs[i]}->{labels}", operands[i]) for i, labels in pairs)
    return [lambda: lib.matmul(a, b, out=out)]


def einsum_calls(name: str, lib: Any, case: Case, inputs: list[Array], out: Array) -> list[Call]:
    equation = case.equation
    if name == "tenon":
        return [lambda: lib.einsum(equation, *inputs, out=out)]
    if name == "pytblis":
        function = lib.contract if len(inputs) == 2 else lib.transpose_add
        return [lambda: function(equation, *inputs, out=out)]
    if name == "torch":
        tensors = [lib.from_numpy(x) for x in inputs]
        direct = matmul_calls(lib, case, tensors, lib.from_numpy(out))
        return [lambda: lib.einsum(equation, *tensors).contiguous(), *direct]
    calls: list[Call] = [lambda: np.einsum(equation, *inputs, out=out, optimize=True)]
    # NumPy's plain loop can win only where there is little reuse.
    if math.prod(case.extents.values()) <= 1e5 + 4 * max(x.size for x in (*inputs, out)):
        calls.append(lambda: np.einsum(equation, *inputs, out=out))
    return calls + matmul_calls(np, case, inputs, out)


def chain_calls(name: str, lib: Any, case: Case, inputs: list[Array]) -> list[Call]:
    if name == "tenon":
        return [lambda: lib.einsum(case.equation, *inputs, optimize=case.path, order="C")]
    plan = importlib.import_module("opt_einsum").contract_expression
    expression = plan(case.equation, *(x.shape for x in inputs), optimize=list(case.path))
    if name == "torch":
        tensors = [lib.from_numpy(x) for x in inputs]
        return [lambda: expression(*tensors, backend=name).contiguous()]
    return [lambda: np.asarray(expression(*inputs, backend=name), order="C")]


def jax_calls(jax: Any, case: Case, inputs: list[Array]) -> list[Call]:
    """The time to compile is not counted."""
    if case.steps or case.layout != "row" or (case.alpha, case.beta) != (1, 0):
        raise ValueError("JAX has no views, and does not update an array")
    jax.config.update("jax_enable_x64", True)
    arrays = [jax.device_put(x) for x in inputs]
    einsum = partial(jax.numpy.einsum, case.equation, optimize=list(case.path) or "auto")
    compiled = jax.jit(einsum).lower(*arrays).compile()
    return [lambda: compiled(*arrays).block_until_ready()]


def digest(result: Array) -> list[complex]:
    """Sums over every seventh element, by which the libraries' results are compared."""
    flat = result.reshape(-1)
    return [complex(flat[start::7].sum(dtype=np.complex128)) for start in range(7)]


def prepare(name: str, lib: Any, case: Case) -> tuple[list[Call], list[complex]]:
    """The ways of calling a library on a case, and the digest of its result."""
    rng = np.random.default_rng(0)
    inputs = [make_input(case, number, rng) for number in range(len(case.inputs))]
    out = np.ones(case.shape(case.output), case.dtype)
    if name == "jax":
        calls = jax_calls(lib, case, inputs)
    elif case.path:
        calls = chain_calls(name, lib, case, inputs)
    elif case.is_permutation:
        calls = permutation_calls(name, lib, case, inputs[0], out)
    else:
        calls = einsum_calls(name, lib, case, inputs, out)
    result = calls[0]()
    returns = case.path or name in ("torch", "jax")
    return calls, digest(np.asarray(result) if returns else out)


def serve(name: str, seconds: float, connection: Connection) -> None:
    """Answers each Case with a Timing, or with the text of the error."""
    lib, prepared = importlib.import_module(name), None
    while True:
        case = connection.recv()
        try:
            if case != prepared:
                (calls, sums), prepared = prepare(name, lib, case), case
            best = min(best_seconds(call, seconds) for call in calls)
            connection.send(Timing(best, sums))
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")


class Contender:
    """A library in its own process, stopped between cases so that its threads cannot spin."""

    def __init__(self, name: str, seconds: float) -> None:
        self.name, self.seconds = name, seconds
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(self.name, self.seconds, far_end))
        self.process.start()
        far_end.close()

    def time(self, case: Case) -> Timing | str:
        assert self.process.pid
        os.kill(self.process.pid, signal.SIGCONT)
        try:
            self.connection.send(case)
            reply: Timing | str = self.connection.recv()
        except (EOFError, OSError):
            self.start()
            return "its process died"
        os.kill(self.process.pid, signal.SIGSTOP)
        return reply
