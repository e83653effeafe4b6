"""`Agent.predict_outcomes`, and the test of its accuracy."""

import numpy as np
import pytest
import torch

from spades_agents.agent import Agent
from spades_agents.bots import BOTS
from spades_agents.evaluation import measure_prediction_accuracy
from spades_agents.neural.torch_agent import NetworkAgent
from spades_agents.predictions import Outcomes, Predictions
from spades_agents.registry import load_agent
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.view import build_views
from tests.agents.helpers import create_random_network, record_positions, write_checkpoint


@pytest.mark.parametrize("players", [4, 3])
def test_predictions_agree_with_the_view(players):
    rules = Rules(players=players)
    network, states = create_random_network(rules), record_positions(rules, 6, 54).ravel()
    predictions = NetworkAgent(network, 0).predict_outcomes(states)
    best_actions = NetworkAgent(network).probabilities(states).argmax(1)
    assert predictions.actions.expected_tricks.shape == (324, rules.action_count, players)
    expected = predictions.actions.win_probability[np.arange(324), best_actions]
    assert (predictions.position.win_probability == expected).all()
    assert players == 3 or (states["table"]["bids"][:, :players] == 0).any()
    for row, view in enumerate(build_views(states)):
        actions = predictions.to_dict(row)["actions"]
        assert list(actions) == view["legal"]
        for action, outcomes in actions.items():
            bids = list(view["bids"])
            bids[view["seat"]] = bids[view["seat"]] or action
            has_nil = [probability is not None for probability in outcomes["nil_probabilities"]]
            assert has_nil == [bid in ("nil", "blind_nil") for bid in bids]
            new_tricks = np.subtract(outcomes["expected_tricks"], view["tricks"])
            assert new_tricks.min() >= 0
            assert sum(outcomes["expected_tricks"]) == pytest.approx(rules.hand_size)


def test_head_outputs_keep_their_meaning():
    network = create_random_network(Rules())
    network.outcome_head.out.weight.data.zero_()
    network.outcome_head.out.bias.data = torch.tensor(
        [0.1, 0.2, 0.3, *[0.4] * 4, *[0.5] * 4]
    ).logit()
    position = NetworkAgent(network).predict_outcomes(record_positions(Rules(), 1, 1)[0]).position
    assert np.concatenate(position[:3]) == pytest.approx([0.1, 0.2, 0.3])


def test_agents_without_a_trained_head(tmp_path):
    states = record_positions(Rules(), 1, 1)[0]
    assert load_agent("normal").predict_outcomes(states) is None
    with pytest.raises(SpadesError, match=r"start_from=.*outcomes\.budget_fraction=1"):
        load_agent(str(write_checkpoint(tmp_path, 1))).predict_outcomes(states)


class ConstantPredictor(Agent):
    """Plays as `normal`, and predicts 0.25 for every event and no tricks."""

    def act(self, knowledge, seeds):
        return BOTS["normal"]().act(knowledge, seeds)

    def predict_outcomes(self, knowledge):
        events = np.full(len(knowledge), 0.25)
        nils = np.where(knowledge["table"]["bids"][:, :4] == 0, 0.25, np.nan)
        outcomes = Outcomes(events, events, events, nils, np.zeros((len(knowledge), 4)))
        return Predictions(outcomes, outcomes)


def test_accuracy_of_a_constant_prediction_shows_the_base_rates():
    accuracy = measure_prediction_accuracy(ConstantPredictor(), games=60)
    rates = {}
    for event, [decile] in accuracy.deciles.items():
        assert decile[:3] == (0.2, 0.3, 0.25)
        rates[event] = decile.observed.value
    assert rates["win"] == pytest.approx(0.5, abs=0.02)
    assert 0.7 < rates["contract"] < 0.95 and 0.6 < rates["nil"] < 0.95
    assert rates["set"] == pytest.approx(1 - rates["contract"], abs=0.03)
    assert accuracy.trick_error == 13 / 4
    assert accuracy.trick_bias == pytest.approx(-13 / 4, abs=0.3)
