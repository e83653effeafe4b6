"""The precision of the weights. They are rounded in torch, and then stored without further loss."""

from typing import Literal

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from spades_agents.neural.layers import OutputHead

type Precision = Literal["int8", "float16", "float32"]

_INT8_MAX = 127
_MIN_PACKED_SIZE = 100  # A smaller tensor would not pay for the nodes that unpack it.


def round_weights(network: nn.Module, precision: Precision) -> None:
    """Round the weights of `network` in place. Their dtype remains float32.

    With "int8", each output channel of a hidden layer becomes multiples of its own scale. Biases
    and output layers, which are small, are rounded to float16.
    """
    if precision == "float32":
        return
    with torch.no_grad():
        for layer in network.modules():
            is_hidden = isinstance(layer, nn.Linear) and not isinstance(layer, OutputHead)
            for weights in layer.parameters(recurse=False):
                if precision == "int8" and is_hidden and weights.dim() == 2:
                    # With a scale of 8 significant bits, every multiple is exact in float32.
                    scales = (weights.abs().amax(1, keepdim=True) / _INT8_MAX).bfloat16().float()
                    multiples = (weights / scales).nan_to_num(0, 0, 0).round()
                    weights.copy_(multiples.clamp(-_INT8_MAX, _INT8_MAX) * scales)
                else:
                    weights.copy_(weights.half())


def pack_initializers(graph: onnx.GraphProto) -> None:
    """Store each float32 initializer as int8 or float16, if that loses nothing.

    `Cast` and `Mul` restore it. onnxruntime folds those on loading, unlike `DequantizeLinear`.
    """
    for tensor in list(graph.initializer):
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < _MIN_PACKED_SIZE:
            continue
        packed_name, scales_name, cast_name = f"{name}.packed", f"{name}.scales", name
        if (scales := _find_scales(values)) is not None:
            packed, cast_name = np.rint(values / scales).astype(np.int8), f"{name}.float"
            graph.initializer.append(numpy_helper.from_array(scales, scales_name))
            graph.node.insert(0, helper.make_node("Mul", [cast_name, scales_name], [name]))
        else:
            with np.errstate(over="ignore"):
                packed = values.astype(np.float16)
            if (packed != values).any():
                continue
        tensor.CopyFrom(numpy_helper.from_array(packed, packed_name))
        cast = helper.make_node("Cast", [packed_name], [cast_name], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)


def _find_scales(values: np.ndarray) -> np.ndarray | None:
    """Return a scale for each column of a matrix, if its values are int8 multiples of those."""
    if values.ndim != 2 or len(values) < 4:
        return None
    maxima = np.abs(values).max(0)
    for max_multiple in (1, _INT8_MAX):  # A thermometer encoding has one slope in each column.
        scales = np.where(maxima > 0, maxima / max_multiple, 1).astype(np.float32)
        if (np.rint(values / scales) * scales == values).all():
            return scales
    return None
