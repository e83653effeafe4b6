"""An agent that plays as the `normal` bot does, and whose predictions a test can compute."""

import numpy as np

from spades_agents.agent import Agent
from spades_agents.bots import BOTS
from spades_agents.predictions import Predictions
from spades_env.engine.actions import ACTION_NAMES
from spades_env.knowledge import build_action_masks

STUB_ADVISER = f"py:{__name__}:StubAdviser"
# What any action but the advised one costs, by the number of finished tricks, cyclically.
COSTS = (0.12, 0.01, 0.05, 0.3, -0.04)


class StubAdviser(Agent):
    """After its action, the win probability is 0.6, plus 0.001 for each point of the seat's side.

    The contract probability is then 0.78. Any other action lowers both by its entry of `COSTS`.
    """

    def __init__(self):
        self._bot = BOTS["normal"]()

    def act(self, knowledge, seeds):
        return self._bot.act(knowledge, np.zeros_like(seeds))

    def predict_outcomes(self, knowledge):
        assert not knowledge["seat"].any(), "the table may predict only from the human's seat"
        table = knowledge["table"]
        seat_count, action_count = int(table["rules"]["seats"][0]), len(ACTION_NAMES)
        best_actions = self.act(knowledge, np.zeros(len(knowledge), np.int64))
        costs = np.take(COSTS, table["play_count"] // seat_count, mode="wrap")[:, None]
        costs = costs * (np.arange(action_count) != best_actions[:, None])
        outputs = np.full((*costs.shape, 3 + 2 * seat_count), 0.25)
        outputs[..., 0] = 0.6 + table["scores"][:, :1] / 1000 - costs
        outputs[..., 1] = 0.78 - costs
        outputs[..., 3 + seat_count :] = 3.4
        mask = build_action_masks(knowledge, action_count)
        return Predictions.from_head_outputs(outputs, knowledge, mask, best_actions)
