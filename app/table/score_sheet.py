"""The score sheet: the engine's points per hand, itemised as text for the player."""

from typing import Any

from spades_app.table.game import HUMAN_SEAT, FinishedHand, TableGame
from spades_app.table.names import get_seat_names
from spades_env.engine.scoring import count_tricks_needed, get_contract, get_nil_points, score_side
from spades_env.engine.state import PublicState, Seat, Side
from spades_env.rules import Rules


def build_score_sheet(game: TableGame) -> list[list[dict[str, Any]]]:
    """One row per finished hand, with one entry per side."""
    sides = range(game.rules.sides)
    return [
        [_build_entry(hand, side, game.rules) for side in sides] for hand in game.finished_hands
    ]


def _build_entry(hand: FinishedHand, side: Side, rules: Rules) -> dict[str, Any]:
    table, score = hand.table, score_side(hand.table, side, hand.bags_before[side])
    seats, lines = range(side, rules.players, rules.sides), []
    if contract := get_contract(table, side):
        trick_count = contract - count_tricks_needed(table, side)
        suffix = ": set" if score.contract < 0 else ""
        if score.contract > 10 * contract:
            suffix = ": ten for two hundred"
        lines.append((f"Bid {contract}, took {trick_count}{suffix}", score.contract))
    nil_lines = [_score_nil(table, seat, rules) for seat in seats if table["bids"][seat] == 0]
    lines += nil_lines
    if adjustment := score.nil - sum(points for _, points in nil_lines):
        lines.append(("Double Nil pays only if both are made", adjustment))
    if score.bags:
        lines.append((_format_bags(score.bags), score.bags))
    if score.penalty:
        lines.append(
            (f"Penalty at {_format_bags(hand.bags_before[side] + score.bags)}", score.penalty)
        )
    return {
        "lines": [{"text": text, "points": points} for text, points in lines],
        "points": hand.points[side],
        "total": int(table["scores"][side]),
        "bags": score.bags_after,
    }


def _format_bags(count: int) -> str:
    return f"{count} bag{'s' * (count > 1)}"


def _score_nil(table: PublicState, seat: Seat, rules: Rules) -> tuple[str, int]:
    """The text and points of the Nil of `seat`, scored as if it were the only one."""
    points = get_nil_points(table, seat)
    owner = "Your" if seat == HUMAN_SEAT else f"{get_seat_names(rules)[seat]}’s"
    bid = "Blind Nil" if table["blind"][seat] else "Nil"
    status = f"failed, took {table['tricks'][seat]}" if table["tricks"][seat] else "made"
    return f"{owner} {bid} {status}", -points if table["tricks"][seat] else points
