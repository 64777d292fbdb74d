"""Lets threadpoolctl list and limit the default session."""

import functools

from tenon import _core


@functools.cache
def register() -> None:
    """Does nothing unless threadpoolctl 3.2 or later is installed."""
    try:
        from threadpoolctl import LibController, register
    except ImportError:
        return

    class TenonController(LibController):  # type: ignore[misc]
        user_api = internal_api = "tenon"
        filename_prefixes = ("libtenon.",)
        check_symbols = ("tenon_get_api",)

        def get_num_threads(self) -> int:
            return int(_core.query(None)[0]["threads"])

        def set_num_threads(self, num_threads: int) -> None:
            _core.set_threads(None, min(max(num_threads, 1), 1024))

        def get_version(self) -> str:
            return _core.version

        def set_additional_attributes(self) -> None:
            pass

    register(TenonController)
