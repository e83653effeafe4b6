"""The agent named `champion`: the shipped model for each table size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spades_agents.agent import Agent
from spades_agents.predictions import Predictions
from spades_env.errors import SpadesError
from spades_env.rules import Rules


class ChampionAgent(Agent):
    """Delegates to the model for the `players` and `hand_size` in force, loaded on first use.

    Only `act` accepts a batch with several table sizes, since the other results' shapes differ.

    Args:
        name: The name in results and error messages.
        load_model: Returns the model for some rules, or raises a `SpadesError`. Picklable.
    """

    def __init__(self, name: str, load_model: Callable[[Rules], Agent]) -> None:
        self.name, self._load_model = name, load_model
        self._models: dict[tuple[int, int], Agent] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process loads the models that it needs itself."""
        return type(self), (self.name, self._load_model)

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        is_first_size = _match_first_table_size(knowledge)
        if is_first_size.all():
            return self._get_batch_model(knowledge).act(knowledge, seeds)
        actions = np.empty(len(knowledge), np.int64)
        for rows in (is_first_size, ~is_first_size):
            actions[rows] = self.act(knowledge[rows], seeds[rows])
        return actions

    def probabilities(self, knowledge: np.ndarray) -> np.ndarray | None:
        return self._get_batch_model(knowledge).probabilities(knowledge)

    def stand_ins(self, knowledge: np.ndarray) -> np.ndarray | None:
        return self._get_batch_model(knowledge).stand_ins(knowledge)

    def predict_outcomes(self, knowledge: np.ndarray) -> Predictions | None:
        return self._get_batch_model(knowledge).predict_outcomes(knowledge)

    def check(self, rules: Rules) -> None:
        self._get_model(rules).check(rules)

    def _get_model(self, rules: Rules) -> Agent:
        if (table_size := (rules.players, rules.hand_size)) not in self._models:
            self._models[table_size] = self._load_model(rules)
        return self._models[table_size]

    def _get_batch_model(self, knowledge: np.ndarray) -> Agent:
        if not len(knowledge):
            return self._get_model(Rules())
        if not (is_first_size := _match_first_table_size(knowledge)).all():
            raise SpadesError(
                f"{self.name} needs one players and hand_size in a batch, "
                f"but state {is_first_size.argmin()} differs from state 0"
            )
        record = knowledge["table"]["rules"][0]
        model = self._models.get((int(record["seats"]), int(record["hand_size"])))
        return model or self._get_model(Rules.from_record(record))


def _match_first_table_size(knowledge: np.ndarray) -> np.ndarray:
    rules = knowledge["table"]["rules"]
    seat_counts, hand_sizes = rules["seats"], rules["hand_size"]
    return (seat_counts == seat_counts[:1]) & (hand_sizes == hand_sizes[:1])
