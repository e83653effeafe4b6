"""The training loop of each rank. Rank 0 keeps the time and writes all files."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from numba.core.event import install_timer

from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_train.callback import CallbackList
from spades_train.config import Config
from spades_train.config_file import parse_config
from spades_train.distributed.device import Device
from spades_train.distributed.process_group import ProcessGroup
from spades_train.inputs import RunInputs
from spades_train.players import find_unrequested_code
from spades_train.rollout.agent_policies import open_agent_policies
from spades_train.run.directory import RunDirectory
from spades_train.run.logger import MetricsLogger
from spades_train.run.resume import RunSpec
from spades_train.state import Metrics, TrainingProgress, TrainingState
from spades_train.trainer import Trainer

logger = logging.getLogger(__name__)

LOG_INTERVAL_SECONDS = 2
# Between evaluations there are at least so many seconds, and so many times the last one's duration.
EVALUATION_INTERVAL_SECONDS, EVALUATION_INTERVAL_FACTOR = 40, 30


class RunResult(NamedTuple):
    """The state of a run when `train` returns."""

    checkpoint_path: Path
    """The newest checkpoint. As a `str`, followed by any `+factory`, it names an agent."""
    hand_count: int
    """Hands played by all workers, over all resumes."""
    seconds: float
    """Training time over all resumes."""
    is_finished: bool
    """False if the run was stopped early, and can be resumed."""
    rules: Rules
    factory: str | None
    """The config's `network.factory`."""
    signal_number: int
    """The signal that stopped the run, or 0."""


class IterationStatus(NamedTuple):
    """A rank's state after an iteration. Any rank may report a signal; rank 0 decides the rest."""

    seconds: float = 0
    signal_number: int = 0
    should_stop: bool = False
    should_save: bool = False
    should_evaluate: bool = False


class Stopwatch:
    """Measures wall time since `start_time`, less the time that Numba compiles within it."""

    def __init__(self, start_time: float) -> None:
        self._start_time = start_time
        self._compile_seconds: list[float] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start_time - sum(self._compile_seconds)

    def exclude_compilation[T](self, function: Callable[[], T]) -> T:
        with install_timer("numba:compile", self._compile_seconds.append):
            return function()


@contextmanager
def open_trainer(
    group: ProcessGroup, spec: RunSpec | None, requested: Config | None = None
) -> Iterator[Trainer]:
    """Create every rank's trainer from rank 0's `spec`. The other ranks pass None.

    A rank that has its own `requested` config runs no code that only rank 0's message names.
    """
    if spec is None:
        spec = _receive_spec(group)
        agents = spec.inputs.agents
        if requested and (names := find_unrequested_code(spec.config, agents, requested)):
            raise SpadesError(f"rank 0 trains with {names[0]!r}, which this rank's config lacks")
    elif group.world_size > 1:
        _send_spec(group, spec)
    device = Device(spec.config, group.local_rank, group.local_world_size)
    with (
        device.configure_process(),
        open_agent_policies(spec.inputs.agents, spec.config, device) as agent_policies,
    ):
        trainer = Trainer(spec.config, device, group, agent_policies, spec.inputs.decisions)
        if spec.state:
            trainer.load_state(spec.state)
        elif spec.initial_weights:
            trainer.start_fine_tuning(spec.initial_weights)
        yield trainer


def run_main_rank(
    trainer: Trainer,
    spec: RunSpec,
    directory: RunDirectory,
    signals: Sequence[int],
    stopwatch: Stopwatch,
    stop_after_seconds: float,
    callbacks: CallbackList,
) -> RunResult:
    """Train as rank 0, until the run finishes, or `signals`, the time or `callbacks` stop it."""
    progress, config, group = trainer.progress, trainer.config, trainer.group
    stopwatch.exclude_compilation(trainer.check_kernels)
    directory.write_config(config)
    directory.rename_files_after_step(progress.hand_count)
    if spec.state:  # A crash may have come between this save and its checkpoint.
        directory.write_checkpoint(spec.state, trainer.learner.policy)

    now = last_log = last_save = 0.0
    next_evaluation: float = EVALUATION_INTERVAL_SECONDS
    is_overtime, status = False, IterationStatus()
    with closing(MetricsLogger(directory, progress.hand_count)) as metrics_logger:
        while not (trainer.is_finished or status.should_stop):
            if trainer.budget_fraction >= 1 and not is_overtime:
                is_overtime = True
                logger.warning("The run continues past its budget, until it has a trained model.")
            previous_time, previous_hand_count = now, progress.hand_count
            metrics = stopwatch.exclude_compilation(trainer.run_iteration)
            now = stopwatch.seconds
            hand_count, seconds = progress.hand_count - previous_hand_count, now - previous_time
            metrics["speed/hands_per_second"] = hand_count, seconds

            is_checkpoint_due = _reaches_multiple(
                previous_hand_count, progress.hand_count, config.checkpoint_hands
            )
            status = IterationStatus(
                seconds=seconds,
                signal_number=max(signals, default=0),
                should_stop=now >= stop_after_seconds,
                should_save=is_checkpoint_due or now - last_save >= config.checkpoint_seconds,
                should_evaluate=is_checkpoint_due or now >= next_evaluation,
            )
            status, metrics_by_rank = _synchronize_status(trainer, status, metrics)
            metrics_logger.add_metrics(metrics_by_rank)
            if status.should_save:
                checkpoint_path, last_save = _save_state(trainer, spec, directory), now
            if status.should_evaluate:
                metrics = stopwatch.exclude_compilation(trainer.evaluate_policy)
                metrics_logger.add_metrics(group.all_gather_json(metrics))
                interval = EVALUATION_INTERVAL_FACTOR * (stopwatch.seconds - now)
                next_evaluation = now + max(interval, EVALUATION_INTERVAL_SECONDS)
            if (
                status.should_save
                or status.should_evaluate
                or now - last_log >= LOG_INTERVAL_SECONDS
            ):
                metrics_logger.add_metrics([_get_time_metrics(trainer)])
                values, last_log = metrics_logger.flush_metrics(progress.hand_count), now
                callbacks.notify_metrics(progress.hand_count, values)
            if status.should_save:
                callbacks.notify_checkpoint(checkpoint_path)
            if group.broadcast_json(callbacks.requests_stop):
                if not status.should_save:
                    callbacks.notify_checkpoint(_save_state(trainer, spec, directory))
                break

    if trainer.is_finished and progress.self_play_start is None and not config.imitation.only:
        logger.warning("The budget left no time for self-play: the model is only a clone.")
    group.barrier()
    return RunResult(
        directory.get_checkpoint_path(progress.hand_count),
        progress.hand_count,
        progress.seconds,
        trainer.is_finished,
        config.rules,
        config.network.factory,
        status.signal_number,
    )


def run_worker_rank(
    group: ProcessGroup, signals: Sequence[int] = (), requested: Config | None = None
) -> int:
    """Train as a rank other than 0. Return the number of the signal that stopped the run, or 0."""
    status = IterationStatus()
    with open_trainer(group, None, requested) as trainer:
        trainer.check_kernels()
        while not (trainer.is_finished or status.should_stop):
            metrics = trainer.run_iteration()
            own_status = IterationStatus(signal_number=max(signals, default=0))
            status, _ = _synchronize_status(trainer, own_status, metrics)
            if status.should_save:
                trainer.gather_state()
            if status.should_evaluate:
                group.all_gather_json(trainer.evaluate_policy())
            if group.broadcast_json():  # Whether a callback stops the run.
                if not status.should_save:
                    trainer.gather_state()
                break
    group.barrier()  # Report success only once rank 0 has written the last save.
    return status.signal_number


def _reaches_multiple(previous_count: int, count: int, interval: int | None) -> bool:
    return interval is not None and count // interval > previous_count // interval


def _save_state(trainer: Trainer, spec: RunSpec, directory: RunDirectory) -> Path:
    state = trainer.gather_state()._replace(input_digests=spec.inputs.digests)
    return directory.write_state(state, trainer.learner.policy)


def _get_time_metrics(trainer: Trainer) -> Metrics:
    return {
        "time/seconds": (trainer.progress.seconds, 1),
        "time/budget_fraction": (min(trainer.budget_fraction, 1), 1),
    }


def _synchronize_status(
    trainer: Trainer, own_status: IterationStatus, metrics: Metrics
) -> tuple[IterationStatus, Sequence[Metrics]]:
    """Advance each rank's time by rank 0's. Return the common status and every rank's metrics."""
    rows, metrics_by_rank = zip(*trainer.group.all_gather_json((own_status, metrics)), strict=True)
    statuses = [IterationStatus(*row) for row in rows]
    main, signal_number = statuses[0], max(status.signal_number for status in statuses)
    trainer.progress.seconds += main.seconds
    trainer.progress.core_seconds += main.seconds * trainer.group.world_size
    should_stop = main.should_stop or signal_number > 0 or trainer.is_finished
    status = main._replace(
        signal_number=signal_number,
        should_stop=should_stop,
        should_save=main.should_save or should_stop,
        should_evaluate=trainer.is_finished or (main.should_evaluate and not signal_number),
    )
    return status, metrics_by_rank


def _send_spec(group: ProcessGroup, spec: RunSpec) -> None:
    agents, input_tensors = spec.inputs.to_message()
    header = {"config": spec.config.to_document(), "agents": agents}
    if state := spec.state:
        header |= {"progress": asdict(state.progress), "saved_config": state.config.to_document()}
    group.broadcast_json(header)
    group.broadcast_tensors(input_tensors)
    group.broadcast_tensors(state.tensors if state else spec.initial_weights or {})


def _receive_spec(group: ProcessGroup) -> RunSpec:
    header = group.broadcast_json()
    inputs = RunInputs.from_message(header["agents"], group.broadcast_tensors({}))
    config, tensors = parse_config(header["config"]), group.broadcast_tensors({})
    if "progress" not in header:
        return RunSpec(config, inputs, initial_weights=tensors or None)
    progress = TrainingProgress(**header["progress"])
    state = TrainingState(tensors, progress, parse_config(header["saved_config"]))
    return RunSpec(config, inputs, state)
