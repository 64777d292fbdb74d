"""The only way in which an exception hands a call to the original. Any other, such as one from a
signal's handler, is the program's."""

from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Refusal(Exception):
    """Nothing has been written. The message is the reason."""


def is_direct(error: Exception) -> bool:
    """Whether it arose in the frame that has caught it, or in C. A handler adds a frame."""
    return not (error.__traceback__ and error.__traceback__.tb_next)


def attempt(builtin: Callable[..., _Result], *arguments: Any, **keywords: Any) -> _Result:
    """Calls a function of the extension, which writes nothing if it fails."""
    try:
        return builtin(*arguments, **keywords)
    except (ValueError, TypeError, IndexError, MemoryError) as error:
        if not is_direct(error):
            raise
        raise Refusal(f"Tenon says: {error}") from None


def ask(question: Callable[..., _Result], *arguments: Any) -> _Result:
    """Calls a short function of a library's that has no effects. An error that it raises a second
    time is its answer."""
    try:
        return question(*arguments)
    except Exception as first:
        try:
            question(*arguments)
        except Exception as second:
            if type(second) is type(first) and str(second) == str(first):
                raise Refusal(f"the library raised {type(first).__name__}") from None
        raise
