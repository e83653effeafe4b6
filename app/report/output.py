"""Opens the report file. Separate from `page`, whose imports are slow."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from spades_agents.arena.outputs import open_output

_HEAD_BYTES = 1 << 16
_HEAD_PATTERN = re.compile("<!doctype html>.* · Spades evaluation</title>".encode(), re.DOTALL)


def open_report(path: Path | None) -> AbstractContextManager[BinaryIO]:
    """Open `path` with `open_output`: it replaces only an earlier report."""
    return open_output(path, "an evaluation report", _is_report)


def _is_report(file: BinaryIO) -> bool:
    return bool(_HEAD_PATTERN.match(file.read(_HEAD_BYTES)))
