"""Any agent as a partner, an opponent or the teacher."""

import shlex
import shutil
import sys

import numpy as np
import pytest
import torch

from spades_agents.agent import BotError
from spades_agents.evaluation import play_match
from spades_agents.registry import load_agent, load_model
from spades_agents.run_layout import list_checkpoints
from spades_env.engine.state import GAME_STATE
from spades_env.errors import SpadesError
from spades_env.jit.launch import to_records
from spades_env.knowledge import knowledge_of
from spades_train import load_config, train
from spades_train.config import PLAYERS, SELF
from spades_train.distributed.device import Device
from spades_train.players import assign_critic_columns, list_players
from spades_train.rollout.agent_policies import create_agent_policy
from spades_train.rollout.game_batch import GameBatch
from spades_train.rollout.stepping import play_hands, seat_learner_everywhere
from spades_train.run import launch
from spades_train.state import read_state
from tests import ROOT
from tests.train import probe_agents
from tests.train.helpers import TINY, list_saves, read_files, read_weights, run_training

pytestmark = pytest.mark.usefixtures("short_evaluations")

PROBES = "py:tests.train.probe_agents"
CONFIG = load_config(TINY, {"budget.hands": 128})
EXAMPLE_BOT = f"cmd:{shlex.quote(str(ROOT / 'examples' / 'example_bot.py'))}"


@pytest.fixture(scope="module")
def frozen_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("frozen.v1")
    train(load_config(TINY, {"budget.hands": 64, "seed": 5}), directory)
    return directory


def test_partner_and_opponent_get_their_own_seats(tmp_path):
    overrides = {
        "games.partners": {f"{PROBES}:partner": 1},
        "games.opponents": {f"{PROBES}:opponent": 1},
        "algorithm.endgame_start_ratio": 0,  # Exploring starts rotate the seats.
        "algorithm.bidding_start_ratio": 0,
        "budget.hands": 64,
    }
    train(load_config(CONFIG, overrides), tmp_path)
    assert (probe_agents.partner.seats, probe_agents.opponent.seats) == ({2}, {1, 3})


def test_resume_is_exact_and_refuses_a_changed_model(frozen_run, tmp_path):
    model_path = shutil.copy(list_checkpoints(frozen_run)[0], tmp_path / "model.safetensors")
    opponents = {model_path: 1, f"{PROBES}:ProbeAgent": 1, EXAMPLE_BOT: 1}
    config = load_config(CONFIG, {"games.opponents": opponents, "imitation.teacher": model_path})
    expected = read_weights(train(config, tmp_path / "baseline").checkpoint_path)
    for _ in range(3):
        train(config, tmp_path / "run", resume=True, stop_after_seconds=0)

    before = read_files(tmp_path / "run")
    shutil.copy(list_checkpoints(frozen_run)[1], model_path)
    with pytest.raises(SpadesError, match=r"model\.safetensors has changed"):
        train(config, tmp_path / "run", resume=True)
    assert read_files(tmp_path / "run") == before
    shutil.copy(list_checkpoints(frozen_run)[0], model_path)
    config = load_config(config, {"games.opponents": dict(reversed(opponents.items()))})
    assert read_weights(train(config, tmp_path / "run", resume=True).checkpoint_path) == expected


def test_stored_config_runs_no_code_that_the_user_did_not_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "stored_bot.py").write_text("from tests.train.probe_agents import ProbeAgent")
    run, overrides = tmp_path / "run", {"games.opponents.py:stored_bot:ProbeAgent": 1}
    run_training(run, overrides, stop_after_seconds=0)
    del sys.modules["stored_bot"]

    load_agent(str(run)), read_state(list_saves(run)[0]), load_config(run / "config.toml")
    run_training(tmp_path / "tuned", {"start_from": str(run)}, stop_after_seconds=0)
    with pytest.raises(SpadesError, match=r"If you trust it, give .*config\.toml"):
        run_training(run, resume=True)
    assert "stored_bot" not in sys.modules
    run_training(run, source=run / "config.toml", resume=True, stop_after_seconds=0)
    assert sys.modules.pop("stored_bot")


def test_checkpoint_on_the_device_plays_as_its_agent():
    """The champion reads every house rule, so its observations differ from the learner's."""
    config, rng = load_config("quick", {"precision": "float32"}), np.random.default_rng(0)
    games, agent = GameBatch(config, 4, torch.device("cpu")).deal_hands(rng), load_model("champion")
    policy = create_agent_policy(agent, Device(config))

    def compare_actions(rows):
        actions = policy(games, rng, rows)
        info_states = knowledge_of(to_records(games[rows], GAME_STATE))
        assert actions.tolist() == agent.act(info_states, rows.numpy()).tolist()
        return actions

    play_hands(games, seat_learner_everywhere(games), {SELF: compare_actions}, 0, rng)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"games.opponents.champoin": 1}, "games.opponents: .* did you mean 'champion'"),
        ({"games.partners.runs/missing": 1}, "games.partners: .* no such checkpoint"),
        ({"games.opponents.champion": 1}, "champion was trained for hand_size=10"),
        ({"games.opponents.py:missing_module:agent": 1}, "No module named 'missing_module'"),
        ({f"games.partners.{PROBES}:FixedTargetAgent": 1}, "rule_randomization_probability=0"),
        ({"games.opponents": {f"cmd:{index}": 1 for index in range(51)}}, "at most 50"),
        ({"imitation.teacher": "self"}, "imitation.teacher: 'self' is not an agent"),
        ({"imitation.teacher": "easy", "start_from": "champion"}, "start_from skips imitation"),
        ({"imitation.only": True, "imitation.hands": 0}, "hands = 0 skips imitation"),
    ],
)
def test_unusable_agent_is_refused_before_the_run_starts(overrides, message, tmp_path):
    with pytest.raises(SpadesError, match=message):
        run_training(tmp_path, overrides)
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


def test_model_is_refused_for_random_house_rules_that_it_cannot_play(frozen_run, tmp_path):
    with pytest.raises(SpadesError, match=r"set games\.house_rule_probability=0"):
        run_training(tmp_path, {f"games.opponents.{frozen_run}": 1, "network.all_rules": True})


def test_illegal_action_never_reaches_the_engine(tmp_path):
    with pytest.raises(BotError, match="IllegalAgent broke the rules"):
        run_training(tmp_path, {"imitation.teacher": f"{PROBES}:IllegalAgent"})


@pytest.mark.parametrize("quote", ["", '"'])
def test_override_key_may_end_in_a_path(quote, frozen_run):
    name = str(list_checkpoints(frozen_run)[0])
    config = load_config(TINY, {f"games.opponents.{quote}{name}{quote}": 2})
    assert config.games.opponents == {"self": 3, "past": 1, "easy": 1, name: 2}


def test_other_agents_take_the_critic_columns_that_are_unused():
    names = [f"cmd:bot {index}" for index in range(6)]
    games = load_config(TINY, {"games.opponents": dict.fromkeys(["easy", *names], 1)}).games
    columns = dict(zip(list_players(games), assign_critic_columns(games), strict=True))
    assert [PLAYERS[columns[name]] for name in ["easy", *names]] == [
        *("easy", "random", "normal", "hard", "noisy_easy", "noisy_past", "past")
    ]


@pytest.mark.extended
def test_other_workers_get_the_models_and_records_from_rank_0(frozen_run, tmp_path, monkeypatch):
    def delete_inputs_and_launch(*arguments, launch_group=launch.launch_local_group):
        model_path.unlink(), record_path.unlink()
        return launch_group(*arguments)

    model_path = shutil.copy(list_checkpoints(frozen_run)[0], tmp_path / "model.safetensors")
    play_match("easy", "easy", rules=CONFIG.rules, games=4, record=(record_path := tmp_path / "r"))
    monkeypatch.setattr(launch, "launch_local_group", delete_inputs_and_launch)
    opponents = {model_path: 1, f"{model_path}@0.5": 1, f"{PROBES}:ProbeAgent": 1, EXAMPLE_BOT: 1}
    overrides = {"workers": 2, "games.opponents": opponents, "imitation.records": record_path}
    assert train(load_config(CONFIG, overrides), tmp_path / "run").is_finished
