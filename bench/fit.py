#!/usr/bin/env python3
"""Fits the planner's prices to this CPU, and writes their row of src/plan/model/prices.inc.

It times forced candidates on a seeded corpus, in rounds that each start from the prices of the one
before. Then it judges the result on other problems. Nothing else should run meanwhile.
"""

import argparse
import itertools
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from comparisons.case import Array
from comparisons.measure import cpu_name
from fitting.candidates import Probe, Timed
from fitting.corpus import draw_cases
from fitting.solver import Table, fit, worths
from scipy import stats
from tqdm import tqdm

ROOT = Path(__file__).resolve().parents[1]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("isa", choices=("generic", "neon", "avx2", "avx512"), help="whose row is fitted")
    add("--count", type=int, default=1500, help="problems in a round (default: %(default)s)")
    add("--rounds", type=int, default=2, help="0 only judges the row (default: %(default)s)")
    add("--seed", type=int, default=1, help="of the corpus (default: %(default)s)")
    add("--time", type=float, default=5e-4, help="seconds for each timing (default: %(default)s)")
    add("--worth", action="store_true", help="tell how much worse the fit is without each price")
    add("--build", type=Path, default=ROOT / "build", help="a configured build directory")
    add("--table", type=Path, default=ROOT / "src/plan/model/prices.inc", help="the file to change")
    options = parser.parse_args()
    if options.count < 2 or options.rounds < 0:
        parser.error("--count must be at least 2, and --rounds at least 0")
    return options


def write_row(path: Path, isa: str, names: list[str], prices: Array) -> None:
    fields = " ".join(f".{name}~=~{price:.3g}," for name, price in zip(names, prices, strict=True))
    lines = textwrap.fill(fields, 100, initial_indent="    ", subsequent_indent="    ")
    start = f"[TN_ISA_{isa.upper()}] = {{"
    row = f"{start} /* {cpu_name()} */\n{lines.replace('~', ' ')}\n}},"
    others = re.sub(re.escape(start) + r"[^}]*},\n", "", path.read_text())
    path.write_text(f"{others}{row}\n")


def main() -> None:
    options = parse_options()
    if subprocess.run(["cmake", "--build", options.build, "--target", "tenon_probe"]).returncode:
        sys.exit(f"fit.py: cannot build in {options.build}; run scripts/demo first")
    try:
        probe = Probe(options.build / "lib/libtenon_probe.so", options.isa)
    except ValueError as error:
        sys.exit(f"fit.py: {error}")
    cases, rng = draw_cases(options.seed), np.random.default_rng(options.seed)

    def measure(title: str, count: int, prices: Array) -> list[Timed]:
        own = tqdm(itertools.islice(cases, count), title, count, disable=None)
        timed = (probe.time(case, prices, rng, options.time) for case in own)
        return [x for x in timed if len(x.seconds)]

    prices, problems = probe.prices, []
    for number in range(1, options.rounds + 1):
        problems += measure(f"round {number}", options.count, prices)
        prices = fit(Table(problems), prices)
    others = measure("other problems", options.count // 2, prices)
    table = Table(others)
    print(f"On {len(others)} other problems, the choice's time over the best candidate's:")
    for title, own in (("before", probe.prices), ("fitted", prices))[: 1 + bool(problems)]:
        regrets = table.regrets(own)
        print(f"  {title}: geomean {stats.gmean(regrets):.3f}, worst {regrets.max():.2f}")
    if options.worth:
        for worth, name in sorted(
            zip(worths(Table(problems + others), prices), probe.names, strict=True)
        ):
            print(f"  {worth:8.4f}  {name}")
    if problems:
        write_row(options.table, options.isa, probe.names, prices)
        print(f"The row is in {options.table}. Build again to use it.")


if __name__ == "__main__":
    main()
