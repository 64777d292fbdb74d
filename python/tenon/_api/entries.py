"""The functions that PyTorch can see, which call the extension with no Python code in between.

torch.compile cannot look into an extension. It reads `__call__` instead, and finds the operator.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tenon import _core
from tenon._operands.dtypes import is_tensor

_Builtin = TypeVar("_Builtin", bound=Callable[..., Any])
_ORDINARY_ARGUMENTS = 11  # of einsum_in: all before `semiring`


def _has_tensor(values: Any) -> bool:
    for value in values:
        if is_tensor(value) or (isinstance(value, (list, tuple)) and _has_tensor(value)):
            return True
    return False


class _Entry(_core.Function):
    __name__: str

    def __init__(self, builtin: Callable[..., Any]) -> None:
        functools.update_wrapper(self, builtin)
        self.builtin, self.__module__ = builtin, __name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if not _has_tensor(arguments):
            return self.builtin(*arguments, **keywords)
        from tenon._torch import calls

        has_more = self.__name__ == "einsum_in" and len(arguments) > _ORDINARY_ARGUMENTS
        if has_more or keywords.get("semiring") or keywords.get("strip_exponent"):
            return calls.untraced(self.builtin, arguments, keywords)
        return calls.ENTRIES[self.__name__](*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function tenon.{self.__name__}>"


def _entry(builtin: _Builtin) -> _Builtin:
    return cast(_Builtin, _Entry(builtin))


einsum = _entry(_core.einsum)
einsum_in = _entry(_core.einsum_in)
einsum_sum = _entry(_core.einsum_sum)
einsum_sum_in = _entry(_core.einsum_sum_in)
tensordot = _entry(_core.tensordot)
tensordot_in = _entry(_core.tensordot_in)
