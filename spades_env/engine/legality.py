"""Legal actions of the seat on turn, computed from the public state and its hand only."""

import numpy as np

from spades_env.engine.actions import (
    ACTION_NAMES,
    BLIND_NIL,
    DISCARD,
    KEEP,
    LOOK,
    NIL,
    NO_ACTION,
    Action,
    action_to_bid,
    action_to_card,
    bid_to_action,
    card_to_action,
)
from spades_env.engine.cards import (
    ALL_SPADES,
    NO_CARD,
    SUIT_NAMES,
    SUITS,
    CardSet,
    get_nth_card,
    list_cards,
)
from spades_env.engine.prng import draw_integer
from spades_env.engine.state import NO_BID, Phase, PublicState, get_partner
from spades_env.jit.decorators import jit, jit_inline
from spades_env.jit.intrinsics import lsb, popcount


@jit
def get_legal_cards(table: PublicState, hand: CardSet) -> CardSet:
    """Return the cards of `hand` that may be played or passed."""
    if table.phase == Phase.PASSING:
        return hand
    if table.trick_size:
        return hand & SUITS[table.led_suit] or hand
    return hand if table.spades_broken else hand & ~ALL_SPADES or hand


@jit
def get_minimum_bid(table: PublicState) -> int:
    """Return the lowest bid of the seat on turn that satisfies `min_team_bid`."""
    partner_bid = table.bids[get_partner(table, table.turn)]
    return 0 if partner_bid == NO_BID else max(table.rules.min_team_bid - partner_bid, 0)


@jit
def get_legal_bids(table: PublicState, hand: CardSet) -> int:
    """Return the legal bids of a face-up `hand` as a bitset. Bit 0 is Nil."""
    if table.rules.mirrors:
        return 1 << popcount(hand & ALL_SPADES)
    lowest_bid = max(get_minimum_bid(table), 0 if table.rules.nil else 1)
    return (2 << table.rules.hand_size) - (1 << lowest_bid)


@jit
def is_legal(table: PublicState, hand: CardSet, action: Action) -> bool:
    """Return whether the seat on turn may take `action`, which can be any integer."""
    if table.phase == Phase.DRAWING:
        return KEEP <= action <= DISCARD
    if table.phase == Phase.BIDDING:
        if table.face_down[table.turn]:
            return action == LOOK or (action == BLIND_NIL and get_minimum_bid(table) == 0)
        bid = action_to_bid(action)
        return bid != NO_BID and get_legal_bids(table, hand) >> bid & 1 == 1
    card = action_to_card(action, table.rules.deuce_high)
    return (
        table.phase <= Phase.PLAYING
        and card != NO_CARD
        and get_legal_cards(table, hand) >> card & 1 == 1
    )


@jit_inline
def write_mask(table: PublicState, hand: CardSet, mask: np.ndarray) -> None:
    """Set the entry of each legal action to 1 in `mask`, which must be all zeros."""
    if Phase.PASSING <= table.phase <= Phase.PLAYING:
        cards = get_legal_cards(table, hand)
        while cards:
            mask[card_to_action(lsb(cards))] = 1
            cards &= cards - 1
    else:
        for action in range(NIL, len(mask)):
            mask[action] = is_legal(table, hand, action)


@jit
def sample_legal_action(table: PublicState, hand: CardSet, seed: int) -> Action:
    """Return a uniformly random legal action. The hand must not be over."""
    if table.phase == Phase.DRAWING:
        return KEEP + draw_integer(2, seed, 0)
    if table.phase == Phase.BIDDING and table.face_down[table.turn]:
        return LOOK if get_minimum_bid(table) or draw_integer(2, seed, 0) else BLIND_NIL
    is_bidding = table.phase == Phase.BIDDING
    choices = get_legal_bids(table, hand) if is_bidding else get_legal_cards(table, hand)
    choice = get_nth_card(choices, draw_integer(popcount(choices), seed, 0))
    return bid_to_action(choice) if is_bidding else card_to_action(choice)


@jit
def find_forced_action(table: PublicState, hand: CardSet) -> Action:
    """Return the only legal card, bid or look, or else `NO_ACTION`."""
    if table.phase == Phase.PLAYING:
        cards = get_legal_cards(table, hand)
        return card_to_action(lsb(cards)) if popcount(cards) == 1 else NO_ACTION
    if table.phase != Phase.BIDDING:
        return NO_ACTION
    if table.face_down[table.turn]:
        return LOOK if get_minimum_bid(table) else NO_ACTION
    bids = get_legal_bids(table, hand)
    return bid_to_action(lsb(bids)) if popcount(bids) == 1 else NO_ACTION


def describe_illegal_action(table: PublicState, hand: CardSet, action: Action) -> str:
    """Return the error message for an `action` that `is_legal` rejects."""
    if not 0 <= action < len(ACTION_NAMES):
        return f"there is no action {action}"
    reason = _get_illegal_reason(table, hand, action)
    return f"action {action} ({ACTION_NAMES[action]}) is illegal: {reason}"


def _get_illegal_reason(table: PublicState, hand: CardSet, action: Action) -> str:
    rules, phase = table["rules"], int(table["phase"])
    if phase > Phase.PLAYING:
        return "the hand is over"
    if phase == Phase.DRAWING:
        return "must keep or discard the card on offer"
    if phase == Phase.BIDDING:
        if table["face_down"][table["turn"]]:
            if action == BLIND_NIL:
                return f"the team must bid at least {rules['min_team_bid']}"
            return "must choose between Blind Nil and looking"
        if action in (BLIND_NIL, LOOK):
            return "Blind Nil is not on offer, as the cards are face up"
        if action == NIL and not rules["nil"]:
            return "Nil is off in this game"
        bids = list_cards(get_legal_bids(table, hand))
        if rules["mirrors"]:
            return f"must bid the number of spades held, {bids[0] or 'Nil'}"
        suffix = f", to reach the team's {rules['min_team_bid']}" if get_minimum_bid(table) else ""
        return f"must bid from {bids[0] or 'Nil'} to {bids[-1]}{suffix}"
    card = action_to_card(action, bool(rules["deuce_high"]))
    if card == NO_CARD:
        return "must pass a card" if phase == Phase.PASSING else "must play a card"
    if not hand >> card & 1:
        return "that card is not in the hand"
    if table["trick_size"]:
        return f"must follow {SUIT_NAMES[table['led_suit']]}"
    return "spades are not broken"
