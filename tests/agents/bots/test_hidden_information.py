"""The game loops give an agent nothing that depends on hidden cards.

An agent's choice is a function of the arguments of `act`, so those are what the tests compare.
"""

import numpy as np
import pytest

from spades_agents.agent import Agent
from spades_agents.arena.game_loop import play_hands
from spades_agents.bots import BOTS
from spades_agents.single_seat import single_seat_env
from spades_env.engine.actions import ACTION_NAMES
from spades_env.engine.cards import list_cards, to_card_set
from spades_env.knowledge import build_action_masks, knowledge_of
from tests.agents.bots.helpers import GAMES, collect_states


class RecordingAgent(Agent):
    def __init__(self):
        self.calls = []

    def act(self, info_states, seeds):
        self.calls.append((info_states.tobytes(), seeds.tolist()))
        return BOTS["random"]().act(info_states, seeds)


def record_first_call(games):
    agent, seating = RecordingAgent(), np.zeros(games["hands"].shape, np.int8)
    next(play_hands(games.copy(), [agent], seating, np.arange(len(games)), 1))
    return agent.calls[0]


def redeal_hidden_cards(game, rng):
    """Replace each card that the seat on turn cannot see, and the seed of later deals."""
    table, hands = game["table"], game["hands"]
    visible_seat = None if table["face_down"][table["turn"]] else table["turn"]
    visible_cards = table["played"] | (0 if visible_seat is None else hands[visible_seat])
    unseen = rng.permutation(list_cards(int(table["rules"]["deck"] & ~visible_cards))).tolist()
    for seat in range(table["rules"]["seats"]):
        if seat != visible_seat:
            hands[seat] = to_card_set([unseen.pop() for _ in list_cards(int(hands[seat]))])
    game["seed"] += 1


@pytest.mark.parametrize("name", ["standard", "chicago", "cutthroat", "two_player", "passing"])
def test_match_loop_passes_no_hidden_information(name):
    games, rng = collect_states(GAMES[name], 2), np.random.default_rng(0)
    # The loop plays forced moves itself, after which another seat is on turn.
    games = games[build_action_masks(knowledge_of(games), len(ACTION_NAMES)).sum(1) > 1]
    redealt = games.copy()
    for game in redealt:
        redeal_hidden_cards(game, rng)
    assert (redealt["hands"] != games["hands"]).any(1).mean() > 0.9
    assert record_first_call(redealt) == record_first_call(games)


def test_single_seat_env_passes_no_hidden_information():
    def record_first_bid(deal):
        agent = RecordingAgent()
        env = single_seat_env(agent, hand_size=2)
        env.reset(seed=1, options={"deal": [hand.split() for hand in deal], "dealer": 0})
        return agent.calls[0]

    original = record_first_bid(["AS KS", "2H 3H", "2C 3C", "2D 3D"])
    assert record_first_bid(["4C 5C", "2H 3H", "AH KH", "QS JS"]) == original
    assert record_first_bid(["AS KS", "2H 4H", "2C 3C", "2D 3D"]) != original
