"""Converts the policy to a self-contained ONNX file."""

import tempfile
from collections.abc import Sequence
from itertools import count

import onnx
import onnxruntime
from onnx import helper, numpy_helper

from spades_agents.neural.network import Network
from spades_agents.neural.onnx_agent import METADATA_KEY, ExportMetadata
from spades_app.export.branches import create_branches, iterate_graphs
from spades_app.export.interface import accept_short_inputs, add_defaults
from spades_app.export.operators import require_supported_operators
from spades_app.export.precision import pack_initializers
from spades_app.export.tracing import OPSET, trace_policy
from spades_env.errors import SpadesError
from spades_env.observation import Layout
from spades_env.rules import Rules


def convert_to_onnx(
    network: Network, strengths: Sequence[float], metadata: ExportMetadata
) -> bytes:
    """Serialise the graph of `Policy(network, strengths)`, with `metadata` embedded.

    Raises:
        SpadesError: If the graph needs an operator that the JavaScript executor lacks.
    """
    model = trace_policy(network, strengths)
    create_branches(model.graph)
    if metadata.all_rules:
        table = Rules(players=metadata.rules.players, hand_size=metadata.rules.hand_size)
        accept_short_inputs(model.graph, network.features.layout, Layout(table))
    add_defaults(model.graph)
    model = _fold_constants(_fold_constants(model))  # The first pass turns `CastLike` into `Cast`.
    require_supported_operators(model)
    for graph in list(iterate_graphs(model.graph)):
        pack_initializers(graph)
    _remove_annotations(model.graph)
    helper.set_model_props(model, {METADATA_KEY: metadata.model_dump_json()})
    return model.SerializeToString()


def _fold_constants(model: onnx.ModelProto) -> onnx.ModelProto:
    """Optimise at onnxruntime's basic level, which emits only standard operators."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as directory:
        options.optimized_model_filepath = f"{directory}/simplified.onnx"
        try:
            onnxruntime.InferenceSession(
                model.SerializeToString(),
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=["MatMulAddFusion", "TransposeOptimizer"],  # Both add nodes.
            )
        except Exception as error:  # onnxruntime's errors have no narrower common class
            raise SpadesError(f"onnxruntime cannot run the network: {error}") from None
        model = onnx.load(options.optimized_model_filepath)
    del model.opset_import[:]  # onnxruntime lists all its domains, used or not.
    model.opset_import.append(helper.make_opsetid("", OPSET))
    return model


def _remove_annotations(main_graph: onnx.GraphProto) -> None:
    """Remove shapes and source locations, and number the values that a host does not name."""
    names = {value.name: value.name for value in (*main_graph.input, *main_graph.output)} | {"": ""}
    numbers = count()

    def shorten_name(name: str) -> str:
        if name not in names:
            names[name] = f"v{next(numbers)}"
        return names[name]

    for graph in iterate_graphs(main_graph):
        del graph.value_info[:], graph.metadata_props[:]
        for value in (*graph.input, *graph.initializer, *graph.output):
            value.name = shorten_name(value.name)
            del value.metadata_props[:]
        for tensor in graph.initializer:  # The executor reads only `raw_data`.
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), tensor.name))
        for node in graph.node:
            for field in ("name", "doc_string", "domain", "metadata_props"):
                node.ClearField(field)
            node.input[:] = map(shorten_name, node.input)
            node.output[:] = map(shorten_name, node.output)
