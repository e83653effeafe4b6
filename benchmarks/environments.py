"""Workloads: random legal play, with the acting seat's observation built at every step.

A step is a bid or a card. Dealing is timed but is not a step. Imports are inside the workloads,
since start-up time is measured.
"""

import random
import time

from benchmarks.probe import Workload

_STEPS_PER_ITERATION = 200


def step_aec_env() -> Workload:
    import spades_env

    env = spades_env.env()
    env.reset(seed=1)
    while True:
        step_count = 0
        for _ in env.agent_iter(_STEPS_PER_ITERATION):
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
            else:
                env.step(random.choice(observation["action_mask"].nonzero()[0].tolist()))
                step_count += 1
        yield step_count


def step_vector_env(game_count: int) -> Workload:
    import numpy as np

    import spades_env

    envs, reset_count = spades_env.vector_env(game_count), 0
    envs.reset(seed=1)
    while True:
        _, _, terminated, truncated, _ = envs.step(envs.random_actions())
        yield game_count - reset_count
        reset_count = int(np.count_nonzero(terminated | truncated))


def step_single_seat_env() -> Workload:
    from spades_agents.single_seat import single_seat_env

    env = single_seat_env("builtin:normal")
    observation, _ = env.reset(seed=1)
    while True:
        action = random.choice(observation["action_mask"].nonzero()[0].tolist())
        observation, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            observation, _ = env.reset()
        yield 1


def step_single_seat_vector_env(game_count: int, vectorization_mode: str) -> Workload:
    import gymnasium
    import numpy as np

    name = "spades_agents.single_seat:SpadesWithAgents-v0"
    envs = gymnasium.make_vec(name, game_count, vectorization_mode, opponent="builtin:normal")
    (observations, _), reset_count = envs.reset(seed=1), 0
    rng = np.random.default_rng(1)
    while True:
        # The sampling is the same for both modes, and is not timed: it costs as much as a step.
        masks = observations["action_mask"]
        actions = (masks * (1 + rng.random(masks.shape, np.float32))).argmax(1)
        start = time.perf_counter()
        observations, _, terminated, truncated, _ = envs.step(actions)
        yield game_count - reset_count, time.perf_counter() - start
        reset_count = int(np.count_nonzero(terminated | truncated))


def step_open_spiel_env() -> Workload:
    from open_spiel.python import rl_environment

    env = rl_environment.Environment("spades")
    while True:
        time_step, step_count = env.reset(), 0
        while not time_step.last():
            legal_actions = time_step.observations["legal_actions"][
                time_step.observations["current_player"]
            ]
            time_step, step_count = env.step([random.choice(legal_actions)]), step_count + 1
        yield step_count


def step_open_spiel_state() -> Workload:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, deck = pyspiel.load_game("spades"), list(range(52))
    buffer = make_observation(game)
    while True:
        state, step_count = game.new_initial_state(), 0
        random.shuffle(deck)
        for card in deck:
            state.apply_action(card)
        while (player := state.current_player()) >= 0:
            buffer.set_from(state, player)
            state.apply_action(random.choice(state.legal_actions()))
            step_count += 1
        yield step_count


def step_rlcard_bridge() -> Workload:
    import rlcard

    env = rlcard.make("bridge")
    while True:
        (state, _), step_count = env.reset(), 0
        while not env.is_over():
            (state, _), step_count = (
                env.step(random.choice(list(state["legal_actions"]))),
                step_count + 1,
            )
        yield step_count
