"""Has a library's function try Tenon first.

The function keeps its identity, and gets other code. So every name that is bound to it follows, and
`__array_function__` still finds it in the tables of Dask, Pint and Astropy.
"""

import functools
import inspect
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

report: Report | None = None


class _State(threading.local):
    probing = False


state = _State()


def _stub(like: CodeType) -> CodeType:
    """It claims the original's first line, since torch.compile picks what to trace by file."""
    source = "lambda *arguments, _tenon=None, **keywords: _tenon(arguments, keywords)"
    (code,) = (x for x in compile(source, like.co_filename, "eval").co_consts if inspect.iscode(x))
    return code.replace(co_name=like.co_name, co_firstlineno=like.co_firstlineno)


def _diverted(name: str, original: Any, adapter: Adapter) -> Callable[..., Any]:
    def call(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if state.probing:
            return original(*arguments, **keywords)
        start = time.perf_counter() if report else 0
        try:
            outcome = adapter(original, *arguments, **keywords)
        except Refusal as refusal:
            outcome = str(refusal)
        except TypeError as error:
            if not is_direct(error):
                raise
            outcome = "Tenon does not know its arguments"
        result = original(*arguments, **keywords) if isinstance(outcome, str) else outcome[0]
        if report:
            report.add(name, time.perf_counter() - start, outcome)
        return result

    return call


def _is_diverted(function: Any) -> bool:
    return "_tenon" in (getattr(function, "__kwdefaults__", None) or ())


def divert(target: Any, name: str, adapter: Adapter) -> Callable[[], None] | str:
    """Returns the function that undoes it, or the reason why it cannot be done. A decorator, or
    NumPy's dispatcher, stays in front."""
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
    function.__kwdefaults__ = {
        **(keyword_defaults or {}),
        "_tenon": _diverted(name, original, adapter),
    }
    function.__code__ = _stub(code)
    vars(function)["__wrapped__"] = original  # for its signature and its source

    def undo() -> None:
        function.__code__, function.__kwdefaults__ = code, keyword_defaults
        function.__dict__ = attributes

    return undo
