"""Features of the whole table: bids, contracts, the current trick, the scores and the rules."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from spades_agents.neural.encoding import FeatureColumns
from spades_agents.neural.stakes import Stakes, decode_digits, read_settings, to_tens
from spades_env.engine.scoring import BIG_CONTRACT
from spades_env.engine.state import NIL_TRICKS_CONTRACT, NIL_TRICKS_IGNORED
from spades_env.observation import HOUSE_RULE_FLAGS
from spades_env.rules import Rules

_FLAG_NAMES = ("nil", "blind_nil", "bag_penalty", "tiebreak")
_FIELD_NAMES = (
    *("hand", "offer", "given", "bids", "tricks", "scores", "bags", "target", *_FLAG_NAMES),
    *("min_team_bid", "house_rules", "scoring", "failed_nil_tricks", "spade_lead"),
)
_BAG_COLUMN_LIMIT = 10  # Under any `bag_limit`, the column of bags reaches this at the penalty.


class GridFeatures(NamedTuple):
    """What `FeatureLayer` derives from its card grids."""

    has_played: Tensor  # (seat_count, batch): in the current trick
    is_winning: Tensor  # (seat_count, batch)
    any_spade_played: Tensor  # (batch,): in the hand
    sure_tricks: Tensor  # (batch,)


class HandProgress(NamedTuple):
    """The bids and tricks so far. Seats and sides count from the observer."""

    has_bid: Tensor  # (seat_count, batch), as are the next five
    bids: Tensor
    is_nil: Tensor
    is_blind: Tensor
    is_nil_intact: Tensor
    tricks: Tensor
    contracts: Tensor  # (side_count, batch), as are the next two
    tricks_needed: Tensor
    overtricks: Tensor
    tricks_left: Tensor  # (batch,)


def read_hand_progress(fields: dict[str, Tensor], hand_size: int) -> HandProgress:
    """Read an observation's float `fields`, whose last axis is the batch."""
    one_hot_bids, tricks, side_count = fields["bids"], fields["tricks"], fields["bags"].shape[0]
    is_blind = one_hot_bids[:, -1]
    is_nil = one_hot_bids[:, 0] + is_blind
    bid_values = torch.arange(hand_size + 1.0, device=one_hot_bids.device)
    bids = (one_hot_bids[:, :-1] * bid_values[:, None]).sum(1)
    contract_tricks, nil_tricks = tricks * (1 - is_nil), tricks * is_nil
    if "failed_nil_tricks" in fields:
        mode = fields["failed_nil_tricks"]
        contract_tricks = contract_tricks + nil_tricks * (mode == NIL_TRICKS_CONTRACT)
        nil_tricks = nil_tricks * (mode != NIL_TRICKS_CONTRACT) * (mode != NIL_TRICKS_IGNORED)
    contracts = _sum_by_side(bids, side_count)
    tricks_needed = contracts - _sum_by_side(contract_tricks, side_count)
    return HandProgress(
        has_bid=one_hot_bids.sum(1),
        bids=bids,
        is_nil=is_nil,
        is_blind=is_blind,
        is_nil_intact=is_nil * (1 - tricks.clamp(max=1)),
        tricks=tricks,
        contracts=contracts,
        tricks_needed=tricks_needed,
        overtricks=(-tricks_needed).clamp(min=0) + _sum_by_side(nil_tricks, side_count),
        tricks_left=hand_size - tricks.sum(0),
    )


def compute_table_columns(
    fields: dict[str, Tensor], grid: GridFeatures, rules: Rules, all_rules: bool
) -> tuple[FeatureColumns, Stakes, HandProgress]:
    """Compute the table's columns from the observation's `fields`, whose last axis is the batch."""
    fields = {name: fields[name].float() for name in _FIELD_NAMES if name in fields}
    has_played, is_winning, any_spade_played, sure_tricks = (values.float() for values in grid)
    hand_size = rules.hand_size
    hand, settings = read_hand_progress(fields, hand_size), read_settings(fields)
    tricks_left = hand.tricks_left

    table = FeatureColumns()
    flags = hand.has_bid, hand.is_nil, hand.is_blind, hand.is_nil_intact, has_played, is_winning
    for *seat_flags, bid, shortfall in _iterate_rows(*flags, hand.bids, hand.bids - hand.tricks):
        for flag in seat_flags:
            table.add_column(flag)
        table.add_column(bid, high=7)
        table.add_column(shortfall, low=-2, high=4)
    for contract, needed in _iterate_rows(hand.contracts, hand.tricks_needed):
        table.add_column(contract, low=2, high=12, step=2)
        table.add_column(needed, low=-2, high=7)
        table.add_column(tricks_left - needed, low=-1, high=7)
    table.add_column(tricks_left, low=1, high=hand_size)
    table.add_column(tricks_left - hand.tricks_needed.clamp(min=0).sum(0), low=-3, high=7)
    table.add_column(any_spade_played)
    table.add_column(fields["hand"].sum(0), high=hand_size if "offer" in fields else 1)
    if "given" in fields:
        blind_count = _sum_by_side(hand.is_blind, rules.sides)[0]
        cards_to_pass = 2 * blind_count * settings["blind_nil_pass"] - fields["given"].sum(0)
        table.add_column(cards_to_pass, high=4, group="pass")
    for flag in torch.cat([fields[name] for name in _FLAG_NAMES]):
        table.add_column(flag)

    stakes = _read_stakes(fields, settings, hand, sure_tricks)
    projected = stakes
    if (rules.double_nil or rules.ten_for_two_hundred) and not all_rules:
        # Checkpoints for these fixed rules were trained on projections without them.
        plain = settings | dict.fromkeys(HOUSE_RULE_FLAGS, torch.zeros_like(tricks_left))
        projected = _read_stakes(fields, plain, hand, sure_tricks)
    _add_score_columns(table, projected, hand.overtricks)
    if all_rules:
        _add_rule_columns(table, stakes, settings, fields["min_team_bid"][0], hand_size)
    return table, stakes, hand


def _read_stakes(
    fields: dict[str, Tensor], settings: dict[str, Tensor], hand: HandProgress, sure_tricks: Tensor
) -> Stakes:
    side_count, is_waiting = hand.contracts.shape[0], 1 - hand.has_bid
    is_later_bidder = torch.cat([torch.zeros_like(is_waiting[:1]), is_waiting[1:]])
    nil_points = settings["nil_points"].lerp(settings["blind_nil_points"], hand.is_blind)
    bonuses = _sum_by_side(nil_points * hand.is_nil_intact, side_count)
    penalties = _sum_by_side(nil_points * (hand.is_nil - hand.is_nil_intact), side_count)
    values = settings | {
        "scores": decode_digits(fields["scores"]),
        "bags": fields["bags"],
        "contracts": hand.contracts,
        "nil_totals": bonuses * (1 - settings["double_nil"] * penalties.clamp(max=1)) - penalties,
        "later_bidders": _sum_by_side(is_later_bidder, side_count),
        "sure_tricks": sure_tricks,
        "tiebreak": fields["tiebreak"][0],
        "bag_penalty_points": settings["bag_penalty_points"] * fields["bag_penalty"][0],
    }
    return Stakes(*(values[name] for name in Stakes._fields))


def _add_rule_columns(
    table: FeatureColumns,
    stakes: Stakes,
    settings: dict[str, Tensor],
    min_team_bid: Tensor,
    hand_size: int,
) -> None:
    """Add the house rules and the scoring settings."""

    def add_column(values: Tensor, high: int = 1, step: int = 1) -> None:
        table.add_column(values, high=high, step=step, group="rules")

    for name in (*HOUSE_RULE_FLAGS, "spade_lead"):
        add_column(settings[name])
    add_column(settings["failed_nil_tricks"], high=2)
    add_column(min_team_bid, high=6, step=2)
    add_column(stakes.bag_limit, high=20, step=5)
    add_column((stakes.bag_penalty_points / stakes.bag_limit).clamp(max=100).ceil(), 30, step=10)
    for points in (stakes.bag_penalty_points, stakes.nil_points, stakes.blind_nil_points):
        add_column(to_tens(points), high=30, step=10)
    add_column(to_tens(settings["blind_nil_deficit"]), high=30, step=15)
    for contract in stakes.contracts.unbind():
        add_column(stakes.ten_for_two_hundred * (contract >= BIG_CONTRACT))
        add_column(stakes.boston_wins * (contract == hand_size))
    add_column(stakes.sure_tricks, high=6)


def _add_score_columns(table: FeatureColumns, stakes: Stakes, overtricks: Tensor) -> None:
    """Add the scores, and their projections for each side making its bid or being set."""
    scores, target, losing_score = stakes.scores, stakes.target, stakes.losing_score
    has_penalty = stakes.bag_penalty_points.clamp(max=1)
    bags = (stakes.bags + overtricks + (_BAG_COLUMN_LIMIT - stakes.bag_limit)) * has_penalty
    if_made, if_set = stakes.project_made(overtricks), stakes.project_set()
    shortfalls = target - if_made
    distances = [target - scores, shortfalls, if_set - losing_score, scores - losing_score]
    rows = _iterate_rows(bags, shortfalls.clamp(-100, 100), *to_tens(torch.stack(distances)))
    for bag_count, shortfall, to_win, to_win_if_made, to_lose_if_set, to_lose in rows:
        table.add_column(bag_count, high=_BAG_COLUMN_LIMIT)
        table.add_column(to_win, high=48, step=8)
        table.add_column(to_win_if_made, high=12)
        table.add_column(shortfall, high=4, step=2)
        table.add_column(to_lose_if_set)
        table.add_column(to_lose, high=24, step=8)
    opponent_score, opponent_if_made, opponent_if_set = (
        totals[1:].amax(0) for totals in (scores, if_made, if_set)
    )
    lead_if_made = if_made[0] - opponent_if_made
    leads = [
        scores[0] - opponent_score,
        lead_if_made,
        if_made[0] - opponent_if_set,
        if_set[0] - opponent_if_made,
    ]
    current, both_made, opponent_set, own_set = to_tens(torch.stack(leads))
    table.add_column(current, low=-48, high=48, step=8)
    table.add_column(both_made, low=-10, high=2)
    table.add_column(both_made, low=-32, high=32, step=4)
    table.add_column(lead_if_made.clamp(-100, 100), low=-4, high=4, step=2)
    table.add_column(opponent_set, low=-16, high=8, step=4)
    table.add_column(own_set, low=-8, high=16, step=4)


def _sum_by_side(by_seat: Tensor, side_count: int) -> Tensor:
    return by_seat.unflatten(0, (by_seat.shape[0] // side_count, side_count)).sum(0)


def _iterate_rows(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Zip over the first axis. One `unbind` is cheaper than an index operation for each row."""
    return zip(*(tensor.unbind() for tensor in tensors), strict=True)
