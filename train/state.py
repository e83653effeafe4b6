"""The training state that a run resumes from, and its stored format, the save."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from torch import Tensor

from spades_agents.formats import Document, StoredFormat
from spades_agents.neural.snapshot import read_snapshot
from spades_agents.neural.tensor_file import read_tensors, write_tensors
from spades_train.config import Config
from spades_train.config_file import parse_config

MAX_SAVE_BYTES = 8 << 30

type Tensors = dict[str, Tensor]
type Metrics = dict[str, tuple[float, float]]
"""Ratios by name, as numerator and denominator, so that they add over workers and iterations."""


@dataclass
class TrainingProgress:
    """Counters over all workers and resumes. Saves store the field names."""

    iteration: int = 0
    hand_count: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    imitation_hand_count: int | None = None
    """The length of imitation in hands per worker, once `imitation.agreement` is reached."""
    self_play_start: float | None = None
    """The fraction of the budget at which self-play began, or None during imitation."""
    warmup_start_iteration: int = 0
    """The last iteration of self-play in which the policy's learning rate is 0."""


class TrainingState(NamedTuple):
    """Everything that a run needs to continue exactly."""

    tensors: Tensors
    progress: TrainingProgress
    config: Config
    input_digests: Mapping[str, str] = MappingProxyType({})
    """The digests of the models and records that `config` names: see `RunInputs`."""


def _upgrade_version_1(document: Document) -> Document:
    """Rename the progress fields and the critic's tensors, and put its blocks in one sequence."""
    field_names = {
        "batches": "iteration",
        "hands": "hand_count",
        "self_play_from": "self_play_start",
        "policy_waits_for": "warmup_start_iteration",
    }
    layer_names = {"facts": "feature_in", "stakes": "utility_in", "block": "blocks.0"}

    def rename_layer(match: re.Match[str]) -> str:
        return f"critic.{layer_names[match[1]] if match[1] else f'blocks.{int(match[2]) + 1}'}."

    pattern = re.compile(r"critic\.(?:(facts|stakes|block)|further\.(\d+))\.")
    return {
        "config": document["config"],
        "progress": {field_names.get(key, key): value for key, value in document["clock"].items()},
        "tensors": {
            pattern.sub(rename_layer, name): tensor for name, tensor in document["tensors"].items()
        },
    }


SAVE_FORMAT = StoredFormat("save", (_upgrade_version_1,))


def write_state(path: Path, state: TrainingState) -> None:
    """Atomically write `state` as a save."""
    metadata = {"progress": asdict(state.progress), "config": state.config.to_document()}
    metadata["input_digests"] = dict(state.input_digests)
    write_tensors(path, SAVE_FORMAT, state.tensors, metadata)


def read_state(path: Path) -> TrainingState:
    """Read a save of any version.

    Raises:
        SpadesError: If the file is truncated, corrupt, not a save or from a newer release.
    """
    tensors, metadata = read_tensors(read_snapshot(path, "save", MAX_SAVE_BYTES), SAVE_FORMAT)
    progress, config = TrainingProgress(**metadata["progress"]), parse_config(metadata["config"])
    return TrainingState(tensors, progress, config, metadata.get("input_digests", {}))


def add_prefixes(groups: dict[str, Tensors]) -> Tensors:
    """Flatten `{prefix: {name: tensor}}` to `{"prefix/name": tensor}`."""
    return {
        f"{prefix}/{name}": tensor
        for prefix, tensors in groups.items()
        for name, tensor in tensors.items()
    }


def strip_prefix(prefix: str, tensors: Tensors) -> Tensors:
    """Return the tensors whose names start with `prefix/`, without that part of the name."""
    start = f"{prefix}/"
    return {name[len(start) :]: value for name, value in tensors.items() if name.startswith(start)}
