"""The confidence intervals of win rates, means and ratings have about 95% coverage."""

from functools import reduce
from itertools import combinations, permutations
from operator import add

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp

from spades_agents.arena.statistics import ClusteredCounts
from spades_agents.epsilon_random import EpsilonRandomAgent
from spades_agents.evaluation import play_match
from spades_agents.evaluation.ratings import PairwiseResult, fit_ratings
from spades_agents.registry import load_agent
from spades_env.rules import Rules


def estimate_win_rate(wins):
    counts = {"wins": np.ravel(wins), "games": np.ones(np.size(wins))}
    return ClusteredCounts.from_counts(counts, cluster_size=2).estimate_rate({"wins": 1}, "games")


def compute_coverage(estimates, true_value):
    return np.mean([estimate.low <= true_value <= estimate.high for estimate in estimates])


@pytest.mark.parametrize("pair_count", [50, 500])
@pytest.mark.parametrize(
    "probabilities",  # of 0, 1 and 2 wins in a pair of games
    [
        (0.25, 0.5, 0.25),  # independent games
        (0.08, 0.8, 0.12),  # negatively correlated, as on duplicate deals
        (0.3, 0.1, 0.6),  # positively correlated
        (0.0, 0.1, 0.9),
    ],
)
def test_win_rate_interval_has_nominal_coverage_on_correlated_pairs(probabilities, pair_count):
    win_counts = np.random.default_rng(1).choice(3, (1500, pair_count), p=probabilities)
    estimates = [estimate_win_rate(np.stack([wins > 0, wins > 1], axis=1)) for wins in win_counts]
    assert 0.93 <= compute_coverage(estimates, probabilities[1] / 2 + probabilities[2]) <= 0.98


@pytest.mark.extended
def test_intervals_have_nominal_coverage_on_real_matches():
    players = load_agent("normal"), EpsilonRandomAgent(load_agent("normal"), 0.2)
    rules = Rules(target=100)
    matches = [
        play_match(*players, rules=rules, games=120, seed=seed, behaviour=True)
        for seed in range(300)
    ]
    pooled = reduce(add, matches)  # Its standard error is 6% of one match's.
    for get_estimate in (
        lambda match: match.wins,
        lambda match: match.margin,
        lambda match: match.behaviour["agent"]["sets_inflicted"],
        lambda match: match.behaviour["agent"]["bags_per_hand"],
    ):
        assert (
            0.915
            <= compute_coverage(map(get_estimate, matches), get_estimate(pooled).value)
            <= 0.985
        )


@pytest.mark.parametrize("game_count", [2, 20, 2000])
def test_extreme_win_rates_get_the_wilson_interval(game_count):
    never, always = estimate_win_rate(np.zeros(game_count)), estimate_win_rate(np.ones(game_count))
    wilson = binomtest(0, game_count).proportion_ci(method="wilson")
    assert (never.value, never.low, always.value, always.high) == (0, 0, 1, 1)
    assert (never.high, always.low) == pytest.approx((wilson.high, 1 - wilson.high))


def test_interval_keeps_a_width_if_all_pairs_split():
    even = estimate_win_rate([1, 0] * 100)
    assert 0.45 < even.low < 0.49 < 0.51 < even.high < 0.55


def test_mean_gets_the_t_interval():
    points = np.random.default_rng(2).integers(-100, 100, 12)
    counts = ClusteredCounts.from_counts({"points": points, "hands": np.ones(12)})
    mean = counts.estimate_mean({"points": 1}, "hands")
    assert mean[:3] == pytest.approx((points.mean(), *ttest_1samp(points, 0).confidence_interval()))


def test_win_ratio_of_ten_is_400_elo():
    stronger, anchor = fit_ratings([PairwiseResult(0, 1, 10 / 11, 1e6)], anchor_index=1)
    assert stronger.value == pytest.approx(400, abs=0.01)
    assert anchor[:3] == (0, 0, 0)


def test_rating_without_wins_is_finite():
    results = [PairwiseResult(*pair, 1.0, 1000) for pair in combinations(range(6), 2)]
    ratings = fit_ratings(results, anchor_index=0)
    assert np.isfinite(ratings).all()
    assert (np.diff([rating.value for rating in ratings]) < -400).all()


@pytest.mark.parametrize(
    ("opposing_side_count", "list_pairs"), [(1, combinations), (2, permutations)]
)
def test_rating_intervals_have_nominal_coverage(opposing_side_count, list_pairs):
    true_ratings, rng = np.array([0, -350, 80, 200]), np.random.default_rng(3)
    strengths = 10 ** (true_ratings / 400)

    def sample_result(agent, opponent):
        total_strength = strengths[agent] + opposing_side_count * strengths[opponent]
        win_count = rng.binomial(100, strengths[agent] / total_strength)
        return PairwiseResult(agent, opponent, win_count / 100, 100)

    pairs = list(list_pairs(range(4), 2))
    fits = [
        fit_ratings([sample_result(*pair) for pair in pairs], 0, opposing_side_count)
        for _ in range(600)
    ]
    for agent in (1, 2, 3):
        assert 0.925 <= compute_coverage([fit[agent] for fit in fits], true_ratings[agent]) <= 0.975
