"""What a model expects of a hand and a game, if it plays every seat at full strength."""

from math import isnan
from typing import Any, NamedTuple, Self

import numpy as np

from spades_env.engine.actions import ACTION_NAMES, BLIND_NIL, NIL


class Outcomes(NamedTuple):
    """Float32 arrays, from the point of view of the seat on turn. Seat numbers are absolute."""

    win_probability: np.ndarray
    """That its side wins the game."""
    contract_probability: np.ndarray
    """That its side makes its contract."""
    set_probability: np.ndarray
    """That at least one other side misses its contract."""
    nil_probabilities: np.ndarray
    """With a last axis of seats: that the seat makes its Nil. NaN for a seat without one."""
    expected_tricks: np.ndarray
    """With a last axis of seats: its tricks at the end of the hand."""


class Predictions(NamedTuple):
    """The outcomes of a batch of information states."""

    position: Outcomes
    """After the action at full strength. Shapes start with (batch,)."""
    actions: Outcomes
    """After each action, or NaN if it is illegal. Shapes start with (batch, action_count)."""

    @classmethod
    def from_head_outputs(
        cls, outputs: np.ndarray, knowledge: np.ndarray, mask: np.ndarray, best_actions: np.ndarray
    ) -> Self:
        """Convert the result of `Network.predict_outcomes`, whose seats count from the actor.

        Args:
            outputs: Shape (batch, action_count, 3 + 2 * seat_count).
            knowledge: Shape (batch,): the information states.
            mask: Shape (batch, action_count): 1 for a legal action.
            best_actions: Shape (batch,): the actions at full strength.
        """
        outputs = np.where(mask[:, :, None] > 0, outputs, np.nan)
        seat_count = (outputs.shape[2] - 3) // 2
        offsets = ((np.arange(seat_count) - knowledge["seat"][:, None]) % seat_count)[:, None]
        nils = np.take_along_axis(outputs, 3 + offsets, 2)
        tricks = np.take_along_axis(outputs, 3 + seat_count + offsets, 2)
        is_nil_action = np.isin(np.arange(mask.shape[1]), (NIL, BLIND_NIL))[:, None]
        has_bid_nil = knowledge["table"]["bids"][:, None, :seat_count] == 0
        nils = np.where(has_bid_nil | (is_nil_action & (offsets == 0)), nils, np.nan)
        actions = Outcomes(outputs[..., 0], outputs[..., 1], outputs[..., 2], nils, tricks)
        rows = np.arange(len(knowledge))
        return cls(Outcomes(*(values[rows, best_actions] for values in actions)), actions)

    def to_dict(self, row: int = 0) -> dict[str, Any]:
        """Return one state's `position`, and its legal `actions` by name, with None for NaN."""
        legal_actions = np.flatnonzero(~np.isnan(self.actions.win_probability[row]))
        return {
            "position": _convert_outcomes(self.position, (row,)),
            "actions": {
                ACTION_NAMES[action]: _convert_outcomes(self.actions, (row, int(action)))
                for action in legal_actions
            },
        }


def _convert_outcomes(outcomes: Outcomes, index: tuple[int, ...]) -> dict[str, Any]:
    fields = {name: values[index].tolist() for name, values in outcomes._asdict().items()}
    nils = [None if isnan(value) else value for value in fields["nil_probabilities"]]
    return fields | {"nil_probabilities": nils}
