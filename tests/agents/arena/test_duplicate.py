"""Splitting a match into batches. `evaluation/test_match.py` tests the games themselves."""

import pytest

from spades_agents.arena.duplicate import split_deals
from spades_env.rules import Rules


@pytest.mark.parametrize(
    ("game_count", "player_count", "batch_size", "multiple_of", "expected"),
    [
        (11, 4, 100, 1, [range(6)]),
        (11, 3, 100, 1, [range(4)]),
        (20, 4, 8, 1, [range(4), range(4, 8), range(8, 10)]),
        (20, 4, 100, 2, [range(5), range(5, 10)]),
        (4, 4, 1, 1, [range(1), range(1, 2)]),
    ],
)
def test_split_deals_covers_every_deal(game_count, player_count, batch_size, multiple_of, expected):
    assert split_deals(game_count, Rules(players=player_count), batch_size, multiple_of) == expected
