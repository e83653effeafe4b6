"""The bid features and the outcome predictions, against the engine."""

from math import ceil
from random import Random

import numpy as np
import pytest
import torch

from spades_agents.bots.playout import choose_playout_action
from spades_agents.neural.network import Network, NetworkConfig
from spades_agents.neural.outcome_head import split_outcomes
from spades_agents.neural.transfer import transfer_weights
from spades_env.engine.actions import BLIND_NIL, NIL
from spades_env.engine.dealing import create_games
from spades_env.engine.scoring import count_tricks_needed, finish_hand
from spades_env.engine.state import Phase
from spades_env.engine.transitions import apply_action
from spades_env.rules import Rules
from spades_train.rollout.rule_variants import sample_house_rules

SMALL = {"suit_width": 8, "table_width": 16, "card_width": 8}


def create_network(rules, **config):
    torch.manual_seed(0)
    return Network(rules, NetworkConfig(**SMALL, **config))


def observe_games(network, games):
    arrays = network.features.layout.observe(games, games["table"]["turn"])
    return [torch.from_numpy(array) for array in arrays]


def collect_states(rules, hand_count):
    """Return every state of some hands of `normal`, in which the first bidder may go blind."""
    states = []
    for game in create_games(rules.to_record(), np.arange(hand_count)):
        while game["table"]["phase"] < Phase.HAND_OVER:
            states.append(game.copy())
            is_blind = game["table"]["face_down"].sum() == rules.players
            apply_action(game, BLIND_NIL if is_blind else choose_playout_action(game))
    return np.array(states)


def score_outcome(game, bid, extra_tricks):
    """Score the last `bid` if each seat, from the bidder on, takes its bid and `extra_tricks`."""
    [outcome] = np.array([game])
    table, seats = outcome["table"], np.roll(np.arange(4), -game["table"]["turn"])
    table["bids"][seats[0]] = bid
    table["tricks"][seats] = table["bids"][seats] + extra_tricks
    finish_hand(outcome, game["table"])
    own, other = table["scores"][seats[:2] % 2]
    result = 0 if outcome["winner"] < 0 else 1 if outcome["winner"] == seats[0] % 2 else -1
    return [max(min(ceil((own - other) / 10), 100), -100), result]


def test_last_bids_leads_and_results_match_the_engine_under_random_rules():
    rng, network, results = Random(0), create_network(Rules(), all_rules=True), set()
    for seed in range(300):
        rules = sample_house_rules(Rules(), rng)
        games = create_games(rules.to_record(), np.array([seed]))
        table = games[0]["table"]
        table["turn"], table["face_down"] = table["dealer"], 0
        seats = np.roll(np.arange(4), -table["turn"])
        table["bids"][seats[1:]] = rng.randint(1, 2), rng.randint(1, 8), rng.randint(0, 1)
        table["scores"][:2] = [rules.target - rng.randint(1, 19) * rng.randint(1, 2) for _ in "ab"]
        table["scores"][:2] -= rng.choice([0, 100]) * (rules.target > 200)
        table["bags"][:2] = [rng.randrange(rules.bag_limit) * rules.bag_penalty for _ in "ab"]
        unbid_count = 13 - table["bids"][seats[1:]].sum()
        bid = rng.randint(0, unbid_count)
        stakes = network.features(*observe_games(network, games)).stakes
        if not bid and stakes[0, 5, 0]:  # A sure trick fails the Nil.
            continue
        columns = network.bid_features.compute_columns(stakes, torch.tensor([NIL + bid]))
        actual = columns.stack_batch_first()[0, -10:].view(5, 2).tolist()
        slack = unbid_count - bid
        splits = [[0, slack, 0, 0], [0, 0, slack, 0], [-1, slack + 1, 0, 0], [0, -1, slack + 1, 0]]
        for index, split in enumerate(splits):
            if (bid or index != 2) and not (rules.boston_wins and index == 3):
                assert actual[index] == score_outcome(games[0], bid, split), (rules, index)
                results.add(actual[index][1])
    assert results == {-1, 0, 1}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"jokers": True, "deuce_high": True},
        {"deuce_high": True, "blind_nil": "always", "blind_nil_pass": True},
        {"players": 3, "jokers": True, "bag_limit": 5},
        {"players": 2},
    ],
    ids=str,
)
def test_transfer_to_an_all_rules_network_keeps_logits_and_stand_ins(settings):
    rules = Rules.parse(settings)
    source = create_network(rules, bid_width=0, outcome_width=0)
    target = create_network(Rules.parse({"players": rules.players}), all_rules=True)
    transfer_weights(source, target)
    outputs, states = [], collect_states(rules, 3)
    for network in (source, target):
        observations, masks = observe_games(network, states)
        features = network.features(observations, masks)
        stand_ins = network.features.find_stand_ins(features, masks)
        outputs.append(torch.stack([network.compute_logits(features), stand_ins]))
    torch.testing.assert_close(outputs[1][..., : rules.action_count], outputs[0])


@pytest.mark.parametrize("settings", [{"blind_nil": "always"}, {"players": 6}], ids=str)
def test_predictions_agree_with_what_the_tricks_have_decided(settings):
    rules = Rules.parse(settings)
    network, states = create_network(rules), collect_states(rules, 12)
    observations, masks = observe_games(network, states)
    predictions, kinds = network.predict_outcomes(observations, masks).detach(), set()
    assert not predictions[masks == 0].any()
    for table, mask, row in zip(states["table"], masks, predictions, strict=True):
        outcomes = split_outcomes(row[mask.nonzero()[-1, 0]])
        seats = np.roll(np.arange(rules.players), -table["turn"])
        assert outcomes.tricks.sum() == pytest.approx(rules.hand_size)
        assert (outcomes.tricks.numpy() > table["tricks"][seats]).all()
        has_nil = (table["bids"][seats] == 0) & (table["tricks"][seats] == 0)
        assert ((outcomes.nils > 0).numpy() == has_nil).all()
        if table["phase"] == Phase.PLAYING:
            tricks_left = rules.hand_size - table["tricks"].sum()
            own, *others = (count_tricks_needed(table, seat) for seat in seats[: rules.sides])
            kinds.add(kind := (outcomes.contract.item() == 1, outcomes.contract.item() == 0))
            assert kind == (own <= 0, own > tricks_left)
            assert (outcomes.opponent_set == 1) == (max(others) > tricks_left)
            assert (outcomes.opponent_set == 0) == (max(others) <= 0)
    assert len(kinds) == 3
