"""Log the games of another Spades program as a record, with the standard library only.

python examples/write_record.py games.jsonl 100 && spades dataset games.jsonl --out games.npz
"""

import json
import random
import sys
from pathlib import Path

RANKS = "23456789TJQKA"
RULES = {"target": 250, "nil": False, "bag_penalty": False, "spade_lead": "any"}


def play_hand(dealer, scores, rng):
    """Play a hand and add it to `scores`. Seats are numbered in the order of play."""
    deck = rng.sample([rank + suit for suit in "CDHS" for rank in RANKS], 52)
    deal = [deck[seat::4] for seat in range(4)]
    hands, tricks, leader = [list(cards) for cards in deal], [0] * 4, (dealer + 1) % 4
    bids = [max(1, sum(card[0] in "KA" for card in cards)) for cards in deal]
    actions = [bids[(leader + step) % 4] for step in range(4)]
    for _ in range(13):
        trick = []
        for step in range(4):
            cards = hands[(leader + step) % 4]
            trick.append(rng.choice([c for c in cards if trick and c[1] == trick[0][1]] or cards))
            cards.remove(trick[-1])
        strengths = [(c[1] == "S", c[1] == trick[0][1], RANKS.index(c[0])) for c in trick]
        leader = (leader + strengths.index(max(strengths))) % 4
        tricks[leader] += 1
        actions += trick
    for side in range(2):  # Seats 0 and 2 are side 0.
        contract, taken = sum(bids[side::2]), sum(tricks[side::2])
        scores[side] += 10 * contract + taken - contract if taken >= contract else -10 * contract
    return {"dealer": dealer, "deal": deal, "actions": actions, "scores": list(scores)}


def play_game(rng):
    """Return a record's line. A game that its players leave early is valid too."""
    hands, scores, is_ending = [], [0, 0], False
    while not is_ending or scores[0] == scores[1]:
        hands.append(play_hand(len(hands) % 4, scores, rng))
        is_ending |= max(scores) >= RULES["target"] or min(scores) <= -200
    return {
        "version": 1,
        "rules": RULES,
        "players": ["north", "east", "south", "west"],
        "hands": hands,
    }


if __name__ == "__main__":
    rng = random.Random(0)
    with Path(sys.argv[1]).open("a", encoding="utf-8") as file:
        for _ in range(int(sys.argv[2])):
            print(json.dumps(play_game(rng)), file=file)
