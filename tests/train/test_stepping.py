"""The trainer's game loop, against the arena's and against the agents that it stands in for."""

import numpy as np
import pytest
import torch

from spades_agents.arena import game_loop
from spades_agents.bots import BOTS
from spades_agents.neural.torch_agent import NetworkAgent
from spades_env.engine.dealing import create_games
from spades_env.engine.state import GAME_STATE
from spades_env.jit.launch import from_records, to_records
from spades_env.knowledge import knowledge_of
from spades_env.rules import PRESETS, Rules
from spades_train.config import PLAYERS, SELF
from spades_train.rollout.stepping import play_hands
from tests.train.helpers import create_quick_trainer


def play_in_trainer(rules, names, game_count, create_policies=lambda _: {}, epsilon=0):
    games = from_records(create_games(rules.to_record(), np.arange(game_count)), "cpu")
    seating = torch.tensor([PLAYERS.index(name) for name in names], dtype=torch.int8)
    seating = seating.repeat(game_count, 1)
    play_hands(games, seating, create_policies(games), epsilon, np.random.default_rng(0))
    return to_records(games, GAME_STATE)


def play_in_arena(rules, agents, game_count):
    games = create_games(rules.to_record(), np.arange(game_count))
    seating = np.tile(np.arange(len(agents), dtype=np.int8), (game_count, 1))
    list(game_loop.play_hands(games, agents, seating, np.arange(game_count), 1))
    return games


@pytest.mark.parametrize("preset", PRESETS)
def test_compiled_and_called_players_give_games_of_arena(preset):
    rules, normal = Rules.parse({"preset": preset}), BOTS["normal"]()

    def create_policies(games):
        def select_actions(rows):
            info_states = knowledge_of(to_records(games, GAME_STATE), rows.numpy())
            assert (info_states["seat"] == 0).all()
            return torch.from_numpy(normal.act(info_states, rows.numpy()))

        return {SELF: select_actions}

    actual = play_in_trainer(
        rules, ["self", *["normal"] * (rules.players - 1)], 50, create_policies
    )
    assert actual.tobytes() == play_in_arena(rules, [normal] * rules.players, 50).tobytes()


@pytest.mark.parametrize("name", ["random", "easy"])
def test_stochastic_bot_scores_as_its_agent_does(name):
    names = ["normal", name] * 2
    actual = play_in_trainer(Rules(), names, 3000)["points"][:, :2]
    expected = play_in_arena(Rules(), [BOTS[name]() for name in names], 3000)["points"][:, :2]
    assert (abs((actual - expected).mean(0)) < 4 * (actual - expected).std(0) / 3000**0.5).all()


def test_noisy_player_deviates_in_cards_only():
    exact, noisy = (
        play_in_trainer(Rules(), ["noisy_normal"] * 4, 2000, epsilon=epsilon)["table"]
        for epsilon in (0, 0.4)
    )
    assert (exact["bids"] == noisy["bids"]).all()
    # About ten cards can be led, so nine in ten random leads differ.
    assert (exact["plays"][:, 0] != noisy["plays"][:, 0]).mean() == pytest.approx(0.36, abs=0.035)


def test_past_is_greedy_policy_and_hard_plays_on_host():
    opponents = {"past": 1, "hard": 1}
    trainer = create_quick_trainer(games__opponents=opponents, device="cpu", precision="float32")

    def create_policies(games):
        return trainer.opponent_pool.sample_policies(games, 0, np.random.default_rng(0))

    actual = play_in_trainer(Rules(), ["past", "normal"] * 2, 8, create_policies)
    agents = [NetworkAgent(trainer.learner.policy), BOTS["normal"]()] * 2
    assert actual.tobytes() == play_in_arena(Rules(), agents, 8).tobytes()
    points = play_in_trainer(Rules(), ["hard", "random"] * 2, 8, create_policies)["points"]
    assert points[:, 0].sum() > points[:, 1].sum()
