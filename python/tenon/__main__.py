"""Runs a program with Tenon behind the contractions of NumPy, PyTorch and other libraries."""

import argparse
import atexit
import builtins
import importlib.machinery
import os
import pkgutil
import re
import runpy
import sys
import types
from typing import Any

from tenon._patch import Patch
from tenon._patch.report import Report


def _parse(words: list[str]) -> argparse.Namespace:
    usage = "python -m tenon [--report] (program.py | -m module | -c code | -) [argument ...]"
    parser = argparse.ArgumentParser("python -m tenon", usage, __doc__, allow_abbrev=False)
    parser.add_argument("--report", action="store_true", help="end with the costliest contractions")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("-m", action="store_true", help="the program is a module's name")
    kind.add_argument("-c", action="store_true", help="the program is code")
    parser.add_argument("program")
    # All that follows the program is its own, even `--`, which argparse would drop.
    end = next((i + 1 for i, x in enumerate(words) if not re.match("--|-.$", x)), len(words))
    if joined := re.match("(-[mc])(.+)", "".join(words[end - 1 : end]), re.DOTALL):
        words[end - 1 : end], end = joined.groups(), end + 1
    return parser.parse_args(words[:end], argparse.Namespace(arguments=words[end:]))


def _without_own_frames(traceback: types.TracebackType | None) -> types.TracebackType | None:
    """Drops the frames up to the last of this file, and those of the patch."""
    kept: list[types.TracebackType] = []
    while traceback:
        code = traceback.tb_frame.f_code
        if code.co_filename == __file__:
            kept.clear()
        elif not code.co_filename.startswith(os.path.join(os.path.dirname(__file__), "_patch")):
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        entry.tb_next, traceback = traceback, entry
    return traceback


def _hide_frames() -> None:
    """Has the interpreter show the exception that is on its way out as it would without Tenon."""
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        sys.excepthook, traceback = hook, _without_own_frames(traceback)
        hook(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = show


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        cause = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.executable}: can't open file {path!r}: {cause}", file=sys.stderr)
        sys.exit(2)


def _run(options: argparse.Namespace) -> None:
    """runpy's public functions would put `__main__` back as the program's last line ends, while its
    threads and exit handlers still need it."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if "__annotations__" in globals():  # the interpreter put it there, up to Python 3.13
        main.__annotations__ = {}
    run_as_main = vars(runpy)["_run_module_as_main"]
    sys.argv[:] = [
        "-m" if options.m else "-c" if options.c else options.program,
        *options.arguments,
    ]
    own_entries = 0 if getattr(sys.flags, "safe_path", sys.flags.isolated) else 1
    path = os.path.abspath(options.program)
    if options.m:
        run_as_main(options.program)
    elif options.c:
        sys.path[:own_entries] = [""] * own_entries
        exec(compile(options.program, "<string>", "exec", dont_inherit=True), vars(main))
    elif options.program == "-":
        sys.path[:own_entries] = [""] * own_entries
        vars(main).update(__file__="<stdin>", __cached__=None)
        exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), vars(main))
    elif pkgutil.get_importer(path):  # a directory or a zip file
        sys.path[:own_entries] = [path]
        run_as_main("__main__", False)
    else:
        sys.path[:own_entries] = [os.path.dirname(os.path.realpath(path))] * own_entries
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        vars(main).update(__file__=path, __cached__=None, __loader__=loader)
        exec(compile(_read(path), path, "exec", dont_inherit=True), vars(main))


def main() -> None:
    options = _parse(sys.argv[1:])
    report = Report() if options.report else None
    if report:
        atexit.register(report.show)
    Patch(report)
    try:
        _run(options)
    except SystemExit:
        raise
    except BaseException:
        _hide_frames()
        raise


if __name__ == "__main__":
    main()
