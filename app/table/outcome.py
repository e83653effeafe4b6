"""The result of a finished game, as text for the player."""

from typing import Any

from spades_app.table.game import HUMAN_SIDE, TableGame
from spades_app.table.names import get_side_names
from spades_env.engine.scoring import count_tricks_needed, get_contract
from spades_env.engine.state import NO_SIDE


def describe_outcome(game: TableGame) -> dict[str, Any] | None:
    """The winner of `game` and the reason, or None if it is not over."""
    winner, rules = int(game.state["winner"]), game.rules
    if winner == NO_SIDE:
        return None
    names, table = get_side_names(rules), game.table
    scores = table["scores"][: rules.sides].tolist()
    is_boston = (
        get_contract(table, winner) == rules.hand_size and count_tricks_needed(table, winner) == 0
    )
    if rules.boston_wins and is_boston:
        reason = f"A Boston: {names[winner]} bid and took every trick."
    elif scores[winner] >= rules.target:
        reason = f"{names[winner]} reached {rules.target} with the highest score."
    elif rules.losing_score != "off" and min(scores) <= rules.losing_score:
        reason = f"{names[scores.index(min(scores))]} sank to −{-rules.losing_score} or below."
    else:
        reason = f"{names[winner]} came out ahead in the tiebreak."
    verb = "win" if winner == HUMAN_SIDE or rules.sides < rules.players else "wins"
    return {"won": winner == HUMAN_SIDE, "headline": f"{names[winner]} {verb}", "reason": reason}
