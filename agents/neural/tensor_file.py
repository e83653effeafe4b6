"""Safetensors files with a checksum and JSON metadata: checkpoints and training states."""

from pathlib import Path
from zlib import crc32

import orjson
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from spades_agents.files import write_atomic
from spades_agents.formats import Document, StoredFormat
from spades_agents.neural.snapshot import Snapshot
from spades_env.errors import SpadesError

MAX_METADATA_BYTES = 1 << 20


def write_tensors(
    path: Path, file_format: StoredFormat, tensors: dict[str, Tensor], metadata: Document
) -> None:
    """Atomically write `tensors` and `metadata`, in the current version of `file_format`."""
    cpu_tensors = {  # Copies, since safetensors refuses tied weights.
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
    }
    header = {
        "kind": file_format.name,
        "digest": _compute_checksum(cpu_tensors),
        "notes": {"version": file_format.version} | metadata,
    }
    write_atomic(path, save(cpu_tensors, {"spades": orjson.dumps(header).decode()}))


def read_tensors(
    snapshot: Snapshot, file_format: StoredFormat
) -> tuple[dict[str, Tensor], Document]:
    """Return the tensors and the metadata of a file, in the current version of `file_format`.

    An upgrade step receives the metadata, with the tensors under the key `tensors`.

    Raises:
        SpadesError: If the file is truncated, corrupt, of another kind or from a newer release.
    """
    path, content, kind = snapshot.path, snapshot.content, file_format.name
    try:
        # Cloning gives torch's memory alignment. `load` raises KeyError for an unknown dtype.
        tensors = {name: tensor.clone() for name, tensor in sorted(load(content).items())}
        # A safetensors file starts with the length of a JSON header, which `load` has validated.
        file_header = orjson.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        text = (file_header.get("__metadata__") or {}).get("spades", "{}")
        header = orjson.loads(text[:MAX_METADATA_BYTES])
    except (SafetensorError, KeyError, orjson.JSONDecodeError) as error:
        raise SpadesError(f"{path} is truncated, or is not a {kind} ({error})") from None
    metadata = header.get("notes") if isinstance(header, dict) else None
    if not isinstance(metadata, dict) or header.get("kind") != kind:
        raise SpadesError(f"{path} is a safetensors file, but not a Spades {kind}")
    try:
        document = file_format.upgrade(metadata | {"tensors": tensors})
    except SpadesError as error:
        raise SpadesError(f"{path}: {error}") from None
    if header.get("digest") != _compute_checksum(tensors):
        raise SpadesError(f"{path} is corrupt: its tensors do not match their checksum")
    return document.pop("tensors"), document


def _compute_checksum(tensors: dict[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum
