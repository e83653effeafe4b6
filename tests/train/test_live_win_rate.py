import re

import pytest
from scipy.stats import binomtest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from spades_agents.evaluation import play_match
from spades_app.cli import app
from spades_env.rules import Rules
from tests.train.helpers import get_saved_hand_count


def test_logged_win_rate_estimates_final_model(tmp_path):
    # Short games keep the champion's win rate away from 0 and 1, where any estimate would pass.
    settings = "start_from=builtin:champion target=100 workers=1 budget.hands=32"
    options = [f"--set={setting}" for setting in (*settings.split(), "algorithm.batch_hands=16")]
    result = CliRunner().invoke(app, ["train", "quick", f"--out={tmp_path}", *options])
    assert result.exit_code == 0

    log = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    events = [log.Scalars(f"win_rate/normal{suffix}")[-1] for suffix in ("", "_low", "_high")]
    assert events[0].step == get_saved_hand_count(tmp_path)
    rate, low, high = (event.value for event in events)
    expected = binomtest(round(200 * rate), 200).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(expected, abs=1e-6)
    [percentages] = re.findall(r"won (\d+)% \((\d+)%–(\d+)%\) against normal", result.stderr)
    assert [int(text) / 100 for text in percentages] == pytest.approx([rate, low, high], abs=0.006)

    measured = play_match(str(tmp_path), "normal", rules=Rules(target=100), games=600).win_rate
    assert 0.5 < measured < 0.8
    assert rate == pytest.approx(measured, abs=0.1)
