"""Turns the nodes of `mark_conditional` into `If` nodes, since a runtime runs all other nodes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from spades_agents.neural.layers import MARKER_DOMAIN


def iterate_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Yield `graph` and all its subgraphs."""
    yield graph
    for node in graph.node:
        for subgraph in _list_subgraphs(node):
            yield from iterate_graphs(subgraph)


def create_branches(graph: onnx.GraphProto) -> None:
    """Move each node that serves only one marker's values into that marker's branch."""
    value_infos = {info.name: info for info in (*graph.value_info, *graph.output)}
    output_names = [output.name for output in graph.output]
    nodes = _select_ancestors(graph.node, output_names)
    for marker in [node for node in nodes if node.domain == MARKER_DOMAIN]:
        rows, *values = marker.input
        del marker.input[1:]
        outer_nodes = _select_ancestors(nodes, output_names)
        outer_ids = set(map(id, outer_nodes))
        inner_nodes = [n for n in _select_ancestors(nodes, values) if id(n) not in outer_ids]
        outputs = [value_infos[name] for name in marker.output]
        index = list(map(id, outer_nodes)).index(id(marker))
        outer_nodes[index : index + 1] = _build_if(rows, inner_nodes, values, outputs)
        nodes = outer_nodes
    graph.CopyFrom(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    )


def _list_subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _select_ancestors(
    nodes: Sequence[onnx.NodeProto], names: Iterable[str]
) -> list[onnx.NodeProto]:
    """Return the nodes on which the values `names` depend. `nodes` is in topological order."""
    required_names, ancestors = set(names), []
    for node in reversed(nodes):
        if not required_names.isdisjoint(node.output):
            ancestors.append(node)
            required_names.update(node.input)
            for subgraph in _list_subgraphs(node):
                for graph in iterate_graphs(subgraph):
                    required_names.update(name for inner in graph.node for name in inner.input)
    return ancestors[::-1]


def _build_if(
    rows: str,
    nodes: list[onnx.NodeProto],
    values: list[str],
    outputs: list[onnx.ValueInfoProto],
) -> list[onnx.NodeProto]:
    """Return nodes that set `outputs` to `values` by running `nodes`, unless `rows` is empty."""
    then_graph = helper.make_graph(nodes, "then", [], [])
    else_graph = helper.make_graph([], "else", [], [])
    for value, output in zip(values, outputs, strict=True):
        tensor_type = output.type.tensor_type
        shape = [0, *(axis.dim_value for axis in tensor_type.shape.dim[1:])]
        empty = np.zeros(shape, helper.tensor_dtype_to_np_dtype(tensor_type.elem_type))
        then_name, else_name = f"{output.name}.then", f"{output.name}.else"
        then_graph.node.append(helper.make_node("Identity", [value], [then_name]))
        else_graph.node.append(
            helper.make_node("Constant", [], [else_name], value=numpy_helper.from_array(empty))
        )
        for graph, name in ((then_graph, then_name), (else_graph, else_name)):
            graph.output.append(
                helper.make_tensor_value_info(name, tensor_type.elem_type, [None, *shape[1:]])
            )
    names = [output.name for output in outputs]
    size, condition = f"{names[0]}.size", f"{names[0]}.condition"
    return [
        helper.make_node("Size", [rows], [size]),
        helper.make_node("Cast", [size], [condition], to=onnx.TensorProto.BOOL),
        helper.make_node("If", [condition], names, then_branch=then_graph, else_branch=else_graph),
    ]
