"""All compiled code runs once with Numba's bounds checks, which are otherwise off.

The setting is read on import, so the test runs this file as a program.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import spades_env
from spades_agents.arena.behaviour.mistakes import is_mistake
from spades_agents.dataset import read_decisions
from spades_agents.evaluation import (
    blunder_rate,
    measure_mistake_rates,
    measure_prediction_accuracy,
    play_match,
)
from spades_agents.single_seat import single_seat_env, single_seat_vector_env
from spades_app.cli import app
from spades_env.jit.decorators import jit_inline
from spades_env.view_reader import read_view
from tests import ROOT
from tests.agents.bots.helpers import GAMES

TRAINED_GAMES = ("jokers_deuce_high", "cutthroat", "two_player", "six_passing")
TRAINING_SETTINGS = {
    "workers": 1,
    "device": "cpu",
    "rules.target": 30,  # shortens the games that evaluate the model
    "budget.hands": 32,
    "imitation.hands": 16,
    "games.opponents.self": 0,  # makes `normal` replay hands for the equity model
    "algorithm.batch_hands": 16,
}
# glibc then overwrites all memory that is freed, and reuses it for any size.
POISON_FREED = {
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:glibc.malloc.perturb=165"
}


@pytest.mark.extended
def test_compiled_code_indexes_within_bounds(tmp_path):
    variables = {
        "NUMBA_BOUNDSCHECK": "1",
        "PYTHONPATH": str(ROOT),
        "NUMBA_OPT": "0",  # compiles faster
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),  # shares no code with unchecked runs
        "PYTHONWARNINGS": "ignore:Cannot cache compiled function",
    }
    command = [sys.executable, __file__]
    subprocess.run(command, cwd=tmp_path, env=os.environ | variables | POISON_FREED, check=True)


@pytest.mark.slow
def test_results_do_not_depend_on_freed_memory():
    command = [sys.executable, "-m", "spades_app", "eval", "normal", "easy", "--games=60", "--json"]
    clean, poisoned = (
        subprocess.check_output(command, env=os.environ | variables)
        for variables in ({}, POISON_FREED)
    )
    assert poisoned == clean


def assert_bounds_are_checked():
    """Index past the end of a record's field, compiled with the options of the hot loops."""

    @jit_inline
    def get_hand(games, seat):
        return games[0].hands[seat]

    envs = spades_env.vector_env(2)
    envs.reset(seed=0)
    with pytest.raises(IndexError):
        get_hand(envs.games, envs.games["hands"].shape[1])


def run_environments(settings):
    env = spades_env.env(max_hands=2, **settings)
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    for agent in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.state()
        if terminated or truncated:
            env.step(None)
        else:
            info_states = read_view(env.unwrapped.view(agent))
            env.unwrapped.layout.encode(info_states)
            spades_env.sample_determinizations(env.unwrapped.view(agent), 2, seed=0)
            action = rng.choice(np.flatnonzero(observation["action_mask"]))
            is_mistake(info_states[0]["table"], info_states[0]["hand"], action)
            env.step(action)

    for device in (None, "cpu"):
        envs = spades_env.vector_env(16, device=device, max_hands=3, **settings)
        envs.reset(seed=0)
        for _ in range(250):
            envs.step(envs.random_actions())
            envs.state()

    env = single_seat_env("normal", episode="hand", **settings)
    observation, _ = env.reset(seed=0)
    terminated = False
    while not terminated:
        observation, _, terminated, _, _ = env.step(observation["action_mask"].argmax())
    env.close()

    envs = single_seat_vector_env(16, on_illegal="forfeit", max_hands=3, **settings)
    envs.reset(seed=0)
    for _ in range(60):
        envs.step(envs.random_actions())


def run_evaluation(settings):
    record_path = Path("games.jsonl")
    options = {"rules": spades_env.Rules.parse(settings), "behaviour": True, "record": record_path}
    play_match("hard", "random", games=2, max_hands=1, **options)
    for agent, opponent in (("normal", "easy"), ("normal", "random")):
        play_match(agent, opponent, games=12, max_hands=8, **options)
    read_decisions(record_path, include_forced=False).to_arrays()


def run_training(name):
    rules = {f"rules.{key}": value for key, value in GAMES[name].items()}
    settings = TRAINING_SETTINGS | rules
    options = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    assert not app(["train", "quick", "--out", name, *options], standalone_mode=False)


def find_uncompiled_functions():
    return {
        f"{value.py_func.__module__}.{value.py_func.__name__}"
        for name, module in list(sys.modules.items())
        if name.startswith("spades_")
        for value in vars(module).values()
        if isinstance(value, Dispatcher) and not value.signatures
    }


if __name__ == "__main__":
    assert_bounds_are_checked()
    for name, settings in GAMES.items():
        print(name, flush=True)
        run_environments(settings)
        run_evaluation(settings)
        if name in TRAINED_GAMES:
            run_training(name)
    blunder_rate("normal", hands=200)
    measure_prediction_accuracy("champion", games=2, max_hands=2)
    for name in ("standard", "two_player"):
        measure_mistake_rates("normal", rules=spades_env.Rules.parse(GAMES[name]), positions=1)
    uncompiled = find_uncompiled_functions()
    assert not uncompiled, f"the workload never calls {sorted(uncompiled)}"
