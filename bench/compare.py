#!/usr/bin/env python3
"""Times Tenon beside NumPy, PyTorch and pytblis, whichever are installed, and draws a chart.

The cases are tenon-bench's. Each library runs in a process of its own, which is stopped while
another is timed, and gets its best time over every way of calling it. A ratio is the fastest
peer's time over Tenon's: above 1, Tenon is faster.
"""

import argparse
import csv
import importlib.metadata
import importlib.util
import math
import multiprocessing
import os
import platform
import shlex
import signal
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PEERS = ("numpy", "torch", "pytblis")
SUITES = ("chemistry", "ml", "networks", "fem", "permute", "axpby", "random")
DTYPES = {"f32": "float32", "f64": "float64", "c64": "complex64", "c128": "complex128"}
ROUNDS = 2

if not (importlib.util.find_spec("tenon") and importlib.util.find_spec("numpy")):
    sys.exit("compare.py: the tenon package is not installed; run `pip install .`")

from contenders import Case, Timing, serve  # noqa: E402


@dataclass
class Row:
    case: Case
    seconds: dict[str, float]
    fault: str

    @property
    def best_peer(self) -> str:
        return min((peer for peer in PEERS if peer in self.seconds), key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.best_peer] / self.seconds["tenon"]


class Contender:
    """A library in its own process, stopped between cases so that its threads cannot spin."""

    def __init__(self, name: str, budget: float) -> None:
        self.name, self.budget = name, budget
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(self.name, self.budget, far_end))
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


def parse_case(suite: str, line: str) -> Case:
    """Reads a line of `tenon-bench --list`."""
    equation, *rest = shlex.split(line)
    words, extents, options = iter(rest), {}, {}
    for word in words:
        if word.startswith("--"):
            options[word[2:]] = next(words)
        else:
            extents[word[0]] = int(word[2:])
    inputs, output = equation.split("->")
    return Case(
        suite=suite,
        name=options.get("name", equation),
        inputs=tuple(inputs.split(",")),
        output=output,
        extents=extents,
        dtype=DTYPES[options["dtype"]],
        layout=options.get("layout", "row"),
        alpha=complex(options.get("alpha", "1").replace("i", "j")),
        beta=complex(options.get("beta", "0").replace("i", "j")),
    )


def list_cases(options: argparse.Namespace) -> list[Case]:
    cases = []
    for suite in options.suites:
        command = [str(options.bench), suite, "--list"]
        if suite == "random":
            command += ["--seed", str(options.seed), "--count", str(options.count)]
        try:
            listing = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        except OSError as error:
            sys.exit(f"compare.py: cannot run {options.bench} ({error.strerror}); run scripts/demo")
        if listing.returncode:
            sys.exit(listing.returncode)
        cases += [parse_case(Path(suite).stem, line) for line in listing.stdout.splitlines()]
    cases = [case for case in cases if options.match in case.name]
    if not cases:
        sys.exit(f"compare.py: no case matches '{options.match}'")
    # The peers' einsum has no scalars, and cannot broadcast into its output.
    usable = [
        case
        for case in cases
        if case.is_permutation
        or ((case.alpha, case.beta) == (1, 0) and set(case.output) <= set("".join(case.inputs)))
    ]
    if len(usable) < len(cases):
        print(f"{len(cases) - len(usable)} cases are left out: the peers' einsum cannot state them")
    return usable


def agree(ours: Timing, theirs: Timing) -> bool:
    scale = 1 + max(map(abs, theirs.digest))
    return all(abs(x - y) <= 1e-4 * scale for x, y in zip(ours.digest, theirs.digest, strict=True))


def measure(case: Case, contenders: list[Contender]) -> Row:
    """NumPy comes first, and the others must agree with it."""
    row, reference = Row(case, {}, ""), None
    for _ in range(ROUNDS):
        for contender in contenders:
            reply = contender.time(case)
            if isinstance(reply, Timing):
                reference = reference or reply
                if agree(reply, reference):
                    before = row.seconds.get(contender.name, math.inf)
                    row.seconds[contender.name] = min(before, reply.seconds)
                    continue
            if contender.name in ("tenon", "numpy"):
                cause = "a different result" if isinstance(reply, Timing) else reply
                row.fault = f"{contender.name}: {cause}"
    return row


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def by_suite(rows: list[Row]) -> dict[str, list[float]]:
    ratios: dict[str, list[float]] = {}
    for row in rows:
        ratios.setdefault(row.case.suite, []).append(row.ratio)
    return ratios


def summarize(rows: list[Row]) -> None:
    print(f"\n{'suite':12}{'cases':>6}{'geomean':>9}{'worst':>7}{'best':>7}{'losses':>8}")
    for suite, ratios in {**by_suite(rows), "all": [row.ratio for row in rows]}.items():
        mean, losses = statistics.geometric_mean(ratios), sum(ratio < 1 for ratio in ratios)
        print(f"{suite:12}{len(ratios):6}{mean:9.2f}{min(ratios):7.2f}{max(ratios):7.1f}{losses:8}")
    for row in sorted(rows, key=lambda row: row.ratio):
        if row.ratio < 1:
            print(f"behind {row.best_peer}: {row.ratio:.2f} {row.case.name} {row.case.dtype}")


def draw(rows: list[Row], caption: str, path: Path) -> None:
    from matplotlib.figure import Figure

    suites = by_suite(rows)
    figure = Figure(figsize=(8, 1.4 + 0.42 * len(suites)), layout="constrained")
    axes = figure.subplots()
    for y, ratios in enumerate(suites.values()):
        spread = [y + (i * 0.618 % 1 - 0.5) * 0.45 for i in range(len(ratios))]
        colors = ["#1f6fb2" if ratio >= 1 else "#c0392b" for ratio in ratios]
        axes.scatter(ratios, spread, s=14, c=colors, alpha=0.6, linewidths=0)
        axes.vlines(statistics.geometric_mean(ratios), y - 0.35, y + 0.35, color="black", lw=2)
    names = [f"{suite}  {statistics.geometric_mean(r):.1f}x" for suite, r in suites.items()]
    axes.set_yticks(range(len(suites)), names)
    axes.invert_yaxis()
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.axvline(1, color="gray", lw=1)
    axes.set_xlabel("Tenon's speed over the fastest peer's; a dot is a case, a bar the geomean")
    axes.set_title(caption, fontsize=9, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=120)


def write_csv(rows: list[Row], names: list[str], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["suite", "name", "equation", "dtype", "ratio", *names])
        for row in rows:
            case, times = row.case, [row.seconds.get(name, "") for name in names]
            writer.writerow([case.suite, case.name, case.equation, case.dtype, row.ratio, *times])


def add_case_options(parser: argparse.ArgumentParser, suites: tuple[str, ...]) -> None:
    add = parser.add_argument
    add("suites", nargs="*", default=suites, help="suites or case files (default: %(default)s)")
    add("--match", default="", help="only the cases whose name contains this text")
    add("--seed", type=int, default=1, help="of the random suite")
    add("--count", type=int, default=100, help="cases in the random suite")
    bench = Path(__file__).resolve().parents[1] / "build/bin/tenon-bench"
    add("--bench", type=Path, default=bench, help="the tenon-bench that lists the cases")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add_case_options(parser, SUITES)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every library")
    add("--time", type=float, default=0.03, help="seconds for each way of calling, in each round")
    add("--chart", type=Path, default="compare.png", help="picture to write (default: %(default)s)")
    add("--csv", type=Path, help="file to write every time to, in seconds")
    options = parser.parse_args()
    if options.threads < 1:
        parser.error("--threads must be at least 1")
    for path in filter(None, (options.chart, options.csv)):
        if not path.parent.is_dir():
            parser.error(f"cannot write {path}: there is no directory {path.parent}")
    return options


def main() -> int:
    options = parse_options()
    cases = list_cases(options)
    names = [name for name in (*PEERS, "tenon") if importlib.util.find_spec(name)]
    versions = [
        f"{n} {importlib.metadata.version('tenon-cpu' if n == 'tenon' else n)}" for n in names
    ]
    caption = f"{cpu_name()}, {options.threads} threads; {', '.join(versions)}"
    print(caption)
    for library in ("TENON", "OMP", "MKL", "OPENBLAS", "TBLIS"):
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    # glibc keeps freed memory, so that no peer pays page faults for its temporaries.
    os.environ.update(MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(1 << 32))

    contenders = [Contender(name, options.time) for name in names]
    rows = []
    print(f"{'':9}{'ratio':>6}" + "".join(f"{name + ' us':>12}" for name in names))
    try:
        for number, case in enumerate(cases, 1):
            row = measure(case, contenders)
            times = "".join(f"{row.seconds.get(name, math.nan) * 1e6:12.1f}" for name in names)
            ratio = "FAULT" if row.fault else f"{row.ratio:.2f}"
            progress = f"{number}/{len(cases)}"
            print(
                f"{progress:9}{ratio:>6}{times}  {case.name} {case.dtype} {row.fault}", flush=True
            )
            rows += [] if row.fault else [row]
    finally:
        for contender in contenders:
            contender.process.kill()

    if rows:
        summarize(rows)
        if options.csv:
            write_csv(rows, names, options.csv)
        if importlib.util.find_spec("matplotlib"):
            draw(rows, caption, options.chart)
            print(f"The chart is {options.chart}")
        else:
            print("There is no chart: `pip install matplotlib` to get one")
    return int(len(rows) < len(cases))


if __name__ == "__main__":
    sys.exit(main())
