"""One model's strength under each setting changed singly, and under random combinations."""

from functools import reduce
from operator import add
from random import Random

from benchmarks.suite import Rows, Suite, format_win_rate
from spades_agents.arena.result import MatchResult
from spades_agents.evaluation import play_match
from spades_env.rules import Rules
from spades_train.rollout.rule_variants import sample_house_rules

SEED, GAME_COUNT, COMBINATION_COUNT = 9601, 4000, 40
CHANGES = (
    *({"target": target} for target in (250, 300)),
    {"nil": False},
    *({"blind_nil": mode} for mode in ("off", "always")),
    {"bag_penalty": False},
    {"double_nil": True},
    {"min_team_bid": 4},
    {"ten_for_two_hundred": True},
    {"boston_wins": True},
    {"jokers": True},
    {"deuce_high": True},
    {"jokers": True, "deuce_high": True},
    {"blind_nil_pass": True},
    {"mirrors": True},
    {"nil_points": 50},
    {"blind_nil_points": 100},
    {"blind_nil_deficit": 200},
    {"bag_limit": 5},
    {"bag_penalty_points": 50},
    {"losing_score": "off"},
    *({"failed_nil_tricks": mode} for mode in ("contract", "ignored")),
    {"spade_lead": "any"},
)


def measure_house_rules(suite: Suite) -> Rows:
    """Play `normal`. The random combinations share one row, and come from training's sampler."""

    def play_games(rules: Rules, game_count: int, seed: int) -> MatchResult:
        return play_match(suite.model, "builtin:normal", rules=rules, games=game_count, seed=seed)

    yield "Rules", f"Wins of {GAME_COUNT:,} against `normal`", "Points a hand"
    for change in CHANGES:
        label = ", ".join(f"`{name}={str(value).lower()}`" for name, value in change.items())
        yield _format_row(label, play_games(Rules.parse(change), GAME_COUNT, SEED))
    rng = Random(SEED)
    results = (
        play_games(sample_house_rules(Rules(), rng), GAME_COUNT // COMBINATION_COUNT, SEED + index)
        for index in range(COMBINATION_COUNT)
    )
    yield _format_row(f"{COMBINATION_COUNT} random combinations", reduce(add, results))


def _format_row(label: str, result: MatchResult) -> tuple[str, ...]:
    win_rate = format_win_rate(result.win_rate, result.win_rate_ci)
    return label, win_rate, f"{result.points_per_hand:+.1f}"
