"""ONNX translations of torch operators, which give fewer nodes than the exporter's own."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from onnxscript import opset18
from onnxscript.function_libs.torch_lib.ops import core

op: Any = opset18  # Its annotations describe ONNX Script, and not the exporter's symbolic values.
_RESHAPE_NODE_COUNT = 4


def _translate_linear(x: Any, weight: Any, bias: Any = None) -> Any:
    """Store weights as (inputs, outputs), so that the executor can skip the inputs that are 0."""
    product = op.MatMul(x, op.Transpose(weight, perm=[1, 0]))
    return product if bias is None else op.Add(product, bias)


def _translate_split(x: Any, sizes: Any, dim: int = 0) -> Any:
    """One `Split`, where the exporter has a sequence, or a `Slice` for each part."""
    if len(sizes) == 1:
        return [op.Identity(x)]
    parts = op.Split(x, sizes, axis=dim, num_outputs=len(sizes))
    del parts[0].producer().attributes["num_outputs"]  # The exporter needs it; ONNX forbids it.
    return parts


def _translate_equal_split(x: Any, size: int, dim: int = 0) -> Any:
    length = x.shape[dim]
    return _translate_split(x, [min(size, length - start) for start in range(0, length, size)], dim)


def _translate_unbind(x: Any, dim: int = 0) -> Any:
    axes = [dim % len(x.shape)]
    return [op.Squeeze(part, axes) for part in _translate_split(x, [1] * x.shape[dim], dim)]


def _find_unbound_part(value: Any, axis: int) -> Any:
    """If `value` is from an `unbind` of `axis`, return it as it was before the `Squeeze`."""
    squeeze = value.producer()
    split = squeeze and squeeze.op_type == "Squeeze" and squeeze.inputs[0].producer()
    is_part = split and split.op_type == "Split" and split.attributes.get_int("axis") == axis
    return squeeze.inputs[0] if is_part else None


def _translate_stack(values: Any, dim: int = 0) -> Any:
    """Avoid the exporter's `Unsqueeze` for each value, since a feature layer stacks hundreds."""
    rank = len(values[0].shape)
    axis = dim % (rank + 1)
    parts = [_find_unbound_part(value, axis) for value in values]
    part_count = sum(part is not None for part in parts)
    if axis == rank or len(values) < 2 * part_count + _RESHAPE_NODE_COUNT:
        pairs = zip(values, parts, strict=True)
        parts = [op.Unsqueeze(value, [axis]) if part is None else part for value, part in pairs]
        return op.Concat(*parts, axis=axis)
    count = op.Constant(value_ints=[len(values)])
    lengths = op.Shape(values[0], end=axis), count, op.Shape(values[0], start=axis)
    return op.Reshape(op.Concat(*values, axis=axis), op.Concat(*lengths, axis=0), allowzero=1)


def _are_leading_vectors(indices: Any) -> bool:
    return all(
        index is not None and len(index.shape) == 1 and index.dtype == onnx.TensorProto.INT64
        for index in indices
    )


def _stack_indices(indices: Any) -> Any:
    """Return the indices for `GatherND`."""
    return op.Concat(*(op.Unsqueeze(index, [1]) for index in indices), axis=1)


def _translate_index(x: Any, indices: Any) -> Any:
    if not _are_leading_vectors(indices):
        return core.aten_index(x, indices)
    return op.GatherND(x, _stack_indices(indices))


def _translate_index_put(x: Any, indices: Any, values: Any, accumulate: bool = False) -> Any:
    """Unlike the exporter's, it does not broadcast `indices` or `values`."""
    if not _are_leading_vectors(indices) or len(values.shape) + len(indices) <= len(x.shape):
        return core.aten_index_put(x, indices, values, accumulate)
    return op.ScatterND(
        x, _stack_indices(indices), values, reduction="add" if accumulate else "none"
    )


def _translate_index_select(x: Any, dim: int, index: Any) -> Any:
    return op.Gather(x, index, axis=dim)


def _translate_clamp(x: Any, low: Any = None, high: Any = None) -> Any:
    """One `Clip`, where the exporter has a `Max` and a `Min`."""
    if any(len(getattr(bound, "shape", None) or ()) for bound in (low, high)):
        return core.aten_clamp_tensor(x, low, high)
    bounds = (None if bound is None else op.CastLike(bound, x) for bound in (low, high))
    return op.Clip(x, *bounds)


def _translate_floor_divide(x: Any, divisor: Any) -> Any:
    """Divide as floats, since the executor has no integer division."""
    dividend, divisor = (op.Cast(value, to=onnx.TensorProto.FLOAT) for value in (x, divisor))
    return op.CastLike(op.Floor(op.Div(dividend, divisor)), x)


TRANSLATIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    torch.ops.aten.clamp.Tensor: _translate_clamp,
    torch.ops.aten.floor_divide.default: _translate_floor_divide,
    torch.ops.aten.index.Tensor: _translate_index,
    torch.ops.aten.index_put.default: _translate_index_put,
    torch.ops.aten.index_select.default: _translate_index_select,
    torch.ops.aten.linear.default: _translate_linear,
    torch.ops.aten.split.Tensor: _translate_equal_split,
    torch.ops.aten.split_with_sizes.default: _translate_split,
    torch.ops.aten.stack.default: _translate_stack,
    torch.ops.aten.unbind.int: _translate_unbind,
}
