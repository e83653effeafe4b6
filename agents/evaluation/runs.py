"""Selects checkpoints of a run directory as agents."""

from pathlib import Path

import numpy as np

from spades_agents.neural.snapshot import read_snapshot
from spades_agents.run_layout import list_checkpoints
from spades_agents.spec import AgentKind, AgentSpec, format_path_name
from spades_env.errors import SpadesError


def is_run_directory(spec: AgentSpec) -> bool:
    """Whether `spec` is a run directory as a whole, and not one level of its newest checkpoint."""
    return spec.kind is AgentKind.RUN and spec.level is None


def select_run_checkpoints(run: AgentSpec, max_count: int | None = None) -> list[AgentSpec]:
    """Pin checkpoints of a run directory, which may still be training.

    Returns:
        Oldest first: all of them, or `max_count` that are evenly spaced and include the newest.

    Raises:
        SpadesError: If the directory has no checkpoint, or one is too large.
    """
    while True:
        paths = list_checkpoints(Path(run.target))
        indices = np.linspace(len(paths) - 1, 0, min(max_count or len(paths), len(paths)))
        try:
            return [_pin_checkpoint(paths[round(i)], run.factory) for i in reversed(indices)]
        except FileNotFoundError, SpadesError:
            if paths == list_checkpoints(Path(run.target)):  # Retry if the trainer pruned one.
                raise


def _pin_checkpoint(path: Path, factory: str | None) -> AgentSpec:
    name = format_path_name(path)
    return AgentSpec(
        name, AgentKind.CHECKPOINT, name, snapshot=read_snapshot(path), factory=factory
    )


def read_core_minutes(checkpoint: AgentSpec) -> float:
    """Return the checkpoint's training time: wall-clock minutes times the core count."""
    from spades_agents.neural.checkpoint import read_checkpoint

    return read_checkpoint(checkpoint.read_snapshot())[1].core_seconds / 60
