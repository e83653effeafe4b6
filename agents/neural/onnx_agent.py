"""The export format, and the agent that runs an export in onnxruntime. Does not import torch."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
import orjson

from spades_agents.formats import StoredFormat
from spades_agents.neural.model import (
    LEVELS,
    MODEL_FILE_NAME,
    Calibration,
    LevelMeasurement,
    ModelAgent,
    PolicyInputs,
    PolicyOutputs,
)
from spades_agents.neural.snapshot import Snapshot, read_snapshot
from spades_env.engine.actions import ACTION_NAMES, ActionName
from spades_env.engine.cards import CARD_NAMES, list_cards
from spades_env.errors import SpadesError
from spades_env.observation import HOUSE_RULE_FLAGS, Layout, get_card_slot
from spades_env.rules import BLIND_NIL_MODES, MAX_HAND_SIZES, PRESETS, Rules
from spades_env.validation import Settings

EXPORT_FORMAT = StoredFormat("export")
METADATA_KEY = "spades"
PREDICT_INPUT, OUTCOMES_OUTPUT = "predict", "outcomes"


class TemperatureCalibration(LevelMeasurement):
    """A level of an export without the input `strength`."""

    temperature: float


class ExportMetadata(Settings):
    """The metadata in `model.onnx`, from which a host builds the inputs. `view.js` reads it."""

    version: int = EXPORT_FORMAT.version
    rules: Rules
    """The four standard settings may take any values. With `all_rules`, so may the house rules."""
    defaults: dict[str, Any]
    """The value of each rule that a view omits."""
    presets: dict[str, dict[str, Any]]
    levels: dict[str, Calibration | TemperatureCalibration]
    """The input `level` is an index into this order."""
    actions: list[ActionName]
    cards: dict[str, int]
    """For each card of the deck, its index in an observation field of cards."""
    size: int
    """The length of an observation."""
    fields: dict[str, dict[str, Any]]
    blind_nil_modes: list[str]
    blind_nil_possible: bool
    """If not, or without Nil, the field `blind_nil` is always "off"."""
    house_flags: list[str]
    all_rules: bool = False
    """Whether only `players` and `hand_size` are fixed."""
    joker_cards: dict[str, int] | None = None
    """With `all_rules`: `cards` for a game with jokers, and `cards` is for one without."""
    predicts_outcomes: bool = False
    """Whether the graph has the output `outcomes`."""

    @classmethod
    def from_rules(
        cls, rules: Rules, levels: dict[str, Calibration], all_rules: bool, predicts_outcomes: bool
    ) -> Self:
        """Build the metadata of a model for `rules`. `levels` must contain all `LEVELS`."""
        layout = Layout(rules, all_rules)
        table = Rules(players=rules.players, hand_size=rules.hand_size)
        return cls(
            rules=rules,
            defaults=Rules().model_dump() | {"hand_size": MAX_HAND_SIZES[rules.players]},
            presets=PRESETS,
            levels={level: levels[level] for level in LEVELS},
            actions=list(ACTION_NAMES[: layout.action_count]),
            cards=_index_cards(table if all_rules else rules, layout),
            joker_cards=_index_cards(table.replace(jokers=True), layout) if all_rules else None,
            size=layout.size,
            fields={name: field._asdict() for name, field in layout.fields.items()},
            blind_nil_modes=list(BLIND_NIL_MODES),
            blind_nil_possible=table.has_blind_nil and (all_rules or not rules.mirrors),
            house_flags=list(HOUSE_RULE_FLAGS),
            all_rules=all_rules,
            predicts_outcomes=predicts_outcomes,
        )


def _index_cards(rules: Rules, layout: Layout) -> dict[str, int]:
    cards = list_cards(rules.deck)
    return {CARD_NAMES[card]: int(get_card_slot(card, layout.card_count)) for card in cards}


class ExportAgent(ModelAgent):
    """Runs an export on one thread.

    Args:
        source: An export directory, its ONNX file, or a snapshot of that file.
        level: One of `LEVELS`, or a strength from 0 to 1.

    Raises:
        SpadesError: If the file is missing, corrupt, not an export or from a newer release.
    """

    def __init__(self, source: Path | Snapshot, level: str | float = "hard") -> None:
        if isinstance(source, Path):
            source = read_snapshot(source / MODEL_FILE_NAME if source.is_dir() else source, "model")
        self._snapshot, self._session = source, _create_session(source)
        self.metadata = _read_metadata(self._session, source.path)
        self._input_names = _read_input_shapes(self._session).keys() - {PREDICT_INPUT}
        if not isinstance(level, str) and "strength" not in self._input_names:
            raise SpadesError(
                f"{source.path} has no input for strength={level}: "
                "name one of its levels, or export its checkpoint again"
            )
        super().__init__(self.metadata.rules, level, self.metadata.all_rules)

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be pickled, so a worker creates one from the snapshot."""
        return type(self), (self._snapshot, self.level), {"name": self.name}

    def run_policy(self, inputs: PolicyInputs) -> PolicyOutputs:
        feed = {name: getattr(inputs, name) for name in self._input_names}
        return PolicyOutputs(*self._session.run(PolicyOutputs._fields, feed))

    def run_outcome_head(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
        if not self.metadata.predicts_outcomes:
            return None
        feed = {
            "observation": observation,
            "mask": mask,
            "level": np.full(len(mask), LEVELS.index("hard"), np.int32),
            "random": np.zeros(len(mask), np.float32),
            PREDICT_INPUT: np.ones(1, np.int32),
        }
        return self._session.run([OUTCOMES_OUTPUT], feed)[0]


def _create_session(snapshot: Snapshot) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    path, content = snapshot.path, snapshot.content
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no narrower common class
        raise SpadesError(f"{path} is damaged, or is not an ONNX model ({error})") from None


def _read_metadata(session: onnxruntime.InferenceSession, path: Path) -> ExportMetadata:
    """Parse and upgrade the metadata, and validate it against the graph's input shapes."""
    try:
        document = orjson.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
    except KeyError, orjson.JSONDecodeError:
        document = None
    if not isinstance(document, dict) or "version" not in document:
        raise SpadesError(f"{path} is an ONNX model, but not one from `spades export`")
    try:
        document = EXPORT_FORMAT.upgrade(document)
    except SpadesError as error:
        raise SpadesError(f"{path}: {error}") from None
    try:
        metadata = ExportMetadata.parse(document)
    except SpadesError as error:
        raise SpadesError(f"{path} has invalid metadata: {error}") from None
    layout = Layout(metadata.rules, metadata.all_rules)
    expected_shapes: dict[str, list[int | str]] = {
        "observation": ["observation_width" if metadata.all_rules else layout.size],
        "mask": ["mask_width" if metadata.all_rules else layout.action_count],
        "level": [],
        "random": [],
    }
    if isinstance(metadata.levels.get("hard"), Calibration):
        expected_shapes["strength"] = []
    if metadata.predicts_outcomes:
        expected_shapes[PREDICT_INPUT] = []
    if _read_input_shapes(session) != expected_shapes or metadata.size != layout.size:
        raise SpadesError(f"{path}: the input shapes do not fit the rules in its metadata")
    return metadata


def _read_input_shapes(session: onnxruntime.InferenceSession) -> dict[str, list[int | str]]:
    """Return the shape of one row of each input, optional or not."""
    inputs = (*session.get_inputs(), *session.get_overridable_initializers())
    return {node.name: node.shape[1:] for node in inputs}
