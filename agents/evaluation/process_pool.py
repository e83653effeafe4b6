"""A process pool whose workers close their agents and exit when the parent process exits."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import Any

from spades_agents.arena.progress import ProgressCallback
from spades_env.errors import SpadesError

type Job = Callable[[ProgressCallback], Any]

_POLL_INTERVAL_SECONDS = 0.1
_SEND_TIMEOUT_SECONDS, _CLEANUP_TIMEOUT_SECONDS = 1.0, 3.0
_shared_progress: Any  # Set in workers: the shared counter of all workers' progress.
_job_running = threading.Event()


def run_jobs(jobs: Iterable[Job], worker_count: int, progress: ProgressCallback) -> Generator[Any]:
    """Yield the result of each job, in order. Closing the generator cancels the remaining jobs.

    Args:
        jobs: Must be picklable if `worker_count` exceeds 1.
        worker_count: 1 runs the jobs in this process.
        progress: Receives the progress of all jobs, in this process.

    Raises:
        SpadesError: If a worker process dies.
    """
    if worker_count == 1:
        yield from (job(progress) for job in jobs)
        return
    context = multiprocessing.get_context("spawn")  # A fork would copy locks that threads hold.
    shared_progress, reported_progress = context.Value("d"), 0.0
    child_connection, parent_connection = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        worker_count, context, _initialize_worker, (child_connection, shared_progress)
    )
    with child_connection, pool, parent_connection:
        futures = [pool.submit(_run_job, job) for job in jobs][::-1]
        try:
            while futures:
                is_finished = bool(wait(futures[-1:], _POLL_INTERVAL_SECONDS).done)
                total_progress = shared_progress.get_obj().value
                progress(total_progress - reported_progress)
                reported_progress = total_progress
                if is_finished:
                    yield futures.pop().result()
        except BrokenProcessPool:
            raise SpadesError(
                f"a worker process died (workers={worker_count}); try fewer workers"
            ) from None


def _initialize_worker(child_connection: Connection, shared_progress: Any) -> None:
    global _shared_progress
    _shared_progress = shared_progress
    os.environ["OMP_NUM_THREADS"] = "1"  # Read by torch, which is imported later.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=_terminate_with_parent, args=(child_connection,), daemon=True).start()


def _terminate_with_parent(child_connection: Connection) -> None:
    child_connection.poll(None)  # Returns when the parent closes its connection, or dies.
    _job_running.wait(_SEND_TIMEOUT_SECONDS)  # A partly sent result would block the parent.
    signal.raise_signal(signal.SIGTERM)
    time.sleep(_CLEANUP_TIMEOUT_SECONDS)  # The handler cannot run while an agent blocks.
    os._exit(1)


def _raise_system_exit(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second signal must not interrupt cleanup.
    sys.exit()


def _run_job(job: Job) -> Any:
    """Run `job` so that SIGTERM unwinds its stack. Between jobs, SIGTERM kills the worker."""
    try:
        signal.signal(signal.SIGTERM, _raise_system_exit)
        _job_running.set()
        return job(_add_progress)
    except SystemExit:
        os._exit(1)  # The job has closed its agents. Returning would start the next job.
    finally:
        _job_running.clear()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _add_progress(amount: float) -> None:
    with _shared_progress.get_lock():
        _shared_progress.value += amount
