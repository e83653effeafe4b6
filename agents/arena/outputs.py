"""Output files that replace only an earlier output of their own kind."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from spades_agents.files import open_atomic
from spades_env.errors import SpadesError


@contextmanager
def open_output(
    path: str | Path | None, kind: str, is_same_kind: Callable[[BinaryIO], bool]
) -> Iterator[BinaryIO]:
    """`open_atomic`, for a path that is new, empty, a device, a pipe or an earlier output.

    Args:
        path: The file to write. None discards the output.
        kind: The type of output, for the error message.
        is_same_kind: Whether an existing file, opened for reading, is an output of this type.

    Raises:
        SpadesError: If `path` holds anything else, on entry or when the block ends.
    """
    output_path = Path(path or os.devnull)

    def require_replaceable() -> None:
        if output_path.is_file() and output_path.stat().st_size:
            with output_path.open("rb") as existing_file:
                if not is_same_kind(existing_file):
                    raise SpadesError(f"{path} exists and is not {kind}: choose another path")

    require_replaceable()
    with open_atomic(output_path) as file:
        yield file
        require_replaceable()
