"""The network's first layer: derives features of the table, suits and cards from observations.

It is written in torch so that it is part of the ONNX graph. Internally the batch is the last axis,
which vectorises every operation, and a set of cards is a 0/1 grid of shape (4, rank_count, batch).
Grids are int8, which is several times faster than float32. The exporter traces every
`.to(torch.int8)` as float32, so all int8 tensors must derive from such a call.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import batched, product
from math import prod
from operator import or_
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from spades_agents.neural.encoding import FeatureColumns, ThermometerEncoding
from spades_agents.neural.global_features import GridFeatures, compute_table_columns
from spades_agents.neural.stakes import Stakes
from spades_env.engine.actions import action_to_card
from spades_env.engine.cards import NO_CARD, SPADES, Card, CardSet, get_suit, list_cards
from spades_env.observation import HOUSE_RULE_FLAGS, Layout, get_card_slot
from spades_env.rules import Rules


class Features(NamedTuple):
    """The features of a batch of decisions, before thermometer encoding."""

    table: Tensor
    """Shape (batch, column_count), int8."""
    suits: Tensor
    """Shape (batch, 4, column_count), int8. Column 0 marks the focus suit: led, or on offer."""
    cards: Tensor
    """Shape (batch, 4 * rank_count, column_count), int8: a row for each cell of the card grid."""
    stakes: Tensor
    """Shape (batch, field_count, side_count), float32: the fields of `Stakes`."""
    action_cells: Tensor
    """Shape (batch, action_count), int8: each action's cell, or the cell count if it is no card."""
    options: Tensor
    """Shape (batch, action_count), bool: legal actions, and of equivalent cards the lowest."""
    inputs: Tensor
    """Shape (batch, size), int8: the observation and the mask. Size 0 unless `keeps_inputs`."""

    def select_rows(self, indices: Tensor) -> Self:
        """Return the features of the decisions at `indices`."""
        return type(self)(*(tensor.index_select(0, indices) for tensor in self))


class FeatureLayer(nn.Module):
    """Computes `Features` for observations in `Layout(rules, all_rules)`. It has no parameters.

    The card grid has a cell for each card of any deck in use, in order of strength.
    """

    cell_slots: Tensor  # (cell_count,): a cell's index in an observation field of cards
    deck_masks: Tensor  # (4, rank_count, deck_count): 1 if the cell's card is in the deck
    deck_cells: Tensor  # (deck_count, action_count): `Features.action_cells` for each deck
    suit_indices: Tensor  # (4, 1, 1)
    rank_indices: Tensor  # (rank_count, 1)
    lower_ranks: Tensor  # (rank_count, rank_count): `lower_ranks @ grid` counts lower cards

    def __init__(self, rules: Rules, all_rules: bool = False, keeps_inputs: bool = False) -> None:
        super().__init__()
        self.keeps_inputs = keeps_inputs
        self.rules, self.all_rules, self.layout = rules, all_rules, Layout(rules, all_rules)
        self.seat_count, self.hand_size = rules.players, rules.hand_size
        variants = [
            rules.model_copy(update={"jokers": jokers, "deuce_high": deuce_high})
            for deuce_high, jokers in product((False, True), repeat=2)
        ]
        decks = variants if all_rules else [rules]
        grid = _build_card_grid(reduce(or_, (variant.deck for variant in decks)))
        self.cell_count, self.rank_count = len(grid), len(grid) // 4
        buffers = {
            "cell_slots": [get_card_slot(max(card, 0), self.layout.card_count) for card in grid],
            "deck_masks": [
                [
                    [float(card != NO_CARD and deck.deck >> card & 1) for deck in decks]
                    for card in row
                ]
                for row in batched(grid, self.rank_count, strict=True)
            ],
            "deck_cells": [_list_cells(grid, deck, self.layout.action_count) for deck in decks],
            "suit_indices": torch.arange(4.0).view(4, 1, 1),
            "rank_indices": torch.arange(float(self.rank_count))[:, None],
            "lower_ranks": torch.ones(self.rank_count, self.rank_count).tril(-1),
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)
        table, suits, cards, *_ = self._compute_columns(torch.zeros(1, self.layout.size))
        self.table_encoding = ThermometerEncoding(table)
        self.suit_encoding = ThermometerEncoding(suits)
        self.card_encoding = ThermometerEncoding(cards)

    def forward(self, observation: Tensor, mask: Tensor) -> Features:
        """`observation` has shape (batch, layout.size), and `mask` (batch, action_count)."""
        table, suits, cards, stakes, action_cells, starts_run = self._compute_columns(observation)
        is_distinct = torch.cat([starts_run.flatten(0, 1), torch.ones_like(starts_run[0, :1])])
        inputs = torch.cat([observation, mask], 1) if self.keeps_inputs else mask[:, :0]
        return Features(
            table.stack_batch_first(),
            suits.stack_batch_first(),
            cards.stack_batch_first().flatten(1, 2),
            stakes.stack_batch_first().contiguous(),
            action_cells.to(torch.int8),
            is_distinct.T.gather(1, action_cells).bool() & mask.bool(),
            inputs.to(torch.int8),
        )

    def find_card_options(self, features: Features) -> Tensor:
        """Return the `options` that play or pass a card."""
        return features.options & (features.action_cells < self.cell_count)

    def find_stand_ins(self, features: Features, mask: Tensor) -> Tensor:
        """Map each action in `mask` that is no option to the nearest card option below it.

        `mask` and the result have shape (batch, action_count). Any other action maps to itself.
        """
        actions = torch.arange(mask.shape[1], device=mask.device)
        card_options, cells = self.find_card_options(features).float(), features.action_cells.long()
        zeros = torch.zeros_like(card_options)  # There are more actions than cells.
        group = zeros.scatter_add(1, cells, card_options).cumsum(1).gather(1, cells).long()
        lowest = zeros.scatter_add(1, group, card_options * actions)
        return torch.where((mask > 0) & ~features.options, lowest.gather(1, group).long(), actions)

    def _compute_columns(
        self, observation: Tensor
    ) -> tuple[FeatureColumns, FeatureColumns, FeatureColumns, Stakes, Tensor, Tensor]:
        """Return the three kinds of columns, the stakes, `action_cells` and each run's start."""
        fields = self.split_fields(observation.to(torch.int8).T.contiguous())
        flags = dict(zip(HOUSE_RULE_FLAGS, fields["house_rules"].unbind(), strict=True))
        deck_indices = ((flags["jokers"] + 2 * flags["deuce_high"]) * self.all_rules).long()
        deck = self.deck_masks.to(torch.int8)
        if self.all_rules:
            deck = deck.index_select(2, deck_indices)
        hand, played, order, in_trick = (
            self._to_grid(fields[name]) * deck for name in ("hand", "played", "order", "trick")
        )
        private = {
            name: self._to_grid(fields[name]) * deck
            for name in ("offer", "discarded", "given")
            if name in fields
        }
        unseen = deck - hand - order.clamp(max=1)
        if "offer" in private:
            unseen = unseen - private["offer"] - private["discarded"]
        unseen_count, held_count = _sum_ranks(unseen), _sum_ranks(hand)
        unseen_below, held_below = self._count_lower_cards(unseen), self._count_lower_cards(hand)
        unseen_above = unseen_count[:, None] - unseen_below - unseen
        held_above = held_count[:, None] - held_below - hand
        strength = 13 - unseen_above

        is_lead, is_off_suit = self._find_leads_and_discards(order)
        is_led_suit = _sum_ranks(is_lead * in_trick)
        is_spades = (self.suit_indices[:, 0] == SPADES).to(torch.int8)
        wins, best_card = self._find_winning_cards(in_trick, is_led_suit + 2 * is_spades)
        winner_count = _sum_ranks(hand * wins)
        trick = GridFeatures(
            has_played=(played * in_trick).amax((1, 2)),
            is_winning=(played * best_card).amax((1, 2)),
            any_spade_played=order[SPADES].amax(0).clamp(max=1),
            # Each higher unseen spade can beat only one of the held ones.
            sure_tricks=(hand[SPADES] * (held_above[SPADES] + 1 - unseen_above[SPADES])).amax(0),
        )
        table, stakes, progress = compute_table_columns(fields, trick, self.rules, self.all_rules)

        suits = FeatureColumns()
        is_focus = _sum_ranks(private["offer"]) + is_led_suit if "offer" in private else is_led_suit
        suits.add_column(is_focus)
        suits.add_column(is_spades.expand_as(is_led_suit))
        suits.add_column(held_count, high=8)
        suits.add_column(unseen_count, high=11)
        for high_card_strength in self._select_first_cards(held_above, hand * strength, 5):
            suits.add_column(high_card_strength, low=13 - 7, high=13)
        for unseen_below_low_card in self._select_first_cards(held_below, hand * unseen_below, 3):
            suits.add_column(unseen_below_low_card, high=8)
        suits.add_column(_sum_ranks(best_card * strength), low=13 - 4, high=13)
        suits.add_column(_sum_ranks(best_card * unseen_below), high=6, step=2)
        suits.add_column(winner_count, high=2)
        is_yet_to_follow = is_led_suit * (1 - trick.has_played)[:, None]
        _add_history_columns(
            suits, played, is_lead, is_off_suit, is_yet_to_follow, unseen_above, unseen_below
        )
        for name in sorted(private.keys() & {"given", "offer"}):
            private_cards = private[name] * (unseen if name == "given" else 1)
            suits.add_column(_sum_ranks(private_cards), high=2, group=name)
            suits.add_column((private_cards * strength).amax(1), high=13, group=name)
        if self.all_rules:  # In Mirrors, a bid shows how many spades the seat holds.
            spade_counts = (progress.bids.to(torch.int8) - _sum_ranks(played[:, SPADES]))[1:]
            for spade_count in (spade_counts * flags["mirrors"]).unbind():
                suits.add_column(is_spades * spade_count, high=4, group="rules")

        # These columns are valid only for the lowest card of a run: the network reads no other.
        held_above_run, starts_run = self._find_equivalent_runs(
            hand, held_above, unseen + best_card
        )
        cards = FeatureColumns()
        cards.add_column(unseen_above, high=12)
        cards.add_column(unseen_below, high=9)
        cards.add_column(held_above_run, high=3)
        cards.add_column(held_below, high=3)
        cards.add_column(held_above - held_above_run + 1, low=1, high=4)
        winner_count = winner_count[:, None]  # A suit's winners are its highest held cards.
        cards.add_column(wins * (winner_count - held_above).clamp(max=2), high=2)
        cards.add_column((1 - wins) * (held_above_run - winner_count + 1), high=2)

        action_cells = self.deck_cells.index_select(0, deck_indices)
        return table, suits, cards, stakes, action_cells, starts_run

    def split_fields(self, transposed: Tensor) -> dict[str, Tensor]:
        """Like `Layout.split`, for observations of shape (layout.size, batch)."""
        shapes = {name: field.shape for name, field in self.layout.fields.items()}
        parts = transposed.split([prod(shape) for shape in shapes.values()])
        return {
            name: part.unflatten(0, shape) if len(shape) > 1 else part
            for (name, shape), part in zip(shapes.items(), parts, strict=True)
        }

    def _to_grid(self, field: Tensor) -> Tensor:
        return field.index_select(-2, self.cell_slots).unflatten(-2, (4, self.rank_count))

    def _count_lower_cards(self, grid: Tensor) -> Tensor:
        return (self.lower_ranks @ grid.float()).to(torch.int8)

    def _find_leads_and_discards(self, order: Tensor) -> tuple[Tensor, Tensor]:
        """Return, for each played card, whether it led its trick and whether it was off suit."""
        # Tricks count from 1, and a card that has not been played is in trick 0.
        trick = ((order.float() + (self.seat_count - 0.5)) / self.seat_count).to(torch.int32)
        position = order - (trick.to(torch.int8) - 1) * self.seat_count
        is_lead, suit_indices = (2 - position).clamp(min=0), self.suit_indices.to(torch.int8)
        index, suits = trick.flatten(0, 1).long(), (is_lead * suit_indices).flatten(0, 1)
        by_trick = torch.zeros_like(suits[: self.hand_size + 1]).scatter_add(0, index, suits)
        led_suits = by_trick.gather(0, index).unflatten(0, (4, self.rank_count))
        return is_lead, (led_suits - suit_indices).abs().clamp(max=1)

    def _find_winning_cards(self, in_trick: Tensor, suit_priority: Tensor) -> tuple[Tensor, Tensor]:
        """Return the cards that beat the current trick's best card, and that card.

        `suit_priority` has shape (4, batch): 0 if a suit cannot win, 1 if led, 2 or 3 for spades.
        """
        priority = suit_priority[:, None] * (self.rank_indices + self.rank_count).to(torch.int8)
        best_priority = (priority * in_trick).amax((0, 1))
        excess = priority - best_priority
        return excess.clamp(0, 1) * best_priority.clamp(max=1), in_trick * (excess + 1).clamp(0, 1)

    def _find_equivalent_runs(
        self, hand: Tensor, held_above: Tensor, separators: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return, for each held card, the held cards above its run and whether it is its lowest.

        A run is a set of equivalent cards: held, of one suit, with no separator between them.
        """
        # A suffix maximum in log2(rank_count) steps selects the count at the next separator.
        above_run = held_above * separators
        for shift in (1, 2, 4, 8):
            maxima = torch.maximum(above_run[:, :-shift], above_run[:, shift:])
            above_run = torch.cat([maxima, above_run[:, -shift:]], 1)
        # As binary numbers, the greater of two disjoint sets is the one with the highest card.
        nearest_below = (self.lower_ranks * 2**self.rank_indices.T) @ (separators - hand).float()
        return above_run, (nearest_below + 1).clamp(0, 1).to(torch.int8)

    def _select_first_cards(self, indices: Tensor, values: Tensor, count: int) -> Sequence[Tensor]:
        """Return the `values` of each suit's cards whose `indices` are 0 to `count` - 1."""
        offsets = indices - self.rank_indices[:count, None, None].to(torch.int8)
        is_selected = (~offsets.bool()).to(torch.int8)  # On a CPU, `==` is not vectorised here.
        return _sum_ranks(is_selected * values).unbind()


def _build_card_grid(cards: CardSet) -> list[Card]:
    """List `cards` by suit. Suits that are shorter than the longest start with `NO_CARD`s."""
    by_suit = [[card for card in list_cards(cards) if get_suit(card) == suit] for suit in range(4)]
    rank_count = max(map(len, by_suit))
    return [card for suit in by_suit for card in [NO_CARD] * (rank_count - len(suit)) + suit]


def _list_cells(grid: list[Card], rules: Rules, action_count: int) -> list[int]:
    cells = {card: cell for cell, card in enumerate(grid) if card != NO_CARD}
    cards = (action_to_card(action, rules.deuce_high) for action in range(action_count))
    return [cells.get(card, len(grid)) for card in cards]


def _sum_ranks(grid: Tensor) -> Tensor:
    return grid.sum(-2, dtype=grid.dtype)  # By default torch widens integers to int64.


def _add_history_columns(
    suits: FeatureColumns,
    played: Tensor,
    is_lead: Tensor,
    is_off_suit: Tensor,
    is_yet_to_follow: Tensor,
    unseen_above: Tensor,
    unseen_below: Tensor,
) -> None:
    """Add each seat's voids, leads and discards, and the other seats' played cards.

    `is_yet_to_follow` has shape (seat_count, 4, batch): 1 for the suit led to the current trick, if
    the seat has not played to it.
    """
    counts, leads, discards = map(_sum_ranks, (played, played * is_lead, played * is_off_suit))
    # The tricks of a suit in which the seat played, less those in which it followed suit.
    voids = _sum_ranks(is_lead) - is_yet_to_follow - (counts - discards)
    others = played[1:]  # Seat 0 is the observer.
    highest = (others * (14 - unseen_above)).amax(2)
    lowest = (14 - (others * (14 - unseen_below)).amax(2)) * counts[1:].clamp(max=1)
    for seat in range(played.shape[0]):
        suits.add_column(voids[seat])
        suits.add_column(leads[seat])
        suits.add_column(discards[seat], high=2 if seat else 1)
        if seat:
            suits.add_column(counts[seat], high=4)
            suits.add_column(highest[seat - 1], low=14 - 4, high=14, step=2)
            suits.add_column(lowest[seat - 1], high=6, step=2)
