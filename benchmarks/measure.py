"""Measures commands and workloads in new processes, to isolate start-up time and memory."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SPADES_EXECUTABLE = str(Path(sysconfig.get_path("scripts"), "spades"))
_MAX_POLL_SECONDS = 0.2


class BenchmarkError(Exception):
    """A measured process failed."""


class CommandResult(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the resident memory, summed over the process and its descendants."""
    output: str


class WorkloadResult(NamedTuple):
    rate: float
    """Units per second."""
    p95_latency: float
    """Seconds per iteration, at the 95th percentile."""
    startup_seconds: float
    megabytes: float


def run_command(*command: object, **variables: str) -> CommandResult:
    """Run `command` with the extra environment `variables`, and wait for it to exit.

    Raises:
        BenchmarkError: If the program is not installed, or exits with a nonzero status.
    """
    arguments = list(map(str, command))
    start, peak_bytes = time.perf_counter(), 0
    if not shutil.which(arguments[0]):
        raise BenchmarkError(f"{arguments[0]} is not installed")
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | variables
    pipe, timeout = subprocess.PIPE, _MAX_POLL_SECONDS / 16
    with psutil.Popen(arguments, stdout=pipe, stderr=pipe, text=True, env=environment) as process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                output, errors = process.communicate(timeout=timeout)
                break
            peak_bytes = max(peak_bytes, _measure_resident_bytes(process))
            timeout = min(1.2 * timeout, _MAX_POLL_SECONDS)
    if process.returncode:
        raise BenchmarkError(f"{shlex.join(arguments)} failed:\n{errors[-2000:]}")
    return CommandResult(time.perf_counter() - start, peak_bytes / 1e6, output)


def _measure_resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):  # A process exited after it was listed.
        tree = [process, *process.children(recursive=True)]
        return sum(member.memory_info().rss for member in tree)
    return 0


def measure_workload(
    workload: str, seconds: float, *arguments: object, **variables: str
) -> WorkloadResult:
    """Time a workload in a new process. Raises `BenchmarkError` if it fails.

    Args:
        workload: `module:function`, within this package.
        seconds: The duration of the measurement.
        arguments: The function's arguments, which must be JSON-serialisable.
        variables: Extra environment variables.
    """
    launch_time = time.time()
    command = (sys.executable, "-m", "benchmarks.probe", f"benchmarks.{workload}", seconds)
    result = run_command(*command, json.dumps(arguments), **variables)
    timings = json.loads(result.output.splitlines()[-1])
    startup_seconds = timings["ready_time"] - launch_time
    return WorkloadResult(
        timings["rate"], timings["p95_latency"], startup_seconds, result.megabytes
    )
