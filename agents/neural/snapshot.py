"""In-memory copies of model files, which outlive the replacement or deletion of the file."""

from dataclasses import dataclass, field
from pathlib import Path

from spades_env.errors import SpadesError

MAX_BYTES = 256 << 20


@dataclass(frozen=True)
class Snapshot:
    """The content of `path` at the time of reading."""

    path: Path
    content: bytes = field(repr=False)


def read_snapshot(path: Path, kind: str = "checkpoint", max_bytes: int = MAX_BYTES) -> Snapshot:
    """Read `path`, without importing torch. `kind` names the type of file in error messages.

    Raises:
        SpadesError: If `path` is not a file, or is larger than `max_bytes`.
    """
    if not path.is_file():
        raise SpadesError(f"{path}: no such {kind}")
    if path.stat().st_size > max_bytes:
        raise SpadesError(f"{path} is too large for a {kind}: the limit is {max_bytes >> 20} MB")
    return Snapshot(path, path.read_bytes())
