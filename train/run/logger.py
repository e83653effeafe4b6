"""Aggregates metrics over workers and iterations, and writes them for TensorBoard and as JSON."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from io import BufferedWriter
from pathlib import Path

import orjson
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from spades_agents.arena.statistics import compute_wilson_interval
from spades_agents.files import OutputFile, write_atomic
from spades_train.run.directory import RunDirectory
from spades_train.state import Metrics


class MetricsLogger:
    """Appends to the logs in `directory`, for a run that continues after `hand_count` hands.

    It writes the records itself, because TensorBoard's writer thread hangs on a full disk.
    """

    def __init__(self, directory: RunDirectory, hand_count: int) -> None:
        _discard_rows_after(directory.metrics_path, hand_count)
        self._json_file = _open_log_file(directory.metrics_path)
        directory.log_directory.mkdir(exist_ok=True)
        path = directory.log_directory / f"events.out.tfevents.{time.time_ns()}"
        self._writer = RecordWriter(_open_log_file(path))
        self._write_event(file_version="brain.Event:2")
        # Makes TensorBoard discard the steps that a crashed run logged after its last save.
        self._write_event(step=hand_count + 1, session_log=SessionLog(status=SessionLog.START))
        self._totals: Metrics = defaultdict(lambda: (0.0, 0.0))

    def add_metrics(self, metrics_by_rank: Iterable[Metrics]) -> None:
        for metrics in metrics_by_rank:
            for name, (numerator, denominator) in metrics.items():
                total = self._totals[name]
                self._totals[name] = total[0] + numerator, total[1] + denominator

    def flush_metrics(self, hand_count: int) -> dict[str, float]:
        """Log and return the ratios since the last flush. A win rate gets its 95% interval."""
        values = {}
        for name, (numerator, denominator) in self._totals.items():
            if denominator:
                values[name] = float(numerator / denominator)
                if name.startswith("win_rate/"):
                    interval = compute_wilson_interval(values[name], denominator)
                    values[f"{name}_low"], values[f"{name}_high"] = map(float, interval)
        self._totals.clear()
        scalars = [Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
        self._write_event(step=hand_count, summary=Summary(value=scalars))
        self._json_file.write(orjson.dumps({"hand_count": hand_count} | values) + b"\n")
        self._json_file.flush()
        return values

    def close(self) -> None:
        with self._json_file:
            self._writer.close()

    def _write_event(self, **fields: object) -> None:
        self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._writer.flush()


def _open_log_file(path: Path) -> BufferedWriter:
    return BufferedWriter(OutputFile(path, "a", path))


def _discard_rows_after(path: Path, hand_count: int) -> None:
    """Remove the rows that a crashed run logged after its last save, and any partial row."""
    if not path.exists():
        return
    kept_lines = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, LookupError, TypeError):
            if orjson.loads(line)["hand_count"] <= hand_count:
                kept_lines.append(line + b"\n")
    write_atomic(path, b"".join(kept_lines))
