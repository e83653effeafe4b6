"""The base class of the torch and ONNX agents, and their shared types. Does not import torch."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from spades_agents.agent import Agent
from spades_agents.predictions import Predictions
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import RULES_RECORD
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import copy_record
from spades_env.observation import Layout
from spades_env.rules import PRESETS, STANDARD_SETTINGS, TABLE_SETTINGS, Rules
from spades_env.validation import Settings

LEVELS = ("easy", "normal", "hard")
MODEL_FILE_NAME = "model.onnx"
CHUNK_SIZE = 2048  # Rows per forward pass. Bounds memory, and keeps activations in the CPU cache.


def _list_record_offsets(names: Iterable[str]) -> np.ndarray:
    """Return the offsets of the bytes that hold the fields `names` in a rules record."""
    fields = (RULES_RECORD.fields[name] for name in names)  # type: ignore[index]
    return np.array(
        [start + index for dtype, start, *_ in fields for index in range(dtype.itemsize)]
    )


_TABLE_OFFSETS = _list_record_offsets(("seats", "hand_size"))
_HOUSE_RULE_OFFSETS = _list_record_offsets({*(RULES_RECORD.names or ())} - {*STANDARD_SETTINGS})


class LevelMeasurement(Settings):
    """A level's results in held-out games against a bot."""

    opponent: str
    games: int
    win_rate: float
    win_rate_ci: tuple[float, float]
    points_per_hand: float


class Calibration(LevelMeasurement):
    """A level's strength and results. Exports and `levels.toml` store these fields."""

    strength: float = Field(ge=0, le=1)
    """1 is full strength."""


class PolicyInputs(NamedTuple):
    """The inputs of `Policy`. The field names are the input names of an ONNX file."""

    observation: np.ndarray
    """Shape (batch, observation_size), float32."""
    mask: np.ndarray
    """Shape (batch, action_count), float32: 1 for a legal action."""
    level: np.ndarray
    """Shape (batch,), int32: an index into `LEVELS`."""
    random: np.ndarray
    """Shape (batch,), float32: uniform in [0, 1)."""
    strength: np.ndarray
    """Shape (batch,) or (1,), float32: from 0 to 1, or negative for the strength of `level`."""


class PolicyOutputs(NamedTuple):
    """The outputs of `Policy`. The field names are the output names of an ONNX file."""

    action: np.ndarray
    """Shape (batch,), int32: the action at the requested strength."""
    probabilities: np.ndarray
    """Shape (batch, action_count), float32: the softmax of the logits at full strength."""
    stand_in: np.ndarray
    """Shape (batch, action_count), int32: see `Agent.stand_ins`."""


class UnsupportedRulesError(SpadesError):
    """A model was asked to play other house rules than it was trained for."""

    def __init__(self, reason: str, training_command: str) -> None:
        super().__init__(reason, training_command)
        self.reason, self.training_command = reason, training_command

    def __str__(self) -> str:
        return self.reason + self.training_command


class ModelAgent(Agent):
    """Plays a model at one of `LEVELS` or at a strength. `hard` and 1 are the greedy policy."""

    name = "model"
    run_checkpoint: str | None = None
    """The path of the checkpoint, if the agent was named by a run directory."""

    def __init__(self, rules: Rules, level: str | float, all_rules: bool = False) -> None:
        self.rules, self.level, self.all_rules = rules, level, all_rules
        self._layout = Layout(rules, all_rules)
        self._rules_records = np.array([rules.to_record()])

    @abstractmethod
    def run_policy(self, inputs: PolicyInputs) -> PolicyOutputs:
        """Run one forward pass of the policy."""

    def select_actions(self, inputs: PolicyInputs) -> np.ndarray:
        """Return `PolicyOutputs.action` alone, which a subclass may compute faster."""
        return self.run_policy(inputs).action

    def run_outcome_head(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
        """Return `Network.predict_outcomes` for those fields of `PolicyInputs`.

        Returns:
            Shape (batch, action_count, output_count). None if the model has no trained head.
        """
        return None

    def build_inputs(self, knowledge: np.ndarray, seeds: np.ndarray) -> PolicyInputs:
        """Encode the arguments of `Agent.act` for the agent's level."""
        observations, masks = self._layout.encode(knowledge)
        level, strength = (self.level, -1) if isinstance(self.level, str) else ("hard", self.level)
        return PolicyInputs(
            observations.astype(np.float32),
            masks.astype(np.float32),
            np.full(len(knowledge), LEVELS.index(level), np.int32),
            _sample_uniform(np.ascontiguousarray(seeds, np.int64)),
            np.full(len(knowledge), strength, np.float32),
        )

    def compute_outputs(
        self, knowledge: np.ndarray, seeds: np.ndarray | None = None
    ) -> PolicyOutputs:
        """Run the policy on a batch of any size. The arguments are those of `Agent.act`.

        Raises:
            SpadesError: If a row's house rules differ from the model's.
        """
        chunks = list(map(self.run_policy, self._iterate_inputs(knowledge, seeds)))
        if len(chunks) == 1:
            return chunks[0]
        return PolicyOutputs(*map(np.concatenate, zip(*chunks, strict=True)))

    def _iterate_inputs(
        self, knowledge: np.ndarray, seeds: np.ndarray | None = None
    ) -> Iterator[PolicyInputs]:
        """Check the rules of every row, and encode at most `CHUNK_SIZE` rows at a time."""
        offsets = _TABLE_OFFSETS if self.all_rules else _HOUSE_RULE_OFFSETS
        if (row := _find_unsupported_row(knowledge, self._rules_records, offsets)) < len(knowledge):
            self.check(Rules.from_record(knowledge["table"]["rules"][row]))
        seeds = np.zeros(len(knowledge), np.int64) if seeds is None else seeds
        for start in range(0, max(len(knowledge), 1), CHUNK_SIZE):
            rows = slice(start, start + CHUNK_SIZE)
            yield self.build_inputs(knowledge[rows], seeds[rows])

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        chunks = list(map(self.select_actions, self._iterate_inputs(knowledge, seeds)))
        return np.concatenate(chunks, dtype=np.int64)

    def probabilities(self, knowledge: np.ndarray) -> np.ndarray:
        """Return `PolicyOutputs.probabilities`, which do not depend on the level."""
        return self.compute_outputs(knowledge).probabilities[:, : self._count_actions(knowledge)]

    def stand_ins(self, knowledge: np.ndarray) -> np.ndarray:
        return self.compute_outputs(knowledge).stand_in[:, : self._count_actions(knowledge)]

    def predict_outcomes(self, knowledge: np.ndarray) -> Predictions:
        """See `Agent.predict_outcomes`. The result does not depend on the level.

        Raises:
            SpadesError: If the model has no trained outcome head, or does not support the rules.
        """
        chunks = []
        for inputs in self._iterate_inputs(knowledge):
            if (outputs := self.run_outcome_head(inputs.observation, inputs.mask)) is None:
                raise SpadesError(
                    f"{self.name} has no trained outcome head. To train one: spades train CONFIG "
                    "--set start_from=CHECKPOINT --set network.outcome_width=32 "
                    "--set outcomes.budget_fraction=1"
                )
            full_strength = np.ones_like(inputs.strength)
            best_actions = self.select_actions(inputs._replace(strength=full_strength))
            chunks.append((outputs, inputs.mask, best_actions))
        outputs, mask, best_actions = map(np.concatenate, zip(*chunks, strict=True))
        columns = np.s_[:, : self._count_actions(knowledge)]
        return Predictions.from_head_outputs(
            outputs[columns], knowledge, mask[columns], best_actions
        )

    def check(self, rules: Rules) -> None:
        require_supported_rules(self.name, self.rules, rules, self.all_rules)

    def _count_actions(self, knowledge: np.ndarray) -> int:
        """Return the `action_count` of the states' rules. An all-rules layout has the jokers'."""
        has_jokers = bool(knowledge["table"]["rules"]["jokers"].any())
        return self.rules.model_copy(update={"jokers": has_jokers}).action_count


def require_supported_rules(name: str, model_rules: Rules, rules: Rules, all_rules: bool) -> None:
    """Raise `UnsupportedRulesError` unless the model `name`, for `model_rules`, plays `rules`."""
    trained, requested = model_rules.get_house_rules(), rules.get_house_rules()
    fixed_keys = TABLE_SETTINGS if all_rules else trained
    if keys := [key for key in fixed_keys if trained[key] != requested[key]]:
        raise UnsupportedRulesError(
            f"{name} was trained for {_format_settings(trained, keys)}, "
            f"and this game has {_format_settings(requested, keys)}. To train a model for it: ",
            format_training_command(rules),
        )


@jit
def _find_unsupported_row(
    knowledge: np.ndarray, model_rules: np.ndarray, offsets: np.ndarray
) -> int:
    """Return the first row whose rules differ from the model's at `offsets`, or the row count."""
    row_rules = np.empty(1, RULES_RECORD)
    actual, expected = row_rules.view(np.uint8), model_rules.view(np.uint8)
    for row in range(len(knowledge)):
        copy_record(row_rules[0], knowledge[row].table.rules)
        for offset in offsets:
            if actual[offset] != expected[offset]:
                return row
    return len(knowledge)


def _format_settings(settings: dict[str, Any], names: list[str]) -> str:
    return ", ".join(f"{name}={json.dumps(settings[name])}" for name in names)


def format_training_command(rules: Rules) -> str:
    """Return the shortest `spades train` command for the house rules and table size of `rules`.

    >>> format_training_command(Rules.parse({"preset": "cutthroat", "jokers": True}))
    'spades train cutthroat --set rules.jokers=true'
    """
    requested, commands = rules.get_house_rules(), []
    for preset in PRESETS:
        preset_rules = Rules.parse({"preset": preset}).get_house_rules()
        changes = [name for name in requested if requested[name] != preset_rules[name]]
        if "players" not in changes:
            options = "".join(
                f" --set rules.{_format_settings(requested, [name])}" for name in changes
            )
            commands.append(f"spades train {'quick' if preset == 'standard' else preset}{options}")
    return min(commands, key=len)


@jit
def _sample_uniform(seeds: np.ndarray) -> np.ndarray:
    """Draw one float32 in [0, 1) from each seed."""
    samples = np.empty(len(seeds), np.float32)
    for row in range(len(seeds)):
        samples[row] = (derive_seed(seeds[row], 0) >> 39) / 2**24
    return samples
