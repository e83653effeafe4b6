"""Copies a network's weights into one that has more inputs or heads, without changing its moves."""

import torch
from torch import Tensor

from spades_agents.neural.checkpoint import load_weights
from spades_agents.neural.encoding import ThermometerEncoding
from spades_agents.neural.layers import OutputHead
from spades_agents.neural.network import Network

# The layers whose first inputs are an encoding, by the end of their weight's name.
_ENCODINGS = {
    "suit_in.weight": "suit_encoding",
    "merge.weight": "table_encoding",
    "table_in.weight": "table_encoding",
}


@torch.no_grad()
def transfer_weights(source: Network, target: Network) -> None:
    """Overwrite `target` with the weights of `source`.

    Both must have the same `players`, and the same width in every layer that both have. Inputs and
    output layers that are new in `target` get zero weights. A factory's networks must have the
    same tensors.
    """
    if target.config.factory:
        load_weights(target, source.state_dict(), "start_from")
        return
    for layer in target.modules():
        if isinstance(layer, OutputHead):
            layer.weight.zero_()
    weights = target.state_dict()
    for name, tensor in source.state_dict().items():
        if name not in weights:
            continue
        if encoding := _ENCODINGS.get(".".join(name.split(".")[-2:])):
            encodings = (getattr(network.features, encoding) for network in (source, target))
            weights[name].copy_(_align_inputs(tensor, *encodings))
        elif name.startswith("bid_out."):  # The number of actions may differ.
            row_count = min(len(tensor), len(weights[name]))
            weights[name][:row_count] = tensor[:row_count]
        else:
            weights[name].copy_(tensor)


def _align_inputs(
    weight: Tensor, source: ThermometerEncoding, target: ThermometerEncoding
) -> Tensor:
    if source.keys == target.keys:
        return weight
    source_indices = {key: index for index, key in enumerate(source.keys)}
    aligned = weight.new_zeros(len(weight), target.size)
    for index, key in enumerate(target.keys):
        if key in source_indices:
            aligned[:, index] = weight[:, source_indices[key]]
    return torch.cat([aligned, weight[:, source.size :]], 1)
