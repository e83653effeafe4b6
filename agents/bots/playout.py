"""Playouts: completing a hand with `normal` in every seat."""

from spades_agents.bots.normal.card_play import choose_card
from spades_agents.bots.normal.policy import choose_normal_action, get_unseen_cards
from spades_env.engine.actions import Action
from spades_env.engine.cards import CardSet
from spades_env.engine.dealing import get_offer
from spades_env.engine.state import GameState, Phase
from spades_env.engine.transitions import apply_action, play_card
from spades_env.jit.decorators import jit


@jit
def _get_discards(game: GameState) -> CardSet:
    return game.discarded[game.table.turn] if game.table.rules.seats == 2 else 0


@jit
def choose_playout_action(game: GameState) -> Action:
    """Return the action of `normal` for the seat on turn."""
    table = game.table
    return choose_normal_action(table, game.hands[table.turn], _get_discards(game), get_offer(game))


@jit
def play_out(game: GameState) -> None:
    """Play until the hand is scored, with `normal` in every seat. Callable from Numba code.

    No seat uses another seat's hidden cards. The next hand is not dealt.

    Args:
        game: One `GAME_STATE` record, in any phase. It is modified in place.
    """
    table = game.table
    while table.phase < Phase.PLAYING:
        apply_action(game, choose_playout_action(game))
    while table.phase == Phase.PLAYING:
        hand = game.hands[table.turn]
        play_card(
            game, choose_card(table, hand, get_unseen_cards(table, hand, _get_discards(game)))
        )
