"""Samples determinizations: games whose hidden cards fit one seat's information state.

Every deal that the rules allow is equally likely. The sampler counts the ways to deal the
remaining cards for every vector of the holders' free slots, and then deals card by card in
proportion to those counts.

A holder is a seat, or index `rules.seats` for the cards that no seat holds.
"""

import numpy as np

from spades_env.engine.cards import ALL_SPADES, NO_CARD, CardSet, get_nth_card, list_cards
from spades_env.engine.deduction import get_played_cards
from spades_env.engine.prng import derive_seed, draw_integer
from spades_env.engine.state import (
    MAX_PASSED,
    MAX_SEATS,
    NO_BID,
    GameState,
    InformationState,
    Phase,
    Seat,
    get_partner,
)
from spades_env.engine.transitions import record_pass
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit, jit_inline
from spades_env.jit.intrinsics import popcount

# Indices into a game's seed. Dealing uses the non-negative ones, and restarting -2.
_HANDS_SEED_INDEX, _PASSES_SEED_INDEX, _DRAW_SEED_INDEX = -3, -4, -5
_SUIT_COUNT_UNKNOWN = -1


@jit
def get_allowed_cards(info_state: InformationState, holder: int, unseen: CardSet) -> CardSet:
    """Return the `unseen` cards that `holder` can have, given its voids and the passed cards."""
    table = info_state.table
    if holder != get_partner(table, info_state.seat):
        for index in range(MAX_PASSED):
            if info_state.given[index] != NO_CARD:
                unseen &= ~(1 << info_state.given[index])
    return unseen & ~table.void_masks[holder] if holder < table.rules.seats else unseen


def determinize_games(games: np.ndarray, info_state: InformationState) -> None:
    """Overwrite the first hand of each of `games` with a determinization of `info_state`.

    Args:
        games: New `GAME_STATE` records with the rules of `info_state`. A game's result depends
            only on `info_state` and its own seed.
        info_state: One record, of the seat on turn, as `read_view` validates it.
    """
    table, observer = info_state["table"], int(info_state["seat"])
    seat_count, offer = int(table["rules"]["seats"]), int(info_state["offer"])
    seen = int(table["played"] | info_state["hand"] | info_state["discarded"])
    unseen = int(table["rules"]["deck"]) & ~seen & ~(0 if offer == NO_CARD else 1 << offer)
    passers = _list_passers(info_state)

    games["table"] = table
    holdings = _sample_holdings(info_state, unseen, passers, games["seed"].copy())
    holdings[:, observer] |= info_state["hand"]
    games["hands"][:, :seat_count] = holdings[:, :seat_count]
    games["stock"] = 0
    if seat_count == 2:
        games["discarded"][:, observer] = info_state["discarded"]
        _sample_draw(games, observer, offer, holdings[:, seat_count].copy())
    if passers:
        _sample_passes(games, np.array(passers))
        games["given"][:, get_partner(table, observer)] = info_state["received"]
        games["given"][:, observer] = info_state["given"]


def _list_passers(info_state: InformationState) -> list[Seat]:
    """Return the seat that passed each card so far, in order."""
    [table] = np.array([info_state["table"]])
    pass_count, table["passes"], passers = int(table["passes"]), -1, []
    for _ in range(pass_count):
        record_pass(table)
        passers.append(int(table["turn"]))
    return passers


def _sample_holdings(
    info_state: InformationState, unseen: CardSet, passers: list[Seat], seeds: np.ndarray
) -> np.ndarray:
    """Return the `unseen` cards of each holder, shape (seed_count, holder_count)."""
    table, observer = info_state["table"], int(info_state["seat"])
    seat_count = int(table["rules"]["seats"])
    sizes = np.zeros(seat_count + 1, np.int64)
    side_suit_counts = np.full(seat_count + 1, _SUIT_COUNT_UNKNOWN)
    for seat in range(seat_count):
        played = int(get_played_cards(table, seat))
        sizes[seat] = int(table["rules"]["hand_size"]) - played.bit_count()
        sizes[seat] += passers.count(get_partner(table, seat)) - passers.count(seat)
        if int(table["phase"]) == Phase.DRAWING:  # The dealer draws second.
            sizes[seat] = (int(table["draws"]) + (seat != table["dealer"])) // 2
        if table["rules"]["mirrors"] and table["bids"][seat] != NO_BID:
            spade_count = int(table["bids"][seat]) - (played & ALL_SPADES).bit_count()
            side_suit_counts[seat] = sizes[seat] - spade_count
    sizes[observer] -= int(info_state["hand"]).bit_count()  # 0 unless its cards are face down.
    sizes[seat_count] = unseen.bit_count() - sizes.sum()

    allowed = [get_allowed_cards(info_state, holder, unseen) for holder in range(len(sizes))]
    strides = np.cumprod([1, *(sizes + 1)])
    holders = np.array([sizes, strides[:-1], allowed, side_suit_counts])
    cards, deal_counts = np.array(list_cards(unseen), np.int64), np.zeros(strides[-1])
    _count_deals(holders, cards, deal_counts, np.zeros_like(sizes))
    if not deal_counts[-1]:
        raise SpadesError("the unseen cards cannot be dealt to fit the view")
    holdings = np.zeros((len(seeds), len(sizes)), np.int64)
    _deal_cards(holders, cards, deal_counts, seeds, holdings)
    return holdings


@jit_inline
def _can_take(holders: np.ndarray, holder: int, slot_count: int, card: int) -> bool:
    """Return whether `holder` may take `card` into the last of `slot_count` free slots.

    Cards are dealt from the highest down, so a holder's side suits fill its first slots.
    """
    allowed, side_suit_count = holders[2, holder], holders[3, holder]
    is_spade = ALL_SPADES >> card & 1 == 1
    fits_bid = side_suit_count == _SUIT_COUNT_UNKNOWN or is_spade == (slot_count > side_suit_count)
    return slot_count > 0 and allowed >> card & 1 == 1 and fits_bid


@jit_inline
def _count_deals(
    holders: np.ndarray, cards: np.ndarray, deal_counts: np.ndarray, slot_counts: np.ndarray
) -> None:
    """Count the ways to fill each vector of free slots with as many of the lowest `cards`.

    Args:
        holders: Shape (4, holder_count): each holder's size, stride, allowed cards, and the
            number of its cards that are not spades.
        cards: In ascending order.
        deal_counts: Zeros, which receive the count of each vector at its product with the strides.
        slot_counts: Scratch zeros, shape (holder_count,).
    """
    deal_counts[0], card_count = 1.0, 0
    for index in range(1, len(deal_counts)):
        holder = 0
        while slot_counts[holder] == holders[0, holder]:  # Increments a mixed-radix number.
            card_count -= slot_counts[holder]
            slot_counts[holder] = 0
            holder += 1
        slot_counts[holder] += 1
        card_count += 1
        for holder in range(len(slot_counts)):
            if _can_take(holders, holder, slot_counts[holder], cards[card_count - 1]):
                deal_counts[index] += deal_counts[index - holders[1, holder]]


@jit_inline
def _deal_cards(
    holders: np.ndarray,
    cards: np.ndarray,
    deal_counts: np.ndarray,
    seeds: np.ndarray,
    holdings: np.ndarray,
) -> None:
    """Write a uniformly random one of the deals that `_count_deals` counted for each seed."""
    for row in range(len(seeds)):
        seed, index = derive_seed(seeds[row], _HANDS_SEED_INDEX), len(deal_counts) - 1
        for card_index in range(len(cards) - 1, -1, -1):
            card, recipient = cards[card_index], 0
            remainder = derive_seed(seed, card) / 2.0**63 * deal_counts[index]
            for holder in range(holders.shape[1]):
                slot_count = holders[0, holder] - popcount(holdings[row, holder])
                if remainder >= 0 and _can_take(holders, holder, slot_count, card):
                    deal_count = deal_counts[index - holders[1, holder]]
                    recipient = holder if deal_count else recipient
                    remainder -= deal_count
            holdings[row, recipient] |= 1 << card
            index -= holders[1, recipient]


@jit
def _draw_card(cards: CardSet, game: GameState, stream_index: int, index: int) -> int:
    seed = derive_seed(game.seed, stream_index)
    return get_nth_card(cards, draw_integer(popcount(cards), seed, index))


@jit_inline
def _sample_draw(games: np.ndarray, observer: Seat, offer: int, undealt: np.ndarray) -> None:
    """Split each game's `undealt` cards into the opponent's discards and the rest of the stock."""
    for row in range(len(games)):
        game, cards, index = games[row], undealt[row], 2 * games[row].table.draws
        if offer != NO_CARD:
            game.stock[index] = offer
            index += 1
        while cards:
            card = _draw_card(cards, game, _DRAW_SEED_INDEX, popcount(cards))
            cards ^= 1 << card
            if index < len(game.stock):
                game.stock[index] = card
                index += 1
            else:
                game.discarded[1 - observer] |= 1 << card


@jit
def _sample_passes(games: np.ndarray, passers: np.ndarray) -> None:
    """Fill `given` by undoing each pass, from the last, with a random card of its recipient."""
    hands, given_counts = np.zeros(MAX_SEATS, np.int64), np.zeros(MAX_SEATS, np.int64)
    for game in games:
        for seat in range(game.table.rules.seats):
            hands[seat] = game.hands[seat] | get_played_cards(game.table, seat)
        for seat in passers:
            given_counts[seat] += 1
        for index in range(len(passers) - 1, -1, -1):
            seat, recipient = passers[index], get_partner(game.table, passers[index])
            card = _draw_card(hands[recipient], game, _PASSES_SEED_INDEX, index)
            hands[recipient] ^= 1 << card
            hands[seat] ^= 1 << card
            given_counts[seat] -= 1
            game.given[seat, given_counts[seat]] = card
