"""The state that the page receives: the human's view, and public information."""

from typing import Any

from spades_app.table.game import HUMAN_SEAT, TableGame
from spades_app.table.names import get_seat_names, get_side_names
from spades_app.table.outcome import describe_outcome
from spades_app.table.rule_details import describe_rules
from spades_app.table.rule_text import summarize_rules
from spades_app.table.score_sheet import build_score_sheet
from spades_env.engine.cards import SUIT_NAMES
from spades_env.engine.scoring import count_tricks_needed, get_contract
from spades_env.engine.state import Phase, PublicState
from spades_env.knowledge import knowledge_of
from spades_env.view import View, build_views

PHASE_NAMES = ("drawing", "bidding", "passing", "playing", "hand_over", "game_over")


def build_page_state(game: TableGame) -> dict[str, Any]:
    rules, table = game.rules, game.table
    view = build_views(knowledge_of(game.batch, seat=HUMAN_SEAT))[0]
    tricks = list_finished_tricks(view, table)
    return summarize_rules(rules) | {
        "rules": rules.model_dump(),
        "rule_details": describe_rules(rules),
        "view": view,
        "phase": PHASE_NAMES[table["phase"]],
        "turn": game.turn,
        "in_progress": game.in_progress,
        "hand_number": game.hand_number,
        "seats": [
            {
                "name": name,
                "side": seat % rules.sides,
                "card_count": int(game.state["hands"][seat]).bit_count(),
            }
            for seat, name in enumerate(get_seat_names(rules))
        ],
        "sides": [
            {
                "name": name,
                "contract": get_contract(table, side),
                "needed": count_tricks_needed(table, side),
            }
            for side, name in enumerate(get_side_names(rules))
        ],
        "trick": {
            "plays": view["plays"][len(tricks) * rules.players :],
            "winner": int(table["best_seat"]) if table["trick_size"] else None,
        },
        "last_trick": tricks[-1] if tricks else None,
        "spades_broken": bool(table["spades_broken"]),
        "restriction": _find_restriction(game, view),
        "sheet": build_score_sheet(game),
        "outcome": describe_outcome(game),
    }


def summarize_game(game: TableGame) -> dict[str, Any]:
    """The entry of `game` in the list of unfinished games."""
    rules = game.rules
    return summarize_rules(rules) | {
        "target": rules.target,
        "hand_number": game.hand_number,
        "scores": game.table["scores"][: rules.sides].tolist(),
    }


def list_finished_tricks(view: View, table: PublicState) -> list[dict[str, Any]]:
    """The complete tricks in `view`. A trick's winner is the seat that leads the next."""
    plays, seat_count = view["plays"], len(view["bids"])
    seats = [play["seat"] for play in plays] + [int(table["turn"])]
    return [
        {"plays": plays[end - seat_count : end], "winner": seats[end]}
        for end in range(seat_count, len(plays) + 1, seat_count)
    ]


def _find_restriction(game: TableGame, view: View) -> dict[str, str] | None:
    """The rule that makes some of the human's cards illegal now, as a code and its fields."""
    table = game.table
    is_playing = game.turn == HUMAN_SEAT and table["phase"] == Phase.PLAYING
    if not is_playing or len(view["legal"]) == len(view["hand"]):
        return None
    if table["trick_size"]:
        return {"code": "follow_suit", "suit": SUIT_NAMES[table["led_suit"]]}
    return {"code": "spades_not_broken"}
