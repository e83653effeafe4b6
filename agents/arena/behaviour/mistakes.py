"""Detection of mistakes: actions that the public state and the actor's hand show to be wrong.

Every function here may be called from a kernel.
"""

from spades_env.engine.actions import Action, action_to_bid, action_to_card
from spades_env.engine.cards import (
    ALL_SPADES,
    SPADES,
    SUITS,
    CardSet,
    get_cards_above,
    get_cards_beating,
    get_suit,
)
from spades_env.engine.legality import get_legal_bids, get_legal_cards
from spades_env.engine.scoring import (
    BIG_CONTRACT,
    BIG_CONTRACT_POINTS,
    TRICK_POINTS,
    count_tricks_needed,
    finish_hand,
    get_contract,
    get_nil_points,
)
from spades_env.engine.state import (
    GAME_STATE,
    NIL_TRICKS_CONTRACT,
    NIL_TRICKS_IGNORED,
    NO_BID,
    NO_SIDE,
    GameState,
    Phase,
    PublicState,
    Seat,
    get_partner,
    get_seat_after,
    get_side,
)
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import allocate_record, copy_record, msb

_WIN_VALUE = 1 << 40  # Above any score. A loss has the negative value.


@jit
def is_mistake(table: PublicState, hand: CardSet, action: Action) -> bool:
    """Whether a legal `action` of the seat on turn is a mistake. Some legal action is not one."""
    if table.phase == Phase.PLAYING:
        card = action_to_card(action, table.rules.deuce_high)
        return find_mistaken_cards(table, hand) >> card & 1 == 1
    bid = action_to_bid(action)
    if bid == NO_BID:
        return False
    return is_underbid(table, hand, bid) or is_dominated_last_bid(table, hand, bid)


@jit
def count_sure_tricks(table: PublicState, hand: CardSet) -> int:
    """Return the tricks that the spades of `hand` take however the cards lie and are played.

    Each higher spade outside `hand` can beat one of them. Undealt spades count as outside.
    """
    spades = table.rules.deck & ALL_SPADES & ~table.played
    surplus = sure_count = 0
    while spades & hand:
        top_spade = 1 << msb(spades)
        surplus += 1 if hand & top_spade else -1
        sure_count = max(sure_count, surplus)
        spades ^= top_spade
    return sure_count


@jit
def count_remaining_tricks(table: PublicState) -> int:
    """Return the tricks that are still to be won, including the current one."""
    return table.rules.hand_size - table.play_count // table.rules.seats


@jit
def is_underbid(table: PublicState, hand: CardSet, bid: int) -> bool:
    """Whether `bid` is Nil with a sure trick, or leaves the contract below the sure tricks."""
    sure_count = count_sure_tricks(table, hand)
    if bid == 0:
        can_pass_cards = table.rules.blind_nil_pass and table.blind[get_partner(table, table.turn)]
        return sure_count > 0 and not can_pass_cards
    if table.rules.ten_for_two_hundred:  # A larger contract scores no more.
        sure_count = min(sure_count, BIG_CONTRACT)
    return get_contract(table, table.turn) + bid < sure_count


@jit
def is_dominated_last_bid(table: PublicState, hand: CardSet, bid: int) -> bool:
    """Whether `bid` is a number bid of the last bidder that a higher legal bid dominates."""
    if table.turn != table.dealer or bid == 0:
        return False
    for higher_bid in range(bid + 1, msb(get_legal_bids(table, hand)) + 1):
        if _is_dominant_bid(table, higher_bid, bid):
            return True
    return False


@jit
def _is_dominant_bid(table: PublicState, bid: int, other_bid: int) -> bool:
    """Whether `bid` is no worse in any split of the tricks, and changes the game result in one.

    Where the game continues after both bids, they are compared by score.
    """
    outcome = allocate_record(GAME_STATE)
    copy_record(outcome.table, table)
    outcome.hands_played = 0
    outcome.table.tricks[0] = table.rules.hand_size
    improves_result = False
    while True:
        value = _evaluate_bid(outcome, table, bid)
        other_value = _evaluate_bid(outcome, table, other_bid)
        if value < other_value:
            return False
        improves_result |= value - other_value > _WIN_VALUE // 2
        if not _advance_trick_split(outcome.table):
            return improves_result


@jit
def _evaluate_bid(outcome: GameState, table: PublicState, bid: int) -> int:
    """Score `bid` with the tricks in `outcome`. Returns ±`_WIN_VALUE`, or else the side's score."""
    side = get_side(table, table.turn)
    outcome.table.bids[table.turn] = bid
    finish_hand(outcome, table)
    if outcome.winner == NO_SIDE:
        return outcome.table.scores[side] + 0
    return _WIN_VALUE if outcome.winner == side else -_WIN_VALUE


@jit
def _advance_trick_split(table: PublicState) -> bool:
    """Step `table.tricks` to the next composition in colexicographic order, if there is one.

    If both partners bid a number, only their total matters, so the lower seat takes all of it.
    """
    seat = 0
    while table.tricks[seat] == 0:
        seat += 1
    for next_seat in range(seat + 1, table.rules.seats):
        partner = get_partner(table, next_seat)
        if partner >= next_seat or table.bids[next_seat] == 0 or table.bids[partner] == 0:
            trick_count = table.tricks[seat] + 0
            table.tricks[seat] = 0
            table.tricks[0] = trick_count - 1
            table.tricks[next_seat] += 1
            return True
    return False


@jit
def find_mistaken_cards(table: PublicState, hand: CardSet) -> CardSet:
    """Return the legal cards that are mistakes for the seat on turn. They are never all of them."""
    cards = get_legal_cards(table, hand)
    if may_trump_partners_winner(table, hand):
        return cards & ALL_SPADES
    if table.trick_size != table.rules.seats - 1:
        return 0
    winning_cards = cards & get_cards_beating(table.best_card)
    if not winning_cards or winning_cards == cards:
        return 0
    if must_set_opponents_nil(table) or must_duck_for_own_nil(table, hand):
        return winning_cards
    return cards & ~winning_cards if must_cover_partners_nil(table) else 0


@jit
def may_trump_partners_winner(table: PublicState, hand: CardSet) -> bool:
    """Whether the seat may trump or discard on a trick that its partner, not on Nil, will win.

    The partner wins if no seat is left to play, or if its card is the highest unplayed one of the
    suit led and no seat left to play has shown a void in that suit.
    """
    partner = get_partner(table, table.turn)
    if not table.trick_size or table.best_seat != partner or table.bids[partner] == 0:
        return False
    cards = get_legal_cards(table, hand)
    if get_suit(table.best_card) == SPADES or not cards & ALL_SPADES or not cards & ~ALL_SPADES:
        return False
    unplayed = SUITS[table.led_suit] & table.rules.deck & ~table.played
    for offset in range(1, table.rules.seats - table.trick_size):
        possible_cards = unplayed & ~table.void_masks[get_seat_after(table, table.turn, offset)]
        if not possible_cards or possible_cards & get_cards_above(table.best_card):
            return False
    return True


@jit
def has_unbroken_nil(table: PublicState, seat: Seat) -> bool:
    return table.bids[seat] == 0 and table.tricks[seat] == 0


@jit
def must_set_opponents_nil(table: PublicState) -> bool:
    """Whether the last seat to play must leave the trick to an opponent's unbroken Nil."""
    nil_seat = table.best_seat
    return (
        has_unbroken_nil(table, nil_seat)
        and nil_seat != get_partner(table, table.turn)
        and _outweighs_contracts(table, nil_seat, table.turn)
    )


@jit
def must_duck_for_own_nil(table: PublicState, hand: CardSet) -> bool:
    """Whether the last seat to play must lose the trick, to keep a Nil that can still succeed."""
    return (
        has_unbroken_nil(table, table.turn)
        and not has_unbroken_nil(table, table.best_seat)
        and count_sure_tricks(table, hand) == 0
        and _outweighs_contracts(table, table.turn, table.best_seat)
    )


@jit
def must_cover_partners_nil(table: PublicState) -> bool:
    """Whether the last seat to play must take the trick from its partner's unbroken Nil."""
    rules, nil_seat = table.rules, table.best_seat
    if nil_seat != get_partner(table, table.turn) or not has_unbroken_nil(table, nil_seat):
        return False
    if has_unbroken_nil(table, table.turn):
        return False
    if rules.failed_nil_tricks == NIL_TRICKS_CONTRACT:  # Covering spends a winner on this trick.
        return _outweighs_contract(table, nil_seat, nil_seat)
    adds_bag = rules.failed_nil_tricks == NIL_TRICKS_IGNORED and rules.bag_penalty
    return not adds_bag or _get_nil_swing(table, nil_seat) > rules.bag_penalty_points


@jit
def _outweighs_contracts(table: PublicState, nil_seat: Seat, other_seat: Seat) -> bool:
    """Whether a Nil outweighs each contract that gains if it or `other_seat` takes the trick."""
    counts_nil_tricks = table.rules.failed_nil_tricks == NIL_TRICKS_CONTRACT
    return _outweighs_contract(table, nil_seat, other_seat) and (
        not counts_nil_tricks or _outweighs_contract(table, nil_seat, nil_seat)
    )


@jit
def _outweighs_contract(table: PublicState, nil_seat: Seat, seat: Seat) -> bool:
    """Whether `seat`'s contract is decided, or is worth less than a Nil and cannot end the game."""
    rules, contract = table.rules, get_contract(table, seat)
    if not 0 < count_tricks_needed(table, seat) <= count_remaining_tricks(table):
        return True
    is_big = rules.ten_for_two_hundred and contract >= BIG_CONTRACT
    made_points = BIG_CONTRACT_POINTS if is_big else TRICK_POINTS * contract
    score = table.scores[get_side(table, seat)]
    return (
        made_points + TRICK_POINTS * contract < _get_nil_swing(table, nil_seat)
        and score + made_points < rules.target
        and score - TRICK_POINTS * contract > rules.losing_score
        and not (rules.boston_wins and contract == rules.hand_size)
    )


@jit
def _get_nil_swing(table: PublicState, seat: Seat) -> int:
    """Return the points between the success and the failure of the unbroken Nil of `seat`."""
    partner = get_partner(table, seat)
    is_bonus_lost = (
        table.rules.double_nil and table.bids[partner] == 0 and table.tricks[partner] > 0
    )
    return get_nil_points(table, seat) * (1 if is_bonus_lost else 2)
