import numpy as np
import pytest

from spades_agents.bots.playout import play_out
from spades_env.engine.cards import list_cards
from spades_env.engine.dealing import create_games
from spades_env.engine.legality import get_legal_cards
from spades_env.engine.state import GAME_STATE
from spades_env.engine.transitions import play_card
from spades_env.jit.launch import from_records, to_records
from spades_env.rules import Rules
from spades_train.rollout.start_states import sample_bidding_states, sample_endgame_states


def sample_states(games, requested_count):
    states = sample_endgame_states(from_records(games, "cpu"), requested_count, (2, 3), 0.15, 1)
    return to_records(states, GAME_STATE)


def list_margins(state):
    table, margins = state["table"], []
    for card in list_cards(get_legal_cards(table, state["hands"][table["turn"]])):
        (game,) = np.array([state])
        play_card(game, card)
        play_out(game)
        margins.append(game["points"][0] - game["points"][1])
    return margins


def test_states_are_distinct_decisive_endgames_at_given_scores():
    games = create_games(Rules().to_record(), np.arange(4))
    games["table"]["scores"][:, 0] = [10, 20, 30, 40]
    before = games.copy()
    states = sample_states(games, 60)
    assert (games == before).all()
    assert len({state["stock"].tobytes() for state in states}) == 60
    assert set(states["table"]["scores"][:, 0]) == {10, 20, 30, 40}
    assert states["table"]["play_count"].min() >= 40
    assert min(np.ptp(list_margins(state)) for state in states) >= 30


@pytest.mark.parametrize(("hand_size", "requested_count"), [(1, 10), (13, 0)])
def test_result_may_be_empty(hand_size, requested_count):
    games = create_games(Rules(hand_size=hand_size).to_record(), np.arange(4))
    assert len(sample_states(games, requested_count)) == 0


@pytest.mark.parametrize(
    "settings",
    [{}, {"jokers": True, "losing_score": "off", "bag_limit": 3}, {"players": 3, "target": 30}],
    ids=str,
)
def test_bidding_states_are_valid_close_finishes_and_skewed_deals(settings):
    rules = Rules.parse(settings)
    games = from_records(create_games(rules.to_record(), np.arange(4)), "cpu")
    states = to_records(sample_bidding_states(games, 600, 1), GAME_STATE)
    top_spades = list_cards(rules.deck)[-11:]
    long_spade_count = 0
    for hands in states["hands"][:, : rules.players].tolist():
        cards = [list_cards(hand) for hand in hands]
        assert {len(hand) for hand in cards} == {rules.hand_size}
        assert sorted(card for hand in cards for card in hand) == list_cards(rules.deck)
        long_spade_count += any(set(top_spades) <= set(hand) for hand in cards)
    assert long_spade_count > 20

    scores, bags = (states["table"][name][:, : rules.sides] for name in ("scores", "bags"))
    assert scores.max() == rules.target - 1
    assert scores.min() > -200
    assert (scores >= rules.target - 80).all(1).mean() > 0.15
    assert set(bags.flat) == set(range(rules.bag_limit))
