#!/usr/bin/env python3
"""Semirings, exponents, constants, clusters and operands on disk, each beside its alternative.

It needs tropical-gemm, cotengra, opt_einsum and distributed.
"""

import argparse
import functools
import importlib
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import opt_einsum
from comparisons import networks
from comparisons.measure import Call, best_seconds, cpu_name

import tenon

Row = tuple[str, dict[str, float]]
"""A case, and the seconds of each contender. Tenon's are the first."""

PAUSE_SECONDS = 0.2  # after which no library's idle threads spin
SIZES = 500, 1000, 2000
LATTICES = (8, 8), (12, 12), (12, 60), (16, 40), (20, 20)
WITH_CONSTANTS: dict[str, tuple[str, Any, Any]] = {
    "three matrices, 64 rows": ("bi,ij,jk,kl->bl", [(64, 512), *[(512, 512)] * 3], [1, 2, 3]),
    "three matrices, a vector": ("ij,jk,kl,l->i", [*[(300, 300)] * 3, (300,)], [0, 1, 2]),
    "both ends of a chain": ("ij,jk,kl,lm,mn->in", [(128, 128)] * 5, [0, 1, 3, 4]),
    "a dense layer": ("bi,oi->bo", [(32, 1024), (1024, 1024)], [1]),
    "a low-rank layer": ("bi,ir,ro->bo", [(64, 1024), (1024, 32), (32, 1024)], [1, 2]),
    "a tensor-train layer": (
        "bijk,ilr,rjms,skn->blmn",
        [(64, 8, 16, 8), (8, 8, 8), (8, 16, 16, 8), (8, 8, 8)],
        [1, 2, 3],
    ),
    "attention's scores": (
        "bsd,dhk,ehk,bte->bhst",
        [(4, 128, 256), (256, 8, 32), (256, 8, 32), (4, 128, 256)],
        [1, 2],
    ),
    "a bilinear layer": ("bi,oij,bj->bo", [(128, 64), (64, 64, 64), (128, 64)], [1]),
    "DMRG's Hamiltonian": (
        "awc,cstd,wxps,xyqt,byd->apqb",
        [(64, 5, 64), (64, 2, 2, 64), (5, 5, 2, 2), (5, 5, 2, 2), (64, 5, 64)],
        [0, 2, 3, 4],
    ),
}

rng = np.random.default_rng(0)


def timed(calls: dict[str, Call], seconds: float = 0.3) -> dict[str, float]:
    """The best of three turns each."""
    best = dict.fromkeys(calls, math.inf)
    for name, call in [*calls.items()] * 3:
        time.sleep(PAUSE_SECONDS)
        best[name] = min(best[name], best_seconds(call, seconds))
    return best


def products(semiring: Any, rival: Callable[[Any, Any], dict[str, Call]]) -> Iterator[Row]:
    for dtype in ("float32", "float64"):
        for n in SIZES:
            a, b = rng.normal(size=(2, n, n)).astype(dtype)
            own = functools.partial(tenon.einsum, "ik,kj->ij", a, b, semiring=semiring)
            terms = a[7, :, None] + b
            add = np.logaddexp if semiring == "log" else np.maximum
            np.testing.assert_allclose(own()[7], add.reduce(terms.astype(float)), 1e-5)
            yield f"{dtype} {n}", timed({"Tenon": own, **rival(a, b)})


def max_plus() -> Iterator[Row]:
    peer = importlib.import_module("tropical_gemm")

    def rival(a: Any, b: Any) -> dict[str, Call]:
        product = peer.maxplus_matmul_2d if a.dtype == "float32" else peer.maxplus_matmul_2d_f64
        return {"tropical-gemm": lambda: product(a, b)}

    return products("max-plus", rival)


def log() -> Iterator[Row]:
    return products("log", lambda a, b: {"ordinary": lambda: tenon.einsum("ik,kj->ij", a, b)})


def exponents() -> Iterator[Row]:
    """Ising lattices at the critical temperature, whose plain run stays in range."""
    cotengra = importlib.import_module("cotengra")
    root = np.sqrt([np.cosh(0.44), np.sinh(0.44)]) * np.array([[1, 1], [1, -1]])
    for sides in LATTICES:
        subscripts, shapes = networks.lattice(sides, 2)
        arrays = [
            sum(functools.reduce(np.multiply.outer, [x] * len(s)) for x in root) for s in shapes
        ]
        plan = tenon.plan(subscripts, *arrays)
        tree = cotengra.einsum_tree(subscripts, *shapes, optimize=plan.path)
        calls: dict[str, Call] = {
            "Tenon": functools.partial(plan, *arrays, strip_exponent=True),
            "cotengra": functools.partial(tree.contract, arrays, strip_exponent=True),
            "plain": functools.partial(plan, *arrays),
        }
        np.testing.assert_allclose(calls["Tenon"](), calls["cotengra"](), 1e-12)
        yield "x".join(map(str, sides)), timed(calls)


def constants() -> Iterator[Row]:
    for name, (subscripts, shapes, numbers) in WITH_CONSTANTS.items():
        arrays = [rng.random(shape, np.float32) for shape in shapes]
        given: list[Any] = [x if i in numbers else x.shape for i, x in enumerate(arrays)]
        variables = [x for i, x in enumerate(arrays) if i not in numbers]
        contenders = {
            "Tenon": tenon.plan(subscripts, *arrays, constants=numbers),
            "opt_einsum": opt_einsum.contract_expression(subscripts, *given, constants=numbers),
        }
        calls: dict[str, Call] = {
            x: functools.partial(f, *variables) for x, f in contenders.items()
        }
        np.testing.assert_allclose(calls["Tenon"](), calls["opt_einsum"](), 1e-4)
        yield name, timed(calls)


def cluster() -> Iterator[Row]:
    """Workers of one thread. The time includes sending the plan and the operands."""
    distributed, contract = (
        importlib.import_module("distributed"),
        importlib.import_module("tenon.dask").contract,
    )
    subscripts, shapes = networks.regular_graph(256, 3, 2, seed=1)
    arrays = networks.operands_for(shapes, seed=1)
    plan = tenon.Session(memory_limit="1G").plan(subscripts, *arrays)
    seconds, values = {}, []
    for name, workers in {"two workers": 2, "one worker": 1}.items():
        options = {"n_workers": workers, "threads_per_worker": 1, "dashboard_address": None}
        with distributed.Client(host="127.0.0.1", **options) as client:
            client.run(lambda: importlib.import_module("tenon.dask").__name__)
            start = time.perf_counter()
            values.append(contract(plan, *arrays, threads=1).compute())
            seconds[name] = time.perf_counter() - start
    np.testing.assert_allclose(values[0], values[1], 1e-9)
    yield f"a cubic graph, {plan.flops:.1e} flops ", seconds


def disk() -> Iterator[Row]:
    """A memory map of 800 MB, whose pages are in the system's cache."""
    with tempfile.TemporaryDirectory() as directory:
        x = np.memmap(Path(directory) / "x", float, "w+", shape=(100,) * 4)
        x[...] = 1
        c = rng.random((100, 10))
        sessions = {"under 24 MB": tenon.Session(memory_limit="24M"), "no limit": tenon.Session()}
        yield (
            "ijkl,ia,jb->abkl",
            timed(
                {
                    name: functools.partial(s.einsum, "ijkl,ia,jb->abkl", x, c, c)
                    for name, s in sessions.items()
                }
            ),
        )


SUITES = {x.__name__: x for x in (max_plus, log, exponents, constants, cluster, disk)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    print(f"{cpu_name()}. Each ratio is that contender's time over the first one's.")
    for suite in parser.parse_args().suites:
        print(suite)
        for name, seconds in SUITES[suite]():
            (first, own), *others = seconds.items()
            ratios = "".join(f"  {other} {x / own:.2f}" for other, x in others)
            print(f"  {name:28}{first} {own * 1e3:9.3f} ms{ratios}", flush=True)


if __name__ == "__main__":
    main()
