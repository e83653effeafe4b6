"""The `easy` and `random` bots."""

from collections import Counter

from tests.agents.bots.helpers import select_action

ACE_OF_HEARTS = "AH 9H 4H 9C 6C 2C JD 8D 5D QS 9S 6S 3S"


def count_actions(bot, *position):
    return Counter(select_action(bot, *position, seed=seed) for seed in range(150))


def test_easy_bids_high_card_count_and_avoids_nil():
    assert select_action("easy", "AC KC 4C AD 8D 5D 9H 6H 3H 2H AS 5S 3S") == 4
    assert select_action("easy", "2C 3C 5C 7C 2D 4D 6D 2H 3H 6H 8H 2S 4S") == 1


def test_easy_overtakes_partner_and_sometimes_plays_randomly():
    counts = count_actions("easy", ACE_OF_HEARTS, "3 3 3 3", "2H QH 3H")
    assert counts.keys() == {"AH", "9H", "4H"}
    assert counts["AH"] > 110


def test_random_plays_legal_cards_uniformly():
    counts = count_actions("random", ACE_OF_HEARTS, "3 3 3 3", "2H QH 3H")
    assert counts.keys() == {"AH", "9H", "4H"}
    assert min(counts.values()) > 35
