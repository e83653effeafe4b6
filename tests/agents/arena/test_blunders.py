"""Blunder detection against a naive reference that works on views, and the blunder test."""

from itertools import batched, permutations

import numpy as np
import pytest

from spades_agents.arena.behaviour.blunders import find_provable_blunder
from spades_agents.epsilon_random import EpsilonRandomAgent
from spades_agents.evaluation import ViewAgent, blunder_rate, play_match
from spades_agents.registry import load_agent
from spades_env.engine.cards import CARD_NAMES, NO_CARD
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.view import build_views

RANKS = "23456789TJQKA"


def find_winner(trick):
    led_suit = trick[0][1][1]

    def get_priority(play):
        rank, suit = play[1]
        return suit == "S", suit == led_suit, RANKS.index(rank)

    return max(trick, key=get_priority)[0]


def find_voids(plays, seat_count):
    """Return the suits in which each seat has shown a void."""
    voids, spades_broken = [set() for _ in range(seat_count)], False
    for (leader, lead), *follows in batched(plays, seat_count, strict=False):
        if lead[1] == "S" and not spades_broken:
            voids[leader] |= set("CDH")
        for seat, card in follows:
            if card[1] != lead[1]:
                voids[seat].add(lead[1])
                spades_broken |= card[1] == "S"
    return voids


def compute_margin(view, trick_counts):
    side_count, points = len(view["scores"]), []
    for side in range(side_count):
        results = list(zip(view["bids"], trick_counts, strict=True))[side::side_count]
        number_bids = [(bid, tricks) for bid, tricks in results if isinstance(bid, int)]
        contract = sum(bid for bid, _ in number_bids)
        total = -10 * contract
        if sum(tricks for _, tricks in number_bids) >= contract:
            total = 10 * contract - 8 * (sum(tricks for _, tricks in results) - contract)
        nils = [({"nil": 100, "blind_nil": 200}.get(bid, 0), tricks) for bid, tricks in results]
        points.append(total + sum(-bonus if tricks else bonus for bonus, tricks in nils))
    own_points = points.pop(view["seat"] % side_count)
    return own_points - sum(points) / len(points)


def list_margins(view, hands, trick):
    """Return the margin after every legal continuation of the penultimate `trick`."""
    seat_count = len(hands)
    if len(trick) == seat_count:
        leader = find_winner(trick)
        seats = [(leader + offset) % seat_count for offset in range(seat_count)]
        winners = [leader, find_winner([(seat, *hands[seat]) for seat in seats])]
        trick_counts = [tricks + winners.count(seat) for seat, tricks in enumerate(view["tricks"])]
        return [compute_margin(view, trick_counts)]
    seat = (trick[-1][0] + 1) % seat_count
    legal_cards = [card for card in hands[seat] if card[1] == trick[0][1][1]] or hands[seat]
    return [
        margin
        for card in legal_cards
        for margin in list_margins(
            view, hands | {seat: hands[seat] - {card}}, [*trick, (seat, card)]
        )
    ]


def find_reference_blunder(view):
    own_seat, seat_count = view["seat"], len(view["bids"])
    plays = [(play["seat"], play["card"]) for play in view["plays"]]
    trick, voids = plays[len(plays) - len(plays) % seat_count :], find_voids(plays, seat_count)
    seen = {card for _, card in plays} | {*view["hand"]} | ({"2C"} if seat_count == 3 else set())
    unseen = {rank + suit for rank in RANKS for suit in "CDHS"} - seen
    other_seats = [seat for seat in range(seat_count) if seat != own_seat]
    holders = [seat for seat in other_seats for _ in range(1 if seat in dict(trick) else 2)]
    layouts = {frozenset(zip(holders, cards, strict=True)) for cards in permutations(unseen)}
    gaps = {card: [] for card in view["hand"]}
    for layout in layouts:
        if any(card[1] in voids[seat] for seat, card in layout):
            continue
        hands = {seat: {card for holder, card in layout if holder == seat} for seat in other_seats}
        margins = {
            card: list_margins(view, hands | {own_seat: {kept_card}}, [*trick, (own_seat, card)])
            for card, kept_card in permutations(view["hand"])
        }
        for card, other_card in permutations(view["hand"]):
            gaps[card].append(min(margins[other_card]) - max(margins[card]))
    return next((card for card, gap in gaps.items() if min(gap) >= 0 and np.mean(gap) >= 30), None)


class RecordingAgent(EpsilonRandomAgent):
    """Records the positions in which it chooses between its last two cards."""

    def __init__(self):
        super().__init__(load_agent("normal"), 0.15)
        self.positions = []

    def act(self, knowledge, seeds):
        endgames = knowledge[np.bitwise_count(knowledge["hand"]) == 2]
        self.positions += zip(endgames, build_views(endgames), strict=True)
        return super().act(knowledge, seeds)


@pytest.mark.parametrize("preset", ["standard", "cutthroat"])
def test_find_provable_blunder_matches_the_reference(preset):
    agent = RecordingAgent()
    play_match(agent, agent, rules=Rules.parse({"preset": preset}), games=1200, max_hands=1)
    unique_positions = {str(view): (info_state, view) for info_state, view in agent.positions}
    blunder_count = 0
    for info_state, view in unique_positions.values():
        card, expected = find_provable_blunder(info_state), find_reference_blunder(view)
        assert (None if card == NO_CARD else CARD_NAMES[card]) == expected
        blunder_count += expected is not None
    assert blunder_count >= 10


def test_blunder_rate_spans_zero_to_one():
    def avoid_blunder(view):
        assert view["scores"] == [0, 0]
        return next(card for card in view["legal"] if card != find_reference_blunder(view))

    never = blunder_rate(ViewAgent(avoid_blunder), hands=400)
    always = blunder_rate(ViewAgent(find_reference_blunder), hands=400)
    assert (never.value, always.value) == (0, 1)
    assert never.cases == always.cases > 15


def test_blunder_rate_of_random_play_is_one_half():
    rate = blunder_rate("random", hands=12_000)
    assert rate.low < 0.5 < rate.high < rate.low + 0.08


def test_blunder_rate_without_positions_raises():
    with pytest.raises(SpadesError, match="none of 50 hands offered"):
        blunder_rate("normal", rules=Rules(hand_size=1), hands=50)
