"""Standard streams whose reader may exit early, as in `spades eval | head -1`."""

import os
from pathlib import Path
from typing import IO


def discard_output(stream: IO[str]) -> None:
    """Redirect `stream` to the null device, so that later writes and the final flush succeed."""
    with Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), stream.fileno())


def print_line(line: str, stream: IO[str]) -> None:
    """Print and flush `line`. A closed pipe does not abort a command that has files to write."""
    try:
        print(line, file=stream, flush=True)
    except BrokenPipeError:
        discard_output(stream)
