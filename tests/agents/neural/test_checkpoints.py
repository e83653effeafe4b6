import pickle
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from spades_agents.neural.checkpoint import CHECKPOINT_FORMAT, load_checkpoint, save_checkpoint
from spades_agents.neural.network import Network, NetworkConfig
from spades_agents.neural.snapshot import MAX_BYTES, read_snapshot
from spades_agents.neural.tensor_file import read_tensors, write_tensors
from spades_env.errors import SpadesError
from spades_env.rules import Rules


@pytest.fixture
def path(tmp_path):
    network = Network(Rules(jokers=True), NetworkConfig(table_width=16))
    save_checkpoint(tmp_path / "model.safetensors", network, hands=7)
    return tmp_path / "model.safetensors"


def test_checkpoint_stores_rules_and_network_config(path):
    network, metadata = load_checkpoint(path)
    assert (metadata.version, metadata.hands) == (2, 7)
    assert network.rules.jokers
    assert network.config.table_width == 16


def create_rewriter(change):
    """Return a function that applies `change` to a checkpoint, and keeps its checksum valid."""

    def corrupt(path):
        tensors, metadata = read_tensors(read_snapshot(path), CHECKPOINT_FORMAT)
        change(tensors, metadata)
        write_tensors(path, CHECKPOINT_FORMAT, tensors, metadata)

    return corrupt


def exceed_size_limit(path):
    with path.open("r+b") as file:
        file.truncate(MAX_BYTES + 1)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1] + b"\x42"), "checksum"),
        (lambda path: save_file({"weight": torch.ones(1)}, path), "not a Spades checkpoint"),
        (exceed_size_limit, "too large"),
        (Path.unlink, "no such checkpoint"),
        (create_rewriter(lambda _, metadata: metadata.update(version=3)), "version 3"),
        (
            create_rewriter(lambda _, metadata: metadata["network"].update(table_width=10**9)),
            "table_width",
        ),
        (create_rewriter(lambda tensors, _: tensors.popitem()), "do not fit"),
        (
            create_rewriter(lambda tensors, _: tensors["card_in.bias"].fill_(torch.nan)),
            "not finite",
        ),
    ],
)
def test_invalid_checkpoint_is_rejected_with_its_cause(path, corrupt, message):
    corrupt(path)
    with pytest.raises(SpadesError, match=message):
        load_checkpoint(path)


def test_loading_runs_no_code(path, tmp_path):
    class PicklePayload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "executed",)

    path.write_bytes(pickle.dumps(PicklePayload()))
    with pytest.raises(SpadesError):
        load_checkpoint(path)
    assert not (tmp_path / "executed").exists()
