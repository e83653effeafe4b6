"""The format of a saved game."""

from pathlib import Path
from typing import Any

from pydantic import Field, StrictInt, StrictStr
from pydantic_core import from_json

from spades_agents.formats import StoredFormat
from spades_app.table.game import TableGame
from spades_app.table.levels import Level
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.validation import Settings

SAVE_FORMAT = StoredFormat("saved game")
MAX_SAVE_BYTES = 2_000_000


class Seating(Settings):
    """Who plays the other seats. The agent's name is not saved, so a file cannot select code."""

    level: Level = "hard"
    rule_based: bool = False
    """Whether the rule-based bots replace an agent that is incompatible with the rules."""


class SavedGame(Settings):
    """The JSON document, in the current version of `SAVE_FORMAT`."""

    version: int
    rules: dict[str, Any]
    seed: int = Field(ge=0, lt=2**63)
    seating: Seating
    hands: list[list[StrictStr | StrictInt]] = Field(min_length=1)
    """The actions of all seats, in one list per hand."""


def encode_save(game: TableGame, seating: Seating) -> bytes:
    saved_game = SavedGame(
        version=SAVE_FORMAT.version,
        rules=game.rules.to_compact_dict(),
        seed=game.seed,
        seating=seating,
        hands=game.hand_actions,
    )
    return saved_game.model_dump_json().encode()


def load_save(path: Path) -> tuple[TableGame, Seating]:
    """Read the save at `path`, upgrade it to the current version, and replay its actions.

    Raises:
        SpadesError: If the file is too large, malformed or from a newer release, or if an action
            is illegal.
        OSError: If the file cannot be read.
    """
    if path.stat().st_size > MAX_SAVE_BYTES:
        raise SpadesError(f"it is larger than {MAX_SAVE_BYTES:,} bytes")
    try:
        document = from_json(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SpadesError(f"it is not JSON ({error})") from None
    if not isinstance(document, dict):
        raise SpadesError("it is not a JSON object")
    saved_game = SavedGame.parse(SAVE_FORMAT.upgrade(document))
    game = TableGame(Rules.parse(saved_game.rules), saved_game.seed, saved_game.hands)
    return game, saved_game.seating
