"""All the trained models, with their optimisers."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from spades_agents.neural.custom_network import create_network
from spades_agents.neural.features import Features
from spades_agents.neural.layers import pad_to_bucket_size
from spades_env.engine.state import NO_SEAT
from spades_env.errors import SpadesError
from spades_env.tensor_observer import TensorObserver
from spades_train.config import Config
from spades_train.distributed.device import Device
from spades_train.distributed.process_group import ProcessGroup
from spades_train.models.critic import Critic
from spades_train.models.equity import Equity
from spades_train.models.optimiser import Optimiser
from spades_train.state import Tensors, add_prefixes

# The optimiser of each layer of the policy that is not the card player's. Saves store the names.
_POLICY_GROUPS = {
    **dict.fromkeys(("bid_reader", "bid_out"), "bidder"),
    **dict.fromkeys(("bid_in", "bid_table", "bid_hidden", "bid_score"), "bid_scorer"),
    "outcome_head": "outcomes",
}


class Learner:
    """The policy, the critic and the equity model, with the same weights on every worker.

    Each group of their parameters has an optimiser: the bidder, the bid scorer, the card player,
    the outcome head, the critic and the equity model. A factory's network is all card player.
    """

    def __init__(self, config: Config, device: Device, group: ProcessGroup) -> None:
        self.device, self._group = device, group
        algorithm = config.algorithm
        self._max_grad_norm = algorithm.max_grad_norm
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.policy = create_network(config.rules, config.network)
            self.critic = Critic(config.rules, algorithm.critic_width, algorithm.critic_blocks)
            self.equity = Equity()
        models = {"policy": self.policy, "critic": self.critic, "equity": self.equity}
        self._models = nn.ModuleDict(models).to(device.torch_device)
        self._observer = TensorObserver(self.policy.features.layout, device.torch_device)

        groups: dict[str, Tensors] = defaultdict(dict)
        for name, parameter in self._models.named_parameters():
            if parameter.requires_grad:
                groups[_get_group_name(name)][name] = parameter
        layers = [*self.policy.modules(), *self.critic.modules()]
        # An `OutputHead` is a subclass of `nn.Linear`, and is left to Adam.
        hidden: set[Tensor] = {layer.weight for layer in layers if type(layer) is nn.Linear}
        self._optimisers = {
            name: Optimiser(parameters, hidden, algorithm.weight_decay, device.dtype)
            for name, parameters in groups.items()
        }

    def compute_features(self, games: Tensor, rows: Tensor) -> Features:
        """Return the policy's features of what the seat on turn sees in each of `games[rows]`."""
        return self.policy.features(*self._observer.observe(games, rows, NO_SEAT))

    def compute_logits(self, features: Features) -> Tensor:
        """Return the policy's logits, of shape (rows, action_count)."""
        with self.device.autocast():
            return self.policy.compute_logits(features)

    @torch.no_grad()
    def select_greedy_actions(self, games: Tensor, rows: Tensor) -> Tensor:
        """Return the policy's most probable action in each of `games[rows]`."""
        return self.compute_logits(self.compute_features(games, rows)).argmax(1)

    def compute_outcome_logits(self, features: Features) -> Tensor:
        """Return the outcome head's logits, of shape (rows, action_count, output_count)."""
        with self.device.autocast():
            return self.policy.compute_outcome_logits(features)[1]

    def compute_values(self, critic_features: Tensor, utilities: Tensor) -> Tensor:
        """Return the critic's values, of shape (rows, side_count)."""
        row_count = len(utilities)
        with self.device.autocast():
            if torch.is_autocast_enabled("cpu"):
                rows = pad_to_bucket_size(torch.arange(row_count))
                critic_features, utilities = critic_features[rows], utilities[rows]
            return self.critic(critic_features, utilities)[:row_count]

    def apply_gradients(self, loss: Tensor, **learning_rates: float) -> Tensors:
        """Backpropagate `loss`, and step the groups in `learning_rates` that the policy has.

        The other groups accumulate their gradients. Every worker must call this together.

        Returns:
            The gradient norm of each group that was stepped, before clipping.

        Raises:
            SpadesError: If a gradient is not finite.
        """
        loss.backward()
        names = [name for name in learning_rates if name in self._optimisers]
        groups = {name: [*self._optimisers[name].parameters.values()] for name in names}
        parameters = [parameter for group in groups.values() for parameter in group]
        self._group.all_reduce_mean([_ensure_gradient(parameter) for parameter in parameters])
        norms = {}
        for name in names:
            norms[name] = nn.utils.clip_grad_norm_(groups[name], self._max_grad_norm)
            require_finite(norms[name], f"the {name}'s gradient")
            self._optimisers[name].step(learning_rates[name])
        return norms

    def state_dict(self) -> Tensors:
        """Return the weights and the optimisers' state, without copying them."""
        states = {name: optimiser.state for name, optimiser in self._optimisers.items()}
        return add_prefixes({"weights": self._models.state_dict()} | states)

    def load_state_dict(self, tensors: Tensors) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(tensors[name])


def require_finite(value: Tensor, name: str) -> None:
    """Raise a `SpadesError` about `name` if the scalar `value` is infinite or NaN."""
    if not value.isfinite():
        raise SpadesError(
            f"{name} is no longer finite, so the run stops without saving. "
            "A lower learning_rate may help"
        )


def _ensure_gradient(parameter: Tensor) -> Tensor:
    """A factory's network may leave a parameter out of a forward pass."""
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


def _get_group_name(parameter_name: str) -> str:
    model, layer, *_ = parameter_name.split(".")
    return _POLICY_GROUPS.get(layer, "player") if model == "policy" else model
