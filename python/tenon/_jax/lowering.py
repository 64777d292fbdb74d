"""An einsum as a call of the extension's handler, inside a program that XLA compiles."""

import functools
import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tenon import _core

DTYPES = "float16", "bfloat16", "float32", "float64", "complex64", "complex128"
_TARGET = "tenon_einsum"


@functools.cache
def _is_registered() -> bool:
    try:
        jax.ffi.register_ffi_target(_TARGET, _core.xla_handler())
    except RuntimeError as error:
        message = (
            f"Tenon cannot serve JAX {jax.__version__}, and leaves its einsums to XLA: {error}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return False
    return True


def can_call(context: Any) -> bool:
    """An exported program must run without Tenon, and XLA cannot cut a custom call into shards."""
    module = context.module_context
    return (
        not module.lowering_parameters.for_export
        and getattr(module.axis_context, "num_devices", 1) == 1
        and _is_registered()
    )


def call(
    context: Any, operands: Sequence[Any], subscripts: str, path: Sequence[Sequence[int]] = ()
) -> Any:
    flat = np.array([*itertools.chain(*path)], np.int32)
    return jax.ffi.ffi_lowering(_TARGET)(context, *operands, path=flat, subscripts=subscripts)
