"""Game records: JSON Lines, one game per line. Reading validates a game by replaying it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
from pydantic import Field, StrictInt

from spades_agents.arena.game_loop import HAND_RECORD, MAX_ACTIONS, HandRecord
from spades_agents.arena.outputs import open_output
from spades_agents.formats import StoredFormat
from spades_env.engine.actions import ACTION_NAMES, Action, parse_action
from spades_env.engine.cards import CARD_NAMES, format_cards
from spades_env.engine.dealing import create_games
from spades_env.engine.legality import describe_illegal_action, is_legal
from spades_env.engine.state import MAX_SEATS, MAX_SIDES, NO_SIDE, GameState, Phase, Side
from spades_env.engine.transitions import apply_action
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.reset_options import ResetOptions
from spades_env.rules import Rules
from spades_env.validation import Settings

RECORD_FORMAT = StoredFormat("game record")
MAX_LINE_BYTES = 1 << 23
_ACTIONS_BY_NAME = {str(name): action for action, name in enumerate(ACTION_NAMES)}


class _StoredHand(Settings):
    dealer: StrictInt
    deal: Any = None
    stock: Any = None
    actions: list[Any] = Field(max_length=MAX_ACTIONS)
    scores: list[StrictInt] | None = Field(default=None, max_length=MAX_SIDES)
    bags: list[StrictInt] | None = Field(default=None, max_length=MAX_SIDES)


class _StoredGame(Settings):
    version: StrictInt
    rules: Rules
    players: list[str] = Field(max_length=MAX_SEATS)
    hands: list[_StoredHand] = Field(min_length=1, fail_fast=True)
    winner: StrictInt | None = None


@dataclass(frozen=True, eq=False)
class RecordedGame:
    """A game from a record, validated by the engine."""

    rules: Rules
    players: list[str]
    """The agent name of each seat."""
    hands: np.ndarray
    """Shape (hand_count,): `HAND_RECORD` records."""
    scores: list[int]
    """The final score of each side."""
    winner: Side | None
    """None if the game was truncated."""


def open_record(path: str | Path | None) -> AbstractContextManager[BinaryIO]:
    """Open `path` for writing with `open_output`, so that it replaces only a game record."""
    return open_output(path, "a game record", _is_record)


def encode_games(hand_batches: list[np.ndarray], player_names: np.ndarray, rules: Rules) -> bytes:
    """Encode a batch of games as the lines of a record.

    Args:
        hand_batches: Every array that `play_hands` yielded, in order.
        player_names: Shape (game_count, players): the agent name of each seat.
        rules: The rules of all the games.
    """
    hands = np.concatenate(hand_batches, dtype=HAND_RECORD)
    hands = hands.take(np.argsort(hands["row"], kind="stable"))
    final_states = hands["dealt"].copy()
    _apply_hand_actions(final_states, hands)
    offsets = np.searchsorted(hands["row"], np.arange(len(player_names) + 1))
    lines = []
    for names, (start, stop) in zip(player_names.tolist(), pairwise(offsets), strict=True):
        game = {
            "version": RECORD_FORMAT.version,
            "rules": rules.to_compact_dict(),
            "players": names,
            "hands": [
                _encode_hand(hands[index], final_states[index], rules)
                for index in range(start, stop)
            ],
            "winner": _get_winner(final_states[stop - 1]),
        }
        lines.append(orjson.dumps(game, option=orjson.OPT_APPEND_NEWLINE))
    return b"".join(lines)


def read_games(path: str | Path) -> Iterator[RecordedGame]:
    """Yield the games of the record at `path`, reading and validating one line at a time.

    Raises:
        SpadesError: If a line is invalid or from a newer release. The message gives its number.
        OSError: If the file cannot be read.
    """
    with Path(path).open("rb") as file:
        for line_number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            try:
                if len(line) == MAX_LINE_BYTES:
                    raise SpadesError(f"a line must be at most {MAX_LINE_BYTES >> 20} MB long")
                if text := line.decode("utf-8-sig").strip():
                    yield _replay_game(_parse_game(text))
            except (SpadesError, UnicodeDecodeError) as error:
                raise SpadesError(f"{path}, line {line_number}: {error}") from None


def _is_record(file: BinaryIO) -> bool:
    try:
        first_game = orjson.loads(file.readline(MAX_LINE_BYTES).decode("utf-8-sig"))
    except ValueError:
        return False
    return isinstance(first_game, dict) and first_game.keys() >= {"version", "players", "hands"}


def _encode_hand(hand: HandRecord, final_state: GameState, rules: Rules) -> dict[str, Any]:
    dealt = hand["dealt"]
    deal: dict[str, Any] = (
        {"stock": [CARD_NAMES[card] for card in dealt["stock"].tolist()]}
        if rules.players == 2
        else {"deal": [format_cards(cards) for cards in dealt["hands"][: rules.players].tolist()]}
    )
    return {
        "dealer": int(dealt["table"]["dealer"]),
        **deal,
        "actions": [ACTION_NAMES[action] for action in hand["actions"][: hand["length"]].tolist()],
        "scores": final_state["table"]["scores"][: rules.sides].tolist(),
    }


def _get_winner(game: GameState) -> Side | None:
    return None if game["winner"] == NO_SIDE else int(game["winner"])


def _parse_game(text: str) -> _StoredGame:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise SpadesError(
            f"not JSON: {error.msg}, at column {error.colno}. Each line must hold one whole game"
        ) from None
    if not isinstance(document, dict) or "version" not in document:
        raise SpadesError("not a game record: expected a JSON object with a version")
    return _StoredGame.parse(RECORD_FORMAT.upgrade(document))


def _replay_game(stored: _StoredGame) -> RecordedGame:
    if len(stored.players) != stored.rules.players:
        raise SpadesError(
            f"players: expected {stored.rules.players} names, not {len(stored.players)}"
        )
    games = create_games(stored.rules.to_record(), np.zeros(1, np.int64))
    hands = np.zeros(len(stored.hands), HAND_RECORD)
    for index, stored_hand in enumerate(stored.hands):
        try:
            _replay_hand(stored_hand, games, hands[index : index + 1])
        except SpadesError as error:
            raise SpadesError(f"hand {index + 1}: {error}") from None
    winner = _get_winner(games[0])
    if "winner" in stored.model_fields_set and stored.winner != winner:
        outcome = "the game is not over" if winner is None else f"side {winner} won"
        raise SpadesError(f"winner: the hands show that {outcome}")
    scores = games["table"]["scores"][0, : stored.rules.sides].tolist()
    return RecordedGame(stored.rules, stored.players, hands, scores, winner)


def _replay_hand(stored: _StoredHand, games: np.ndarray, hands: np.ndarray) -> None:
    """Play `stored` as the next hand of `games`, and write it to `hands`. Both have shape (1,)."""
    game, table = games[0], games[0]["table"]
    if game["winner"] != NO_SIDE:
        raise SpadesError("the game was already over")
    next_dealer = (table["dealer"] + 1) % table["rules"]["seats"]
    if game["hands_played"] and stored.dealer != next_dealer:
        raise SpadesError(f"dealer: expected seat {next_dealer}, not {stored.dealer}")
    if stored.deal is None and stored.stock is None:
        raise SpadesError("deal or stock is required")
    options = {"dealer": stored.dealer, "deal": stored.deal, "stock": stored.stock}
    ResetOptions.parse(options | {"tiebreak": bool(table["tiebreak"])}).apply_to(games)

    actions = _parse_actions(stored.actions)
    hands["dealt"], hands["length"] = games, len(actions)
    hands["actions"][0, : len(actions)] = actions
    if (index := _apply_hand_actions(games, hands)) < len(actions):
        reason = describe_illegal_action(table, int(game["hands"][table["turn"]]), actions[index])
        raise SpadesError(f"move {index + 1}, by seat {table['turn']}: {reason}")
    if table["phase"] < Phase.HAND_OVER:
        raise SpadesError("the actions stop before the hand is over")
    for name, stated in (("scores", stored.scores), ("bags", stored.bags)):
        replayed = table[name][: table["rules"]["sides"]].tolist()
        if stated is not None and stated != replayed:
            raise SpadesError(
                f"{name}: the actions give {replayed}, not {stated}. They are totals by side, "
                "from 0 before the first hand, under the game's rules"
            )


def _parse_actions(names: list[Any]) -> list[Action]:
    """Apply `parse_action` to each of `names`, with a fast path for canonical spellings."""
    try:
        return [_ACTIONS_BY_NAME[str(name)] for name in names]
    except KeyError:
        return [parse_action(name) for name in names]


@jit
def _apply_hand_actions(games: np.ndarray, hands: np.ndarray) -> int:
    """Apply each hand's actions to its game. Return an illegal action's index, or MAX_ACTIONS."""
    for row in range(len(games)):
        game, hand = games[row], hands[row]
        for index in range(hand.length):
            action = hand.actions[index] + 0
            if not is_legal(game.table, game.hands[game.table.turn], action):
                return index
            apply_action(game, action)
    return MAX_ACTIONS
