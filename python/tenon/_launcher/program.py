"""Runs a program in this interpreter, as `python` would in a new one."""

import builtins
import contextlib
import marshal
import os
import pkgutil
import runpy
import sys
import textwrap
from importlib.machinery import BuiltinImporter, SourceFileLoader, SourcelessFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType, TracebackType
from typing import Any

from tenon._launcher import hand_over

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_UNSEEN = tuple(os.path.join(_PACKAGE, name, "") for name in ("_launcher", "_patch"))
_PYC_HEADER = 16  # bytes

# runpy's public functions would put `__main__` back as the program's last line ends, while its
# threads and exit handlers still need it.
_run_as_main = vars(runpy)["_run_module_as_main"]


def _without_own_frames(traceback: TracebackType | None) -> TracebackType | None:
    """Drops the frames up to the last of this file, and those of the patch."""
    kept: list[TracebackType] = []
    while traceback:
        code = traceback.tb_frame.f_code
        if code.co_filename == __file__:
            kept.clear()
        elif not code.co_filename.startswith(_UNSEEN) and "_tenon" not in code.co_varnames:
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        entry.tb_next, traceback = traceback, entry
    return traceback


def _trim(error: BaseException) -> None:
    """With its causes, which may form a cycle, and the members of a group."""
    errors, seen = [error], set()
    while errors:
        if id(error := errors.pop()) not in seen:
            seen.add(id(error))
            error.__traceback__ = _without_own_frames(error.__traceback__)
            errors += [x for x in (error.__cause__, error.__context__) if x is not None]
            if isinstance(error, getattr(builtins, "BaseExceptionGroup", ())):
                errors += error.exceptions  # type: ignore[attr-defined]


def _forget_file() -> None:
    """As Python does once a file has run, and any exception of it is shown."""
    names = vars(sys.modules["__main__"])
    if names.get("__spec__") is None:
        names.pop("__file__", None)
        names.pop("__cached__", None)


def _hide_frames() -> None:
    """Has the interpreter show the exception that is on its way out as it would without Tenon."""
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, _: object) -> None:
        _trim(error)
        sys.excepthook, sys.last_traceback = hook, error.__traceback__
        hook(kind, error, error.__traceback__)
        _forget_file()

    sys.excepthook = show


def _begin(first_entry: str | None, needs_runpy: bool = False) -> dict[str, Any]:
    """Returns the program's globals. `first_entry` is for `sys.path`, in the place of the one that
    `python -m` made, unless it was told not to."""
    hand_over(needs_runpy)
    if first_entry is not None and not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = first_entry
    main = ModuleType("__main__")
    main.__loader__ = BuiltinImporter
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    vars(main)["__builtins__"] = builtins
    sys.modules["__main__"] = main
    return vars(main)


def _run_code(text: str) -> None:
    names = _begin("")
    text = textwrap.dedent(text) if sys.version_info >= (3, 14) else text
    code = compile(text, "<string>", "exec", dont_inherit=True)
    if sys.version_info >= (3, 13):  # whose tracebacks show these lines
        vars(__import__("linecache"))["_register_code"](code, text, "<string>")
    exec(code, names)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        cause = f"[Errno {error.errno}] {error.strerror}"
        print(f"{sys.orig_argv[0]}: can't open file {path!r}: {cause}", file=sys.stderr)
        sys.exit(2)


def _unmarshal(content: bytes) -> CodeType:
    if not content.startswith(MAGIC_NUMBER):
        raise RuntimeError("Bad magic number in .pyc file")
    with contextlib.suppress(EOFError, TypeError, ValueError):
        if isinstance(code := marshal.loads(content[_PYC_HEADER:]), CodeType):
            return code
    raise RuntimeError("Bad code object in .pyc file")


def _run_content(content: bytes, path: str, directory: str) -> None:
    names = _begin(directory)
    names.update(__file__=path, __cached__=None)
    is_compiled = path.endswith(".pyc") or content.startswith(MAGIC_NUMBER[:2])
    if path != "<stdin>":
        loader = SourcelessFileLoader if is_compiled else SourceFileLoader
        names["__loader__"] = loader("__main__", path)
    try:
        code = _unmarshal(content) if is_compiled else compile(content, path, "exec", 0, True)
        exec(code, names)
    finally:
        for name in ("stderr", "stdout"):
            with contextlib.suppress(Exception):
                getattr(sys, name).flush()
    _forget_file()


def _run_path(word: str) -> None:
    # Not os.path.abspath, which would take `link/..` for the directory that has the link.
    is_here = word in ("", ".") and sys.version_info >= (3, 11)
    path = os.getcwd() if is_here else os.path.join(os.getcwd(), word)
    if pkgutil.get_importer(path):  # a directory or a zip file
        _begin(path, needs_runpy=True)
        if sys.path[:1] != [path]:  # it comes first even under -P
            sys.path.insert(0, path)
        _run_as_main("__main__", False)
    else:
        _run_content(_read(path), path, os.path.dirname(os.path.realpath(path)))


def run(option: str, program: str, arguments: list[str]) -> None:
    """`option` is -m or -c, or empty if the program is a path or `-`."""
    sys.argv[:] = [option or program, *arguments]
    try:
        if option == "-m":
            _begin(None, needs_runpy=True)
            _run_as_main(program)
        elif option == "-c":
            _run_code(program)
        elif program == "-":
            _run_content(sys.stdin.buffer.read(), "<stdin>", "")
        else:
            _run_path(program)
    except BaseException as error:
        if sys.flags.inspect or not isinstance(error, SystemExit):
            _hide_frames()
        raise
