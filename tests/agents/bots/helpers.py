"""Helpers that build states for the bot tests, from a description or by play."""

import numpy as np

from spades_agents.bots import BOTS
from spades_env.engine.actions import ACTION_NAMES, BLIND_NIL, LOOK, parse_action
from spades_env.engine.cards import to_card_set
from spades_env.engine.dealing import create_games, reset_public_state
from spades_env.engine.state import Phase
from spades_env.engine.transitions import apply_action, record_bid, record_card
from spades_env.knowledge import build_action_masks, knowledge_of
from spades_env.reset_options import parse_cards
from spades_env.rules import PRESETS, Rules
from spades_env.view import build_views
from spades_env.view_reader import read_view

GAMES = {name: {"preset": name} for name in PRESETS} | {
    "jokers_deuce_high": {"jokers": True, "deuce_high": True},
    "passing": {"blind_nil": "always", "blind_nil_pass": True, "min_team_bid": 4},
    "bonuses": {"nil": False, "ten_for_two_hundred": True, "boston_wins": True},
    "cutthroat_mirrors": {"players": 3, "jokers": True, "mirrors": True, "bag_penalty": False},
    "six_passing": {"players": 6, "blind_nil": "always", "blind_nil_pass": True, "jokers": True},
    "scoring": {
        **{"nil_points": 50, "blind_nil_points": 150, "blind_nil_deficit": 30, "bag_limit": 5},
        **{"losing_score": "off", "failed_nil_tricks": "contract", "spade_lead": "any"},
    },
    "one_card": {"players": 2, "hand_size": 1},
}


def build_info_states(hand, bids="", plays="", scores=(0, 0), **settings):
    """Return an array with the information state of the seat on turn, which holds `hand`.

    `bids` and `plays` are the actions so far. Seat 0 bids and leads first.
    """
    rules = Rules.parse(settings).to_record()
    games = create_games(rules, np.zeros(1, int))
    table = games[0]["table"]
    table["dealer"], table["scores"][:2] = rules["seats"] - 1, scores
    reset_public_state(table)
    for action in map(parse_action, bids.split()):
        if action != BLIND_NIL:
            record_bid(table, LOOK)
        record_bid(table, action)
    for card in parse_cards(plays.split(), rules):
        record_card(table, card)
    if hand:
        table["face_down"][table["turn"]] = False
        games[0]["hands"][table["turn"]] = to_card_set(parse_cards(hand.split(), rules))
    return read_view(build_views(knowledge_of(games))[0])  # Rejects an impossible position.


def select_action(bot, *position, seed=0, **settings):
    info_states = build_info_states(*position, **settings)
    return ACTION_NAMES[BOTS[bot]().act(info_states, np.array([seed]))[0]]


def create_scored_games(settings, game_count, seed=0):
    """Create games with random scores, so that the bots also bid from ahead and behind."""
    rng, rules = np.random.default_rng(seed), Rules.parse(settings)
    games = create_games(rules.to_record(), rng.integers(2**63, size=game_count))
    games["table"]["scores"][:, : rules.sides] = rng.integers(-190, 500, (game_count, rules.sides))
    for game in games:
        reset_public_state(game["table"])
    return games


def play_until_hand_over(games, bot, seed=0):
    """Finish the hand of each game with `bot`, in place. Return every state in which it acted."""
    rng, agent, states = np.random.default_rng(seed), BOTS[bot](), []
    while len(rows := np.flatnonzero(games["table"]["phase"] < Phase.HAND_OVER)):
        states.append(games[rows])
        info_states = knowledge_of(games, rows)
        actions = agent.act(info_states, rng.integers(2**63, size=len(rows)))
        assert are_legal(info_states, actions)
        for row, action in zip(rows, actions, strict=True):
            apply_action(games[row], action)
    return np.concatenate(states, dtype=games.dtype)


def collect_states(settings, game_count):
    """Return the states of `game_count` hands of `normal`, and of as many of `random`."""
    states = [
        play_until_hand_over(create_scored_games(settings, game_count), bot)
        for bot in ("normal", "random")
    ]
    return np.concatenate(states, dtype=states[0].dtype)


def are_legal(info_states, actions):
    masks = build_action_masks(info_states, len(ACTION_NAMES))
    return masks[np.arange(len(actions)), actions].all()
