"""Counts behaviour events in finished hands. `metrics` defines the ratios of these counts."""

from typing import Any

import numpy as np

from spades_agents.arena.behaviour.blunders import find_provable_blunder, has_two_way_choice
from spades_agents.arena.behaviour.mistakes import (
    count_remaining_tricks,
    count_sure_tricks,
    has_unbroken_nil,
    may_trump_partners_winner,
)
from spades_env.engine.actions import BLIND_NIL, LOOK, Action, action_to_bid, action_to_card
from spades_env.engine.cards import (
    NO_CARD,
    SPADES,
    SUITS,
    Card,
    CardSet,
    get_cards_above,
    get_cards_beating,
    get_suit,
)
from spades_env.engine.legality import get_legal_bids, get_legal_cards, get_minimum_bid
from spades_env.engine.scoring import count_tricks_needed, finish_hand, get_contract, score_side
from spades_env.engine.state import (
    GAME_STATE,
    INFORMATION_STATE,
    NO_SIDE,
    GameState,
    InformationState,
    Phase,
    PublicState,
    Seat,
    Side,
    get_partner,
    get_side,
)
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import allocate_record, copy_record, lsb, msb, popcount
from spades_env.knowledge import write_info_state

_COUNT_NAMES = (
    *("number_bids", "tricks_bid", "tricks_taken"),
    *("hands", "contracts", "sets_suffered", "opponent_contracts", "sets_inflicted"),
    *("bags", "bag_penalties"),
    *("open_bids", "nils", "nils_made", "blind_offers", "blind_nils", "blind_nils_made"),
    *("partner_nils", "partner_nils_covered", "made_while_covering"),
    *("opponent_nils", "opponent_nils_broken", "contracts_against_nil", "made_against_nil"),
    *("partner_winners", "partner_winners_trumped", "bids_after_nil", "nils_after_nil"),
    *("deciding_bids", "losing_bids", "blunders_offered", "blunders"),
    *("winnable_tricks", "declined_tricks", "losing_honours", "discarded_honours"),
)
COUNTS = np.dtype([(name, "i8") for name in _COUNT_NAMES])
type Counts = Any

_TOP_HONOUR_COUNT = 2  # Of a suit: the ace and the king, or the spades that outrank them.
_MIN_CARDS_ABOVE_LOW = 5  # Of the same suit: a low card is at most a nine in the standard deck.


@jit
def count_behaviour_events(
    hands: np.ndarray, seating: np.ndarray, counts: np.ndarray, calibration: np.ndarray
) -> None:
    """Replay finished hands, and add their events to `counts` and `calibration`.

    Args:
        hands: Shape (hand_count,): `HAND` records.
        seating: Shape (game_count, players): the agent index of each seat.
        counts: Shape (game_count, agent_count): `COUNTS` records.
        calibration: Shape (agent_count, hand_size + 1, hand_size + 1), by bid and tricks taken.
    """
    game, scratch = allocate_record(GAME_STATE), allocate_record(GAME_STATE)
    table, info_state = game.table, allocate_record(INFORMATION_STATE)
    for index in range(len(hands)):
        hand, row = hands[index], hands[index].row
        copy_record(game, hand.dealt)
        for step in range(hand.length):
            action, agent_counts = hand.actions[step] + 0, counts[row, seating[row, table.turn]]
            if table.phase == Phase.BIDDING:
                _count_bid(game, action, agent_counts, scratch)
            elif table.phase == Phase.PLAYING:
                card = action_to_card(action, table.rules.deuce_high)
                _count_card(game, card, agent_counts, info_state)
            apply_action(game, action)
        for seat in range(table.rules.seats):
            agent = seating[row, seat]
            calibration[agent, table.bids[seat], table.tricks[seat]] += 1
            _count_seat_outcome(table, seat, counts[row, agent])
            if seat < table.rules.sides or agent != seating[row, get_partner(table, seat)]:
                side = get_side(table, seat)
                _count_side_outcome(table, side, hand.dealt.table.bags[side], counts[row, agent])


@jit
def _count_bid(game: GameState, action: Action, counts: Counts, scratch: GameState) -> None:
    table, seat = game.table, game.table.turn
    if table.face_down[seat]:
        counts.blind_offers += get_minimum_bid(table) == 0
        if action == LOOK:
            return
    else:
        counts.open_bids += 1
    legal_bids = get_legal_bids(table, game.hands[seat])
    if popcount(legal_bids) == 1:
        return
    if legal_bids & 1 and table.bids[get_partner(table, seat)] == 0:
        counts.bids_after_nil += 1
        counts.nils_after_nil += action == BLIND_NIL or action_to_bid(action) == 0
    if seat == table.dealer and action != BLIND_NIL:
        losing, non_losing = _partition_last_bids(game, legal_bids, scratch)
        if losing and non_losing:
            counts.deciding_bids += 1
            counts.losing_bids += losing >> action_to_bid(action) & 1


@jit
def _partition_last_bids(game: GameState, legal_bids: int, scratch: GameState) -> tuple[int, int]:
    """Split a bitset of bids by whether they lose the game if every seat takes exactly its bid.

    Returns:
        The losing and the other bids. A bid above the number of unbid tricks is in neither.
    """
    seat, unbid_tricks = game.table.turn, game.table.rules.hand_size + 0
    for other_seat in range(game.table.rules.seats):
        unbid_tricks -= max(game.table.bids[other_seat], 0)
    legal_bids &= (2 << unbid_tricks) - 1 if unbid_tricks >= 0 else 0
    losing, untried = 0, legal_bids
    while untried:
        bid = lsb(untried)
        untried &= untried - 1
        copy_record(scratch, game)
        scratch.table.bids[seat] = bid
        for other_seat in range(game.table.rules.seats):
            scratch.table.tricks[other_seat] = scratch.table.bids[other_seat]
        finish_hand(scratch, game.table)
        if scratch.winner != NO_SIDE and scratch.winner != get_side(game.table, seat):
            losing |= 1 << bid
    return losing, legal_bids & ~losing


@jit
def _count_card(game: GameState, card: Card, counts: Counts, scratch: InformationState) -> None:
    table, hand = game.table, game.hands[game.table.turn]
    if may_trump_partners_winner(table, hand):
        counts.partner_winners += 1
        counts.partner_winners_trumped += get_suit(card) == SPADES
    if table.trick_size and table.bids[table.turn] > 0:
        _count_following_card(table, hand, card, counts)
    if has_two_way_choice(table, hand):
        write_info_state(game, table.turn, scratch)
        blunder = find_provable_blunder(scratch)
        counts.blunders_offered += blunder != NO_CARD
        counts.blunders += card == blunder


@jit
def _count_following_card(table: PublicState, hand: CardSet, card: Card, counts: Counts) -> None:
    """Count the tricks and honours that a number bidder gives up while its side needs tricks."""
    needed_count = count_tricks_needed(table, table.turn)
    if not count_sure_tricks(table, hand) < needed_count <= count_remaining_tricks(table):
        return
    for seat in range(table.rules.seats):
        if has_unbroken_nil(table, seat):
            return
    cards = get_legal_cards(table, hand)
    losing_cards = cards & ~get_cards_beating(table.best_card)
    if (
        table.trick_size == table.rules.seats - 1
        and table.best_seat != get_partner(table, table.turn)
        and 0 < losing_cards < cards
    ):
        counts.winnable_tricks += 1
        counts.declined_tricks += losing_cards >> card & 1
    honours = _find_spare_honours(table, losing_cards)
    counts.losing_honours += honours != 0
    counts.discarded_honours += honours >> card & 1


@jit
def _find_spare_honours(table: PublicState, cards: CardSet) -> CardSet:
    """Return the top honours among `cards` whose suit also has a low card among them."""
    honours = 0
    for suit in range(len(SUITS)):
        suit_cards, suit_deck = cards & SUITS[suit], table.rules.deck & SUITS[suit]
        if not suit_cards:
            continue
        if popcount(suit_deck & get_cards_above(lsb(suit_cards))) >= _MIN_CARDS_ABOVE_LOW:
            honours |= suit_cards & -1 << msb(suit_deck) + 1 - _TOP_HONOUR_COUNT
    return honours


@jit
def _count_seat_outcome(table: PublicState, seat: Seat, counts: Counts) -> None:
    partner, took_none = get_partner(table, seat), table.tricks[seat] == 0
    if table.blind[seat]:
        counts.blind_nils += 1
        counts.blind_nils_made += took_none
    elif table.bids[seat] == 0:
        counts.nils += 1
        counts.nils_made += took_none
    else:
        counts.number_bids += 1
        counts.tricks_bid += table.bids[seat]
        counts.tricks_taken += table.tricks[seat]
        if table.bids[partner] == 0:
            counts.partner_nils += 1
            counts.partner_nils_covered += table.tricks[partner] == 0
            counts.made_while_covering += count_tricks_needed(table, seat) <= 0


@jit
def _count_side_outcome(table: PublicState, side: Side, bags_before: int, counts: Counts) -> None:
    has_contract, is_set = get_contract(table, side) > 0, count_tricks_needed(table, side) > 0
    score = score_side(table, side, bags_before)
    counts.hands += 1
    counts.contracts += has_contract
    counts.sets_suffered += is_set
    counts.bags += score.bags
    counts.bag_penalties += score.penalty < 0
    faces_nil = False
    for opponent in range(table.rules.seats):
        if get_side(table, opponent) == side:
            continue
        if opponent < table.rules.sides:
            counts.opponent_contracts += get_contract(table, opponent) > 0
            counts.sets_inflicted += count_tricks_needed(table, opponent) > 0
        if table.bids[opponent] == 0:
            faces_nil = True
            counts.opponent_nils += 1
            counts.opponent_nils_broken += table.tricks[opponent] > 0
    if faces_nil and has_contract:
        counts.contracts_against_nil += 1
        counts.made_against_nil += not is_set
