"""Matches through the Python API."""

import json
import os
import tracemalloc

import numpy as np
import pytest

import spades_env
from spades_agents.agent import Agent, BotError
from spades_agents.epsilon_random import EpsilonRandomAgent
from spades_agents.evaluation import ObservationAgent, ViewAgent, match, play_match
from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules


def choose_first_legal(view):
    return view["legal"][0]


def play_and_read_games(tmp_path, *players, **settings):
    result = play_match(*players, record=tmp_path / "games.jsonl", **settings)
    return result, list(map(json.loads, (tmp_path / "games.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("preset", PRESETS)
def test_match_plays_every_deal_from_every_side(preset, tmp_path):
    rules = Rules.parse({"preset": preset, "target": 200})
    result, games = play_and_read_games(
        tmp_path, "normal", "easy", rules=rules, games=11, behaviour=True
    )
    assert result.games == len(games) == 12
    win_count = total_margin = 0
    for index, game in enumerate(games):
        side, first_game = index % rules.sides, games[index - index % rules.sides]
        assert game["players"] == [
            "normal" if seat % rules.sides == side else "easy" for seat in range(rules.players)
        ]
        for hand, first_game_hand in zip(game["hands"], first_game["hands"], strict=False):
            assert all(
                hand.get(key) == first_game_hand.get(key) for key in ("dealer", "deal", "stock")
            )
        win_count += game["winner"] == side
        scores = game["hands"][-1]["scores"]
        total_margin += scores.pop(side) - np.mean(scores)
    assert result.win_rate == pytest.approx(win_count / 12)
    assert result.points_per_hand == pytest.approx(
        total_margin / sum(len(game["hands"]) for game in games)
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_self_play_win_rate_is_exactly_even(preset):
    result = play_match("random", "random", rules=Rules.parse({"preset": preset}), games=30)
    assert result.win_rate == pytest.approx(result.even_share)
    assert result.points_per_hand == 0


def test_partner_sits_opposite_the_agent(tmp_path):
    _, games = play_and_read_games(tmp_path, "normal", "easy", partner="random", games=2)
    assert [game["players"] for game in games] == [
        ["normal", "easy", "random", "easy"],
        ["easy", "normal", "easy", "random"],
    ]


def test_result_depends_on_seed_but_not_on_batches_or_workers(tmp_path):
    def play_games(**settings):
        agent = EpsilonRandomAgent(ViewAgent(choose_first_legal), 0.3)
        result, games = play_and_read_games(
            tmp_path, agent, "easy", partner="normal", games=14, behaviour=True, **settings
        )
        return result.to_json(), games

    expected = play_games()
    assert play_games(batch_size=1) == play_games(batch_size=5, workers=2) == expected
    assert play_games(seed=1)[1] != expected[1]


def test_truncated_games_are_reported_and_count_as_even():
    result = play_match("normal", "easy", games=20, max_hands=1)
    assert (result.games, result.to_json()["truncated"], result.win_rate) == (20, 20, 0.5)
    assert result.points_per_hand > 0


def test_progress_sums_to_the_game_count():
    increments = []
    play_match("normal", "easy", games=20, batch_size=8, progress=increments.append)
    assert sum(increments) == pytest.approx(20)
    assert len(increments) > 10 and min(increments) >= 0


def test_peak_memory_is_independent_of_the_game_count():
    def measure_peak_memory(game_count):
        tracemalloc.start()
        play_match("random", "random", games=game_count, behaviour=True, batch_size=500)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    measure_peak_memory(2)  # Loads the compiled code.
    assert measure_peak_memory(10_000) < 1.1 * measure_peak_memory(1000)


def test_view_and_observation_adapters_play_identically():
    space = spades_env.env().observation_space("player_0")

    def choose_first_in_mask(observations, masks):
        assert space.contains({"observation": observations[0], "action_mask": masks[0]})
        return masks.argmax(axis=1)

    by_view = play_match(ViewAgent(choose_first_legal, "first_legal"), "easy", games=4)
    by_mask = play_match(ObservationAgent(choose_first_in_mask, "first_legal"), "easy", games=4)
    assert by_view.to_json() == by_mask.to_json()


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (ViewAgent(lambda view: "AS"), "broke the rules.*must bid.*\n  view: .*\n  reply: 51"),
        (ViewAgent(lambda view: None), "did not return an action name\n  view: .*\n  reply: None"),
        (ObservationAgent(lambda _, masks: np.full(len(masks), 999)), "there is no action 999"),
        (ObservationAgent(lambda _, masks: masks), "integer actions, not int8 of shape"),
    ],
)
def test_invalid_action_raises_bot_error(agent, message):
    with pytest.raises(BotError, match=message):
        play_match(agent, "easy", games=2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponent": "nromal"}, "did you mean 'normal'"),
        ({"opponent": "easy@hard"}, "only a model has levels"),
        ({"opponent": choose_first_legal}, "ViewAgent"),
        ({"games": 0}, "games must be an integer"),
        ({"games": 10**9}, "games must be an integer"),
        ({"workers": 0}, "workers must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"rules": "chicago"}, "rules must be a Rules"),
        ({"partner": "easy", "rules": Rules(players=3)}, "no partners"),
        ({"opponent": ViewAgent(lambda view: 1), "workers": 2}, "picklable"),
    ],
)
def test_invalid_arguments_are_rejected(settings, message):
    with pytest.raises(SpadesError, match=message):
        play_match(**{"agent": "easy", "opponent": "easy"} | settings)


def test_failed_match_keeps_the_previous_record(tmp_path):
    class InterruptedAgent(Agent):
        def act(self, knowledge, seeds):
            raise KeyboardInterrupt

    path = tmp_path / "games.jsonl"
    play_match("easy", "easy", games=2, record=path)
    previous_content = path.read_text()
    with pytest.raises(KeyboardInterrupt):
        play_match(InterruptedAgent(), "easy", games=2, record=path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [previous_content]


def test_default_worker_count_follows_the_usable_cpu_count(monkeypatch):
    worker_counts = []

    def run_serially(jobs, worker_count, progress, run_jobs=match.run_jobs):
        worker_counts.append(worker_count)
        return run_jobs(jobs, 1, progress)

    monkeypatch.setattr(match, "run_jobs", run_serially)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)  # the effect of PYTHON_CPU_COUNT=1
    play_match("easy", "easy", games=20_000, max_hands=1, workers=None)
    assert worker_counts == [1]
