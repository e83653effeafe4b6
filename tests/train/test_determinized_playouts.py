"""Resampled deals against the rules of the game, and their playouts against `play_out`."""

import numpy as np
import pytest
import torch

from spades_agents.bots.playout import choose_playout_action, play_out
from spades_env.engine.dealing import create_games
from spades_env.engine.transitions import apply_action
from spades_env.jit.launch import from_records
from spades_env.rules import PRESETS, Rules
from spades_train.models.equity import ScoreColumn
from spades_train.rollout.determinized_playouts import play_out_deals, sample_deals


def create_states(rules):
    """Return states from all through a hand of `normal`."""
    games = create_games(rules.to_record(), np.arange(rules.players * rules.hand_size))
    for action_count, game in enumerate(games):
        for _ in range(action_count):
            apply_action(game, choose_playout_action(game))
    return games


@pytest.mark.parametrize("preset", PRESETS)
def test_deals_keep_all_that_actor_knows(preset):
    rules = Rules.parse({"preset": preset})
    games = create_states(rules)
    deals = sample_deals(rules, from_records(games, "cpu"), 8, 0).numpy()
    hands = games["hands"][:, None, : rules.players]
    rows, turns = np.arange(len(games)), games["table"]["turn"]
    assert (deals[rows, :, turns] == hands[rows, :, turns]).all()
    assert (np.bitwise_count(deals) == np.bitwise_count(hands)).all()
    assert (np.bitwise_or.reduce(deals, 2) == np.bitwise_or.reduce(hands, 2)).all()
    assert not (deals & games["table"]["void_masks"][:, None, : rules.players]).any()
    changed_fraction = (deals[:, -1] != hands[:, 0]).any(1).mean()
    assert changed_fraction > 0.8 if rules.players > 2 else changed_fraction == 0


def test_scores_are_those_of_playouts_on_each_deal():
    rules = Rules()
    games = create_states(rules)
    states, rows = from_records(games, "cpu"), torch.arange(len(games)).flip(0)
    deals = sample_deals(rules, states, 3, 0)
    actions = torch.tensor([choose_playout_action(games[row]) for row in rows.tolist()])
    scores = play_out_deals(rules, states, deals, rows, actions)[..., ScoreColumn.ADJUSTED_SCORE]
    for index, deal in np.ndindex(scores.shape[:2]):
        [game] = games[[int(rows[index])]]
        side = game["table"]["turn"] % 2
        game["hands"][:4] = deals[rows[index], deal].numpy()
        apply_action(game, int(actions[index]))
        play_out(game)
        expected = (game["table"]["scores"] - 8 * game["table"]["bags"])[[side, 1 - side]] / 100
        assert scores[index, deal].tolist() == pytest.approx(expected, abs=1e-5)
