"""The graph's inputs and outputs: two inputs are optional, and two may have a shorter width."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.parser import parse_node

from spades_agents.neural.onnx_agent import PREDICT_INPUT
from spades_app.export.branches import iterate_graphs
from spades_env.observation import Layout


def add_defaults(graph: onnx.GraphProto) -> None:
    """Let a host omit `strength` and `predict`, and give one `strength` for the whole batch."""
    defaults = {"strength": np.full(1, -1, np.float32), PREDICT_INPUT: np.zeros(1, np.int32)}
    for value in graph.input:
        if value.name in defaults:
            graph.initializer.append(numpy_helper.from_array(defaults[value.name], value.name))
    _name_axis(graph, "strength", 0, "batch_or_1")
    _rename_value(graph, "strength", "strength_inner")
    _prepend_nodes(
        graph, "batch_shape = Shape(level)", "strength_inner = Expand(strength, batch_shape)"
    )


def accept_short_inputs(graph: onnx.GraphProto, layout: Layout, short_layout: Layout) -> None:
    """Pad inputs of `short_layout` to `layout`, and give the outputs the width of `mask`.

    An input of any other width is not padded, so the runtime rejects it.
    """
    widths = {
        "observation": (short_layout.size, layout.size),
        "mask": (short_layout.action_count, layout.action_count),
    }
    for name, (short_width, width) in widths.items():
        _name_axis(graph, name, 1, f"{name}_width")
        _rename_value(graph, name, f"{name}_inner")
        _prepend_nodes(
            graph,
            f"{name}_width = Shape<start=1>({name})",
            f"{name}_short_width = Constant<value_ints=[{short_width}]>()",
            f"{name}_is_short = Equal({name}_width, {name}_short_width)",
            f"{name}_short_pads = Constant<value_ints=[0, 0, 0, {width - short_width}]>()",
            f"{name}_no_pads = Constant<value_int=0>()",
            f"{name}_pads = Where({name}_is_short, {name}_short_pads, {name}_no_pads)",
            f"{name}_padded = Pad({name}, {name}_pads)",
            f"{name}_shape = Constant<value_ints=[0, {width}]>()",
            f"{name}_inner = Reshape({name}_padded, {name}_shape)",
        )
    lines = [
        "first_action = Constant<value_ints=[0]>()",
        "action_axis = Constant<value_ints=[1]>()",
    ]
    for name in (output.name for output in graph.output if output.name != "action"):
        _name_axis(graph, name, 1, "mask_width")
        _rename_value(graph, name, f"{name}_inner")
        lines.append(f"{name} = Slice({name}_inner, first_action, mask_width, action_axis)")
    graph.node.extend(map(parse_node, lines))


def _name_axis(graph: onnx.GraphProto, value_name: str, axis: int, axis_name: str) -> None:
    [value] = (value for value in (*graph.input, *graph.output) if value.name == value_name)
    value.type.tensor_type.shape.dim[axis].dim_param = axis_name


def _rename_value(graph: onnx.GraphProto, old_name: str, new_name: str) -> None:
    """Rename a value in the nodes, but not in the graph's inputs and outputs."""
    for node in (node for subgraph in iterate_graphs(graph) for node in subgraph.node):
        for names in (node.input, node.output):
            if old_name in names:
                names[:] = [new_name if name == old_name else name for name in names]


def _prepend_nodes(graph: onnx.GraphProto, *lines: str) -> None:
    for index, line in enumerate(lines):
        graph.node.insert(index, parse_node(line))
