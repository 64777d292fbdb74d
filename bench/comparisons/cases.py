"""Choosing the cases of bench/compare.py: tenon-bench's, and the sweep."""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from comparisons.case import DTYPES, Case
from comparisons.sweep import draw_case


def add_case_options(parser: argparse.ArgumentParser, suites: tuple[str, ...]) -> None:
    add = parser.add_argument
    add("suites", nargs="*", default=suites, help="suites or case files (default: %(default)s)")
    add("--match", default="", help="only the cases whose name contains this text")
    add("--seed", type=int, default=1, help="of the suites random and sweep")
    add("--count", type=int, default=100, help="cases in each of those")
    bench = Path(__file__).resolve().parents[2] / "build/bin/tenon-bench"
    add("--bench", type=Path, default=bench, help="the tenon-bench that lists the cases")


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
        if suite == "sweep":
            cases += [draw_case(options.seed, number + 1) for number in range(options.count)]
            continue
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
