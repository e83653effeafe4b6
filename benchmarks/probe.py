"""Runs one workload in this process: `python -m benchmarks.probe WORKLOAD SECONDS ARGUMENTS`.

A workload is an infinite generator. An iteration yields the number of units that it completed, or
that number and its duration in seconds if it times itself. The first iteration is start-up.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pkgutil import resolve_name

Workload = Iterator[int | tuple[int, float]]


def time_workload(workload: Workload, seconds: float) -> dict[str, float]:
    """Iterate `workload` for `seconds`, and at least once after its start-up."""
    next(workload)
    ready_time, total_units, durations = time.time(), 0, list[float]()
    deadline = time.perf_counter() + seconds
    while not durations or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = next(workload)
        elapsed = time.perf_counter() - start
        unit_count, duration = result if isinstance(result, tuple) else (result, elapsed)
        total_units += unit_count
        durations.append(duration)
    p95_latency = sorted(durations)[int(0.95 * len(durations))]
    return {
        "ready_time": ready_time,
        "rate": total_units / sum(durations),
        "p95_latency": p95_latency,
    }


if __name__ == "__main__":
    name, duration, arguments = sys.argv[1:]
    with closing(resolve_name(name)(*json.loads(arguments))) as workload:
        print(json.dumps(time_workload(workload, float(duration))))
