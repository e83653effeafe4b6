"""Checkpoints: a network's weights and metadata in a safetensors file. None of it is executed."""

from pathlib import Path
from typing import Any

from pydantic import Field
from torch import Tensor

from spades_agents.formats import Document, StoredFormat
from spades_agents.neural.custom_network import create_network
from spades_agents.neural.network import VERSION_1_NETWORK, Network, NetworkConfig
from spades_agents.neural.snapshot import MAX_BYTES, Snapshot, read_snapshot
from spades_agents.neural.tensor_file import read_tensors, write_tensors
from spades_agents.run_layout import list_checkpoints
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.validation import Settings


def _upgrade_version_1(document: Document) -> Document:
    network = document.get("network")
    return (
        document | {"network": VERSION_1_NETWORK | network} if type(network) is dict else document
    )


CHECKPOINT_FORMAT = StoredFormat("checkpoint", (_upgrade_version_1,))


class CheckpointMetadata(Settings):
    """The metadata of a checkpoint. The field names are part of the stored format."""

    version: int = CHECKPOINT_FORMAT.version
    rules: Rules
    network: NetworkConfig
    hands: int = Field(default=0, ge=0)
    """The number of training hands."""
    seconds: float = Field(default=0, ge=0)
    """The wall-clock training time."""
    core_seconds: float = Field(default=0, ge=0)
    """The wall-clock training time, multiplied by the workers' core count."""
    config: dict[str, Any] = Field(default_factory=dict)
    """The training config. Loading the network does not depend on it."""


def save_checkpoint(path: Path, network: Network, **training_metadata: Any) -> None:
    """Write a checkpoint atomically.

    Args:
        path: The output file.
        network: Supplies the weights, and the metadata's `rules` and `network`.
        **training_metadata: Other fields of `CheckpointMetadata`.

    Raises:
        WriteError: If `path` cannot be written.
    """
    metadata = CheckpointMetadata(rules=network.rules, network=network.config, **training_metadata)
    write_tensors(path, CHECKPOINT_FORMAT, network.state_dict(), metadata.model_dump())


def read_checkpoint(snapshot: Snapshot) -> tuple[dict[str, Tensor], CheckpointMetadata]:
    """Return a checkpoint's weights and metadata, without building its network.

    Raises:
        SpadesError: If the file is corrupt or from a newer release.
    """
    weights, document = read_tensors(snapshot, CHECKPOINT_FORMAT)
    try:
        return weights, CheckpointMetadata.parse(document)
    except SpadesError as error:
        raise SpadesError(f"{snapshot.path} has invalid metadata: {error}") from None


def load_checkpoint(
    source: Path | Snapshot, factory: str | None = None
) -> tuple[Network, CheckpointMetadata]:
    """Load a network, on the CPU and in evaluation mode, and its metadata.

    Args:
        source: A checkpoint file, its snapshot, or a run directory (for its newest checkpoint).
        factory: The user's `MODULE:ATTRIBUTE`, for a checkpoint that was trained with one. The
            name in the file is never imported, and need not be the same.

    Raises:
        SpadesError: If the file is missing, too large, corrupt or from a newer release, or if
            `factory` is missing, superfluous or builds another network.
    """
    if isinstance(source, Path):
        path = list_checkpoints(source)[-1] if source.is_dir() else source
        source = read_snapshot(path, "checkpoint", MAX_BYTES)
    path, (weights, metadata) = source.path, read_checkpoint(source)
    if (stored_factory := metadata.network.factory) and not factory:
        raise SpadesError(
            f"{path} needs its network factory, and loading imports no code that a file names. "
            f"If you trust {stored_factory}, append +{stored_factory} to the path. With "
            f"start_from, add --set network.factory={stored_factory}"
        )
    if factory and not stored_factory:
        raise SpadesError(f"{path} holds the built-in network, so it takes no factory ({factory})")
    network = create_network(
        metadata.rules, metadata.network.model_copy(update={"factory": factory})
    )
    load_weights(network, weights, str(path))
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise SpadesError(f"{path} contains weights that are not finite")
    return network.eval(), metadata


def load_weights(network: Network, weights: dict[str, Tensor], source_name: str) -> None:
    """`network.load_state_dict`, with a `SpadesError` about `source_name` if a tensor differs."""
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        factory, cause = network.config.factory, str(error).splitlines()[-1].strip()
        origin = f"that {factory} builds" if factory else "in its metadata"
        raise SpadesError(
            f"{source_name}: the weights do not fit the network {origin} ({cause!r:.300})"
        ) from None
