"""The interface that every agent implements, and the check that an agent's actions satisfy it."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import orjson

from spades_agents.predictions import Predictions
from spades_env.engine.legality import describe_illegal_action, is_legal
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.rules import Rules
from spades_env.view import View, build_views


class Agent(ABC):
    """A stateless policy over batches of information states. Leaving a `with` block closes it."""

    name = "agent"

    @abstractmethod
    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """Select an action in each information state.

        Args:
            knowledge: Shape (batch,): `INFORMATION_STATE` records, each of the seat on turn.
            seeds: Shape (batch,), non-negative int64. A row's seed is its only source of
                randomness, so its action does not depend on the other rows.

        Returns:
            Shape (batch,): legal action numbers.
        """

    def probabilities(self, knowledge: np.ndarray) -> np.ndarray | None:
        """Return action probabilities, shape (batch, action_count), or None if there are none."""
        return None

    def stand_ins(self, knowledge: np.ndarray) -> np.ndarray | None:
        """Map each action to the equivalent action that holds its probability.

        A model gives the whole probability of equivalent cards to the lowest of them, so compare
        actions through this mapping.

        Returns:
            Shape (batch, action_count): action numbers. None stands for the identity mapping.
        """
        return None

    def predict_outcomes(self, knowledge: np.ndarray) -> Predictions | None:
        """Predict how the hand and the game end, for each position and after each legal action.

        For one view, use `agent.predict_outcomes(read_view(view)).to_dict()`.

        Args:
            knowledge: As in `act`.

        Returns:
            None if the agent is not a model.
        """
        return None

    def check(self, rules: Rules) -> None:  # noqa: B027
        """Raise a `SpadesError` with the reason if the agent does not support `rules`."""

    def close(self) -> None:  # noqa: B027
        """Release the agent's resources, such as a subprocess."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class BotError(SpadesError):
    """An agent failed to return a legal action."""

    @classmethod
    def from_reply(cls, name: str, reason: str, view: View, reply: str) -> BotError:
        """Create an error whose message shows the whole `view` and the start of `reply`."""
        escaped = repr(reply[:500])[1:-1] if reply else "(none)"  # No terminal control codes.
        return cls(f"{name} {reason}\n  view:  {orjson.dumps(view).decode()}\n  reply: {escaped}")


def request_legal_actions(agent: Agent, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Call `agent.act`, and validate its result.

    Returns:
        Shape (batch,), int64.

    Raises:
        BotError: If the result has the wrong shape or dtype, or contains an illegal action.
    """
    actions = np.asarray(agent.act(knowledge, seeds))
    if actions.shape != knowledge.shape or actions.dtype.kind not in "iu":
        raise BotError(
            f"{agent.name} must return {len(knowledge)} integer actions, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    actions = actions.astype(np.int64)
    if (row := _find_illegal_row(knowledge, actions)) < len(knowledge):
        info_state, action = knowledge[row], int(actions[row])
        reason = describe_illegal_action(info_state["table"], int(info_state["hand"]), action)
        [view] = build_views(knowledge[row : row + 1])
        raise BotError.from_reply(agent.name, f"broke the rules: {reason}", view, str(action))
    return actions


@jit
def _find_illegal_row(knowledge: np.ndarray, actions: np.ndarray) -> int:
    """Return the first row whose action is illegal, or `len(knowledge)`."""
    for row in range(len(knowledge)):
        if not is_legal(knowledge[row].table, knowledge[row].hand, actions[row]):
            return row
    return len(knowledge)
