"""A dataset holds what the PettingZoo environment shows and pays when it replays the record."""

import json
import re
import runpy
import sys

import numpy as np
import pytest

import spades_env
from spades_agents.dataset import read_decisions
from spades_agents.evaluation import play_match, read_games
from spades_env.engine.actions import parse_action
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from tests import ROOT

SAMPLE_PATH = ROOT / "tests" / "compatibility" / "data" / "games-v1.jsonl"
HOUSE_RULES = {"jokers": True, "blind_nil": "always", "blind_nil_pass": True, "bag_limit": 3}


def record_games(path, **settings):
    play_match("random", "easy", rules=Rules.parse(settings), games=2, max_hands=3, record=path)
    return path


def replay_in_environment(path, reward):
    """Return a dict for each action of the record at `path`."""
    rows = []
    for game_index, game in enumerate(map(json.loads, path.read_text().splitlines())):
        env, totals = spades_env.env(reward=reward, **game["rules"]), {}
        for hand_index, hand in enumerate(game["hands"]):
            start = {key: hand[key] for key in ("dealer", "deal", "stock") if key in hand}
            env.reset(options=start | totals)
            hand_rows = []
            for action in map(parse_action, hand["actions"]):
                seat = env.possible_agents.index(env.agent_selection)
                row = {"action": action, "seat": seat, "player": game["players"][seat]}
                row |= {"game_index": game_index, "hand_index": hand_index, "reward": 0}
                hand_rows.append(row | env.observe(env.agent_selection))
                env.step(action)
            for row in hand_rows:
                row["hand_return"] = env.rewards[env.possible_agents[row["seat"]]]
            for row in {row["seat"]: row for row in hand_rows}.values():
                row["reward"] = row["hand_return"]
            view = env.unwrapped.view(env.possible_agents[0])
            totals = {key: view[key] for key in ("scores", "bags")}
            rows += hand_rows
    return rows


@pytest.mark.parametrize(
    ("settings", "reward"),
    [
        ({}, "margin"),
        ({"target": 60}, "win"),
        (HOUSE_RULES, "points"),
        *(({"players": players}, "margin") for players in (2, 3, 6)),
    ],
    ids=str,
)
def test_arrays_equal_a_replay_in_the_environment(settings, reward, tmp_path):
    path = record_games(tmp_path / "games.jsonl", **settings)
    arrays = read_decisions(path, reward=reward).to_arrays()
    arrays["player"] = arrays.pop("player_names")[arrays.pop("player_index")]
    rows = replay_in_environment(path, reward)
    assert arrays.keys() == rows[0].keys() and arrays["reward"].any()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, [row[name] for row in rows], name)


def test_selection_keeps_a_players_free_decisions_and_all_rewards():
    everything = read_decisions(SAMPLE_PATH).to_arrays()
    is_easy = everything["player_names"][everything["player_index"]] == "easy"
    is_kept = is_easy & (everything["action_mask"].sum(1) > 1)
    selection = read_decisions(SAMPLE_PATH, players=["easy"], include_forced=False).to_arrays()
    assert selection["player_names"].tolist() == ["easy"]
    np.testing.assert_array_equal(selection["observation"], everything["observation"][is_kept])
    assert selection["reward"].sum() == everything["reward"][is_easy].sum() != 0


def test_games_with_other_rules_are_mixed_or_selected(tmp_path):
    scoring = record_games(tmp_path / "scoring.jsonl", nil_points=50)
    observations = read_decisions([SAMPLE_PATH, scoring]).to_arrays()["observation"]
    fields = spades_env.Layout(Rules(nil_points=50)).split(observations[[0, -1]])
    assert fields["scoring"][:, 0, :3].tolist() == [[0, 0, 1], [0, 5, 0]]

    paths = [SAMPLE_PATH, record_games(tmp_path / "cutthroat.jsonl", players=3)]
    with pytest.raises(SpadesError, match=r"game 1 has players=4 and game 3 has players=3.*--only"):
        read_decisions(paths).to_arrays()
    assert set(read_decisions(paths, only={"players": 3}).to_arrays()["game_index"]) == {2, 3, 4}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": ["esay"]}, "no selected game has a player named 'esay'; did you mean 'easy'"),
        ({"only": {"joker": True}}, "did you mean 'jokers'"),
        ({"only": {"target": 7}}, "there is no game with target=7 in .*games-v1.jsonl"),
        ({"reward": "wins"}, "unknown reward 'wins'"),
    ],
)
def test_invalid_selection_is_rejected(options, message):
    with pytest.raises(SpadesError, match=message):
        read_decisions(SAMPLE_PATH, **options)


def test_example_writes_a_record_that_the_documented_code_reads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["write_record.py", "games.jsonl", "20"])
    runpy.run_path(ROOT / "examples" / "write_record.py", run_name="__main__")
    assert sum(game.winner is not None for game in read_games("games.jsonl")) == 20

    page, names = (ROOT / "docs" / "data.md").read_text("utf-8"), {}
    exec(re.search("```python\n(.*?)```", page, re.S)[1], names)
    assert set(names["decisions"].seats) == {0} and 0 < names["agreement"] < 1
    (tmp_path / "line.jsonl").write_text(re.search("```json\n(.*?)```", page, re.S)[1])
    assert len(read_decisions("line.jsonl")) == 12
