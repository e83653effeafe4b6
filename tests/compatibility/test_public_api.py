"""Every Python name that the manual and the examples of release 0.2.0 show still exists."""

import inspect
from pkgutil import resolve_name

import numpy as np
import pytest
from typer.main import get_command

import spades_env
from spades_agents.agent import Agent
from spades_agents.bots.playout import play_out
from spades_agents.evaluation import Estimate, play_match, play_tournament
from spades_agents.registry import load_agent
from spades_agents.single_seat import single_seat_env
from spades_app.cli import app
from spades_env.knowledge import knowledge_of

# Each name, with the parameters that the manual shows.
PARAMETERS = {
    "spades_env:env": "",
    "spades_env:raw_env": "",
    "spades_env:vector_env": "",
    "spades_env:Rules": "",
    "spades_env:Rules.parse": "",
    "spades_env.spades_v0:env": "",
    "spades_env.spades_v0:raw_env": "",
    "spades_env.knowledge:knowledge_of": "",
    "spades_env.view_reader:read_view": "",
    "spades_agents.agent:Agent.act": "seeds",
    "spades_agents.registry:load_agent": "",
    "spades_agents.single_seat:single_seat_env": "opponent partner",
    "spades_agents.bots.playout:play_out": "game",
    "spades_agents.evaluation:play_match": "agent opponent partner rules games seed max_hands "
    "behaviour timeout record workers batch_size progress",
    "spades_agents.evaluation:play_tournament": "agents games",
    "spades_agents.evaluation:blunder_rate": "agent hands reached_by",
    "spades_agents.evaluation:measure_mistake_rates": "agent rules positions seed",
    "spades_agents.evaluation:read_games": "path",
    "spades_agents.evaluation:MatchResult": "",
    "spades_agents.evaluation:Tournament": "",
    "spades_agents.evaluation:ViewAgent": "choose",
    "spades_agents.evaluation:ObservationAgent": "policy",
}
OPTIONS = {
    "train": "--out --minutes --seed --set --stop-after --resume",
    "eval": "--games --seed --partner --rules --set --json --report --record --no-behaviour "
    "--blunders --mistakes --max-hands --timeout --workers",
    "tournament": "--games --checkpoints --seed --rules --set --json --report --record "
    "--max-hands --timeout --workers",
    "replay": "--game --check",
    "export": "--out --games --half",
    "play": "--rules --set --port --no-browser --saves",
    "bot": "--seed",
}
DEFAULT_RULES = {
    "target": 500,
    "nil": True,
    "blind_nil": "behind",
    "bag_penalty": True,
    "players": 4,
    "hand_size": 13,
    "double_nil": False,
    "min_team_bid": 0,
    "ten_for_two_hundred": False,
    "boston_wins": False,
    "jokers": False,
    "deuce_high": False,
    "blind_nil_pass": False,
    "mirrors": False,
    "nil_points": 100,
    "blind_nil_points": 200,
    "blind_nil_deficit": 100,
    "bag_limit": 10,
    "bag_penalty_points": 100,
    "losing_score": -200,
    "failed_nil_tricks": "bags",
    "spade_lead": "broken",
}
ENV_ARGUMENTS = {"preset": "standard", "reward": "win", "episode": "hand", "max_hands": 200}
ENV_ARGUMENTS |= DEFAULT_RULES


def assert_has_attributes(instance, names):
    assert [name for name in names.split() if not hasattr(instance, name)] == []


@pytest.mark.parametrize("name", PARAMETERS)
def test_import_path_and_parameters(name):
    assert set(PARAMETERS[name].split()) <= inspect.signature(resolve_name(name)).parameters.keys()


@pytest.mark.parametrize("module", ["spades_app.__main__", "spades_agents.neural.levels"])
def test_module_runs_as_a_program(module):
    assert 'if __name__ == "__main__":' in inspect.getsource(resolve_name(module))


@pytest.mark.parametrize("command", OPTIONS)
def test_command_options(command):
    parameters = get_command(app).commands[command].params
    options = {name for option in parameters for name in (*option.opts, *option.secondary_opts)}
    assert set(OPTIONS[command].split()) <= options


def test_errors():
    assert issubclass(spades_env.SpadesError, ValueError)
    assert issubclass(spades_env.IllegalActionError, spades_env.SpadesError)


def test_rule_settings_and_presets():
    assert dict(spades_env.Rules()) == DEFAULT_RULES
    presets = "standard chicago mirrors ten_trick cutthroat two_player six_player"
    for preset in presets.split():
        spades_env.Rules.parse({"preset": preset})


@pytest.mark.filterwarnings("error")  # an unknown reset option only warns
def test_pettingzoo_env():
    env = spades_env.env(render_mode="ansi", **ENV_ARGUMENTS | {"hand_size": 1})
    options = {"dealer": 3, "scores": [142, 87], "bags": [2, 7], "tiebreak": True}
    env.reset(seed=1, options=options | {"deal": [["AS"], ["KS"], ["2C"], ["2D"]]})
    view_keys = {"seat", "hand", "bids", "tricks", "plays", "legal", "rules", *options}
    assert env.unwrapped.view("player_0").keys() == view_keys
    assert env.observe("player_0").keys() == {"observation", "action_mask"}
    assert_has_attributes(env.unwrapped, "state render")
    assert_has_attributes(env.unwrapped.layout, "fields split size action_count")


@pytest.mark.filterwarnings("error")
def test_fields_of_other_games():
    env = spades_env.raw_env(preset="two_player")
    env.reset(options={"stock": list(range(52)), "dealer": 1})
    assert env.view("player_0")["offer"] == "2C"
    assert list(env.layout.fields)[-2:] == ["offer", "discarded"]
    assert list(spades_env.raw_env(blind_nil_pass=True).layout.fields)[-2:] == ["given", "received"]


def test_vector_env_with_a_bot():
    envs = spades_env.vector_env(2, **ENV_ARGUMENTS)
    _, infos = envs.reset(seed=1)
    assert "seat" in infos
    assert_has_attributes(envs, "random_actions state views")
    bot = load_agent("normal")
    assert isinstance(bot, Agent)
    envs.step(bot.act(knowledge_of(envs.games), seeds=np.arange(2)))
    play_out(envs.games[0])
    assert sum(envs.views()[0]["tricks"]) == 13


def test_single_seat_env():
    env = single_seat_env("easy", partner="normal", seat=1, on_illegal="forfeit", **ENV_ARGUMENTS)
    env.reset(seed=1)
    assert env.view()["seat"] == 1
    assert_has_attributes(env, "layout close")
    assert "illegal" in env.step(env.action_masks().argmin())[-1]


def test_evaluation_results():
    result = play_match("easy", "easy", games=2, behaviour=True)
    assert_has_attributes(result, "win_rate win_rate_ci points_per_hand to_json")
    assert isinstance(result.behaviour["agent"]["sets_suffered"], Estimate)
    assert Estimate._fields == ("value", "low", "high", "cases")
    tournament = play_tournament(["easy", "normal"], games=2)
    assert_has_attributes(tournament, "ratings cross_table behaviour results")
