"""A policy network whose layers come from the user's `network.factory`."""

import inspect

import torch
from torch import Tensor, nn

from spades_agents.imported import import_attribute
from spades_agents.neural.features import Features
from spades_agents.neural.layers import pad_to_bucket_size
from spades_agents.neural.network import MASKED_LOGIT, Network, NetworkConfig
from spades_env.errors import SpadesError
from spades_env.rules import Rules

_PROBE_ROW_COUNT = 2


class CustomNetwork(Network):
    """Takes its logits from `module`, and has no outcome head.

    The feature layer still finds the equivalent cards, and serves the weaker levels.

    Attributes:
        module: The factory's result. It stays in evaluation mode, since dropout and batch
            statistics would make resuming inexact and PPO's probability ratios wrong.
        logit_scale: Lets the trainer soften a clone without knowing the module's last layer.
    """

    def _create_layers(self) -> None:
        self._label = f"the network factory {self.config.factory}"
        factory = import_attribute(self._label, str(self.config.factory))
        try:
            inspect.signature(factory).bind(self.rules)
        except (TypeError, ValueError) as error:
            raise SpadesError(f"{self._label} must be callable with the rules ({error})") from None
        if not isinstance(module := factory(self.rules), nn.Module):
            raise SpadesError(
                f"{self._label} must return a torch.nn.Module, not {type(module).__name__}"
            )
        self.module, self.logit_scale = module.eval(), nn.Parameter(torch.ones(()))
        self._validate_module()

    def train(self, mode: bool = True) -> CustomNetwork:
        return super().train(False)

    def compute_logits(self, features: Features) -> Tensor:
        is_masked, row_count = ~features.options, features.inputs.shape[0]
        if torch.compiler.is_exporting():
            logits = self._run_module(features.inputs)
        elif row_count:
            rows = pad_to_bucket_size(torch.arange(row_count, device=is_masked.device))
            logits = self._run_module(features.inputs[rows])[:row_count]
        else:  # A module that reshapes with -1 cannot take an empty batch.
            logits = is_masked.float()
        # The module may mask with -inf, which would make the gradient of the scale NaN.
        logits = logits.float().masked_fill(is_masked, 0) * self.logit_scale
        return logits.masked_fill(is_masked, MASKED_LOGIT)

    def _run_module(self, inputs: Tensor) -> Tensor:
        layout = self.features.layout
        observation, mask = inputs.split([layout.size, layout.action_count], 1)
        return self.module(observation.float().contiguous(), mask.bool())

    @torch.no_grad()
    def _validate_module(self) -> None:
        """Call the module once, which also gives lazy layers their shapes."""
        size, action_count = self.features.layout.size, self.features.layout.action_count
        expected_shape = (_PROBE_ROW_COUNT, action_count)
        contract = (
            f"the module from {self._label} must map observations of shape "
            f"{(_PROBE_ROW_COUNT, size)} and masks of shape {expected_shape} to logits of the "
            "masks' shape"
        )
        inputs = torch.cat([torch.zeros(_PROBE_ROW_COUNT, size), torch.ones(expected_shape)], 1)
        try:
            logits = self._run_module(inputs)
        except (RuntimeError, TypeError) as error:
            raise SpadesError(f"{contract}, but raised: {error}") from error
        if not isinstance(logits, Tensor):
            raise SpadesError(f"{contract}, not to a {type(logits).__name__}")
        if logits.shape != expected_shape:
            raise SpadesError(f"{contract}, not of shape {tuple(logits.shape)}")


def create_network(rules: Rules, config: NetworkConfig) -> Network:
    """Create the built-in network, or import and call `config.factory`.

    That runs the factory's code, so it must be one that the user named, and never a file's.

    Raises:
        SpadesError: If the factory cannot be imported, or its module has the wrong interface.
    """
    return (CustomNetwork if config.factory else Network)(rules, config)
