"""A saved plan, as JSON. docs/networks.md has the format."""

import contextlib
import importlib
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Callable
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from tenon._operands.dtypes import DType
from tenon._types import Path, Semiring, Settings, Slices

File: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]

_FORMAT, _VERSION = "tenon.plan", 1
_DTYPES = (
    *("bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


class Saved(NamedTuple):
    subscripts: str
    shapes: tuple[tuple[int, ...], ...]
    dtype: DType
    semiring: Semiring
    strip_exponent: bool
    constants: tuple[int, ...]
    path: Path
    slices: Slices
    settings: Settings


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, sort_keys=True, separators=(",", ":")).encode())


def _replace(path: str, text: str) -> None:
    temporary = os.path.join(os.path.dirname(path), f".{uuid.uuid4().hex}.tmp")
    try:
        with open(temporary, "x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(temporary)


def write(file: Any, saved: Saved) -> None:
    fields = {"format": _FORMAT, "version": _VERSION, **saved._asdict()}
    fields |= {"dtype": saved.dtype.name, "settings": dict(saved.settings)}
    fields["crc32"] = _checksum(fields)
    text = (
        "{\n" + ",\n".join(f'  "{name}": {json.dumps(x)}' for name, x in fields.items()) + "\n}\n"
    )
    if hasattr(file, "write"):
        file.write(text if hasattr(file, "encoding") else text.encode())
    elif os.path.exists(file) and not os.path.isfile(file):  # a pipe or a device is not replaced
        with open(file, "w", encoding="ascii") as stream:
            stream.write(text)
    else:
        _replace(os.path.realpath(file), text)


def _are_counts(x: Any, length: int | None = None) -> bool:
    is_list = isinstance(x, list) and length in (None, len(x))
    return is_list and all(type(n) is int and 0 <= n < 1 << 63 for n in x)


def _lists_counts(length: int | None) -> Callable[[Any], bool]:
    return lambda x: isinstance(x, list) and all(_are_counts(item, length) for item in x)


def _are_settings(x: Any) -> bool:
    known = isinstance(x, dict) and x.keys() <= {"engine", "isa", "memory_limit"}
    return known and all(isinstance(value, str) for value in x.values())


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "subscripts": ("text", lambda x: isinstance(x, str)),
    "shapes": ("a list of shapes", _lists_counts(None)),
    "dtype": ("the name of a dtype that has kernels", _DTYPES.__contains__),
    "semiring": ("null or a semiring", (None, "max-plus", "min-plus", "log").__contains__),
    "strip_exponent": ("true or false", lambda x: isinstance(x, bool)),
    "constants": ("a list of operands' numbers", _are_counts),
    "path": ("a list of pairs", _lists_counts(2)),
    "slices": ("a list of [operand, axis, block]", _lists_counts(3)),
    "settings": ("an object with text for engine, isa or memory_limit", _are_settings),
}


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("it has a field twice")
    return dict(pairs)


def _parse(content: str | bytes) -> Saved:
    text = content.removeprefix("\ufeff") if isinstance(content, str) else content
    x = json.loads(text, object_pairs_hook=_object)
    if not isinstance(x, dict) or x.get("format") != _FORMAT:
        raise ValueError(f'it lacks "format": "{_FORMAT}"')
    if x.get("version") != _VERSION:
        raise ValueError(f"its version is {x.get('version')!r}, and this release reads {_VERSION}")
    if "crc32" in x and x.pop("crc32") != _checksum(x):
        raise ValueError("its crc32 does not match; remove that field if you have edited it")
    if unknown := x.keys() - {"format", "version", *_FIELDS}:
        raise ValueError(f"the field {min(unknown)!r} is unknown")
    for name, (kind, is_valid) in _FIELDS.items():
        if name not in x or not is_valid(x[name]):
            raise ValueError(f"{name} must be {kind}")
    if len(x["path"]) != len(x["shapes"]) - 1:
        raise ValueError(f"the path has {len(x['path'])} steps for {len(x['shapes'])} operands")
    name = x["dtype"]
    dtype = np.dtype(importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name)
    problem = x["subscripts"], tuple(map(tuple, x["shapes"])), dtype, x["semiring"]
    order = list(map(tuple, x["path"])), tuple(map(tuple, x["slices"]))
    settings = tuple(sorted(x["settings"].items()))
    return Saved(*problem, x["strip_exponent"], tuple(x["constants"]), *order, settings)


def read(file: Any) -> Saved:
    with contextlib.ExitStack() as stack:
        stream = file if hasattr(file, "read") else stack.enter_context(open(os.fspath(file), "rb"))
        try:
            return _parse(stream.read())
        except (ValueError, RecursionError) as error:
            name = getattr(stream, "name", "the file")
            raise ValueError(f"load_plan: {name} is no intact plan: {error}") from None
