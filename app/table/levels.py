"""The agents that play the other seats, by level."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Literal, NamedTuple, cast, get_args

from spades_agents.agent import Agent
from spades_agents.bots import BOTS
from spades_agents.neural.model import UnsupportedRulesError
from spades_agents.registry import load_agent, pin_agents
from spades_agents.spec import BUILTIN_PREFIX, AgentKind, AgentSpec, parse_agent_name
from spades_app.table.game import HUMAN_SIDE
from spades_env.engine.state import Seat
from spades_env.errors import SpadesError
from spades_env.rules import Rules

Level = Literal["easy", "normal", "hard"]
LEVELS: tuple[Level, ...] = get_args(Level)
WEAKER_LEVELS = LEVELS[:-1]
LOAD_TIMEOUT_SECONDS = 0.5


class Incompatibility(NamedTuple):
    """Why an agent cannot play under some rules."""

    reason: str
    training_command: str
    """The command that trains a compatible model. Empty if the agent is not a model."""


class LevelAgentLoader:
    """Loads an agent at its levels.

    A checkpoint's weaker levels are calibrated by playing games, so they load in a background
    thread. Until a level is loaded, the rule-based bot of the same name substitutes for it. The
    shipped models need no calibration.

    Args:
        name: An agent name, optionally with a level. With a strength, every level plays at that.

    Raises:
        SpadesError: If the agent cannot be loaded at full strength.
    """

    def __init__(self, name: str) -> None:
        spec: AgentSpec = pin_agents([name])[0]  # All levels use one checkpoint.
        self.requested_level = spec.level if spec.level in LEVELS else None
        self._weaker_specs: dict[Level, AgentSpec] = {}
        self._fixed_agent = None if spec.strength is None else load_agent(spec)
        if self._fixed_agent:
            spec = spec.replace_level(None)
        elif spec.is_model:
            spec = spec.replace_level(None)
            self._weaker_specs = {level: spec.replace_level(level) for level in WEAKER_LEVELS}
        elif spec.kind is AgentKind.BOT and spec.name in LEVELS:
            self.requested_level = cast(Level, spec.name)
            specs = {level: parse_agent_name(BUILTIN_PREFIX + level) for level in LEVELS}
            spec, self._weaker_specs = specs.pop("hard"), specs
        self.strongest_agent = load_agent(spec)
        self.label = "rule-based bots" if spec.name == "hard" else (self._fixed_agent or spec).name
        self.has_levels = bool(self._weaker_specs)
        self._executor = ThreadPoolExecutor(1)
        self._futures: dict[Level, Future[Agent]] = {}

    def load_levels(self, levels: Iterable[Level]) -> None:
        """Start to load `levels`, and wait for at most `LOAD_TIMEOUT_SECONDS`."""
        new_levels = [
            level for level in levels if level in self._weaker_specs and level not in self._futures
        ]
        for level in new_levels:
            self._futures[level] = self._executor.submit(load_agent, self._weaker_specs[level])
        wait([self._futures[level] for level in new_levels], LOAD_TIMEOUT_SECONDS)

    def is_loading(self, level: Level) -> bool:
        return level in self._futures and not self._futures[level].done()

    def get_agent(self, level: Level) -> Agent:
        """The agent at `level`, or its substitute. Raises the error of a failed load."""
        if level not in self._weaker_specs:
            return self._fixed_agent or self.strongest_agent
        self.load_levels([level])
        if self.is_loading(level):
            return BOTS[level]()
        future = self._futures[level]
        if future.exception():
            del self._futures[level]  # The next call retries.
        return future.result()

    def find_incompatibility(self, rules: Rules) -> Incompatibility | None:
        """None if the agent can play under `rules`."""
        try:
            self.strongest_agent.check(rules)
        except UnsupportedRulesError as error:
            return Incompatibility(error.reason, error.training_command)
        except SpadesError as error:
            return Incompatibility(str(error), "")
        return None

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self.strongest_agent.close()


def get_seat_level(seat: Seat, level: Level, rules: Rules) -> Level:
    """The level of `seat` when the table's is `level`. Easy weakens only the human's opponents."""
    return "normal" if level == "easy" and seat % rules.sides == HUMAN_SIDE else level
