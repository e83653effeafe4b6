"""The server's open game, its agents and its save file."""

import hashlib
import secrets
from pathlib import Path
from typing import Any

from spades_agents.neural.model import ModelAgent
from spades_app.table.advice import build_hint, predict_outcomes
from spades_app.table.game import HUMAN_SEAT, TableGame
from spades_app.table.levels import Level, LevelAgentLoader, get_seat_level
from spades_app.table.page_state import build_page_state, summarize_game
from spades_app.table.review import build_review
from spades_app.table.rule_text import relabel_assignments
from spades_app.table.save_files import (
    SaveFile,
    get_save_id,
    list_saves,
    list_unfinished_games,
    open_latest_save,
    open_save,
)
from spades_app.table.saves import Seating, encode_save
from spades_env.engine.actions import ActionName, parse_action
from spades_env.engine.state import Phase
from spades_env.errors import SpadesError
from spades_env.rules import Rules


class Session:
    """Resumes the latest saved game that has `settings`, or else starts a game.

    It is not thread-safe. A method raises `SpadesError` for a request that is invalid in the
    current state, and leaves the game unchanged.

    Args:
        agent_name: The agent that plays the other seats.
        save_directory: Created if it does not exist.
        settings: Rule settings. If empty, any game that the agent can play is resumed.

    Raises:
        SpadesError: If `settings` is invalid, or the agent cannot be loaded.
    """

    def __init__(self, agent_name: str, save_directory: Path, settings: dict[str, Any]) -> None:
        rules = Rules.parse(settings)
        self._agent_loader = LevelAgentLoader(agent_name)
        self._bot_loader = LevelAgentLoader("builtin:hard")
        required_rules = rules.get_house_rules() if settings else {}
        required_rules |= {name: value for name, value in rules if name in settings}
        agent = self._agent_loader.strongest_agent
        if (
            not settings
            and isinstance(agent, ModelAgent)
            and self._agent_loader.find_incompatibility(rules)
        ):
            rules, required_rules = agent.rules, agent.rules.get_house_rules()
        save_directory.mkdir(parents=True, exist_ok=True)
        self.load_errors: list[str] = []
        latest_save = open_latest_save(save_directory, required_rules, self.load_errors)
        self.save_file, self.game, self.seating = latest_save or (
            SaveFile.create(save_directory),
            _create_game(rules),
            Seating(),
        )
        self._save_error: str | None = None
        level = self._agent_loader.requested_level or self.seating.level
        self._set_seating(level, self.seating.rule_based)

    @property
    def token(self) -> str:
        """Identifies the current position, also across restarts, without revealing the seed."""
        return hashlib.sha256(encode_save(self.game, self.seating)).hexdigest()[:16]

    def build_state(self) -> dict[str, Any]:
        """The response to `/api/state`."""
        loader = self._get_loader()
        incompatibility = None if self.seating.rule_based else self._incompatibility
        if incompatibility:
            incompatibility = incompatibility._replace(
                reason=relabel_assignments(incompatibility.reason)
            )
        return build_page_state(self.game) | {
            "token": self.token,
            "agent": loader.label,
            "level": self.seating.level if loader.has_levels else None,
            "is_calibrating": any(map(loader.is_loading, self._list_bot_levels())),
            "incompatibility": incompatibility._asdict() if incompatibility else None,
            "has_bid_reason": not incompatibility and self._has_bid_reason(),
            "notices": self.load_errors + ([self._save_error] if self._save_error else []),
        }

    def play_human_action(self, action_name: ActionName) -> None:
        self._require_human_turn()
        self.game.play_action(parse_action(action_name))

    def play_bot_action(self) -> None:
        seat = self.game.turn
        if seat is None or seat == HUMAN_SEAT:
            raise SpadesError("no bot is on turn")
        agent = self._get_compatible_loader().get_agent(self._list_bot_levels()[seat - 1])
        self.game.play_action(self.game.create_action_request().select_action(agent))

    def suggest_action(self) -> dict[str, Any]:
        """The agent's action at full strength and its predictions, from the human's seat."""
        self._require_human_turn()
        adviser = self._get_compatible_loader().strongest_agent
        return build_hint(self.game.create_action_request(), adviser)

    def review_hand(self) -> dict[str, Any]:
        return build_review(self.game, self._get_compatible_loader().strongest_agent)

    def set_level(self, level: Level) -> None:
        self._set_seating(level, self.seating.rule_based)

    def use_rule_based_bots(self) -> None:
        """Replace the agent, if it is incompatible with the rules."""
        self._set_seating(self.seating.level, rule_based=True)

    def start_game(self, rules: Rules) -> None:
        """Start a game under `rules`. The save of a game in progress is kept."""
        has_same_house_rules = rules.get_house_rules() == self.game.rules.get_house_rules()
        self._require_saved()
        if self.game.in_progress:
            self._switch_file(SaveFile.create(self.save_file.path.parent))
        self.game = _create_game(rules)
        self._set_seating(self.seating.level, self.seating.rule_based and has_same_house_rules)

    def list_games(self) -> list[dict[str, Any]]:
        """The games that `resume_game` can open, newest first."""
        return [
            summarize_game(game) | {"id": get_save_id(path), "saved_at": modification_time}
            for path, modification_time, game in list_unfinished_games(self.save_file.path.parent)
        ]

    def resume_game(self, save_id: str) -> None:
        """Open the game whose `id` in `list_games` is `save_id`."""
        paths = {get_save_id(path): path for path in list_saves(self.save_file.path.parent)}
        if save_id not in paths:
            raise SpadesError("that saved game no longer exists")
        self._require_saved()
        save_file, game, seating = open_save(paths[save_id])
        self._switch_file(save_file)
        self.game = game
        self._set_seating(seating.level, seating.rule_based)

    def save_game(self) -> None:
        """Write the save. A failure is not raised: it is a notice until a write succeeds."""
        try:
            self.save_file.write(encode_save(self.game, self.seating))
            self._save_error = None
        except OSError as error:
            self._save_error = f"The game could not be saved: {error}"

    def close(self) -> None:
        self._agent_loader.close()
        self._bot_loader.close()
        self.save_file.close()

    def _has_bid_reason(self) -> bool:
        """Whether the human is to bid, and the hint has predictions. The page reserves a line."""
        if self.game.turn != HUMAN_SEAT or int(self.game.table["phase"]) != Phase.BIDDING:
            return False
        adviser = self._get_loader().strongest_agent
        return predict_outcomes(adviser, [self.game.create_action_request()]) is not None

    def _require_saved(self) -> None:
        """Retry a failed save of a game in progress, and raise if it fails again."""
        if self.game.in_progress and self._save_error:
            self.save_game()
            if self._save_error:
                raise SpadesError(self._save_error)

    def _switch_file(self, save_file: SaveFile) -> None:
        """Release the current save, which is kept only if its game is in progress."""
        if not self.game.in_progress:
            self.save_file.delete()
        self.save_file.close()
        self.save_file = save_file

    def _set_seating(self, level: Level, rule_based: bool) -> None:
        self._incompatibility = self._agent_loader.find_incompatibility(self.game.rules)
        is_compatible = self._incompatibility is None
        self.seating = Seating(level=level, rule_based=rule_based and not is_compatible)
        if is_compatible:
            self._agent_loader.load_levels(self._list_bot_levels())

    def _list_bot_levels(self) -> list[Level]:
        """The levels of seats 1 and up."""
        rules = self.game.rules
        return [get_seat_level(seat, self.seating.level, rules) for seat in range(1, rules.players)]

    def _get_loader(self) -> LevelAgentLoader:
        return self._bot_loader if self.seating.rule_based else self._agent_loader

    def _get_compatible_loader(self) -> LevelAgentLoader:
        if self._incompatibility and not self.seating.rule_based:
            raise SpadesError("".join(self._incompatibility))
        return self._get_loader()

    def _require_human_turn(self) -> None:
        if self.game.turn != HUMAN_SEAT:
            raise SpadesError("it is not your turn")


def _create_game(rules: Rules) -> TableGame:
    return TableGame(rules, secrets.randbits(63))
