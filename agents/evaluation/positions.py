"""Generates the positions of the mistake test, by rejection sampling from skewed deals."""

from typing import NamedTuple

import numpy as np

from spades_agents.arena.game_loop import HAND_RECORD, Seeds, play_hands
from spades_agents.bots import BOTS
from spades_agents.epsilon_random import EpsilonRandomAgent
from spades_agents.evaluation.blunder_rate import RANDOM_CARD_PROBABILITY
from spades_agents.evaluation.position_criteria import Criterion, find_errors
from spades_env.engine.actions import KEEP, NIL, bid_to_action, card_to_action
from spades_env.engine.cards import ALL_SPADES, CARD_NAMES, HIGH_DEUCE, TWO_OF_SPADES, list_cards
from spades_env.engine.dealing import create_games, redeal_games
from spades_env.engine.prng import derive_seed, draw_integer
from spades_env.engine.scoring import TRICK_POINTS
from spades_env.engine.state import INFORMATION_STATE, NO_SEAT, Phase
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb
from spades_env.knowledge import write_info_state
from spades_env.rules import Rules

_BATCH_SIZE = 2000  # Hands. Changing it changes the positions of a seed.
_MAX_HANDS_PER_POSITION = 5000  # The search for a kind ends if its positions are rarer than this.
_MIN_HAND_COUNT = 20_000  # The hands that are searched beyond that allowance.
_NIL_SPADE_OFFSET, _NIL_RANK_NOISE = 5, 8  # In ranks, for dealing a hand that suits Nil.
_LATE_SCORE_RANGE = 120  # Late in a game, every side is within this many points of the target.
_EARLY_TARGET_FRACTION = 0.6  # Otherwise every score is below this fraction of the target.
_IS_HONOUR = np.array([name[0] in "JQKA" for name in CARD_NAMES])
_IS_HONOUR[HIGH_DEUCE:] = True


class MistakeKind(NamedTuple):
    """How to generate the positions of one kind of mistake."""

    label: str
    criterion: Criterion
    is_late: bool = False
    spade_runs: tuple[tuple[int, int], ...] = ()
    """The (start, stop) slices of the descending spades, of which the tested seat is dealt one.

    A `stop` of 0 or less counts from the most spades that a hand can hold.
    """
    is_weak: bool = True
    """Whether the rest of a hand with one of `spade_runs` is without honours."""


MISTAKE_KINDS = {
    "nil_with_top_spade": MistakeKind(
        "Nil with the top spade", Criterion.DOOMED_NIL, True, ((0, 1),)
    ),
    "nil_with_spade_honours": MistakeKind(
        "Nil with K-Q or Q-J-10 of spades", Criterion.DOOMED_NIL, True, ((1, 3), (2, 5))
    ),
    "underbid_long_spades": MistakeKind(
        "Underbid a hand of top spades",
        Criterion.LONG_SPADES,
        spade_runs=((0, -2), (0, -1), (0, 0)),
        is_weak=False,
    ),
    "underbid_weak_hand": MistakeKind(
        "Underbid top spades in a weak hand",
        Criterion.UNDERBID,
        spade_runs=tuple((0, stop) for stop in range(2, 9)),
    ),
    "dominated_last_bid": MistakeKind("Last bid too low to win", Criterion.LAST_BID, True),
    "overtook_opponents_nil": MistakeKind("Overtook opponent's Nil", Criterion.OPPONENTS_NIL),
    "broke_own_nil": MistakeKind("Broke own Nil", Criterion.OWN_NIL),
    "left_partners_nil": MistakeKind("Left partner's Nil uncovered", Criterion.PARTNERS_NIL),
}


class Positions(NamedTuple):
    """Test positions, each from a different deal."""

    info_states: np.ndarray
    """Shape (position_count,): `INFORMATION_STATE` records of the seat on turn."""
    error_masks: np.ndarray
    """Shape (position_count, action_count): whether each action is an error."""
    seeds: np.ndarray
    """Shape (position_count,): the seed of each decision."""


def generate_positions(
    kind: MistakeKind, rules: Rules, position_count: int, seed: int
) -> Positions:
    """Return `position_count` positions, or fewer if `rules` make them rare or impossible."""
    agent = EpsilonRandomAgent(BOTS["normal"](), RANDOM_CARD_PROBABILITY)
    batches: list[Positions] = []
    hand_count = found_count = 0
    while (
        found_count < position_count
        and hand_count < _MIN_HAND_COUNT + _MAX_HANDS_PER_POSITION * found_count
    ):
        seeds = Seeds.derive(seed, np.arange(hand_count, hand_count + _BATCH_SIZE))
        games, tested_seats = _deal_games(kind, rules, seeds.deals)
        seating = np.zeros((_BATCH_SIZE, rules.players), np.int8)
        hand_batches = play_hands(games, [agent], seating, seeds.choices, max_hands=1)
        hands = np.concatenate(list(hand_batches), dtype=HAND_RECORD)
        batch = Positions(
            np.zeros(_BATCH_SIZE, INFORMATION_STATE),
            np.zeros((_BATCH_SIZE, rules.action_count), bool),
            seeds.choices.copy(),
        )
        _select_positions(int(kind.criterion), hands, tested_seats, *batch)
        rows = np.flatnonzero(batch.error_masks.any(axis=1))[: position_count - found_count]
        batches.append(Positions(*(array[rows] for array in batch)))
        hand_count, found_count = hand_count + _BATCH_SIZE, found_count + len(rows)
    return Positions(
        *(np.concatenate(arrays, dtype=arrays[0].dtype) for arrays in zip(*batches, strict=True))
    )


def _deal_games(
    kind: MistakeKind, rules: Rules, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return games in the bidding, and for each its tested seat, or `NO_SEAT` for any."""
    games, rng = create_games(rules.to_record(), seeds), np.random.default_rng(seeds[0])
    _randomize_scores(games["table"], rules, kind.is_late, rng)
    tested_seats = np.full(len(games), NO_SEAT)
    if kind.spade_runs:
        tested_seats = rng.integers(rules.players, size=len(games))
        _arrange_stocks(games, tested_seats, _draw_spade_run_keys(kind, rules, rng), rules, rng)
    # Without a partner to cover it, `normal` almost never bids Nil, so the first bidder is made to.
    opens_with_nil = kind.criterion >= Criterion.OPPONENTS_NIL and rules.sides == rules.players
    if opens_with_nil:
        _arrange_stocks(games, games["table"]["turn"], _draw_nil_hand_keys(rules, rng), rules, rng)
    redeal_games(games)
    _advance_to_bidding(games, opens_with_nil and rules.nil and not rules.mirrors)
    return games, tested_seats


def _randomize_scores(
    tables: np.ndarray, rules: Rules, is_late: bool, rng: np.random.Generator
) -> None:
    """Draw the scores and bags of an unfinished game. A score's last digit agrees with its bags."""
    shape = (len(tables), rules.sides)
    low, high = 0, max(int(_EARLY_TARGET_FRACTION * rules.target), 1)
    if is_late:
        low, high = rules.target - _LATE_SCORE_RANGE, rules.target
    scores, bags = rng.integers(low, high, shape), np.zeros(shape, int)
    if rules.bag_penalty:
        bags = rng.integers(rules.bag_limit, size=shape)
        scores -= (scores - bags) % TRICK_POINTS
    is_valid = scores > tables["rules"]["losing_score"][0]
    tables["scores"][:, : rules.sides] = scores * is_valid
    tables["bags"][:, : rules.sides] = bags * is_valid


def _draw_spade_run_keys(kind: MistakeKind, rules: Rules, rng: np.random.Generator) -> np.ndarray:
    """Return keys for `_arrange_stocks` that deal one of `kind.spade_runs`."""
    deck, spades = list_cards(rules.deck), list_cards(rules.deck & ALL_SPADES)[::-1]
    max_length = min(len(spades), rules.hand_size)
    runs = [
        spades[start : stop if stop > 0 else max_length + stop] for start, stop in kind.spade_runs
    ]
    is_required = rng.choice([np.isin(deck, run) for run in runs], _BATCH_SIZE)
    return rng.random(is_required.shape) + kind.is_weak * _IS_HONOUR[deck] - 2 * is_required


def _draw_nil_hand_keys(rules: Rules, rng: np.random.Generator) -> np.ndarray:
    """Return keys for `_arrange_stocks` that favour low cards, and disfavour spades."""
    deck = np.array(list_cards(rules.deck))
    ranks = np.where(deck < TWO_OF_SPADES, deck % 13, deck - TWO_OF_SPADES + _NIL_SPADE_OFFSET)
    return ranks + _NIL_RANK_NOISE * rng.random((_BATCH_SIZE, len(deck)))


def _arrange_stocks(
    games: np.ndarray, seats: np.ndarray, keys: np.ndarray, rules: Rules, rng: np.random.Generator
) -> None:
    """Reorder each stock, so that its seat in `seats` is dealt the cards with the lowest `keys`.

    `keys` has shape (game_count, deck_size), with the cards in ascending order.
    """
    deck, size = np.array(list_cards(rules.deck)), rules.hand_size
    cards = deck[keys.argsort(axis=1)]
    indices = np.arange(len(deck))
    is_tested_slot = indices // size == seats[:, None]
    if rules.players == 2:  # The offers are at the even indices, and the non-dealer draws first.
        first_offers = 2 * (seats == games["table"]["dealer"])
        is_tested_slot = (indices % 4 == first_offers[:, None]) & (indices < 4 * size)
    stocks = games["stock"][:, : len(deck)]
    stocks[is_tested_slot] = cards[:, :size].ravel()
    stocks[~is_tested_slot] = rng.permuted(cards[:, size:], axis=1).ravel()


@jit
def _advance_to_bidding(games: np.ndarray, opens_with_nil: bool) -> None:
    """Keep every offer of the draw. Then, if `opens_with_nil`, the first bidder bids Nil."""
    for row in range(len(games)):
        while games[row].table.phase == Phase.DRAWING:
            apply_action(games[row], KEEP)
        if opens_with_nil:
            apply_action(games[row], NIL)


@jit
def _select_positions(
    criterion: int,
    hands: np.ndarray,
    tested_seats: np.ndarray,
    info_states: np.ndarray,
    error_masks: np.ndarray,
    seeds: np.ndarray,
) -> None:
    """Replay `hands` in place, and reservoir-sample one position from each that has any.

    The last three arrays are the fields of `Positions`, indexed by a hand's `row`. `seeds` holds
    the games' seeds on entry.
    """
    for index in range(len(hands)):
        hand, row = hands[index], hands[index].row
        game, match_count, selected_errors = hand.dealt, 0, 0
        for step in range(hand.length):
            seat = game.table.turn
            if tested_seats[row] == NO_SEAT or tested_seats[row] == seat:
                errors = find_errors(criterion, game.table, game.hands[seat])
                match_count += errors != 0
                if errors and draw_integer(match_count, seeds[row], -2 - step) == 0:
                    write_info_state(game, seat, info_states[row])
                    selected_errors = errors
            apply_action(game, hand.actions[step])
        seeds[row] = derive_seed(seeds[row], -1)
        is_bidding = info_states[row].table.phase == Phase.BIDDING
        while selected_errors:
            error = lsb(selected_errors)
            error_masks[row, bid_to_action(error) if is_bidding else card_to_action(error)] = True
            selected_errors &= selected_errors - 1
