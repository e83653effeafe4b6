"""Tournaments through the Python API."""

import pytest

from spades_agents.evaluation import play_match, play_tournament
from spades_env.errors import SpadesError
from spades_env.rules import Rules


@pytest.mark.parametrize(("preset", "match_count"), [("standard", 3), ("six_player", 6)])
def test_tournament_ranks_the_bots(preset, match_count):
    rules = Rules.parse({"preset": preset})
    tournament = play_tournament(["easy", "random", "normal"], rules=rules, games=90)
    assert len(tournament.results) == match_count
    assert list(tournament.ratings) == ["normal", "easy", "random"]
    assert tournament.ratings["easy"].high < tournament.ratings["normal"].value == 0
    for result in tournament.results:
        agent, opponent = result.names.values()
        separate_result = play_match(agent, opponent, rules=rules, games=90, seed=result.seed)
        assert tournament.cross_table[agent][opponent] == separate_result.wins
    assert tournament.cross_table["normal"]["easy"].low > 1 / rules.sides


@pytest.mark.parametrize(
    ("agents", "message"), [(["easy"], "from 2 to"), (["easy", "normal", "easy"], "entered twice")]
)
def test_tournament_requires_two_distinct_agents(agents, message):
    with pytest.raises(SpadesError, match=message):
        play_tournament(agents)
