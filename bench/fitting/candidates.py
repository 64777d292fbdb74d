"""Forcing a problem's candidates, and timing them.

A candidate is the plan for a forced engine, or for prices that are drawn around the given ones. So
each is one that the planner can choose, and most are ones that it nearly does.
"""

import ctypes
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from comparisons.case import Array, Case, make_input

ENGINES = 6  # those of tn_engine before OpenBLAS, from "auto" on
DRAWS, SPREAD = 12, 0.9  # of prices; the deviation of their logarithms
NUDGE = 1e-6
ROUNDS = 3
HOPELESS = 1.5  # times the best time, from which a candidate sits the last round out

OPERANDS = 4  # at most, with the output

_Pointers = ctypes.c_void_p * OPERANDS


class _Case(ctypes.Structure):
    _fields_ = (
        ("subscripts", ctypes.c_char_p),
        ("kind", ctypes.c_int32 * 3),
        ("rank", ctypes.c_int32 * OPERANDS),
        ("shape", _Pointers),
        ("strides", _Pointers),
        ("data", _Pointers),
    )


@dataclass(frozen=True)
class Timed:
    """One problem's candidates. The first is the planner's choice."""

    name: str
    features: Array
    """A row for each: how often it pays each price, and then its cycles at any prices."""
    seconds: Array


class Probe:
    """The library of fitting/probe.c, with the kernels of one ISA."""

    def __init__(self, path: Path, isa: str) -> None:
        self._library: Any = ctypes.CDLL(str(path))
        self._library.probe_session.restype = self._library.probe_plan.restype = ctypes.c_void_p
        self._library.probe_seconds.restype = self._library.probe_cycles.restype = ctypes.c_double
        self._library.tenon_last_error.restype = ctypes.c_char_p
        names = ctypes.c_char_p.in_dll(self._library, "probe_names").value or b""
        self.names = names.decode().split()
        self.prices = np.empty(len(self.names))
        session = self._library.probe_session(isa.encode(), self.prices.ctypes)
        if not session:
            raise ValueError(self._library.tenon_last_error().decode())
        self._session = ctypes.c_void_p(session)

    def _cycles(self, case: Any, engine: int, prices: Array) -> float:
        return float(self._library.probe_cycles(self._session, case, engine, prices.ctypes))

    def _slopes(self, case: Any, engine: int, prices: Array, directions: Array) -> Array:
        """A plan's cycles are linear in the prices, so a nudge tells how often it pays each."""
        nudged = [self._cycles(case, engine, prices + NUDGE * x) for x in directions]
        slopes: Array = (np.array(nudged) - self._cycles(case, engine, prices)) / NUDGE
        return slopes

    def _plans(self, case: Any, prices: Array, rng: np.random.Generator) -> list[tuple[Array, Any]]:
        drawn = prices * rng.lognormal(0, SPREAD, (DRAWS, len(prices)))
        found: list[tuple[Array, Any]] = []
        fingerprints: list[float] = []
        for engine, own in (*((i, prices) for i in range(ENGINES)), *((0, x) for x in drawn)):
            fingerprint = self._slopes(case, engine, own, prices[None])[0]
            if np.isclose(fingerprints, fingerprint, 1e-4).any():
                continue
            fingerprints.append(fingerprint)
            counts = self._slopes(case, engine, own, np.diag(prices)) / prices
            cycles = self._cycles(case, engine, own)
            features = np.append(counts, cycles - counts @ own)
            # A nudge that changes the plan tells nothing.
            if np.all(features * np.append(own, 1) > -1e-3 * cycles):
                plan = self._library.probe_plan(self._session, case, engine, own.ctypes)
                found.append((np.maximum(features, 0), ctypes.c_void_p(plan)))
            elif not found:
                break
        return found

    def time(self, case: Case, prices: Array, rng: np.random.Generator, seconds: float) -> Timed:
        """On one thread, each for so many seconds in each round."""
        inputs = [make_input(case, i, rng) for i in range(len(case.inputs))]
        arrays = [*inputs, np.ones(case.shape(case.output), case.dtype)]
        dtype = arrays[0].dtype
        shapes = [np.array(x.shape, np.int64) for x in arrays]
        strides = [np.array(x.strides, np.int64) // dtype.itemsize for x in arrays]
        own = _Case(
            case.equation.encode(),
            (len(inputs), dtype.kind == "c", 8 * dtype.itemsize),
            tuple(x.ndim for x in arrays),
            *(tuple(x.ctypes.data for x in xs) for xs in (shapes, strides, arrays)),
        )
        plans = self._plans(ctypes.byref(own), prices, rng)
        best = np.full(len(plans), math.inf)
        for number in range(ROUNDS):
            for i, (_, plan) in enumerate(plans):
                if number < ROUNDS - 1 or best[i] < HOPELESS * best.min():
                    arguments = plan, ctypes.byref(own), ctypes.c_double(seconds)
                    best[i] = min(best[i], self._library.probe_seconds(*arguments))
        for _, plan in plans:
            self._library.tenon_plan_destroy(plan)
        return Timed(case.name, np.array([x for x, _ in plans]), best)
