"""The callback through which matches report their progress."""

from collections.abc import Callable

type ProgressCallback = Callable[[float], object]
"""Called with the amount of work completed since the previous call."""


def ignore_progress(_: float) -> None:
    """The default `ProgressCallback`. Callers may skip measuring progress when they receive it."""
