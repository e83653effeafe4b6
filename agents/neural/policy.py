"""Action selection at any strength. `Policy` is the graph that an export holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from spades_agents.neural.conventions import ConventionLayer
from spades_agents.neural.features import Features
from spades_agents.neural.forgetting import ForgettingLayer
from spades_agents.neural.honour_count import HonourCountBidder
from spades_agents.neural.layers import mark_conditional
from spades_agents.neural.network import Network
from spades_env.engine.actions import DISCARD, KEEP

_DRAW_ERROR_RATE = 0.5  # At strength 0. The draw decides most of a two-player hand.


class Policy(nn.Module):
    """Selects the network's most probable action, weakened as `docs/levels.md` describes.

    Below strength 1 the network sees an observation from `ForgettingLayer`, `ConventionLayer`
    restricts its cards, and `HonourCountBidder` replaces some of its bids.

    Args:
        network: Supplies the logits. It is shared, not copied.
        strengths: One for each of `LEVELS`, from 0 to 1. 1 is greedy.
    """

    strengths: Tensor

    def __init__(self, network: Network, strengths: Sequence[float]) -> None:
        super().__init__()
        self.network, layout = network, network.features.layout
        device = next(network.parameters()).device
        self.forgetting = ForgettingLayer(layout).to(device)
        self.conventions = ConventionLayer(network.rules, layout.action_count).to(device)
        self.bidder = HonourCountBidder(network.rules, layout.action_count).to(device)
        self.register_buffer("strengths", torch.tensor(strengths, device=device).float())

    def forward(
        self, observation: Tensor, mask: Tensor, level: Tensor, random: Tensor, strength: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Map the fields of `PolicyInputs` to those of `PolicyOutputs`.

        The network runs once, on the batch followed by a weakened copy of each row that needs one.
        """
        strength = torch.where(strength < 0, self.strengths.index_select(0, level), strength)
        weak_rows = (strength < 1).nonzero()[:, 0]
        strength, random = strength.index_select(0, weak_rows), random.index_select(0, weak_rows)
        weak_observation = self.forgetting(observation.index_select(0, weak_rows), strength)
        [weak_observation] = mark_conditional(weak_rows, [weak_observation])
        features = self.network.features(
            torch.cat([observation, weak_observation]),
            torch.cat([mask, mask.index_select(0, weak_rows)]),
        )
        logits = self.network.compute_logits(features)

        copy_rows = torch.arange(weak_rows.shape[0], device=mask.device) + mask.shape[0]
        weak_action = self._select_casual_actions(
            logits.index_select(0, copy_rows), features.select_rows(copy_rows), random, strength
        )
        [weak_action] = mark_conditional(weak_rows, [weak_action])
        rows = torch.arange(mask.shape[0], device=mask.device)
        logits = logits.index_select(0, rows)
        action = logits.argmax(1).index_put((weak_rows,), weak_action)
        stand_ins = self.network.features.find_stand_ins(features.select_rows(rows), mask)
        return action.int(), logits.softmax(1), stand_ins.int()

    def select_weak_actions(
        self, observation: Tensor, mask: Tensor, random: Tensor, strength: Tensor
    ) -> Tensor:
        """Return the `action` of `forward` for 0 <= `strength` < 1, in half the time."""
        features = self.network.features(self.forgetting(observation, strength), mask)
        logits = self.network.compute_logits(features)
        return self._select_casual_actions(logits, features, random, strength)

    def _select_casual_actions(
        self, logits: Tensor, features: Features, random: Tensor, strength: Tensor
    ) -> Tensor:
        action = self.conventions(logits, features).argmax(1)
        if self.network.rules.players == 2:
            is_reversed = features.options[:, KEEP] & (random < (1 - strength) * _DRAW_ERROR_RATE)
            action = torch.where(is_reversed, KEEP + DISCARD - action, action)
        return self.bidder(action, features, strength, random)

    def run_on_arrays(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Call `forward` on arrays, in the context of `convert_arrays`."""
        with self.convert_arrays(*inputs) as tensors:
            return [output.cpu().numpy() for output in self(*tensors)]

    @contextmanager
    def convert_arrays(self, *arrays: np.ndarray) -> Iterator[list[Tensor]]:
        """Yield `arrays` as tensors, with one thread, without gradients, and with autocast off."""
        device = self.strengths.device
        with _use_one_thread(), torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield [torch.from_numpy(array).to(device) for array in arrays]


@contextmanager
def _use_one_thread() -> Iterator[None]:
    """Run torch on one thread, then restore the host program's thread count.

    OpenMP threads busy-wait between the network's many small operations, which multiplies the CPU
    time on a loaded machine. Evaluation uses more cores through worker processes.
    """
    if (thread_count := torch.get_num_threads()) == 1:
        yield  # Restoring 1 could overwrite the count that another thread has just restored.
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
