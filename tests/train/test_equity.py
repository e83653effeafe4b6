"""The utility against its formula, and the learnt equity against a Markov chain."""

import numpy as np
import pytest
import torch

from spades_env.engine.dealing import create_games
from spades_env.engine.state import NO_SIDE
from spades_env.jit.launch import from_records
from spades_env.rules import Rules
from spades_train.algorithms.equity_td import train_equity
from spades_train.models.equity import Equity, encode_scores
from tests.train.helpers import create_quick_trainer


@pytest.mark.parametrize("player_count", [4, 3])
@pytest.mark.parametrize("winner", [NO_SIDE, 1])
def test_utility_matches_formula(player_count, winner):
    rules = Rules.parse({"players": player_count})
    scores, bags = np.array([120, 340, -50][: rules.sides]), np.array([3, 0, 9][: rules.sides])
    games = create_games(rules.to_record(), np.arange(1))
    games["table"]["scores"][0, : rules.sides], games["table"]["bags"][0, : rules.sides] = (
        scores,
        bags,
    )
    games["winner"] = winner
    model, features = Equity(), encode_scores(from_records(games, "cpu"), rules)[0]
    equity = model(features).softmax(0).detach().numpy()
    assert equity[1] == pytest.approx(1) if winner == 1 else 0.5 < equity[1] < 0.99

    values = 0.25 * (scores - 8 * bags) / 100 + 0.75 * 3 * equity
    expected = [value - np.delete(values, side).mean() for side, value in enumerate(values)]
    assert model.compute_utility(features, 0.75).tolist() == pytest.approx(expected, abs=1e-5)


def test_td_learning_converges_to_win_probability_of_known_chain():
    """From 100–0 a hand always leads to 200–300, and from there side 0 wins 7 games in 10."""
    dealt, played = (create_games(Rules().to_record(), np.arange(20)) for _ in range(2))
    dealt["table"]["scores"][:10, :2] = 100, 0
    dealt["table"]["scores"][10:, :2] = played["table"]["scores"][:10, :2] = 200, 300
    dealt["table"]["dealer"] = played["table"]["dealer"] = 0
    played["winner"][10:] = [0] * 7 + [1] * 3
    learner = create_quick_trainer(device="cpu").learner
    dealt, played = from_records(dealt, "cpu"), from_records(played, "cpu")
    features = encode_scores(dealt, Rules())
    assert learner.equity(features).softmax(1)[10, 0] < 0.4
    for step in range(60):
        train_equity(learner, dealt, played, torch.ones(20, dtype=torch.bool), step / 60)
    assert learner.equity(features).softmax(1)[:, 0].tolist() == pytest.approx([0.7] * 20, abs=0.01)
