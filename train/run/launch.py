"""The entry point of training: forms the process group, and restarts it if a worker is lost."""

import logging
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import torch.distributed as dist

from spades_env.errors import SpadesError
from spades_train.callback import Callback, CallbackList
from spades_train.config_file import ConfigSource, load_config
from spades_train.distributed.launcher import join_torchrun_group, launch_local_group
from spades_train.distributed.process_group import WorkerLostError
from spades_train.run.directory import RunDirectory
from spades_train.run.loop import (
    RunResult,
    Stopwatch,
    open_trainer,
    run_main_rank,
    run_worker_rank,
)
from spades_train.run.resume import has_same_config, resolve_run

logger = logging.getLogger(__name__)

MAX_RESTARTS = 3
_RUN_STARTED_KEY = "run_started"


class _Request(NamedTuple):
    source: ConfigSource
    overrides: dict[str, Any]
    directory: RunDirectory
    resume: bool
    stop_after_seconds: float
    start_time: float
    callbacks: CallbackList


def train(
    config: ConfigSource,
    output_directory: str | Path,
    *,
    callbacks: Sequence[Callback] = (),
    resume: bool = False,
    stop_after_seconds: float = inf,
) -> RunResult | None:
    """Train a model, on local workers or as one of the workers that torchrun started.

    In the main thread, SIGINT and SIGTERM are deferred until the iteration is finished and saved.
    Ctrl-C then raises `KeyboardInterrupt`.

    Args:
        config: A result of `load_config`, the path of a TOML file or the name of a shipped config.
        output_directory: The run directory. Unless the run is resumed, it must be new or empty.
        callbacks: Receive the metrics and the checkpoints, and may stop the run.
        resume: Continue the run in `output_directory`, if there is one. A `Config` replaces the
            run's own, and a path or a name does not. Under torchrun, an unfinished run with the
            same config is always continued, because a relaunch repeats the original command.
        stop_after_seconds: Save and pause after this time.

    Returns:
        The result, or None on the ranks other than 0 under torchrun.

    Raises:
        SpadesError: If the config or `output_directory` is unusable, or a worker fails.
    """
    result = launch_run(
        config,
        Path(output_directory),
        callbacks=callbacks,
        resume=resume,
        stop_after_seconds=stop_after_seconds,
    )
    if result and result.signal_number:
        signal.raise_signal(result.signal_number)
    return result


def launch_run(
    source: ConfigSource,
    output_directory: Path,
    overrides: dict[str, Any] | None = None,
    *,
    callbacks: Sequence[Callback] = (),
    resume: bool = False,
    stop_after_seconds: float = inf,
    start_time: float | None = None,
) -> RunResult | None:
    """`train` for a command, which gets a signal's number in the result.

    `overrides` apply to `source`, or to the config of a resumed run. The budget and
    `stop_after_seconds` count from `start_time`, a value of `time.monotonic()`.
    """
    start_time, overrides = start_time or time.monotonic(), overrides or {}
    load_config(source, overrides)  # Reject an invalid config before the directory is created.
    directory, callback_list = RunDirectory(output_directory), CallbackList(callbacks)
    request = _Request(
        source, overrides, directory, resume, stop_after_seconds, start_time, callback_list
    )
    try:
        if dist.is_torchelastic_launched():
            return _train_under_torchrun(request)
        return _train_locally(request)
    except WorkerLostError as error:
        hint = "Run with --resume to continue from the latest training state"
        raise WorkerLostError(f"{str(error).rstrip('.')}. {hint}") from error


def _train_locally(request: _Request) -> RunResult:
    source, overrides, directory, resume, stop_after_seconds, start_time, callbacks = request
    restart_count = 0
    with directory.acquire_lock(), _catch_signals() as signals:
        while True:
            spec = resolve_run(source, overrides, directory, resume)
            stopwatch = Stopwatch(start_time)
            try:
                with (
                    launch_local_group(spec.config, run_worker_rank) as group,
                    open_trainer(group, spec) as trainer,
                ):
                    return run_main_rank(
                        trainer,
                        spec,
                        directory,
                        signals,
                        stopwatch,
                        stop_after_seconds,
                        callbacks,
                    )
            except WorkerLostError as error:
                if signals or restart_count == MAX_RESTARTS:
                    raise
                logger.warning("%s. Restarting from the last save.", str(error).rstrip("."))
            stop_after_seconds -= stopwatch.seconds
            resume, restart_count, start_time = True, restart_count + 1, time.monotonic()


def _train_under_torchrun(request: _Request) -> RunResult | None:
    source, overrides, directory, resume, stop_after_seconds, start_time, callbacks = request
    config, join_time = load_config(source, overrides), time.monotonic()
    with join_torchrun_group(config) as group, _catch_signals() as signals:
        if group.rank > 0:
            if signal_number := run_worker_rank(group, signals, config):
                # After status 0, torchrun would not restart this rank to rejoin a relaunched node.
                raise SystemExit(128 + signal_number)
            return None
        # Waiting for a node does not use the budget.
        stopwatch = Stopwatch(start_time + time.monotonic() - join_time)
        with directory.acquire_lock():
            # The store survives a restart of rank 0, but not a relaunch of its node.
            resume = resume or group.store.check([_RUN_STARTED_KEY])
            is_relaunch = not resume and has_same_config(directory, config)
            spec = resolve_run(source, overrides, directory, resume or is_relaunch)
            with open_trainer(group, spec) as trainer:
                if is_relaunch and trainer.is_finished:
                    raise SpadesError(
                        f"{directory.path} already holds a finished run: choose another --out"
                    )
                group.store.set(_RUN_STARTED_KEY, "true")
                return run_main_rank(
                    trainer, spec, directory, signals, stopwatch, stop_after_seconds, callbacks
                )


@contextmanager
def _catch_signals() -> Iterator[list[int]]:
    """Collect SIGINT and SIGTERM, so that the run can stop between two iterations."""
    signals: list[int] = []
    is_main_thread = threading.current_thread() is threading.main_thread()  # No other gets signals.
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM) if is_main_thread else ():
            previous = signal.signal(number, lambda number, _: signals.append(number))
            stack.callback(signal.signal, number, previous)
        yield signals
