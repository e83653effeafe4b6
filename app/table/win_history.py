"""The points of the review's plots: the human's probability of winning, by turn and by hand."""

from typing import Any

from spades_agents.agent import Agent
from spades_agents.predictions import Predictions
from spades_app.table.advice import predict_outcomes
from spades_app.table.game import HUMAN_SIDE, ActionRequest, TableGame
from spades_env.engine.state import NO_SIDE, Phase


def build_win_history(
    game: TableGame, adviser: Agent, hand_predictions: Predictions
) -> dict[str, list[dict[str, Any]]] | None:
    """The `hand` and `game` series. Both end with the result if the game is over.

    They are computed from the replayed actions, so a save does not store them.

    Args:
        game: A game whose current hand is over.
        adviser: Predicts the first turn of each hand.
        hand_predictions: One row for each of `game.human_decisions`.

    Returns:
        Points with a `label`, a short axis `tick` and a `win_probability`. `hand` has one after
        each of `game.human_decisions`. `game` has one before the human's first action in each hand,
        then the last point of `hand`. None if `adviser` makes no predictions.
    """
    if (first_predictions := predict_outcomes(adviser, game.first_human_requests)) is None:
        return None
    hand_points = [
        _create_point(*label_turn(request), hand_predictions.actions.win_probability[row, action])
        for row, (request, action) in enumerate(game.human_decisions)
    ]
    game_points = [
        _create_point(f"Start of hand {number}", str(number), probability)
        for number, probability in enumerate(first_predictions.position.win_probability, 1)
    ]
    if (winner := int(game.state["winner"])) == NO_SIDE:
        game_points.append(hand_points[-1] | {"label": "Your last card", "tick": "Now"})
    else:
        result = _create_point("Result", "End", winner == HUMAN_SIDE)
        hand_points.append(result)
        game_points.append(result)
    return {"hand": hand_points, "game": game_points}


def label_turn(request: ActionRequest) -> tuple[str, str]:
    """The name of the human's turn in `request`, and its short form for an axis."""
    info_state = request.knowledge[0]
    table = info_state["table"]
    match int(table["phase"]):
        case Phase.DRAWING:
            return f"Draw {int(info_state['hand']).bit_count() + 1}", "Draw"
        case Phase.BIDDING:
            return "Blind Nil or look" if table["face_down"][
                info_state["seat"]
            ] else "The bid", "Bid"
        case Phase.PASSING:
            return "The pass", "Pass"
        case _:
            trick_number = int(table["play_count"]) // int(table["rules"]["seats"]) + 1
            return f"Trick {trick_number}", str(trick_number)


def _create_point(label: str, tick: str, win_probability: float) -> dict[str, Any]:
    return {"label": label, "tick": tick, "win_probability": float(win_probability)}
