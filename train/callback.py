"""The hooks through which a program observes and stops a run."""

from collections.abc import Sequence
from pathlib import Path

from spades_env.errors import SpadesError


class Callback:
    """Override either method. Returning False stops the run, after a save.

    Both are called on rank 0, between two iterations, in the thread that called `train`. An
    exception ends the run without a further save.
    """

    def on_metrics(self, hand_count: int, metrics: dict[str, float]) -> bool | None:
        """Receive the values that were just logged, by tag. The tags differ between calls."""
        return None

    def on_checkpoint(self, path: Path) -> bool | None:
        """Receive the path of the checkpoint that was just written. It may be pruned later."""
        return None


class CallbackList:
    """Calls every callback, and records in `requests_stop` whether any has returned False.

    Raises:
        SpadesError: If `callbacks` is not a sequence of `Callback` instances.
    """

    def __init__(self, callbacks: Sequence[Callback]) -> None:
        if not isinstance(callbacks, Sequence) or not all(
            isinstance(callback, Callback) for callback in callbacks
        ):
            raise SpadesError(
                f"callbacks must be a list of Callback instances, not {callbacks!r:.200}"
            )
        self._callbacks, self.requests_stop = callbacks, False

    def notify_metrics(self, hand_count: int, metrics: dict[str, float]) -> None:
        for callback in self._callbacks:
            self._record_result(callback.on_metrics(hand_count, dict(metrics)))

    def notify_checkpoint(self, path: Path) -> None:
        for callback in self._callbacks:
            self._record_result(callback.on_checkpoint(path))

    def _record_result(self, result: bool | None) -> None:
        self.requests_stop |= result is not None and not result  # NumPy's False is not `False`.
