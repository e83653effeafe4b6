"""State transitions for legal actions.

The `record_` functions modify only the public state, so they can also replay a view. No function
validates its input: call `is_legal` first for any action that comes from outside.
"""

from spades_env.engine.actions import BLIND_NIL, KEEP, LOOK, Action, action_to_bid, action_to_card
from spades_env.engine.cards import (
    CLUBS,
    DIAMONDS,
    HEARTS,
    NO_CARD,
    SPADES,
    SUITS,
    Card,
    get_cards_beating,
    get_suit,
)
from spades_env.engine.scoring import finish_hand
from spades_env.engine.state import (
    PASS_SIZE,
    GameState,
    Phase,
    PublicState,
    get_partner,
    get_seat_after,
)
from spades_env.jit.decorators import jit


@jit
def record_draw(table: PublicState) -> None:
    table.draws += 1
    table.turn = get_seat_after(table, table.turn, 1)
    if table.draws == 2 * table.rules.hand_size:
        table.phase = Phase.BIDDING


@jit
def _advance_after_bidding(table: PublicState) -> None:
    """Give the turn to the next seat that must pass a card, or else to the opening leader."""
    passes = table.passes + 0  # `+ 0` widens int8 to int64.
    for index in range(table.rules.seats if table.rules.blind_nil_pass else 0):
        seat = get_seat_after(table, table.dealer, index + 1)
        if table.blind[seat]:
            if passes < 2 * PASS_SIZE:
                table.phase = Phase.PASSING
                table.turn = seat if passes < PASS_SIZE else get_partner(table, seat)
                return
            passes -= 2 * PASS_SIZE
    table.phase = Phase.PLAYING
    table.turn = get_seat_after(table, table.dealer, 1)


@jit
def record_bid(table: PublicState, action: Action) -> None:
    """Record a bid, `BLIND_NIL` or `LOOK` by the seat on turn."""
    seat = table.turn
    table.face_down[seat] = False
    if action == LOOK:
        return
    table.blind[seat] = action == BLIND_NIL
    table.bids[seat] = 0 if action == BLIND_NIL else action_to_bid(action)
    if seat == table.dealer:
        _advance_after_bidding(table)
    else:
        table.turn = get_seat_after(table, seat, 1)


@jit
def record_pass(table: PublicState) -> None:
    table.passes += 1
    _advance_after_bidding(table)


@jit
def record_card(table: PublicState, card: Card) -> None:
    """Record `card` and any void that it reveals, and award the trick if it is complete."""
    seat, suit = table.turn, get_suit(card)
    table.plays[table.play_count] = card
    table.players[table.play_count] = seat
    table.play_count += 1
    table.played |= 1 << card
    if table.trick_size == 0:
        table.led_suit, table.best_card, table.best_seat = suit, card, seat
        if suit == SPADES and not table.spades_broken:  # Legal only with nothing but spades.
            table.void_masks[seat] |= SUITS[CLUBS] | SUITS[DIAMONDS] | SUITS[HEARTS]
    else:
        if suit != table.led_suit:
            table.void_masks[seat] |= SUITS[table.led_suit]
            table.spades_broken |= suit == SPADES
        if get_cards_beating(table.best_card) >> card & 1:
            table.best_card, table.best_seat = card, seat
    table.trick_size += 1
    if table.trick_size == table.rules.seats:
        table.tricks[table.best_seat] += 1
        table.trick_size, table.turn = 0, table.best_seat
    else:
        table.turn = get_seat_after(table, seat, 1)


@jit
def play_card(game: GameState, card: Card) -> None:
    """Play `card` for the seat on turn. The last card scores the hand, but does not deal."""
    table = game.table
    game.hands[table.turn] &= ~(1 << card)
    record_card(table, card)
    if table.play_count == table.rules.seats * table.rules.hand_size:
        finish_hand(game, table)


@jit
def _draw_card(game: GameState, keep: bool) -> None:
    table, top_index = game.table, 2 * game.table.draws
    game.hands[table.turn] |= 1 << game.stock[top_index if keep else top_index + 1]
    game.discarded[table.turn] |= 1 << game.stock[top_index + 1 if keep else top_index]
    record_draw(table)


@jit
def _pass_card(game: GameState, card: Card) -> None:
    seat, index = game.table.turn, 0
    game.hands[seat] &= ~(1 << card)
    game.hands[get_partner(game.table, seat)] |= 1 << card
    while game.given[seat, index] != NO_CARD:
        index += 1
    game.given[seat, index] = card
    record_pass(game.table)


@jit
def apply_action(game: GameState, action: Action) -> None:
    """Apply a legal `action` of the seat on turn to `game`, in place."""
    table = game.table
    if table.phase == Phase.PLAYING:
        play_card(game, action_to_card(action, table.rules.deuce_high))
    elif table.phase == Phase.BIDDING:
        record_bid(table, action)
    elif table.phase == Phase.DRAWING:
        _draw_card(game, action == KEEP)
    else:
        _pass_card(game, action_to_card(action, table.rules.deuce_high))
