"""Finds the strength at which a model has a level's win rate against the `normal` bot."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import count
from operator import add

import numpy as np

from spades_agents.arena.duplicate import play_duplicate_batch, split_deals
from spades_agents.bots import BOTS
from spades_agents.neural.model import Calibration
from spades_agents.neural.network import Network
from spades_agents.neural.torch_agent import NetworkAgent

TARGET_SHARES = {"easy": 0.2, "normal": 1.0}  # Multiples of an even share of the wins.
_PROBE_STRENGTH = 0.25  # Only one, since a short match costs almost as much as a long one.
MAX_MATCH_COUNT = 2 + 2 * len(TARGET_SHARES)
_OPPONENT = "normal"
_MAX_PROBE_GAMES = 1000  # With more games than this, a second round refines each estimate.
_MAX_HANDS = 40
_MIN_SLOPE = 1.0  # Of the win rate's logit over strength. Small samples may show less.
_KERNEL_WIDTH = 0.5  # In logits: a sample this far from the target has half the weight.
_MEASUREMENT_SEED = 2  # The search below full strength uses the seeds after it.


def calibrate_levels(
    network: Network, game_count: int, on_progress: Callable[[], None] = lambda: None
) -> dict[str, Calibration]:
    """Find and measure each level's strength, under the rules of `network`.

    Args:
        network: The model. If it does not exceed a level's win rate, that level has strength 1.
        game_count: The games that measure one level.
        on_progress: Called after each match, at most `MAX_MATCH_COUNT` times.
    """
    search_seeds = count(_MEASUREMENT_SEED + 1)

    def play_match(strength: float, match_game_count: int, seed: int) -> Calibration:
        result = measure_strength(network, strength, match_game_count, seed)
        on_progress()
        return result

    full = play_match(1, game_count, _MEASUREMENT_SEED)
    levels = dict.fromkeys((*TARGET_SHARES, "hard"), full)
    targets = {level: share / network.rules.sides for level, share in TARGET_SHARES.items()}
    targets = {level: target for level, target in targets.items() if target < full.win_rate}
    if not targets:
        return levels
    probe_game_count = min(game_count, _MAX_PROBE_GAMES)
    samples = [full, play_match(_PROBE_STRENGTH, probe_game_count, next(search_seeds))]
    for level, target in targets.items():
        if game_count > _MAX_PROBE_GAMES:
            strength = estimate_strength(samples, target)
            samples.append(play_match(strength, game_count, next(search_seeds)))
        strength = estimate_strength(samples, target)
        levels[level] = play_match(strength, game_count, _MEASUREMENT_SEED)
    return levels


def estimate_strength(samples: Sequence[Calibration], target_win_rate: float) -> float:
    """Solve for `target_win_rate`, given that the win rate's logit is about linear in strength.

    This is a locally weighted regression: the `samples` near the target count most.
    """
    strengths, rates, game_counts = np.array(
        [(sample.strength, sample.win_rate, sample.games) for sample in samples]
    ).T
    rates = (rates * game_counts + 0.5) / (game_counts + 1)  # Keeps the logits finite.
    precisions = game_counts * rates * (1 - rates)
    gaps = np.log(target_win_rate / (1 - target_win_rate)) - np.log(rates / (1 - rates))
    weights = precisions / (_KERNEL_WIDTH**4 + gaps**4)
    slope = max(-np.polyfit(strengths, gaps, 1, w=np.sqrt(weights))[0], _MIN_SLOPE)
    return round(float(np.average(strengths + gaps / slope, weights=weights).clip(0, 1)), 3)


def measure_strength(network: Network, strength: float, game_count: int, seed: int) -> Calibration:
    """Play `network` at `strength` against the `normal` bot, on duplicate deals."""
    agents, rules = [NetworkAgent(network, strength), BOTS[_OPPONENT]()], network.rules
    results = (
        play_duplicate_batch(agents, rules, deal_numbers, seed=seed, max_hands=_MAX_HANDS)[0]
        for deal_numbers in split_deals(game_count, rules)
    )
    result = reduce(add, results)
    return Calibration(
        strength=strength,
        opponent=_OPPONENT,
        games=result.games,
        win_rate=result.win_rate,
        win_rate_ci=result.win_rate_ci,
        points_per_hand=result.points_per_hand,
    )
