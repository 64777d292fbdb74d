"""The table of a program's costliest contractions."""

import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

_MOST_ROWS = 20

_LIBRARIES = "tenon numpy opt_einsum cotengra autoray quimb torch pyscf.lib tenpy.linalg"
_PASSING_ON = tuple(f"{name}." for name in _LIBRARIES.split())
"""A call site lies outside these packages."""


@dataclass
class _Row:
    calls: int = 0
    seconds: float = 0
    flops: float = 0


def _call_site() -> str:
    frame = sys._getframe(1)
    while frame.f_back and (
        os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__)
        or f"{frame.f_globals.get('__name__')}.".startswith(_PASSING_ON)
    ):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


class Report:
    def __init__(self) -> None:
        self._rows: defaultdict[tuple[str, str, str], _Row] = defaultdict(_Row)
        self._missed: dict[str, str] = {}
        self._process = os.getpid()

    def add(self, function: str, seconds: float, outcome: tuple[Any, float] | str) -> None:
        reason, flops = (outcome, 0) if isinstance(outcome, str) else ("", outcome[1])
        row = self._rows[_call_site(), function, reason]
        row.calls, row.seconds, row.flops = row.calls + 1, row.seconds + seconds, row.flops + flops

    def miss(self, function: str, reason: str) -> None:
        self._missed[function] = reason

    def __str__(self) -> str:
        rows = sorted(self._rows.items(), key=lambda item: -item[1].seconds)
        table = [("call site", "function", "calls", "seconds", "GFLOP/s", "left to the original")]
        for (site, function, reason), row in rows[:_MOST_ROWS]:
            rate = f"{row.flops / row.seconds / 1e9:.1f}" if row.flops and row.seconds else ""
            table.append((site, function, str(row.calls), f"{row.seconds:.4f}", rate, reason))
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join(f"{x:{side}{n}}" for x, side, n in zip(cells, "<<>>><", widths, strict=True))
            for cells in table
        ]
        taken = [row for (_, _, reason), row in rows if not reason]
        left = sum(row.calls for (_, _, reason), row in rows if reason)
        summary = f"Tenon ran {sum(row.calls for row in taken)} contractions"
        summary += (
            f" in {sum(row.seconds for row in taken):.3f} s, and left {left} to the originals."
        )
        missed = (f"Not patched: {name}: {reason}." for name, reason in self._missed.items())
        return "\n".join([summary, *missed, *(line.rstrip() for line in lines if rows)])

    def show(self) -> None:
        if os.getpid() == self._process:
            sys.stdout.flush()
            print(self, file=sys.stderr)
