"""A seed gives the deals, choices and results that it gave in release 0.2.0."""

import hashlib

import numpy as np

import spades_env
from spades_agents.arena.game_loop import Seeds
from spades_agents.evaluation import blunder_rate, play_match, play_tournament
from tests.compatibility.golden import assert_matches_golden

GAMES = {preset: {"preset": preset} for preset in spades_env.PRESETS} | {
    "jokers_deuce_high": {"jokers": True, "deuce_high": True},
    "passing": {"blind_nil": "always", "blind_nil_pass": True, "min_team_bid": 4},
}
RESULT_KEYS = ("games", "hands", "truncated", "win_rate", "points_per_hand")


def summarize_result(result):
    fields = result.to_json()
    return [fields[key] for key in RESULT_KEYS]


def test_derived_seeds():
    streams = [stream.tolist() for stream in Seeds.derive(7105, np.arange(3))]
    assert_matches_golden(streams, "derived-seeds")


def test_bot_matches_in_every_game():
    results = {}
    for name, settings in GAMES.items():
        options = {"rules": spades_env.Rules.parse(settings), "seed": 7105}
        results[name] = [
            summarize_result(play_match("easy", "random", games=12, **options)),
            summarize_result(play_match("normal", "easy", games=60, **options)),
            summarize_result(play_match("hard", "normal", games=2, max_hands=2, **options)),
        ]
    assert_matches_golden(results, "matches")


def test_match_json_with_behaviour():
    result = play_match("normal", "easy", partner="easy", games=200, seed=1, behaviour=True)
    fields = result.to_json()
    fields.pop("checkpoints", None)  # added after 0.2.0
    del fields["behaviour"]["partner"], fields["behaviour"]["opponent"]
    for name in ("declined_trick", "discarded_honour"):  # added after 0.2.0
        del fields["behaviour"]["agent"][name]
    assert_matches_golden(fields, "match-json")


def test_tournament_and_blunder_rate():
    fields = play_tournament(["random", "easy", "normal"], games=20, seed=1).to_json()
    fields["matches"] = [
        [match[key] for key in ("seed", *RESULT_KEYS)] for match in fields["matches"]
    ]
    fields.pop("checkpoints", None)  # added after 0.2.0
    assert_matches_golden(fields, "tournament", tolerance=1e-3)  # the ratings are fitted
    assert_matches_golden(blunder_rate("easy", hands=2000, seed=1), "blunder-rate")


def test_environment_trajectories():
    digests = {}
    for name, settings in GAMES.items():
        envs, digest = spades_env.vector_env(4, **settings), hashlib.sha256()
        observations, _ = envs.reset(seed=1)
        for _ in range(200):
            observations, rewards, *_ = envs.step(observations["action_mask"].argmax(1))
            for array in (observations["observation"], observations["action_mask"], envs.state()):
                digest.update(array.tobytes())
            digest.update(rewards.astype("<f4").tobytes())
        digests[name] = digest.hexdigest()[:16]
    assert_matches_golden(digests, "trajectories")
