"""Measures a trainer's throughput, and its training time until it beats the bots."""

import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import maskable_ppo
from benchmarks.measure import SPADES_EXECUTABLE, run_command
from spades_agents.agent import Agent
from spades_agents.bots import BOTS
from spades_agents.evaluation import MatchResult, play_match
from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.neural.torch_agent import NetworkAgent
from spades_agents.run_layout import list_checkpoints

SNAPSHOT_COUNT = 8
EVAL_GAME_COUNT = 400


class Snapshot(NamedTuple):
    seconds: float
    hands: int
    agent: Agent

    def play_against(self, bot_name: str) -> MatchResult:
        return play_match(self.agent, BOTS[bot_name](), games=EVAL_GAME_COUNT)


class TrainingResult(NamedTuple):
    megabytes: float
    snapshots: list[Snapshot]

    @property
    def hands_per_second(self) -> float:
        """Over the second half of the run, which excludes behaviour cloning."""
        *earlier, last = self.snapshots
        first_half = [snapshot[:2] for snapshot in earlier if snapshot.seconds <= last.seconds / 2]
        seconds, hands = max(first_half, default=(0, 0))
        return (last.hands - hands) / (last.seconds - seconds)

    def find_seconds_to_beat(self, bot_name: str) -> float | None:
        """The time of the first snapshot whose win-rate interval lies above 0.5, if any."""
        for snapshot in self.snapshots:
            if snapshot.play_against(bot_name).win_rate_ci[0] > 0.5:
                return snapshot.seconds
        return None


def train_quick(parent_directory: Path, minutes: float, worker_count: int) -> TrainingResult:
    run_directory = parent_directory / f"quick-{worker_count}"
    result = run_command(
        *(SPADES_EXECUTABLE, "train", "quick", f"--minutes={minutes}", f"--out={run_directory}"),
        "--set=device=cpu",
        f"--set=workers={worker_count}",
        f"--set=checkpoint_seconds={60 * minutes / SNAPSHOT_COUNT}",
    )
    snapshots = [
        Snapshot(metadata.seconds, metadata.hands, NetworkAgent(network))
        for network, metadata in map(load_checkpoint, list_checkpoints(run_directory))
    ]
    return TrainingResult(result.megabytes, snapshots)


def train_sb3(parent_directory: Path, minutes: float) -> TrainingResult:
    run_directory, budget_seconds = parent_directory / "sb3", 60 * minutes
    run_directory.mkdir()
    command = (sys.executable, "-m", maskable_ppo.__name__)
    result = run_command(*command, run_directory, budget_seconds, budget_seconds / SNAPSHOT_COUNT)
    snapshots = []
    for path in sorted(run_directory.iterdir()):
        hands, seconds = path.stem.split("_")
        snapshots.append(Snapshot(float(seconds), int(hands), maskable_ppo.load_agent(path)))
    return TrainingResult(result.megabytes, snapshots)
