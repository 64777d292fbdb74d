"""What Tenon did in a program: by kind of operation, and by the program's own lines."""

import functools
import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tenon._patch.difference import difference

_MOST_ROWS = 20

_KINDS = {
    "copies": "reshape ravel flatten copy astype array asarray ascontiguousarray asfortranarray "
    "copyto assignment concatenate",
    "arithmetic": "add subtract multiply divide",
    "sums": "reduce sum",
    "products": "matmul dot dot_method",
}
_KIND_OF = {f"numpy.{name}": kind for kind, names in _KINDS.items() for name in names.split()}

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_STANDARD = os.path.dirname(os.__file__)
_LIBRARIES = "tenon numpy opt_einsum cotengra autoray quimb torch jax pyscf.lib tenpy.linalg"
_PASSING_ON = tuple(f"{name}." for name in _LIBRARIES.split())


@dataclass
class _Row:
    calls: int = 0
    seconds: float = 0
    flops: float = 0
    difference: float = 0

    def take(self, other: "_Row") -> None:
        self.calls += other.calls
        self.seconds += other.seconds
        self.flops += other.flops
        self.difference = max(self.difference, other.difference)


@functools.cache
def _is_installed(file: str) -> bool:
    return (
        file.startswith((_PACKAGE + os.sep, _STANDARD + os.sep, "<frozen")) or "-packages/" in file
    )


def _call_site() -> str:
    """The innermost line of the program's own. Where all is installed code, as in a library's
    thread, the innermost that does more than pass the call on."""
    frames = [sys._getframe(1)]
    while _is_installed(frames[-1].f_code.co_filename) and frames[-1].f_back:
        frames.append(frames[-1].f_back)
    site = frames[-1]
    if _is_installed(site.f_code.co_filename):
        names = (f"{x.f_globals.get('__name__')}." for x in frames)
        inner = (
            x for x, name in zip(frames, names, strict=True) if not name.startswith(_PASSING_ON)
        )
        site = next(inner, site)
    return f"{os.path.basename(site.f_code.co_filename)}:{site.f_lineno}"


def _table(sides: str, *rows: Iterable[str]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{x:{side}{n}}" for x, side, n in zip(row, sides, widths, strict=True)).rstrip()
        for row in rows
    ]


class Report:
    """If it `checks`, each call is also done without Tenon, and the program gets that result."""

    def __init__(self, checks: bool = False) -> None:
        self.checks = checks
        self._rows: defaultdict[tuple[str, str, str], _Row] = defaultdict(_Row)
        self._missed: dict[str, str] = {}
        self._process, self._start = os.getpid(), time.perf_counter()

    def add(self, function: str, seconds: float, flops: float, *results: Any) -> None:
        """`results` are Tenon's and the original's, if the call was checked."""
        found = difference(*results) if results else 0
        self._rows[_call_site(), function, ""].take(_Row(1, seconds, flops, found))

    def leave(self, function: str, seconds: float, reason: str) -> None:
        self._rows[_call_site(), function, reason].take(_Row(1, seconds))

    def miss(self, function: str, reason: str) -> None:
        self._missed[function] = reason

    def _costs(self, rows: list[tuple[tuple[str, str, str], _Row]]) -> list[str]:
        whole, run = _Row(), time.perf_counter() - self._start
        kinds: defaultdict[str, _Row] = defaultdict(_Row)
        rows.sort(key=lambda item: -item[1].seconds)
        for (_, function, reason), row in rows:
            if not reason:
                whole.take(row)
                kinds[_KIND_OF.get(function, "einsums")].take(row)
        left = sum(row.calls for (_, _, reason), row in rows if reason)
        summary = (
            f"Tenon ran {whole.calls} calls in {whole.seconds:.3f} s, {whole.seconds / run:.0%} of "
            f"the run, and left {left} contractions to the originals."
        )
        by_kind = [
            (kind, str(row.calls), f"{row.seconds:.4f}", f"{row.seconds / run:.0%}")
            for kind, row in sorted(kinds.items(), key=lambda item: -item[1].seconds)
        ]
        by_line = [
            (site, function, str(row.calls), f"{row.seconds:.4f}", _rate(row), reason)
            for (site, function, reason), row in rows[:_MOST_ROWS]
        ]
        heads = "line", "function", "calls", "seconds", "GFLOP/s", "left to the original"
        return [
            summary,
            *(_table("<>>>", ("kind", "calls", "seconds", "share"), *by_kind) if kinds else ()),
            *(_table("<<>>><", heads, *by_line) if rows else ()),
        ]

    def _differences(self, rows: list[tuple[tuple[str, str, str], _Row]]) -> list[str]:
        rows = sorted((x for x in rows if not x[0][2]), key=lambda item: -item[1].difference)
        largest = [
            (site, function, str(row.calls), f"{row.difference:.1e}")
            for (site, function, _), row in rows[:_MOST_ROWS]
            if row.difference
        ]
        summary = f"Tenon checked {sum(row.calls for _, row in rows)} calls against the originals."
        if not largest:
            return [f"{summary} None differed."]
        return [summary, *_table("<<>>", ("line", "function", "calls", "difference"), *largest)]

    def __str__(self) -> str:
        summary, *tables = (self._differences if self.checks else self._costs)(
            [*self._rows.items()]
        )
        missed = (f"Not patched: {name}: {reason}." for name, reason in self._missed.items())
        return "\n".join([summary, *missed, *tables])

    def show(self) -> None:
        if os.getpid() == self._process:
            sys.stdout.flush()
            print(self, file=sys.stderr)


def _rate(row: _Row) -> str:
    return f"{row.flops / row.seconds / 1e9:.1f}" if row.flops and row.seconds else ""
