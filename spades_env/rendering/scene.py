"""The display model that the text and image renderers share."""

from typing import NamedTuple

from spades_env.engine.cards import CARD_NAMES, format_cards
from spades_env.engine.state import (
    NO_BID,
    SPADE_LEAD_BROKEN,
    GameState,
    Phase,
    PublicState,
    Seat,
    Side,
)

_PROMPTS = {
    Phase.DRAWING: "keep or discard",
    Phase.BIDDING: "bid",
    Phase.PASSING: "pass a card",
    Phase.PLAYING: "play",
}


class SeatSummary(NamedTuple):
    name: str
    side: Side
    hand: list[str]
    face_down: bool
    progress: str  # The bid and the tricks taken.
    is_dealer: bool
    is_on_turn: bool


class Scene(NamedTuple):
    title: str
    scores: list[str]  # One line for each side.
    seats: list[SeatSummary]
    trick: dict[Seat, str]  # The current trick, or between tricks the previous one.
    best_seat: Seat
    offer: str | None
    status: str


def build_scene(game: GameState) -> Scene:
    table = game["table"]
    rules, phase, play_count = table["rules"], int(table["phase"]), int(table["play_count"])
    trick_indices = range(
        max(play_count - int(table["trick_size"] or rules["seats"]), 0), play_count
    )
    hand_number = game["hands_played"] + (phase < Phase.HAND_OVER)
    return Scene(
        title=f"Hand {hand_number}, to {rules['target']}" + ", tiebreak" * bool(table["tiebreak"]),
        scores=[_format_score(game, side) for side in range(rules["sides"])],
        seats=[_summarize_seat(game, seat) for seat in range(rules["seats"])],
        trick={
            int(table["players"][index]): CARD_NAMES[table["plays"][index]]
            for index in trick_indices
        },
        best_seat=int(table["best_seat"]),
        offer=CARD_NAMES[game["stock"][2 * table["draws"]]] if phase == Phase.DRAWING else None,
        status=_format_status(game),
    )


def _format_side(table: PublicState, side: Side) -> str:
    return f"{'Player' if table['rules']['sides'] == table['rules']['seats'] else 'Team'} {side}"


def _format_score(game: GameState, side: Side) -> str:
    table = game["table"]
    last_points = f" ({game['points'][side]:+})" if game["hands_played"] else ""
    bags = f", bags {table['bags'][side]}" if table["rules"]["bag_penalty"] else ""
    return f"{_format_side(table, side)}: {table['scores'][side]}{last_points}{bags}"


def _summarize_seat(game: GameState, seat: Seat) -> SeatSummary:
    table = game["table"]
    bid, tricks = table["bids"][seat], table["tricks"][seat]
    bid_name = "Blind Nil" if table["blind"][seat] else f"bid {bid}" if bid else "Nil"
    return SeatSummary(
        name=f"Player {seat}",
        side=int(seat % table["rules"]["sides"]),
        hand=format_cards(int(game["hands"][seat])),
        face_down=bool(table["face_down"][seat]),
        progress="no bid yet" if bid == NO_BID else f"{bid_name}, took {tricks}",
        is_dealer=bool(seat == table["dealer"]),
        is_on_turn=bool(seat == table["turn"] and table["phase"] < Phase.HAND_OVER),
    )


def _format_status(game: GameState) -> str:
    table = game["table"]
    phase, turn = Phase(table["phase"]), table["turn"]
    if phase == Phase.GAME_OVER:
        return f"{_format_side(table, game['winner'])} wins"
    if phase == Phase.HAND_OVER:
        return "The hand is over"
    if table["face_down"][turn]:
        return f"Player {turn} to bid Blind Nil or look"
    if phase == Phase.PLAYING and not table["trick_size"]:
        prompt = "takes the trick and leads" if table["play_count"] else "to lead"
    else:
        prompt = f"to {_PROMPTS[phase]}"
    is_broken = table["spades_broken"] and table["rules"]["spade_lead"] == SPADE_LEAD_BROKEN
    return f"Player {turn} {prompt}" + "; spades are broken" * bool(is_broken)
