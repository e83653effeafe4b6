"""Properties of every bot under every set of rules."""

import numpy as np
import pytest

from spades_agents.bots import BOTS
from spades_agents.bots.playout import play_out
from spades_agents.evaluation import play_match
from spades_env.errors import SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules
from spades_env.view import build_views
from spades_env.view_reader import read_view
from tests.agents.bots.helpers import (
    GAMES,
    are_legal,
    collect_states,
    create_scored_games,
    play_until_hand_over,
)

for_each_bot = pytest.mark.parametrize("name", BOTS)
for_each_game = pytest.mark.parametrize("settings", GAMES.values(), ids=GAMES)


def select_actions(name, info_states):
    return BOTS[name]().act(info_states, np.arange(len(info_states)))


@for_each_bot
@for_each_game
def test_actions_are_legal(name, settings):
    info_states = knowledge_of(collect_states(settings, 4 if name == "hard" else 60))
    assert are_legal(info_states, select_actions(name, info_states))


@for_each_bot
@for_each_game
def test_single_view_and_batch_give_same_actions(name, settings):
    info_states, bot = knowledge_of(collect_states(settings, 1)), BOTS[name]()
    views = enumerate(build_views(info_states))
    single_actions = [bot.act(read_view(view), np.array([seed]))[0] for seed, view in views]
    assert single_actions == select_actions(name, info_states).tolist()


@for_each_game
def test_playout_matches_normal_bot(settings):
    games = create_scored_games(settings, 50)
    played_out = games.copy()
    play_until_hand_over(games, "normal")
    for game in played_out:
        play_out(game)
    assert (played_out == games).all()


def test_seed_count_mismatch_raises():
    with pytest.raises(SpadesError, match="a seed for each of 2"):
        BOTS["easy"]().act(knowledge_of(create_scored_games({}, 2)), np.zeros(1, int))


@pytest.mark.parametrize(("stronger", "weaker"), [("normal", "easy"), ("easy", "random")])
@pytest.mark.parametrize("game", [game for game in GAMES if game != "one_card"])
def test_stronger_bot_beats_weaker_bot(game, stronger, weaker):
    result = play_match(stronger, weaker, rules=Rules.parse(GAMES[game]), games=300)
    assert result.win_rate_ci[0] > result.even_share


def test_hard_beats_normal():
    assert play_match("hard", "normal", games=50).win_rate_ci[0] > 0.5
