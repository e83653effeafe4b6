"""The hyperparameters that change during self-play."""

from typing import NamedTuple

from spades_train.config import PPOConfig


class Hyperparameters(NamedTuple):
    """Their values in one iteration."""

    player_learning_rate: float
    bidder_learning_rate: float
    critic_learning_rate: float
    entropy_coef: float
    win_weight: float
    playout_weight: float


def compute_hyperparameters(
    config: PPOConfig, fraction: float, warmup_step: int, hand_count: int
) -> Hyperparameters:
    """Evaluate every schedule.

    Args:
        config: Supplies the ends of the schedules.
        fraction: The completed part of self-play, from 0 to 1.
        warmup_step: Iterations since the policy's warm-up began. Up to 0, the policy is frozen.
        hand_count: Hands played so far, by all workers.
    """
    warmup_factor = min(max(warmup_step, 0) / config.warmup_iterations, 1)
    player_learning_rate = config.learning_rate * (1 - fraction) * warmup_factor
    critic_factor = max(1 - fraction, config.critic_min_learning_rate_factor)
    return Hyperparameters(
        player_learning_rate=player_learning_rate,
        bidder_learning_rate=player_learning_rate * config.bidder_learning_rate_factor,
        critic_learning_rate=config.learning_rate
        * config.critic_learning_rate_factor
        * critic_factor,
        entropy_coef=interpolate_schedule(config.entropy_coef, fraction),
        win_weight=interpolate_schedule(config.win_weight, fraction),
        playout_weight=config.playout_weight * max(1 - hand_count / config.playout_hands, 0),
    )


def interpolate_schedule(ends: tuple[float, float], fraction: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * fraction
