"""What a model forgets, bids and plays below full strength."""

from itertools import pairwise

import numpy as np
import pytest
import torch

from spades_agents.arena.behaviour.mistakes import count_sure_tricks
from spades_agents.evaluation import play_match
from spades_agents.evaluation.positions import MISTAKE_KINDS, generate_positions
from spades_agents.neural.forgetting import ForgettingLayer
from spades_agents.neural.model import PolicyOutputs
from spades_agents.neural.policy import Policy
from spades_agents.neural.torch_agent import NetworkAgent
from spades_env import env
from spades_env.engine.actions import NIL, action_to_bid
from spades_env.engine.state import Phase
from spades_env.knowledge import build_action_masks
from spades_env.observation import Layout
from spades_env.rules import Rules
from spades_env.view_reader import read_view
from tests.agents.helpers import create_random_network, record_positions

LAYOUT = Layout(Rules())
HAND_STEPS = 56
VARIANTS = [
    {},
    {"jokers": True, "deuce_high": True, "min_team_bid": 4},
    {"blind_nil": "always", "blind_nil_pass": True},
    {"mirrors": True},
    {"players": 2},
    {"players": 3},
    {"players": 6},
]


@pytest.fixture(scope="module")
def second_hands():
    """The observations of seat 0 in a hand with scores, by turn: each of shape (game, size)."""
    positions = record_positions(Rules(blind_nil="off"), 200, 2 * HAND_STEPS)[HAND_STEPS:].T
    own_turns = positions[positions["seat"] == 0].reshape(200, 14).T
    return [LAYOUT.encode(np.ascontiguousarray(states))[0] for states in own_turns]


def forget(observations, strength):
    strengths = torch.full((len(observations),), float(strength))
    return ForgettingLayer(LAYOUT)(torch.tensor(observations).float(), strengths).numpy()


def test_strength_one_forgets_nothing(second_hands):
    assert all((forget(observations, 1) == observations).all() for observations in second_hands)


@pytest.mark.parametrize("strength", [0, 0.5])
def test_forgetting_takes_whole_old_tricks_and_is_permanent(second_hands, strength):
    was_forgotten = False
    for observations in second_hands:
        original, weak = LAYOUT.split(observations), LAYOUT.split(forget(observations, strength))
        for name in ("hand", "trick", "bids", "tricks"):
            assert (weak[name] == original[name]).all()
        is_attributed, order = weak["played"].any(1), original["order"]
        assert (weak["played"] == original["played"] * is_attributed[:, None]).all()
        assert is_attributed[original["trick"] == 1].all()
        lost_counts = (order > 0).sum(1) - is_attributed.sum(1)
        assert (lost_counts % 4 == 0).all()
        assert (is_attributed == (order > lost_counts[:, None])).all()
        is_forgotten = (order > 0) & (weak["order"] == 0)
        assert (is_forgotten >= was_forgotten).all()
        was_forgotten = is_forgotten
    by_rank = was_forgotten.reshape(-1, 13).mean(0)
    assert by_rank[0] > 0.5
    assert strength == 0 or by_rank[0] > by_rank[10] > by_rank[12]


def test_score_and_bags_are_ignored_for_a_whole_hand_at_the_given_rate(second_hands):
    turns = [LAYOUT.split(forget(observations, 0.7)) for observations in second_hands]
    for name in ("scores", "bag_penalty"):
        assert all((first[name] == second[name]).all() for first, second in pairwise(turns))
        assert 1 - turns[0][name].reshape(200, -1).any(1).mean() == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_mixed_batch_equals_single_strengths_and_is_legal(settings):
    rules = Rules.parse(settings)
    network, positions = create_random_network(rules), record_positions(rules, 6, 90).ravel()
    seeds = np.arange(len(positions))
    inputs = NetworkAgent(network).build_inputs(positions, seeds)
    inputs.level[:], inputs.strength[:] = seeds % 3, np.where(seeds % 5, -1, 0.8)
    outputs = PolicyOutputs(*Policy(network, [0, 0.4, 1]).run_on_arrays(*inputs))
    strengths = np.where(seeds % 5, np.array([0, 0.4, 1])[seeds % 3], 0.8)
    for strength in (0, 0.4, 0.8):
        rows = strengths == strength
        expected = NetworkAgent(network, strength).act(positions[rows], seeds[rows])
        assert (outputs.action[rows] == expected).all()
    assert build_action_masks(positions, inputs.mask.shape[1])[seeds, outputs.action].all()

    logits = network(torch.tensor(inputs.observation), torch.tensor(inputs.mask)).detach()
    assert outputs.probabilities == pytest.approx(logits.softmax(1).numpy(), abs=1e-4)
    is_greedy = outputs.action == logits.argmax(1).numpy()
    assert is_greedy[strengths == 1].all() and not is_greedy[strengths == 0].all()


def test_one_strength_applies_to_the_whole_batch():
    network, positions = create_random_network(Rules()), record_positions(Rules(), 2, 40).ravel()
    agent, seeds = NetworkAgent(network, 0.2), np.arange(80)
    inputs = agent.build_inputs(positions, seeds)._replace(strength=np.float32([0.2]))
    assert (agent.run_policy(inputs).action == agent.act(positions, seeds)).all()


def test_weak_model_bids_no_nil_with_a_sure_trick():
    network = create_random_network(Rules())
    network.bid_out.bias.data[0] += 100
    positions = record_positions(Rules(), 100, 4).ravel()
    assert (positions["table"]["phase"] == int(Phase.BIDDING)).all()
    seeds = np.arange(len(positions))
    has_sure_trick = (
        np.array([count_sure_tricks(row["table"], row["hand"]) for row in positions]) > 0
    )
    assert (NetworkAgent(network).act(positions, seeds) == NIL).all()
    is_nil = NetworkAgent(network, 0.9).act(positions, seeds) == NIL
    assert not is_nil[has_sure_trick].any()
    assert is_nil[~has_sure_trick].mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(
    ("hand", "expected_bids"),
    [
        ("AC 3C 2C AD 3D 2D 4H 3H 2H 5S 4S 3S 2S", {3, 4, 5}),  # Two aces and a long spade.
        ("5C 4C 3C 2C 4D 3D 2D 4H 3H 2H 4S 3S 2S", {1, 2}),
        ("2C 2D AS KS QS JS TS 9S 8S 7S 6S 5S 4S", {11}),  # The sure tricks.
    ],
)
def test_weakest_bid_counts_honours_near_the_networks_bid(hand, expected_bids):
    network = create_random_network(Rules())
    network.bid_out.bias.data[3] += 100
    game = env()
    game.reset(seed=1)
    view = game.unwrapped.view(game.agent_selection) | {"hand": hand.split()}
    actions = NetworkAgent(network, 0).act(read_view(view).repeat(100), np.arange(100))
    assert {action_to_bid(action) for action in actions} == expected_bids


def test_conventions_prevent_errors_that_the_network_makes():
    network = create_random_network(Rules())
    behaviours = [
        play_match(
            NetworkAgent(network, strength),
            "normal",
            rules=Rules(nil=False, blind_nil="off"),
            games=200,
            max_hands=1,
            behaviour=True,
        ).behaviour["agent"]
        for strength in (1, 0.5)
    ]
    for name in ("declined_trick", "discarded_honour", "trumped_partner"):
        assert behaviours[0][name].value > behaviours[1][name].value == 0, name
        assert behaviours[1][name].cases > 10


@pytest.mark.parametrize("kind", ["overtook_opponents_nil", "left_partners_nil"])
def test_last_card_respects_a_winning_nil(kind):
    network = create_random_network(Rules())
    states, error_masks, seeds = generate_positions(MISTAKE_KINDS[kind], Rules(), 20, 0)
    full, weak = (
        error_masks[np.arange(20), NetworkAgent(network, strength).act(states, seeds)].sum()
        for strength in (1, 0.5)
    )
    assert full > weak == 0
