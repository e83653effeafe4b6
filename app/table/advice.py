"""The adviser's choice in a position of the human, and its predictions for the legal actions."""

from typing import Any

import numpy as np

from spades_agents.agent import Agent
from spades_agents.predictions import Predictions
from spades_app.table.game import ActionRequest
from spades_env.engine.actions import ACTION_NAMES, Action, action_to_card, parse_action
from spades_env.engine.cards import NO_CARD
from spades_env.engine.equivalence import get_equivalent_cards
from spades_env.engine.state import InformationState
from spades_env.errors import SpadesError

MIN_WIN_DIFFERENCE = 0.02  # Actions whose win probabilities differ by less count as equally good.


def predict_outcomes(adviser: Agent, requests: list[ActionRequest]) -> Predictions | None:
    """One row for each of `requests`, or None if `adviser` makes no predictions."""
    try:
        return adviser.predict_outcomes(np.concatenate([request.knowledge for request in requests]))
    except SpadesError:  # The model has no trained outcome head.
        return None


def build_hint(request: ActionRequest, adviser: Agent) -> dict[str, Any]:
    """The response to `/api/hint`: the `action` of `adviser`, and its `predictions` or None.

    `predictions` has an entry for each legal action: the advised one, then the others by descending
    win probability. An entry's `relation` to the advised action is "equivalent", or by win
    probability "better", "equal" or "worse".
    """
    advised_action = request.select_action(adviser)
    advised_name = ACTION_NAMES[advised_action]
    if (predictions := predict_outcomes(adviser, [request])) is None:
        return {"action": advised_name, "predictions": None}
    outcomes = predictions.to_dict()["actions"]

    def get_relation(name: str | int) -> str:
        if are_equivalent_actions(request.knowledge[0], advised_action, parse_action(name)):
            return "equivalent"
        difference = outcomes[name]["win_probability"] - outcomes[advised_name]["win_probability"]
        if abs(difference) < MIN_WIN_DIFFERENCE:
            return "equal"
        return "better" if difference > 0 else "worse"

    names = sorted(
        outcomes, key=lambda name: (name != advised_name, -outcomes[name]["win_probability"])
    )
    return {
        "action": advised_name,
        "predictions": [
            outcomes[name] | {"action": name, "relation": get_relation(name)} for name in names
        ],
    }


def are_equivalent_actions(info_state: InformationState, action: Action, other: Action) -> bool:
    """Whether the actions are equal, or play cards that `get_equivalent_cards` groups together."""
    deuce_high = bool(info_state["table"]["rules"]["deuce_high"])
    card, other_card = action_to_card(action, deuce_high), action_to_card(other, deuce_high)
    if NO_CARD in (card, other_card):
        return action == other
    return bool(get_equivalent_cards(info_state, card) >> other_card & 1)
