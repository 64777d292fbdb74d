"""Has a library's function try Tenon first.

The function keeps its identity, and gets other code. So every name that is bound to it follows, and
`__array_function__` still finds it in the tables of Dask, Pint and Astropy.
"""

import copy
import functools
import inspect
import sys
import threading
import time
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from tenon._patch.refusals import Refusal, is_direct
from tenon._patch.report import Report

Outcome = tuple[Any, float] | str
"""The result with its flops, or else the reason to leave the call to the original."""

Adapter = Callable[..., Outcome]
"""Takes the original function, then a call's arguments. It may raise `Refusal`."""

Call = Callable[[tuple[Any, ...], dict[str, Any]], Any]
Undo = Callable[[], None]

report: Report | None = None


class _State(threading.local):
    probing = False


state = _State()


def without_tenon(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """The extension's hooks still see the call, and keep its meaning by themselves."""
    state.probing = True
    try:
        return function(*arguments, **keywords)
    finally:
        state.probing = False


@functools.cache
def _stub(like: CodeType, file: str) -> CodeType:
    """It claims the original's first line, since torch.compile picks what to trace by file. It is
    made once, since torch.compile starts over whenever it is another object."""
    source = "lambda *arguments, _tenon=None, **keywords: _tenon(arguments, keywords)"
    (code,) = (x for x in compile(source, file, "eval").co_consts if inspect.iscode(x))
    return code.replace(co_name=like.co_name, co_firstlineno=like.co_firstlineno)


def _outputs(original: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    """The array that a call writes, if it is given one."""
    names = original.__code__.co_varnames[: original.__code__.co_argcount]
    out = {**dict(zip(names, arguments, strict=False)), **keywords}.get("out")
    return [out] if isinstance(out, sys.modules["numpy"].ndarray) else []


def diverted(name: str, original: Any, adapter: Adapter) -> Call:
    from tenon._core import can_take  # which needs NumPy

    def call(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if not can_take() or state.probing:
            return original(*arguments, **keywords)
        if report:
            checked = _outputs(original, arguments, keywords) if report.checks else []
            saved, start = [copy.copy(x) for x in checked], time.perf_counter()
        try:
            outcome = adapter(original, *arguments, **keywords)
        except Refusal as refusal:
            outcome = str(refusal)
        except TypeError as error:
            if not is_direct(error):
                raise
            outcome = "Tenon does not know its arguments"
        if isinstance(outcome, str):
            result = original(*arguments, **keywords)
            if report:
                report.leave(name, time.perf_counter() - start, outcome)
            return result
        result, flops = outcome
        if report and report.checks:
            ours = copy.copy(result) if checked else result
            for out, old in zip(checked, saved, strict=True):
                sys.modules["numpy"].copyto(out, old, where=True)  # a copy that Tenon does not take
            result = without_tenon(original, *arguments, **keywords)
            report.add(name, 0, flops, ours, result)
        elif report:
            report.add(name, time.perf_counter() - start, flops)
        return result

    return call


def _is_diverted(function: Any) -> bool:
    return "_tenon" in (getattr(function, "__kwdefaults__", None) or ())


def replace(target: Any, wrap: Callable[[Any], Call]) -> Undo | str:
    """`wrap` gets the original. Returns the function that undoes it, or the reason why it cannot be
    done. A decorator, or NumPy's dispatcher, stays in front."""
    function = inspect.unwrap(target, stop=_is_diverted)
    if _is_diverted(function):
        return lambda: None
    if not isinstance(function, FunctionType):
        return f"it is a {type(function).__name__}"
    if function.__closure__:
        return "it is a closure"
    code, defaults, keyword_defaults = (
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
    )
    original = FunctionType(code, function.__globals__, None, defaults)
    original.__kwdefaults__ = keyword_defaults
    functools.update_wrapper(original, function)
    attributes = dict(vars(function))
    original.__dict__ = dict(attributes)
    # In this order, a call from another thread finds what either code needs.
    function.__kwdefaults__ = {**(keyword_defaults or {}), "_tenon": wrap(original)}
    function.__code__ = _stub(code, code.co_filename)
    vars(function)["__wrapped__"] = original  # for its signature and its source

    def undo() -> None:
        function.__code__, function.__kwdefaults__ = code, keyword_defaults
        function.__dict__ = attributes

    return undo
