"""Captures the policy with torch's ONNX exporter."""

import gc
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from types import SimpleNamespace
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from spades_agents.neural.features import Features
from spades_agents.neural.layers import mark_conditional
from spades_agents.neural.model import PolicyOutputs
from spades_agents.neural.network import Network
from spades_agents.neural.onnx_agent import OUTCOMES_OUTPUT, PREDICT_INPUT
from spades_agents.neural.policy import Policy
from spades_app.export.translations import TRANSLATIONS
from spades_env.errors import SpadesError

OPSET, IR_VERSION = 18, 8
_EXAMPLE_BATCH_SIZE = 3
_MAX_BATCH_SIZE = 2**24  # Without a bound, the exporter's size assertions overflow int64.


class _Int8AsFloat(TorchFunctionMode):
    """int8 only saves memory in training, and many ONNX operators do not accept it."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is Tensor.to and args[1:] == (torch.int8,):
            func, args = Tensor.float, args[:1]
        if func is Tensor.float and args[0].dtype == torch.float32:
            return args[0]
        return func(*args, **kwargs or {})


class _RecordingNetwork(Network):
    """Keeps the policy's scores, so that the graph has one copy of the network for both uses."""

    def __init__(self, network: Network) -> None:
        super().__init__(network.rules, network.config)
        self.load_state_dict(network.state_dict())
        self.record = SimpleNamespace()

    def compute_logits(self, features: Features) -> Tensor:
        # A prediction needs the activations even where there is only one option.
        is_selected = features.options.sum(1) + self.record.predict > 1
        self.record.features = features
        self.record.scores = self.score_options(features, is_selected)
        return self.record.scores.logits

    def predict_outcomes(self, observation: Tensor, mask: Tensor) -> Tensor:
        """Predict for the first rows of the last call of `compute_logits`."""
        features, rows = self.record.features, torch.arange(mask.shape[0])
        logits = self.apply_outcome_head(features, self.record.scores).index_select(0, rows)
        return self.convert_outcomes(logits, features.select_rows(rows), observation, mask)


class _PolicyWithOutcomes(nn.Module):
    """Adds the input `predict` and the output `outcomes`, if the network predicts outcomes."""

    def __init__(self, network: Network, strengths: Sequence[float]) -> None:
        super().__init__()
        self.predicts_outcomes = network.predicts_outcomes
        self.policy = Policy(
            _RecordingNetwork(network) if self.predicts_outcomes else network, strengths
        )

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        network = self.policy.network
        with _Int8AsFloat():
            if not isinstance(network, _RecordingNetwork):
                return self.policy(*inputs)
            network.record.predict = predict = inputs[-1].bool()
            outputs = self.policy(*inputs[:-1])
            outcomes = network.predict_outcomes(*inputs[:2])
            return *outputs, *mark_conditional(predict.nonzero(), [outcomes])


def trace_policy(network: Network, strengths: Sequence[float]) -> onnx.ModelProto:
    """Return the graph of `Policy(network, strengths)`, with the nodes of `mark_conditional`."""
    module, layout = _PolicyWithOutcomes(network, strengths).eval(), network.features.layout
    inputs = {
        "observation": torch.zeros(_EXAMPLE_BATCH_SIZE, layout.size),
        "mask": torch.ones(_EXAMPLE_BATCH_SIZE, layout.action_count),
        "level": torch.zeros(_EXAMPLE_BATCH_SIZE, dtype=torch.int32),
        "random": torch.zeros(_EXAMPLE_BATCH_SIZE),
        "strength": torch.zeros(_EXAMPLE_BATCH_SIZE),
    }
    # Some of torch's layers cannot be traced if the batch may be empty. The graph ignores `min`.
    batch = torch.export.Dim(
        "batch", min=2 if network.config.factory else None, max=_MAX_BATCH_SIZE
    )
    dynamic_shapes = [{0: batch}] * len(inputs)
    output_names = list(PolicyOutputs._fields)
    if module.predicts_outcomes:
        inputs[PREDICT_INPUT] = torch.ones(1, dtype=torch.int32)
        dynamic_shapes.append({})
        output_names.append(OUTCOMES_OUTPUT)
    with _configure_exporter():
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=output_names,
            dynamic_shapes=(tuple(dynamic_shapes),),
            custom_translation_table=TRANSLATIONS,
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    program.model.ir_version = IR_VERSION
    return program.model_proto


@contextmanager
def _configure_exporter() -> Iterator[None]:
    """Silence the exporter, and turn off the bookkeeping that would double its time.

    Raises:
        SpadesError: If it fails, as it may for a factory's network.
    """
    log_level, was_collecting = logging.root.manager.disable, gc.isenabled()
    logging.disable(logging.WARNING)
    gc.disable()
    stack_traces = torch.fx.config.do_not_emit_stack_traces
    torch.fx.config.do_not_emit_stack_traces = True
    try:
        # On failure torch prints the whole graph.
        with warnings.catch_warnings(action="ignore"), torch.no_grad(), redirect_stderr(StringIO()):
            yield
    except torch.onnx.OnnxExporterError as error:
        raise SpadesError(
            f"torch cannot convert the network to ONNX: {_get_cause(error)}"
        ) from error
    finally:
        torch.fx.config.do_not_emit_stack_traces = stack_traces
        logging.disable(log_level)
        if was_collecting:
            gc.enable()


def _get_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0]
