"""Encodes an information state as a flat int8 array with named fields.

Each field copies a value of the view, so that a client can encode it without implementing the
rules. Seats and sides are relative to the observer: 0 is its own, and 1 the next to its left.

The hot loops use unsigned indices, for which Numba omits its negative-index check.
"""

from itertools import accumulate
from math import prod
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numba import prange

from spades_env.engine.actions import PLAY_BIG_JOKER
from spades_env.engine.cards import NO_CARD, TWO_OF_SPADES, Card, CardSet
from spades_env.engine.legality import write_mask
from spades_env.engine.state import (
    INFORMATION_STATE,
    MAX_PASSED,
    NO_BID,
    NO_SEAT,
    RULES_RECORD,
    Games,
    InformationState,
    PublicState,
    RulesRecord,
    Seat,
    get_seat_after,
    get_side,
)
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit, jit_inline
from spades_env.jit.intrinsics import allocate_record, lsb
from spades_env.jit.kernel import Int8Matrix, Int64Vector, kernel
from spades_env.knowledge import write_info_state
from spades_env.rules import SCORING_SETTINGS, Rules

STOCK_SIZE = 52
SCORE_DIGIT_COUNT = 5  # Decimal digits in an encoded score or target.
HOUSE_RULE_FLAGS = (
    *("double_nil", "ten_for_two_hundred", "boston_wins", "jokers"),
    *("deuce_high", "blind_nil_pass", "mirrors"),
)
_SLOTS = np.array([*range(52), TWO_OF_SPADES, 52, 53], np.uint8)  # Indexed by card.
SCORING_NUMBERS = SCORING_SETTINGS[:6]  # The rows of the field `scoring`.
_LAYOUT_SETTINGS = ("players", "hand_size", "jokers", "blind_nil_pass", *SCORING_SETTINGS)
_ALL_ENCODED = -1


class Field(NamedTuple):
    """The offset, shape and inclusive bounds of one field of an observation."""

    start: int
    shape: tuple[int, ...]
    low: int
    high: int


type _FieldSpecs = dict[str, tuple[tuple[int, ...], int, int]]


def _get_field_specs(rules: Rules, all_rules: bool) -> _FieldSpecs:
    """Return each field's shape and bounds. A field that `rules` does not use has size 0."""
    seats, sides, hand_size = rules.players, rules.sides, rules.hand_size
    card_count = 54 if rules.jokers and not all_rules else 52
    has_pass = rules.blind_nil_pass or (all_rules and sides < seats)
    has_scoring = rules.has_custom_scoring or all_rules
    draw_field_size, pass_field_size = card_count * (seats == 2), card_count * has_pass
    return {
        "hand": ((card_count,), 0, 1),
        "played": ((seats, card_count), 0, 1),  # 1 if the seat has played the card.
        "order": ((card_count,), 0, seats * hand_size),  # The index in the play order, from 1.
        "trick": ((card_count,), 0, 1),  # The cards of the current trick.
        "bids": ((seats, hand_size + 2), 0, 1),  # One-hot: Nil, 1 to hand_size, Blind Nil.
        "tricks": ((seats,), 0, hand_size),
        "seat": ((seats,), 0, 1),  # One-hot. The only absolute seat number.
        "dealer": ((seats,), 0, 1),
        "scores": (
            (sides, SCORE_DIGIT_COUNT),
            -9,
            9,
        ),  # Decimal digits, units first, each with the sign.
        "bags": ((sides,), 0, 19 if has_scoring else 9),
        "tiebreak": ((1,), 0, 1),
        "target": ((SCORE_DIGIT_COUNT,), 0, 9),
        "nil": ((1,), 0, 1),
        "blind_nil": ((3,), 0, 1),  # One-hot: off, behind, always.
        "bag_penalty": ((1,), 0, 1),
        "hand_size": ((1,), 0, 17),
        "min_team_bid": ((1,), 0, 13),
        "house_rules": ((len(HOUSE_RULE_FLAGS),), 0, 1),
        "offer": ((draw_field_size,), 0, 1),
        "discarded": ((draw_field_size,), 0, 1),
        "given": ((pass_field_size,), 0, MAX_PASSED),  # The times that the card was passed.
        "received": ((pass_field_size,), 0, MAX_PASSED),
        # Digits, as in `scores`. A `losing_score` of "off" is −99,999.
        "scoring": ((len(SCORING_NUMBERS) * has_scoring, SCORE_DIGIT_COUNT), -9, 9),
        "failed_nil_tricks": ((int(has_scoring),), 0, 2),  # Bags, contract or ignored.
        "spade_lead": ((int(has_scoring),), 0, 1),  # Broken or any.
    }


def _get_hidden_field_specs(seats: int, card_count: int) -> _FieldSpecs:
    """Return the fields that a global state appends to an observation."""
    return {
        "hands": ((seats, card_count), 0, 1),
        "turn": ((seats,), 0, 1),  # One-hot.
        "face_down": ((seats,), 0, 1),
        "stock": ((card_count * (seats == 2),), 0, STOCK_SIZE),  # Each card's depth, from 1.
    }


def _arrange_fields(specs: _FieldSpecs, start: int) -> tuple[dict[str, Field], list[int]]:
    """Return the non-empty fields, and the start of every field followed by the end of the last."""
    starts = list(accumulate((prod(shape) for shape, _, _ in specs.values()), initial=start))
    fields = {name: Field(start, *specs[name]) for name, start in zip(specs, starts, strict=False)}
    return {name: field for name, field in fields.items() if prod(field.shape)}, starts


def _build_box_space(fields: dict[str, Field]) -> spaces.Box:
    sizes = [prod(field.shape) for field in fields.values()]
    low, high = np.repeat([field[2:] for field in fields.values()], sizes, axis=0).T
    return spaces.Box(low.astype(np.int8), high.astype(np.int8), dtype=np.int8)


# A Layout for compiled code: each field's offset, the size of a card field, and the rules.
_OFFSETS = np.dtype(
    [
        *((name, "i8") for name in (*_get_field_specs(Rules(), False), "card_count", "all_rules")),
        ("rules", RULES_RECORD),
    ]
)
type Offsets = Annotated[Any, _OFFSETS, 1]


class Layout:
    """The observation format of one set of rules.

    >>> layout = Layout(Rules())
    >>> layout.split(np.zeros(layout.size))["played"].shape
    (4, 52)

    Args:
        rules: The game. Its `STANDARD_SETTINGS` do not affect the layout. If it
            `has_custom_scoring`, the layout serves any values of `SCORING_SETTINGS`.
        all_rules: Whether to serve all rules with the same `players` and `hand_size`. Such a layout
            is the one without house rules, followed by the fields that house rules add. The jokers
            have the slots of the twos that they replace.

    Attributes:
        fields: The non-empty fields by name, in order.
        size: The length of an observation.
        hidden_fields: The fields that follow those in a global state.
        state_size: The length of a global state.
        action_count: The length of an action mask.
        card_count: The length of a card field: 52, or 54 with jokers in slots of their own.
        offsets: One record, which describes the layout to compiled code.
    """

    def __init__(self, rules: Rules, all_rules: bool = False) -> None:
        self.action_count = max(rules.action_count, all_rules * (PLAY_BIG_JOKER + 1))
        self.fields, (*starts, self.size) = _arrange_fields(_get_field_specs(rules, all_rules), 0)
        self.card_count = self.fields["hand"].shape[0]
        hidden_specs = _get_hidden_field_specs(rules.players, self.card_count)
        self.hidden_fields, (*_, self.state_size) = _arrange_fields(hidden_specs, self.size)
        self.offsets = np.array(
            [(*starts, self.card_count, all_rules, rules.to_record())], _OFFSETS
        )

    def split(self, observations: Any) -> dict[str, Any]:
        """Split an array or tensor of shape (..., size) into its fields, without copying.

        Global states, of shape (..., state_size), also have the `hidden_fields`.
        """
        *batch_shape, size = observations.shape
        fields = self.fields | self.hidden_fields if size == self.state_size else self.fields
        return {
            name: observations[..., start : start + prod(shape)].reshape(*batch_shape, *shape)
            for name, (start, shape, _, _) in fields.items()
        }

    def build_box_space(self) -> spaces.Box:
        """Return the space of the flat observation."""
        return _build_box_space(self.fields)

    def build_state_space(self) -> spaces.Box:
        """Return the space of the global state."""
        return _build_box_space(self.fields | self.hidden_fields)

    def build_dict_space(self) -> spaces.Dict:
        """Return the space of `{"observation": ..., "action_mask": ...}`."""
        mask = spaces.Box(0, 1, (self.action_count,), np.int8)
        return spaces.Dict({"observation": self.build_box_space(), "action_mask": mask})

    def encode(self, info_states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Encode `INFORMATION_STATE` records of shape (state_count,).

        Returns:
            int8 observations (state_count, size) and action masks (state_count, action_count).

        Raises:
            SpadesError: If a state's rules need another layout.
        """
        observations, masks = self._allocate_outputs(len(info_states))
        row = _encode_states(info_states, self.offsets, observations, masks)
        if row != _ALL_ENCODED:
            raise SpadesError(self._describe_mismatch(info_states, row))
        return observations, masks

    def observe(self, games: np.ndarray, seats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Like `encode`, for seat `seats[i]` of `games[i]`, without an intermediate array."""
        if len(seats) != len(games):
            raise SpadesError(f"seats has length {len(seats)}, but games has length {len(games)}")
        observations, masks = self._allocate_outputs(len(games))
        row = _observe_games(games, seats, self.offsets, observations, masks)
        if row != _ALL_ENCODED:
            raise SpadesError(self._describe_mismatch(games, row))
        return observations, masks

    def _describe_mismatch(self, states: np.ndarray, row: int) -> str:
        expected = dict(Rules.from_record(self.offsets["rules"][0]))
        actual = dict(Rules.from_record(states["table"]["rules"][row]))
        name = next(name for name in _LAYOUT_SETTINGS if expected[name] != actual[name])
        return f"Layout has {name}={expected[name]}, but state {row} has {name}={actual[name]}"

    def _allocate_outputs(self, row_count: int) -> tuple[np.ndarray, np.ndarray]:
        observations = np.zeros((row_count, self.size), np.int8)
        return observations, np.zeros((row_count, self.action_count), np.int8)


@jit
def get_card_slot(card: Card, card_count: int) -> int:
    """Return the index of `card` in a field of `card_count` cards.

    It is the card's action, except for a joker: 52 or 53, or else that of the two it replaces.
    """
    slot: Any = np.int64(_SLOTS[np.uint8(card)])
    return slot if slot < card_count else 13 * (slot - 52)


@jit_inline
def write_cards(out: np.ndarray, start: int, card_count: int, cards: CardSet) -> None:
    """Set `out[start + slot]` to 1 for the slot of each of `cards`."""
    while cards:
        out[np.uint64(start + get_card_slot(lsb(cards), card_count))] = 1
        cards &= cards - 1


@jit_inline
def _write_digits(out: np.ndarray, start: int, number: int) -> None:
    sign, remainder = (
        -1 if number < 0 else 1,
        np.uint64(min(abs(number), 10**SCORE_DIGIT_COUNT - 1)),
    )
    while remainder:
        out[np.uint64(start)] = sign * np.int64(remainder % np.uint64(10))
        start, remainder = start + 1, remainder // np.uint64(10)


@jit_inline
def _write_plays(table: PublicState, observer_seat: Seat, offsets: Any, out: np.ndarray) -> None:
    # Read once: the compiler must assume that a write to `out` can change these fields.
    seats, card_count = table.rules.seats, offsets.card_count
    played_offset, order_offset = offsets.played, offsets.order
    for index in range(table.play_count):
        slot, step = (
            get_card_slot(table.plays[index], card_count),
            table.players[index] - observer_seat,
        )
        relative_seat = step + seats if step < 0 else step
        out[np.uint64(played_offset + relative_seat * card_count + slot)] = 1
        out[np.uint64(order_offset + slot)] = index + 1
    for index in range(table.play_count - table.trick_size, table.play_count):
        out[offsets.trick + get_card_slot(table.plays[index], card_count)] = 1


@jit_inline
def _write_scoring(rules: RulesRecord, offsets: Any, out: np.ndarray) -> None:
    nil_numbers = (rules.nil_points + 0, rules.blind_nil_points + 0, rules.blind_nil_deficit + 0)
    numbers = (
        *nil_numbers,
        rules.bag_limit + 0,
        rules.bag_penalty_points + 0,
        rules.losing_score + 0,
    )
    for index in range(len(numbers)):
        _write_digits(out, offsets.scoring + index * SCORE_DIGIT_COUNT, numbers[index])
    out[offsets.failed_nil_tricks] = rules.failed_nil_tricks
    out[offsets.spade_lead] = rules.spade_lead


@jit_inline
def _fits_layout(rules: RulesRecord, offsets: Any) -> bool:
    other = offsets.rules
    has_same_fields = (
        rules.jokers == other.jokers
        and rules.blind_nil_pass == other.blind_nil_pass
        and (other.has_custom_scoring or not rules.has_custom_scoring)
    )
    is_same_table = rules.seats == other.seats and rules.hand_size == other.hand_size
    return is_same_table and (has_same_fields or offsets.all_rules != 0)


@jit_inline
def _encode_state(
    info_state: InformationState, offsets: Any, out: np.ndarray, mask: np.ndarray
) -> None:
    table, rules, observer_seat = info_state.table, info_state.table.rules, info_state.seat
    card_count = offsets.card_count
    write_cards(out, offsets.hand, card_count, info_state.hand)
    _write_plays(table, observer_seat, offsets, out)

    for step in range(rules.seats):
        seat = get_seat_after(table, observer_seat, step)
        if table.bids[seat] != NO_BID:
            column = rules.hand_size + 1 if table.blind[seat] else table.bids[seat]
            out[offsets.bids + step * (rules.hand_size + 2) + column] = 1
        out[offsets.tricks + step] = table.tricks[seat]
        out[offsets.dealer + step] = seat == table.dealer
        if step < rules.sides:
            _write_digits(
                out, offsets.scores + step * SCORE_DIGIT_COUNT, table.scores[get_side(table, seat)]
            )
            out[offsets.bags + step] = table.bags[get_side(table, seat)]
    out[offsets.seat + observer_seat] = 1
    out[offsets.tiebreak] = table.tiebreak

    _write_digits(out, offsets.target, rules.target)
    out[offsets.nil], out[offsets.bag_penalty] = rules.nil, rules.bag_penalty
    out[offsets.blind_nil + rules.blind_nil] = 1
    out[offsets.hand_size], out[offsets.min_team_bid] = rules.hand_size, rules.min_team_bid
    flags = (rules.double_nil, rules.ten_for_two_hundred, rules.boston_wins, rules.jokers)
    all_flags = (*flags, rules.deuce_high, rules.blind_nil_pass, rules.mirrors)
    for index in range(len(all_flags)):
        out[offsets.house_rules + index] = all_flags[index]

    if info_state.offer != NO_CARD:
        out[offsets.offer + get_card_slot(info_state.offer, card_count)] = 1
    write_cards(out, offsets.discarded, card_count, info_state.discarded)
    for index in range(MAX_PASSED if rules.blind_nil_pass else 0):
        if info_state.given[index] != NO_CARD:
            out[offsets.given + get_card_slot(info_state.given[index], card_count)] += 1
        if info_state.received[index] != NO_CARD:
            out[offsets.received + get_card_slot(info_state.received[index], card_count)] += 1
    if offsets.all_rules or offsets.rules.has_custom_scoring:
        _write_scoring(rules, offsets, out)
    if observer_seat == table.turn:
        write_mask(table, info_state.hand, mask)


@jit_inline
def _encode_states(
    info_states: np.ndarray, offsets: np.ndarray, observations: np.ndarray, masks: np.ndarray
) -> int:
    """Return `_ALL_ENCODED`, or the first row whose rules need another layout."""
    for row in range(len(info_states)):
        if not _fits_layout(info_states[row].table.rules, offsets[0]):
            return row
        _encode_state(info_states[row], offsets[0], observations[row], masks[row])
    return _ALL_ENCODED


@jit_inline
def _observe_games(
    games: np.ndarray,
    seats: np.ndarray,
    offsets: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
) -> int:
    """Return `_ALL_ENCODED`, or the first row whose rules need another layout."""
    info_state = allocate_record(INFORMATION_STATE)
    for row in range(len(games)):
        if not _fits_layout(games[row].table.rules, offsets[0]):
            return row
        write_info_state(games[row], seats[row], info_state)
        _encode_state(info_state, offsets[0], observations[row], masks[row])
    return _ALL_ENCODED


@kernel
def write_observations(
    rows: Int64Vector,
    games: Games,
    seat: Seat,
    offsets: Offsets,
    observations: Int8Matrix,
    masks: Int8Matrix,
) -> None:
    """Encode `games[rows]`, whose rules must match `offsets`, into arrays of zeros.

    The observer is `seat`, or the seat on turn if that is `NO_SEAT`.
    """
    info_state = allocate_record(INFORMATION_STATE)
    for index in prange(len(rows)):
        game = games[rows[index]]
        write_info_state(game, game.table.turn if seat == NO_SEAT else seat, info_state)
        _encode_state(info_state, offsets[0], observations[index], masks[index])
