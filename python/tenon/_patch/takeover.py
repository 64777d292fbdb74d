"""Puts the extension's hooks and its allocator into NumPy."""

import importlib
import operator
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from tenon import _core
from tenon._api import hooks
from tenon._api.session import Session, default_session
from tenon._patch import diversion, workers
from tenon._patch.hosts import numpy as adapters

_any_size = False

_Sample = Callable[[Any, Any], object]


def _written(write: Callable[[Any, Any], object]) -> _Sample:
    return lambda _, x: (write(to := np.zeros_like(x, order="C"), x), to)[1]


def _sites() -> dict[str, tuple[tuple[Any, ...], _Sample]]:
    """For each hook: what `set_hook` takes, and a call of that object on a strided array."""
    core = "core" if np.__version__.startswith("1.") else "_core"
    methods = vars(np.ndarray)
    # ndarray.sum and mean call a method that was bound as NumPy was imported.
    bound = getattr(importlib.import_module(f"numpy.{core}._methods"), "umr_sum", None)
    sites: dict[str, tuple[tuple[Any, ...], _Sample]] = {
        "reshape": ((methods["reshape"],), lambda _, x: x.reshape(3, -1)),
        "astype": ((methods["astype"],), lambda _, x: x.astype(np.float32)),
        "dot_method": ((methods["dot"],), lambda _, x: x.dot(x[0].T)),
        "assignment": ((np.ndarray,), _written(lambda to, x: operator.setitem(to, ..., x))),
        "copyto": ((np.copyto,), _written(np.copyto)),
        "concatenate": ((np.concatenate,), lambda f, x: f([x, x], 1)),
        "asarray": ((np.asarray,), lambda f, x: f(x, order="C")),
        "reduce": ((vars(np.ufunc)["reduce"], np.add), lambda _, x: np.add.reduce(x, 1)),
        "sum": ((bound,), lambda _, x: x.sum(1)),
        "einsum": ((np.einsum,), lambda f, x: f("ijk,ijl->kil", x, x)),
    }
    for name in ("ravel", "flatten", "copy"):
        sites[name] = (methods[name],), lambda f, x: f(x)
    for name in ("array", "ascontiguousarray", "asfortranarray"):
        sites[name] = (getattr(np, name),), lambda f, x: f(x)
    for name in ("add", "subtract", "multiply", "divide"):
        sites[name] = (getattr(np, name),), lambda f, x: f(x, x[:1])
    for name in ("matmul", "dot"):
        sites[name] = (getattr(np, name),), lambda f, x: f(x, x[0].T)
    return sites


def _form(x: Any) -> tuple[Any, ...]:
    return type(x), x.dtype, x.shape, x.strides, x.flags.owndata, x.tobytes()


_verdicts: dict[str, str | None] = {}


def _objection(name: str, site: tuple[Any, ...], sample: _Sample) -> str | None:
    """Tries the hook on one call. Other threads' calls meanwhile keep their meaning too."""
    if name not in _verdicts:
        x = np.arange(1.0, 25).reshape(2, 3, 4).transpose(1, 2, 0)
        expected, seen = _form(sample(site[0], x)), set()
        _core.watch_hooks(lambda hook, *_: seen.add((hook, threading.get_ident())), False, True)
        try:
            agrees = _core.set_hook(name, *site) and _form(sample(site[0], x)) == expected
        finally:
            _core.remove_hook(name)
        is_reached = (f"numpy.{name}", threading.get_ident()) in seen
        _verdicts[name] = None if agrees and is_reached else "the hook does not fit this NumPy"
    return _verdicts[name]


def _pool_objection() -> str | None:
    if default_session().info()["memory_limit"] is not None:
        return "the program's arrays would count against TENON_MEMORY_LIMIT"
    return None if _core.pool_arrays(True) else "the hook does not fit this Python"


def take_any_size(wanted: bool) -> None:
    """For tests: calls are then taken even where that gains nothing."""
    global _any_size
    _any_size, report = wanted, diversion.report
    _core.watch_hooks(report.add if report else None, bool(report and report.checks), wanted)


def take_over() -> Callable[[], None]:
    """Returns the function that undoes it."""
    sites, report = _sites(), diversion.report
    Session()  # raises if a setting is bad
    if workers.is_one:
        workers.become_one()  # now that there is an extension to tell
    objections = {name: _objection(name, *site) for name, site in sites.items()}
    original = getattr(np.einsum, "_implementation", None)
    call = diversion.diverted("numpy.einsum", original, adapters.einsum)
    hooks.optimized_einsum = lambda *arguments, **keywords: call(arguments, keywords)
    take_any_size(_any_size)
    for name, (site, _) in sites.items():
        if not objections[name]:
            _core.set_hook(name, *site)
    for name, objection in {**objections, "allocator": _pool_objection()}.items():
        if report and objection:
            report.miss(f"numpy.{name}", objection)

    def undo() -> None:
        for name in sites:
            _core.remove_hook(name)
        _core.pool_arrays(False)

    return undo
