"""Has a library's function try Tenon first.

The function keeps its identity, and gets other code. So every name that is bound to it follows, and
`__array_function__` still finds it in the tables of Dask, Pint and Astropy.
"""

import functools
import threading
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any

from tenon._patch.report import Report

Outcome = tuple[Any, float] | str
"""The result with its flops, or else the reason to leave the call to the original."""

Adapter = Callable[..., Outcome]
"""Takes the original function, then a call's arguments. If it raises, it has written nothing."""

report: Report | None = None


class _State(threading.local):
    probing = False


state = _State()


def _stub(*arguments: Any, _tenon: Any = None, **keywords: Any) -> Any:
    return _tenon(arguments, keywords)


def _diverted(name: str, original: Any, adapter: Adapter) -> Callable[..., Any]:
    def call(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if state.probing:
            return original(*arguments, **keywords)
        start = time.perf_counter() if report else 0
        try:
            outcome = adapter(original, *arguments, **keywords)
        except Exception as error:  # the original knows what to say, or can do it after all
            outcome = f"{type(error).__name__} in Tenon"
        result = original(*arguments, **keywords) if isinstance(outcome, str) else outcome[0]
        if report:
            report.add(name, time.perf_counter() - start, outcome)
        return result

    return call


def divert(target: Any, name: str, adapter: Adapter) -> Callable[[], None] | None:
    """Returns the function that undoes it, or None if the target is not a plain Python function."""
    function = getattr(target, "_implementation", target)  # behind NumPy's dispatcher
    if not isinstance(function, FunctionType) or function.__closure__:
        return None
    if "_tenon" in (function.__kwdefaults__ or ()):
        return None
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
    function.__code__ = _stub.__code__.replace(co_name=code.co_name)
    vars(function)["__wrapped__"] = original  # for its signature and its source

    def undo() -> None:
        function.__code__, function.__kwdefaults__ = code, keyword_defaults
        function.__dict__ = attributes

    return undo
