"""The progress of a run, for the commands that train."""

import sys
from contextlib import ExitStack

from spades_app.progress import ProgressDisplay
from spades_app.streams import print_line
from spades_train.callback import Callback

_STAGES = {"learning/imitation_loss": "Imitation", "learning/outcome_loss": "Outcomes"}


class ProgressCallback(Callback, ExitStack):
    """Within a `with` block, shows the phase and the spent budget. It may print each win rate."""

    def __init__(self, print_win_rates: bool = True) -> None:
        super().__init__()
        self._print_win_rates = print_win_rates
        self._display, self._stage, self._fraction = ProgressDisplay("Training", 1), "", 0.0

    def on_metrics(self, hand_count: int, metrics: dict[str, float]) -> None:
        if not self._stage:  # Under torchrun only rank 0 gets here, so only it shows a bar.
            self.enter_context(self._display)
        fraction = metrics["time/budget_fraction"]
        self._display.advance(fraction - self._fraction)
        stage = next((name for tag, name in _STAGES.items() if tag in metrics), "Self-play")
        if stage != self._stage:
            self._display.start_stage(stage)
        self._stage, self._fraction = stage, fraction
        if self._print_win_rates and "win_rate/normal" in metrics:
            rate, low, high = (metrics[f"win_rate/normal{end}"] for end in ("", "_low", "_high"))
            line = (
                f"After {hand_count:,} hands: won {rate:.0%} ({low:.0%}–{high:.0%}) against normal"
            )
            with self._display.hide_bar():
                print_line(line, sys.stderr)
