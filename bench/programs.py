#!/usr/bin/env python3
"""Times whole programs under plain `python` and under `python -m tenon`, from start to exit.

The programs, in unedited/, name no part of Tenon. Each prints one number, which must be the same
both ways. They need pyscf, quimb, opt_einsum, physics-tenpy and torch. Above 1, Tenon is faster.
"""

import argparse
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROGRAMS = sorted(Path(__file__).with_name("unedited").glob("*.py"))
TOLERANCE = 1e-8


def run(*words: str | Path) -> tuple[float, float]:
    """The seconds, and the number."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, *words], text=True)
    return time.perf_counter() - start, float(output.split()[-1])


def best_seconds(program: Path, rounds: int) -> tuple[float, float]:
    """Without Tenon, and with it."""
    runs = [(run(program), run("-m", "tenon", program)) for _ in range(rounds)]
    for (_, expected), (_, actual) in runs:
        if not math.isclose(actual, expected, rel_tol=TOLERANCE):
            sys.exit(f"{program.name} gives {actual} with Tenon, and {expected} without")
    return min(plain[0] for plain, _ in runs), min(patched[0] for _, patched in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, default=PROGRAMS)
    parser.add_argument("--rounds", type=int, default=2, choices=range(1, 10), metavar="1..9")
    options = parser.parse_args()
    print(f"{'program':20}{'python, s':>10}{'-m tenon, s':>13}{'ratio':>7}")
    ratios = []
    for program in options.programs:
        plain, patched = best_seconds(program, options.rounds)
        ratios.append(plain / patched)
        print(f"{program.stem:20}{plain:10.1f}{patched:13.1f}{ratios[-1]:7.2f}", flush=True)
    print(f"geomean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
