"""Duplicate play: each sequence of deals is played once with the agent on each side."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from spades_agents.agent import Agent
from spades_agents.arena.behaviour.metrics import BehaviourCollector
from spades_agents.arena.game_loop import Seeds, play_hands
from spades_agents.arena.progress import ProgressCallback, ignore_progress
from spades_agents.arena.records import encode_games
from spades_agents.arena.result import ROLES, MatchResult
from spades_agents.arena.statistics import ClusteredCounts
from spades_env.engine.dealing import create_games
from spades_env.engine.state import NO_SIDE
from spades_env.errors import SpadesError
from spades_env.rules import Rules

BATCH_SIZE = 5000  # Large, as a batch's last few games need as many network calls as all the rest.
MAX_COUNT = 10_000_000
_AGENT, _OPPONENT, _PARTNER = range(len(ROLES))


def require_count(name: str, value: object, maximum: int = MAX_COUNT) -> None:
    """Raise a `SpadesError` that names the parameter unless `value` is an integer in range."""
    if not isinstance(value, int | np.integer) or not 1 <= value <= maximum:
        raise SpadesError(f"{name} must be an integer from 1 to {maximum:,}, not {value!r}")


def split_deals(
    game_count: int, rules: Rules, batch_size: int = BATCH_SIZE, multiple_of: int = 1
) -> list[range]:
    """Split the deal numbers of a match evenly into batches.

    Args:
        game_count: Rounded up to a multiple of `rules.sides`.
        rules: The rules of the match.
        batch_size: The most games in a batch, before that rounding.
        multiple_of: The batch count is rounded up to a multiple of this, such as the worker count.

    Raises:
        SpadesError: If `game_count` or `batch_size` is out of range.
    """
    require_count("games", game_count)
    require_count("batch_size", batch_size)
    deal_numbers = range(ceil(game_count / rules.sides))
    batch_count = ceil(game_count / batch_size / multiple_of) * multiple_of
    size = ceil(len(deal_numbers) / batch_count)
    return [deal_numbers[start : start + size] for start in deal_numbers[::size]]


def play_duplicate_batch(
    agents: Sequence[Agent],
    rules: Rules,
    deal_numbers: range,
    *,
    seed: int,
    max_hands: int,
    collect_behaviour: bool = False,
    record_games: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> tuple[MatchResult, bytes]:
    """Play `rules.sides` games for each deal number, all in one batch.

    Args:
        agents: In the order of `ROLES`. Without a partner, the agent fills its side's seats.
        rules: Every agent must support them.
        deal_numbers: With `seed`, each determines the deals and random choices of its games.
        seed: The seed of the match.
        max_hands: A game is truncated after this many hands.
        collect_behaviour: Whether to fill `MatchResult.behaviour`.
        record_games: Whether to encode the games.
        progress: Receives numbers of games, including fractions of unfinished ones.

    Returns:
        The result, which can be added to those of other batches, and the lines of a game record
        (empty unless `record_games`).

    Raises:
        BotError: If an agent fails to return a legal action.
    """
    agent_sides = np.tile(np.arange(rules.sides), len(deal_numbers))
    seating = _build_seating(agent_sides, rules, has_partner=len(agents) > _PARTNER)
    seeds = Seeds.derive(seed, np.repeat(deal_numbers, rules.sides))
    games = create_games(rules.to_record(), seeds.deals)
    collector = BehaviourCollector(seating, rules.hand_size)
    recorded_hands, reported_progress = [], 0.0
    for hands in play_hands(games, agents, seating, seeds.choices, max_hands):
        if collect_behaviour:
            collector.add_hands(hands)
        if record_games:
            recorded_hands.append(hands)
        if progress is not ignore_progress:
            increment = max(_estimate_progress(games, rules, max_hands) - reported_progress, 0)
            progress(increment)
            reported_progress += increment

    names = [agent.name for agent in agents]
    behaviours = collector.build_behaviours(rules.sides) if collect_behaviour else []
    result = MatchResult(
        names=dict(zip(ROLES, names, strict=False)),
        rules=rules,
        seed=seed,
        counts=ClusteredCounts.from_counts(_count_outcomes(games, agent_sides), rules.sides),
        behaviour=dict(zip(ROLES, behaviours, strict=False)),
    )
    lines = encode_games(recorded_hands, np.array(names)[seating], rules) if record_games else b""
    return result, lines


def _build_seating(agent_sides: np.ndarray, rules: Rules, has_partner: bool) -> np.ndarray:
    rows, partner_seats = np.arange(len(agent_sides)), (agent_sides + rules.sides) % rules.players
    seating = np.full((len(rows), rules.players), _OPPONENT, np.int8)
    seating[rows, partner_seats] = _PARTNER if has_partner else _AGENT
    seating[rows, agent_sides] = _AGENT
    return seating


def _count_outcomes(games: np.ndarray, agent_sides: np.ndarray) -> dict[str, np.ndarray]:
    scores = games["table"]["scores"]
    agent_scores = scores[np.arange(len(games)), agent_sides]
    return {
        "games": np.ones_like(agent_sides),
        "wins": games["winner"] == agent_sides,
        "truncated": games["winner"] == NO_SIDE,
        "hands": games["hands_played"],
        "points": agent_scores,
        "opponent_points": scores.sum(axis=1) - agent_scores,
    }


def _estimate_progress(games: np.ndarray, rules: Rules, max_hands: int) -> float:
    """Count unfinished games fractionally, because a batch's games end at about the same time."""
    is_finished = (games["winner"] != NO_SIDE) | (games["hands_played"] >= max_hands)
    target_fraction = games["table"]["scores"].max(axis=1) / rules.target
    return float(np.where(is_finished, 1, target_fraction.clip(0, 0.9)).sum())
