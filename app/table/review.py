"""The review of a finished hand: all cards, and where the adviser disagrees with the human."""

from math import floor
from typing import Any

from spades_agents.agent import Agent
from spades_agents.predictions import Predictions
from spades_app.table.advice import MIN_WIN_DIFFERENCE, are_equivalent_actions, predict_outcomes
from spades_app.table.game import ActionRequest, TableGame
from spades_app.table.page_state import PHASE_NAMES, list_finished_tricks
from spades_app.table.win_history import build_win_history, label_turn
from spades_env.engine.actions import ACTION_NAMES, Action, parse_action
from spades_env.engine.cards import format_cards, to_card_set
from spades_env.errors import SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.view import build_views


def build_review(game: TableGame, adviser: Agent) -> dict[str, Any]:
    """Compare the human's decisions in the current hand of `game` with those of `adviser`.

    If `adviser` makes predictions, `differences` has only the costly ones, the costliest first.
    Otherwise it has them all in the order of play, and `win_history` is None.

    Raises:
        SpadesError: If the hand is not over.
    """
    if game.turn is not None:
        raise SpadesError("the review opens when the hand is over")
    table = game.table
    plays = list(zip(table["players"].tolist(), table["plays"].tolist(), strict=True))
    plays = plays[: table["play_count"]]
    comparisons = [
        comparison | {"turn_index": turn_index}
        for turn_index, (request, action) in enumerate(game.human_decisions)
        if (comparison := _compare_actions(request, action, adviser))
    ]
    differences = [comparison for comparison in comparisons if not comparison["agreed"]]
    predictions = predict_outcomes(adviser, [request for request, _ in game.human_decisions])
    return {
        "hands": [
            format_cards(to_card_set(card for player, card in plays if player == seat))
            for seat in range(game.rules.players)
        ],
        "tricks": list_finished_tricks(build_views(knowledge_of(game.batch))[0], table),
        "choice_count": len(comparisons),
        "agreed_count": len(comparisons) - len(differences),
        "differences": _rank_by_cost(differences, predictions) if predictions else differences,
        "win_history": build_win_history(game, adviser, predictions) if predictions else None,
    }


def _compare_actions(
    request: ActionRequest, chosen_action: Action, adviser: Agent
) -> dict[str, Any] | None:
    """None if all legal actions were equivalent."""
    info_state, view = request.knowledge[0], build_views(request.knowledge)[0]
    legal_actions = [parse_action(name) for name in view["legal"]]

    def list_equivalents(action: Action) -> list[Action]:
        return [
            other for other in legal_actions if are_equivalent_actions(info_state, action, other)
        ]

    if list_equivalents(chosen_action) == legal_actions:
        return None
    advised_action = request.select_action(adviser)
    probabilities = adviser.probabilities(request.knowledge)

    def describe_action(action: Action) -> dict[str, Any]:
        equivalents = list_equivalents(action)
        probability = None if probabilities is None else float(probabilities[0, equivalents].sum())
        return {"action": ACTION_NAMES[action], "probability": probability}

    trick_size = len(view["plays"]) % len(view["bids"])
    return {
        "agreed": are_equivalent_actions(info_state, chosen_action, advised_action),
        "phase": PHASE_NAMES[info_state["table"]["phase"]],
        "label": label_turn(request)[0],
        "trick_plays": view["plays"][len(view["plays"]) - trick_size :],
        "offer": view.get("offer"),
        "hand": view["hand"],
        "chosen": describe_action(chosen_action),
        "advised": describe_action(advised_action),
    }


def _rank_by_cost(
    differences: list[dict[str, Any]], predictions: Predictions
) -> list[dict[str, Any]]:
    """Add predictions and a `cost` to those of `differences` that reach `MIN_WIN_DIFFERENCE`.

    The cost, in percentage points, is the difference of the rounded percentages that the page
    shows. The result is in descending order of cost.
    """
    ranked = []
    for difference in differences:
        outcomes = predictions.to_dict(difference["turn_index"])["actions"]
        chosen, advised = (
            difference[key] | outcomes[difference[key]["action"]] for key in ("chosen", "advised")
        )
        if advised["win_probability"] - chosen["win_probability"] >= MIN_WIN_DIFFERENCE:
            cost = _round_win_percent(advised) - _round_win_percent(chosen)
            ranked.append(difference | {"chosen": chosen, "advised": advised, "cost": cost})
    return sorted(ranked, key=lambda difference: -difference["cost"])


def _round_win_percent(outcomes: dict[str, Any]) -> int:
    """Rounds half up, as JavaScript's `Math.round` does."""
    return floor(100 * outcomes["win_probability"] + 0.5)
