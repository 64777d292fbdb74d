"""Progress bars for a long call."""

from typing import NoReturn

from tqdm.auto import tqdm

_STAGES = ("search", "slice", "contract")
_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"


class Bars:
    """One bar for each stage that the library reports."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None

    def __call__(self, stage: int, fraction: float) -> None:
        if self._bar is None:
            self._bar = tqdm(desc=_STAGES[stage], total=1, bar_format=_FORMAT)
        self._bar.update(fraction - self._bar.n)
        if fraction == 1:
            self._bar.close()
            self._bar = None
