"""Formats a recorded game as text, trick by trick."""

from collections.abc import Iterator

import numpy as np

from spades_agents.arena.records import RecordedGame
from spades_env.engine.actions import ACTION_NAMES, BLIND_NIL, KEEP, LOOK, NIL
from spades_env.engine.cards import CARD_NAMES, format_cards
from spades_env.engine.state import GameState, Phase
from spades_env.engine.transitions import apply_action
from spades_env.rules import Rules

_BID_PHRASES = {NIL: "bids Nil", BLIND_NIL: "bids Blind Nil", LOOK: "looks"}


def format_transcript(recorded_game: RecordedGame) -> Iterator[str]:
    """Yield the lines of a transcript that shows every seat's cards."""
    rules = recorded_game.rules
    yield f"Rules: {format_rules(rules)}"
    for seat, name in enumerate(recorded_game.players):
        yield f"Seat {seat}, side {seat % rules.sides}: {escape_unprintable(name)}"
    for index, hand in enumerate(recorded_game.hands):
        game = recorded_game.hands["dealt"][index : index + 1].copy()[0]
        actions = hand["actions"][: hand["length"]]
        yield ""
        yield f"Hand {index + 1}, dealt by seat {game['table']['dealer']}"
        yield from (f"  {line}" for line in _format_hand(game, actions, rules))
    outcome = "Cut short" if recorded_game.winner is None else f"Side {recorded_game.winner} wins"
    yield ""
    yield f"{outcome}: {' to '.join(map(str, recorded_game.scores))}"


def format_rules(rules: Rules) -> str:
    """Format the settings as `name=value`, the syntax of `--set`."""
    return ", ".join(f"{name}={value}".lower() for name, value in rules.to_compact_dict().items())


def escape_unprintable(text: str) -> str:
    """Escape control characters, so that `text` cannot send commands to a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _format_hand(game: GameState, actions: np.ndarray, rules: Rules) -> Iterator[str]:
    table, cards_shown, trick = game["table"], False, []
    for action in actions.tolist():
        phase, seat, name = table["phase"], table["turn"], ACTION_NAMES[action]
        if phase != Phase.DRAWING and not cards_shown:
            cards_shown = True
            for holder, cards in enumerate(game["hands"][: rules.players].tolist()):
                yield f"Seat {holder} holds {' '.join(format_cards(cards))}"
        if phase == Phase.DRAWING:
            drawn = [CARD_NAMES[card] for card in game["stock"][2 * table["draws"] :][:2]]
            template = "keeps {}, discards {}" if action == KEEP else "discards {}, takes {}"
            yield f"Seat {seat} {template.format(*drawn)}"
        elif phase == Phase.BIDDING:
            yield f"Seat {seat} {_BID_PHRASES.get(action, f'bids {name}')}"
        elif phase == Phase.PASSING:
            yield f"Seat {seat} passes {name}"
        else:
            trick.append(f"{seat}:{name}")
        apply_action(game, action)
        if len(trick) == rules.players:
            trick_number = table["play_count"] // rules.players
            yield f"Trick {trick_number:>2}  {' '.join(trick)}  won by seat {table['best_seat']}"
            trick = []
    for side in range(rules.sides):
        tricks = " + ".join(map(str, table["tricks"][side : rules.players : rules.sides]))
        totals = f"total {table['scores'][side]}, bags {table['bags'][side]}"
        yield f"Side {side} took {tricks}: {game['points'][side]:+}, {totals}"
