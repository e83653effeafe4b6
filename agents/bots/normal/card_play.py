"""The card play of `normal`: selects an objective for the trick, then a card for it."""

from spades_agents.bots.normal.card_heuristics import (
    choose_attacking_lead,
    choose_covering_lead,
    choose_least_useful_card,
    choose_losing_lead,
    choose_most_dangerous_card,
    choose_winning_lead,
)
from spades_env.engine.cards import ALL_SPADES, NO_CARD, SUITS, Card, CardSet, get_cards_beating
from spades_env.engine.legality import get_legal_cards
from spades_env.engine.scoring import TRICK_POINTS, count_tricks_needed, get_contract
from spades_env.engine.state import (
    NIL_TRICKS_CONTRACT,
    NIL_TRICKS_IGNORED,
    NO_SEAT,
    PublicState,
    Seat,
    get_partner,
    get_seat_after,
    get_side,
)
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import lsb, msb, popcount

_SET_BAG_BUDGET = 16  # The total `rules.bag_cost` that an attempt to set the opponents may risk.
_SAVING_SET_MAX_BAGS = 5  # The bags that a set may risk if it saves the game.


@jit
def is_on_nil(table: PublicState, seat: Seat) -> bool:
    """Return whether `seat` bid Nil and has taken no trick."""
    return table.bids[seat] | table.tricks[seat] == 0


@jit
def _find_nil_opponent(table: PublicState) -> Seat:
    """Return an opponent of the seat on turn whose Nil is intact, or `NO_SEAT`."""
    side, nil_seat = get_side(table, table.turn), NO_SEAT
    for seat in range(table.rules.seats):
        nil_seat = seat if is_on_nil(table, seat) & (get_side(table, seat) != side) else nil_seat
    return nil_seat


@jit
def _is_yet_to_play(table: PublicState, seat: Seat) -> bool:
    """Return whether `seat` plays after the seat on turn in this trick."""
    steps = seat - table.turn + (table.rules.seats if seat < table.turn else 0)
    return 0 < steps < table.rules.seats - table.trick_size


@jit
def _should_win_tricks(table: PublicState, tricks_left: int) -> bool:
    """Return whether the contract needs tricks, bags are free, or a set is within reach."""
    seat, rules = table.turn, table.rules
    has_number_bid = table.bids[seat] > 0
    if count_tricks_needed(table, seat) > 0:
        if has_number_bid or rules.failed_nil_tricks == NIL_TRICKS_CONTRACT:
            return True
    elif not has_number_bid and rules.failed_nil_tricks == NIL_TRICKS_IGNORED:
        return True
    if not rules.bag_penalty or rules.bag_cost <= 1:  # A bag also scores 1 point.
        return True
    bag_budget = _SET_BAG_BUDGET if rules.sides == 2 else 0  # A third side shares a set's gain.
    for steps in range(1, rules.sides):
        opponent = get_seat_after(table, seat, steps)
        tricks_needed = count_tricks_needed(table, opponent)
        score_if_made = table.scores[get_side(table, opponent)] + TRICK_POINTS * get_contract(
            table, opponent
        )
        bag_count = tricks_left - tricks_needed
        saves_game = (score_if_made >= rules.target) & (bag_count <= _SAVING_SET_MAX_BAGS)
        is_affordable = saves_game | (bag_count * rules.bag_cost <= bag_budget)
        if tricks_needed > 0 and bag_count >= 0 and is_affordable:
            return True
    return False


@jit
def _choose_lead_to_win(table: PublicState, hand: CardSet, legal: CardSet, unseen: CardSet) -> Card:
    partner = get_partner(table, table.turn)
    opponent_ruffs = partner_ruffs = 0
    for steps in range(1, table.rules.seats):
        other = get_seat_after(table, table.turn, steps)
        ruffs = table.void_masks[other] if unseen & ALL_SPADES & ~table.void_masks[other] else 0
        partner_ruffs |= ruffs if other == partner else 0
        opponent_ruffs |= 0 if other == partner else ruffs
    return choose_winning_lead(legal, hand, unseen, opponent_ruffs, partner_ruffs)


@jit
def _get_threats(table: PublicState, unseen: CardSet) -> CardSet:
    """Return the unseen cards that later opponents may play: the suit led, or spades if void."""
    threats, led_suit_cards = 0, SUITS[table.led_suit]
    for steps in range(1, table.rules.seats - table.trick_size):
        void_mask = table.void_masks[get_seat_after(table, table.turn, steps)]
        playable = ALL_SPADES if void_mask & led_suit_cards else led_suit_cards
        threats |= playable & ~void_mask if steps != table.rules.sides else 0
    return threats & unseen


@jit
def _choose_follow_to_win(table: PublicState, legal: CardSet, unseen: CardSet) -> Card:
    beating, led_suit_cards = get_cards_beating(table.best_card), SUITS[table.led_suit]
    winners = legal & beating
    if not winners:
        return choose_least_useful_card(legal, unseen)
    partner, threats = get_partner(table, table.turn), _get_threats(table, unseen) & beating
    ruff_expected = threats & ~led_suit_cards
    if table.best_seat == partner and (
        popcount(threats) <= 1 or (ruff_expected and legal & led_suit_cards)
    ):
        return choose_least_useful_card(legal, unseen)
    sure_winners = winners & -1 << msb(threats) + 1
    if sure_winners:
        return lsb(sure_winners)
    if ruff_expected or not legal & led_suit_cards:
        return lsb(winners)
    # Second hand low, third hand high.
    return lsb(legal) if _is_yet_to_play(table, partner) else msb(winners)


@jit
def _choose_duck(table: PublicState, legal: CardSet, unseen: CardSet) -> Card:
    """Return the most dangerous card that loses the trick.

    If every card wins so far, return the highest, or the lowest if a Nil may yet be overtaken.
    """
    losers = legal & ~get_cards_beating(table.best_card)
    if losers:
        return choose_most_dangerous_card(losers, unseen)
    is_last = table.trick_size == table.rules.seats - 1
    return msb(legal) if is_last or table.bids[table.turn] > 0 else lsb(legal)


@jit
def _choose_nil_cover(table: PublicState, legal: CardSet, unseen: CardSet) -> Card:
    """Return the card that protects the partner's Nil, or `NO_CARD` to play for the contract."""
    partner, led_suit_cards = get_partner(table, table.turn), SUITS[table.led_suit]
    beating = get_cards_beating(table.best_card)
    winners = legal & beating
    if not winners:
        return choose_least_useful_card(legal, unseen)  # Keeps high cards for covering.
    if table.best_seat == partner:
        return lsb(winners)
    if (
        _is_yet_to_play(table, partner)
        and unseen & beating & led_suit_cards & ~table.void_masks[partner]
    ):
        return msb(winners) if legal & led_suit_cards else lsb(winners)
    return (
        NO_CARD
        if count_tricks_needed(table, table.turn) > 0
        else choose_least_useful_card(legal, unseen)
    )


@jit
def _choose_nil_attack(table: PublicState, legal: CardSet, unseen: CardSet, nil_seat: Seat) -> Card:
    """Return a card that leaves the trick to the Nil bidder `nil_seat`, or else `NO_CARD`."""
    if table.best_seat == nil_seat:
        return _choose_duck(table, legal, unseen)
    beating = get_cards_beating(table.best_card)
    nil_cards = unseen & SUITS[table.led_suit] & ~table.void_masks[nil_seat]
    if (
        _is_yet_to_play(table, nil_seat)
        and nil_cards & beating
        and popcount(nil_cards & ~beating) <= 4
    ):
        return (
            choose_most_dangerous_card(legal & ~beating, unseen) if legal & ~beating else lsb(legal)
        )
    return NO_CARD


@jit
def _choose_lead(table: PublicState, hand: CardSet, legal: CardSet, unseen: CardSet) -> Card:
    partner, nil_seat = get_partner(table, table.turn), _find_nil_opponent(table)
    if is_on_nil(table, table.turn):
        return choose_losing_lead(legal, unseen)
    if is_on_nil(table, partner):
        return choose_covering_lead(legal, unseen, table.void_masks[partner])
    if nil_seat != NO_SEAT:
        return choose_attacking_lead(
            legal,
            unseen,
            table.void_masks[nil_seat],
            table.void_masks[get_partner(table, nil_seat)],
        )
    if _should_win_tricks(table, popcount(hand)):
        return _choose_lead_to_win(table, hand, legal, unseen)
    return choose_losing_lead(legal, unseen)


@jit
def _choose_follow(table: PublicState, hand: CardSet, legal: CardSet, unseen: CardSet) -> Card:
    if not is_on_nil(table, table.turn):
        card, nil_seat = NO_CARD, _find_nil_opponent(table)
        if is_on_nil(table, get_partner(table, table.turn)):
            card = _choose_nil_cover(table, legal, unseen)
        if card == NO_CARD and nil_seat != NO_SEAT:
            card = _choose_nil_attack(table, legal, unseen, nil_seat)
        if card != NO_CARD:
            return card
        if _should_win_tricks(table, popcount(hand)):
            return _choose_follow_to_win(table, legal, unseen)
    return _choose_duck(table, legal, unseen)


@jit
def choose_card(table: PublicState, hand: CardSet, unseen: CardSet) -> Card:
    """Return the card that the seat on turn plays. `unseen` is what other seats may hold."""
    legal = get_legal_cards(table, hand)
    if legal & (legal - 1) == 0:
        return lsb(legal)
    if table.trick_size == 0:
        return _choose_lead(table, hand, legal, unseen)
    return _choose_follow(table, hand, legal, unseen)
