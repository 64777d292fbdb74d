"""Runs a program with Tenon behind NumPy, and behind other libraries' contractions."""

import argparse
import atexit
import re
import sys

from tenon._launcher.program import run
from tenon._patch import Patch
from tenon._patch.report import Report


def _parse(words: list[str]) -> tuple[argparse.Namespace, str, list[str]]:
    """Tenon's options; -m, -c or nothing; and the program with its arguments, which argparse must
    not see."""
    usage = (
        "python -m tenon [--report | --check] (program.py | -m module | -c code | -) [argument ...]"
    )
    parser = argparse.ArgumentParser("python -m tenon", usage, __doc__, allow_abbrev=False)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--report", action="store_true", help="end with Tenon's share of the run")
    add(
        "--check", action="store_true", help="run each call both ways, and end with the differences"
    )
    end = next((i for i, x in enumerate(words) if not re.match("--.|-[^-mc]", x)), len(words))
    options, kind, rest = parser.parse_args(words[:end]), "", words[end:]
    if first := re.fullmatch("(-[mc])(.+)?|--", "".join(rest[:1]), re.DOTALL):
        kind, rest[:1] = first[1] or "", [first[2]] if first[2] else []
    if not rest:
        parser.error("the program is missing")
    return options, kind, rest


def main() -> None:
    options, kind, (program, *arguments) = _parse(sys.argv[1:])
    report = Report(options.check) if options.report or options.check else None
    if report:
        atexit.register(report.show)
    Patch(report)
    run(kind, program, arguments)


if __name__ == "__main__":
    main()
