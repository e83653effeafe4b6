"""The network's features against a reference that derives them card by card from a view."""

from itertools import batched

import numpy as np
import pytest
import torch

import spades_env
from spades_agents.neural.encoding import FeatureColumns, ThermometerEncoding
from spades_agents.neural.features import FeatureLayer
from spades_agents.registry import load_agent
from spades_env.engine.actions import ACTION_NAMES
from spades_env.knowledge import knowledge_of

GAMES = {
    "standard": {"blind_nil": "always"},
    "jokers_deuce_high": {"jokers": True, "deuce_high": True},
    "cutthroat": {"preset": "cutthroat"},
    "two_player": {"preset": "two_player"},
    "six_player": {"preset": "six_player"},
}


def build_suits(rules):
    """Return the card names of each suit, from weakest to strongest."""
    suits = {suit: [rank + suit for rank in "23456789TJQKA"] for suit in "CDHS"}
    if rules.deuce_high:
        suits["S"] = [*suits["S"][1:], "2S"]
    if rules.jokers:
        suits["S"] += ["LJ", "BJ"]
    for suit in "CDH"[: 2 * rules.jokers + (rules.players == 3)]:
        suits[suit].remove("2" + suit)
    return suits


def get_suit(card):
    return "S" if card in ("LJ", "BJ") else card[1]


class ReferenceFeatures:
    """The expected features of one view. Seats and sides count from the observer."""

    def __init__(self, view, rules):
        self.view, self.rules, self.suits = view, rules, build_suits(rules)
        self.seats = [(view["seat"] + offset) % rules.players for offset in range(rules.players)]
        self.hand = set(view["hand"])
        self.played_by = {play["card"]: play["seat"] for play in view["plays"]}
        seen = {*self.hand, *self.played_by, *view.get("discarded", ()), view.get("offer")}
        self.unseen = {card for cards in self.suits.values() for card in cards} - seen
        tricks = list(batched(self.played_by, rules.players, strict=False))
        self.trick_leads = {card: trick[0] for trick in tricks for card in trick}
        self.trick = tricks[-1] if tricks and len(tricks[-1]) < rules.players else ()
        self.best_card = None
        for card in self.trick:
            if self.best_card is None or self.beats_best_card(card):
                self.best_card = card

    def list_above(self, card, cards):
        suit = self.suits[get_suit(card)]
        return [other for other in suit[suit.index(card) + 1 :] if other in cards]

    def list_below(self, card, cards):
        suit = self.suits[get_suit(card)]
        return [other for other in suit[: suit.index(card)] if other in cards]

    def count_unseen_above(self, card):
        return len(self.list_above(card, self.unseen))

    def count_unseen_below(self, card):
        return len(self.list_below(card, self.unseen))

    def beats_best_card(self, card):
        if self.best_card is None:
            return False
        if get_suit(card) == get_suit(self.best_card):
            return bool(self.list_above(self.best_card, {card}))
        return get_suit(card) == "S"

    def list_equivalent_cards(self, card):
        """List the held cards that no unseen card, nor the best card, separates from `card`."""
        separators = self.unseen | {self.best_card}
        held = [other for other in self.suits[get_suit(card)] if other in self.hand]
        separators_above = self.list_above(card, separators)
        return [other for other in held if self.list_above(other, separators) == separators_above]

    def list_options(self):
        return {
            action
            for action in self.view["legal"]
            if action not in self.hand or action == self.list_equivalent_cards(action)[0]
        }

    def compute_card_columns(self, card):
        """Only for the lowest of equivalent cards: the network reads no other."""
        equivalent = self.list_equivalent_cards(card)
        higher, lower = self.list_above(equivalent[-1], self.hand), self.list_below(card, self.hand)
        wins = self.beats_best_card(card)
        return [
            self.count_unseen_above(card),
            self.count_unseen_below(card),
            len(higher),
            len(lower),
            len(equivalent),
            1 + any(map(self.beats_best_card, lower)) if wins else 0,
            0 if wins else 1 + sum(not self.beats_best_card(other) for other in higher),
        ]

    def compute_suit_columns(self, suit):
        cards, offer = self.suits[suit], self.view.get("offer")
        held = [card for card in cards if card in self.hand]
        strengths = [13 - self.count_unseen_above(card) for card in reversed(held)]
        unseen_below_counts = [self.count_unseen_below(card) for card in held]
        has_best_card = self.best_card in cards
        columns = [
            (self.trick[0] if self.trick else offer) in cards,
            suit == "S",
            len(held),
            len(self.unseen.intersection(cards)),
            *(strengths + [0] * 5)[:5],
            *(unseen_below_counts + [0] * 3)[:3],
            13 - self.count_unseen_above(self.best_card) if has_best_card else 0,
            self.count_unseen_below(self.best_card) if has_best_card else 0,
            sum(map(self.beats_best_card, held)),
        ]
        for seat in self.seats:
            columns += self.compute_history_columns(seat, cards)
        if self.rules.players == 2:
            columns += [1, 13 - self.count_unseen_above(offer)] if offer in cards else [0, 0]
        return columns

    def compute_history_columns(self, seat, suit_cards):
        leads = {
            card: lead for card, lead in self.trick_leads.items() if self.played_by[card] == seat
        }
        played = [card for card in suit_cards if card in leads]
        columns = [
            sum(lead in suit_cards and card not in suit_cards for card, lead in leads.items()),
            sum(leads[card] == card for card in played),
            sum(leads[card] not in suit_cards for card in played),
        ]
        if seat == self.view["seat"]:
            return columns
        return [
            *columns,
            len(played),
            14 - self.count_unseen_above(played[-1]) if played else 0,
            self.count_unseen_below(played[0]) if played else 0,
        ]

    def compute_contract_columns(self):
        """The first columns of the table features."""
        bids, tricks = self.view["bids"], self.view["tricks"]
        is_nil = [bid in ("nil", "blind_nil") for bid in bids]
        number_bids = [bid if isinstance(bid, int) else 0 for bid in bids]
        tricks_left = self.rules.hand_size - sum(tricks)
        columns, total_needed = [], 0
        for seat in self.seats:
            columns += [
                bids[seat] is not None,
                is_nil[seat],
                bids[seat] == "blind_nil",
                is_nil[seat] and tricks[seat] == 0,
                any(self.played_by[card] == seat for card in self.trick),
                self.played_by.get(self.best_card) == seat,
                number_bids[seat],
                number_bids[seat] - tricks[seat],
            ]
        for side in range(self.rules.sides):
            members = self.seats[side :: self.rules.sides]
            contract = sum(number_bids[seat] for seat in members)
            needed = contract - sum(tricks[seat] for seat in members if not is_nil[seat])
            columns += [contract, needed, tricks_left - needed]
            total_needed += max(needed, 0)
        spade_played = any(get_suit(card) == "S" for card in self.played_by)
        return [*columns, tricks_left, tricks_left - total_needed, spade_played, len(self.hand)]


@pytest.fixture(scope="module", params=GAMES.values(), ids=GAMES)
def samples(request):
    """A reference and the layer's output for each position of 8 hands, half of them random."""
    rules, bot = spades_env.Rules.parse(request.param), load_agent("normal")
    envs = spades_env.vector_env(8, episode="hand", **request.param)
    observations, _ = envs.reset(seed=0)
    views, inputs, is_active = [], [], np.ones(8, bool)
    while is_active.any():
        views += [view for view, active in zip(envs.views(), is_active, strict=True) if active]
        inputs.append([observations[key][is_active] for key in ("observation", "action_mask")])
        actions, rows = envs.random_actions(), np.flatnonzero(is_active[:4])
        actions[rows] = bot.act(knowledge_of(envs.games, rows), rows)
        observations, _, terminated, _, _ = envs.step(actions)
        is_active &= ~terminated
    tensors = (torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*inputs, strict=True))
    features = FeatureLayer(rules)(*tensors)
    return [
        (ReferenceFeatures(view, rules), features._make(tensor[row] for tensor in features))
        for row, view in enumerate(views)
    ]


def test_options_are_the_lowest_of_equivalent_legal_cards(samples):
    for reference, features in samples:
        options = {ACTION_NAMES[action] for action in features.options.nonzero()[:, 0]}
        assert options == reference.list_options(), reference.view
    assert any(len(reference.view["legal"]) > row.options.sum() for reference, row in samples)


def test_card_columns_match_the_reference(samples):
    for reference, features in samples:
        grid = features.cards.unflatten(0, (4, -1)).tolist()
        for cells, cards in zip(grid, reference.suits.values(), strict=True):
            for columns, card in zip(cells[-len(cards) :], cards, strict=True):
                if card in reference.hand and card == reference.list_equivalent_cards(card)[0]:
                    assert columns == reference.compute_card_columns(card), (card, reference.view)


def test_suit_columns_match_the_reference(samples):
    for reference, features in samples:
        expected = [reference.compute_suit_columns(suit) for suit in "CDHS"]
        assert features.suits.tolist() == expected, reference.view


def test_contract_columns_match_the_reference(samples):
    for reference, features in samples:
        expected = reference.compute_contract_columns()
        assert features.table[: len(expected)].tolist() == expected, reference.view


def test_thermometer_encoding_saturates_and_pads():
    columns = FeatureColumns()
    columns.add_column(torch.tensor([-3, 1, 9]), low=-1, high=2)
    columns.add_column(torch.tensor([1, 4, 7]), high=8, step=4)
    expected = [[0, 0, 0, 0.25, 0], [1, 1, 0, 1, 0], [1, 1, 1, 1, 0.75]]
    assert ThermometerEncoding(columns)(columns.stack_batch_first()).tolist() == [
        row + [0] * 11 for row in expected
    ]
