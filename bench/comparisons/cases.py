"""tenon-bench's cases in Python: choosing them, reading them and making their inputs."""

import argparse
import math
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DTYPES = {"f32": "float32", "f64": "float64", "c64": "complex64", "c128": "complex128"}


@dataclass(frozen=True)
class Case:
    """output = alpha*einsum(inputs) + beta*output, into a row-major array."""

    suite: str
    name: str
    inputs: tuple[str, ...]
    output: str
    extents: dict[str, int]
    dtype: str
    layout: str
    alpha: complex
    beta: complex

    @property
    def equation(self) -> str:
        return f"{','.join(self.inputs)}->{self.output}"

    @property
    def is_permutation(self) -> bool:
        return len(self.inputs) == 1 and sorted(self.inputs[0]) == sorted(self.output)

    def shape(self, labels: str) -> tuple[int, ...]:
        return tuple(self.extents[label] for label in labels)


def add_case_options(parser: argparse.ArgumentParser, suites: tuple[str, ...]) -> None:
    add = parser.add_argument
    add("suites", nargs="*", default=suites, help="suites or case files (default: %(default)s)")
    add("--match", default="", help="only the cases whose name contains this text")
    add("--seed", type=int, default=1, help="of the random suite")
    add("--count", type=int, default=100, help="cases in the random suite")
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


def make_input(case: Case, labels: str, rng: np.random.Generator) -> Array:
    shape = case.shape(labels)
    padded = min(2, len(shape)) if case.layout == "sliced" else 0
    stored = tuple(n + (axis >= len(shape) - padded) for axis, n in enumerate(shape))
    parts = 2 if np.dtype(case.dtype).kind == "c" else 1
    values = rng.integers(-2, 3, math.prod(stored) * parts, np.int8)
    array: Array = values.astype(np.finfo(case.dtype).dtype).view(case.dtype)
    array = array.reshape(stored, order="F" if case.layout == "column" else "C")
    index: Any = (..., *map(slice, shape))
    view: Array = array[index]
    return view
