"""Tenon as an execution provider of ONNX Runtime 1.24 or later."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

__all__ = ["library_path", "session"]

_NAME = "TenonExecutionProvider"
_registering = threading.Lock()


def library_path() -> str:
    """The provider's library, for `onnxruntime.register_execution_provider_library`."""
    path = Path(__file__).with_name("libtenon_ort.so")
    if not path.exists():
        raise FileNotFoundError(
            "this tenon was built without ONNX Runtime's headers, so it has no execution provider; "
            "install it again with ONNXRUNTIME_ROOT set"
        )
    return str(path)


def session(
    model: str | os.PathLike[str] | bytes | Any,
    sess_options: Any = None,
    *,
    ops: str | Iterable[str] | None = None,
    threads: int | None = None,
    pool_limit: int | str | None = None,
) -> Any:
    """An `onnxruntime.InferenceSession` with the provider on.

    `model` is a path, a serialized model or an `onnx.ModelProto`. The provider is added to
    `sess_options`, so those serve one such call. `ops` is "all" or some of "Einsum", "MatMul",
    "Gemm" and "Transpose"; by default the provider takes Einsum alone.
    """
    import onnxruntime

    def devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == _NAME]

    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        raise ImportError(f"Tenon needs onnxruntime 1.24 or later, not {onnxruntime.__version__}")
    with _registering:
        if not devices():
            onnxruntime.register_execution_provider_library(_NAME, library_path())
    names = ops if ops is None or isinstance(ops, str) else ",".join(ops)
    given = {"ops": names, "threads": threads, "pool_limit": pool_limit}
    options = sess_options or onnxruntime.SessionOptions()
    settings = {key: str(value) for key, value in given.items() if value is not None}
    options.add_provider_for_devices(devices()[:1], settings)
    source = model.SerializeToString() if hasattr(model, "SerializeToString") else model
    # With its fallback on, onnxruntime would answer a bad option by dropping the provider.
    return onnxruntime.InferenceSession(source, options, enable_fallback=0)
