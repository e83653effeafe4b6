"""The models and records that a config names. Rank 0 reads them once, for all workers."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spades_agents.dataset import read_decisions
from spades_agents.neural.model import UnsupportedRulesError, require_supported_rules
from spades_agents.neural.snapshot import Snapshot
from spades_agents.registry import pin_agents
from spades_agents.spec import AgentKind, AgentSpec
from spades_env.errors import SpadesError
from spades_env.jit.launch import from_records
from spades_train.config import Config
from spades_train.players import list_agent_names
from spades_train.state import Tensors, add_prefixes, strip_prefix


class RecordedDecisions(NamedTuple):
    """The decisions of `imitation.records` that had more than one legal action, on the CPU."""

    info_states: Tensor  # (decision_count,): `INFORMATION_STATE` records
    actions: Tensor  # (decision_count,)
    hand_count: Tensor  # (): the number of hands that they come from


@dataclass(frozen=True)
class RunInputs:
    """What a run needs besides its config and its state."""

    agents: dict[str, AgentSpec] = field(default_factory=dict)
    """By name in the config. Each model is pinned."""
    decisions: RecordedDecisions | None = None
    digests: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each model and each record file, by name in the config."""

    def to_message(self) -> tuple[dict[str, Any], Tensors]:
        """Return the agents and the decisions as JSON and tensors, for the other ranks."""
        header, contents = {}, {}
        for name, spec in self.agents.items():
            header[name] = vars(spec) | {"kind": spec.kind.name, "snapshot": None}
            if spec.snapshot:
                header[name]["snapshot"] = str(spec.snapshot.path)
                contents[name] = torch.asarray(bytearray(spec.snapshot.content), dtype=torch.uint8)
        decisions = self.decisions._asdict() if self.decisions else {}
        return header, add_prefixes({"models": contents, "decisions": decisions})

    @classmethod
    def from_message(cls, header: dict[str, Any], tensors: Tensors) -> RunInputs:
        """Invert `to_message`."""
        agents, decisions = {}, strip_prefix("decisions", tensors)
        for name, fields in header.items():
            path = fields["snapshot"]
            snapshot = path and Snapshot(Path(path), tensors[f"models/{name}"].numpy().tobytes())
            kind = AgentKind[fields["kind"]]
            agents[name] = AgentSpec(**fields | {"kind": kind, "snapshot": snapshot})
        return cls(agents, RecordedDecisions(**decisions) if decisions else None)


def read_inputs(config: Config, *, is_imitating: bool = True) -> RunInputs:
    """Read the files that `config` names. No agent is loaded or started.

    Args:
        config: Supplies the names, and the rules that select the model of `champion`.
        is_imitating: Whether the records are still needed. If not, they are only hashed.

    Raises:
        SpadesError: If a file is missing or invalid, or a recorded game has unsuitable rules.
    """
    names, agents, digests = list_agent_names(config), {}, {}
    specs: list[AgentSpec] = pin_agents(names)
    for name, spec in zip(names, specs, strict=True):
        snapshot = spec.read_snapshot(config.rules) if spec.is_model else None
        agents[name] = replace(spec, snapshot=snapshot)
        if snapshot:
            digests[name] = hashlib.sha256(snapshot.content).hexdigest()
    for name in config.imitation.records:
        if not Path(name).is_file():
            raise SpadesError(f"imitation.records: {name} is not a file")
        with Path(name).open("rb") as file:
            digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    needs_decisions = is_imitating and config.imitation.records
    return RunInputs(agents, _read_decisions(config) if needs_decisions else None, digests)


def _read_decisions(config: Config) -> RecordedDecisions:
    paths, players = config.imitation.records, config.imitation.players
    decisions = read_decisions(paths, players=players or None, include_forced=False)
    for index, rules in decisions.rules.items():
        try:
            require_supported_rules("", config.rules, rules, config.network.all_rules)
        except UnsupportedRulesError as error:
            raise SpadesError(
                f"imitation.records: game {index + 1} has other rules than this run's network "
                f"plays. To train for its rules: {error.training_command}. For several sets of "
                "house rules at one table size, add --set network.all_rules=true"
            ) from None
    if not len(decisions):
        raise SpadesError("imitation.records: no recorded decision has more than one legal action")
    hands = {*zip(decisions.game_indices.tolist(), decisions.hand_indices.tolist(), strict=True)}
    info_states = from_records(decisions.info_states, torch.device("cpu"))
    return RecordedDecisions(
        info_states, torch.from_numpy(decisions.actions), torch.tensor(len(hands))
    )
