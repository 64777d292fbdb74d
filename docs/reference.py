"""Prints reference.md from the installed package's docstrings: python docs/reference.py"""

import importlib
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

MODULES = "tenon", "tenon.blocks", "tenon.dask", "tenon.tenpy", "tenon.onnxruntime"
HEAD = """# Python reference

`docs/reference.py` writes this page from the docstrings. [The guide](python.md) has examples."""


def signature(function: Any) -> str:
    """Without annotations, whose text differs among versions of Python and NumPy."""
    whole = inspect.signature(getattr(function, "builtin", function))
    plain = [x.replace(annotation=x.empty) for x in whole.parameters.values() if x.name != "self"]
    return str(inspect.Signature(plain))


def describe(name: str, x: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    if callable(x) and not hasattr(x, "__dataclass_fields__"):
        text = textwrap.fill(name + signature(x), 100, subsequent_indent="    ")
        yield f"```\n{text}\n```"
    doc = inspect.getdoc(x)
    assert doc, f"{name} has no docstring"
    yield doc


def members(kind: type, functions: list[str]) -> Iterator[str]:
    """A method that is also a function is described there."""
    if fields := [x for x in getattr(kind, "__dataclass_fields__", ()) if not x.startswith("_")]:
        yield f"Its fields are {', '.join(f'`{x}`' for x in fields)}."
    for name, x in vars(kind).items():
        is_public = name == "__call__" or not name.startswith("_")
        if is_public and name not in functions and (callable(x) or isinstance(x, property)):
            yield from describe(f"{kind.__name__}.{name}", x, 4)


def paragraphs() -> Iterator[str]:
    yield HEAD
    for module in map(importlib.import_module, MODULES):
        yield from describe(module.__name__, module, 2)
        for name in sorted(module.__all__, key=str.lower):
            x = getattr(module, name)
            if callable(x):
                yield from describe(f"{module.__name__}.{name}", x, 3)
            if isinstance(x, type):
                yield from members(x, module.__all__)


if __name__ == "__main__":
    print(*paragraphs(), sep="\n\n")
