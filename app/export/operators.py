"""The ONNX operators that the package's JavaScript executor implements."""

import re
from typing import Any

import onnx
from onnx import TensorProto, helper

from spades_app.export.branches import iterate_graphs
from spades_env.errors import SpadesError

# The tests compare this set with the executor's, and each member with onnxruntime.
SUPPORTED_OPERATORS = {
    *("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "And", "Or", "Where", "Clip", "Cast"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
    *("Abs", "Ceil", "Exp", "Floor", "Neg", "Not", "Relu", "Sigmoid"),
    *("ReduceSum", "ReduceMax", "ReduceMin", "ArgMax", "CumSum", "Softmax", "MatMul", "Gemm"),
    *("Identity", "Shape", "Size", "ConstantOfShape", "Range", "Reshape", "Flatten"),
    *("Squeeze", "Unsqueeze", "Expand", "Transpose", "Slice", "Split", "Concat", "Pad"),
    *("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND", "NonZero", "If"),
    # Only a factory's network needs these.
    *("Sqrt", "Reciprocal", "Log", "Sin", "Cos", "Erf", "IsNaN", "Tile", "Trilu", "Einsum"),
    *("Tanh", "Elu", "LeakyRelu", "Softplus", "LogSoftmax"),
    *("ReduceMean", "ReduceProd", "ReduceL2", "LayerNormalization", "BatchNormalization"),
}
# The attributes of which the executor implements only some values.
_ATTRIBUTE_VALUES: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(("batch_dims", "exclusive", "reverse", "select_last_index"), (0,)),
    **dict.fromkeys(("noop_with_empty_axes", "training_mode"), (0,)),
    "mode": (b"constant",),
    "reduction": (b"none", b"add"),
    "to": (TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL),
}
_MAX_INPUT_COUNTS = {"Max": 2, "Min": 2, "Pad": 3, "Einsum": 2}
_EXPLICIT_EQUATION = re.compile(rb"[a-zA-Z, ]+->[a-zA-Z ]*")


def require_supported_operators(model: onnx.ModelProto) -> None:
    """Raise a `SpadesError` that lists what `model` needs and the executor lacks."""
    graphs = list(iterate_graphs(onnx.shape_inference.infer_shapes(model).graph))
    float_names = {
        value.name
        for graph in graphs
        for value in (*graph.value_info, *graph.output)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT
    }
    unsupported = set()
    for node in (node for graph in graphs for node in graph.node):
        if node.domain or node.op_type not in SUPPORTED_OPERATORS:
            unsupported.add(node.op_type)
        if node.op_type == "Div" and node.output[0] not in float_names:
            unsupported.add("Div of integers")
        if len(node.input) > _MAX_INPUT_COUNTS.get(node.op_type, len(node.input)):
            unsupported.add(f"{node.op_type} of {len(node.input)} inputs")
        for attribute in node.attribute:
            value = helper.get_attribute_value(attribute)
            if not _is_supported_attribute(node.op_type, attribute.name, value):
                unsupported.add(f"{node.op_type} with {attribute.name}={value!r}")
    if unsupported:
        raise SpadesError(
            "the network needs ONNX operators that the JavaScript executor lacks: "
            + ", ".join(sorted(unsupported))
        )


def _is_supported_attribute(operator: str, name: str, value: Any) -> bool:
    if operator == "Gemm" and name in ("alpha", "beta"):
        return value == 1
    if name == "equation":
        return bool(_EXPLICIT_EQUATION.fullmatch(value))
    return value in _ATTRIBUTE_VALUES.get(name, [value])
