"""`ModelAgent`: the rules that it accepts, and its thread count."""

import numpy as np
import pytest
import torch

import spades_env
from spades_agents.evaluation import play_match
from spades_agents.registry import load_agent, load_model
from spades_env.engine.dealing import create_games
from spades_env.errors import SpadesError
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules
from tests.agents.helpers import write_checkpoint


@pytest.mark.parametrize("method", ["act", "probabilities", "stand_ins", "predict_outcomes"])
def test_model_rejects_unsupported_rules_in_any_row(method, tmp_path):
    records = np.array([Rules().to_record(), Rules(mirrors=True).to_record()])
    knowledge = knowledge_of(create_games(records, np.arange(2)))
    arguments = (knowledge, np.arange(2)) if method == "act" else (knowledge,)
    with pytest.raises(SpadesError, match=r"trained for mirrors=false.*spades train mirrors"):
        getattr(load_agent(str(write_checkpoint(tmp_path, 1))), method)(*arguments)


def test_model_accepts_standard_settings_that_vary_by_row(tmp_path):
    rules = [Rules(nil=False), Rules(target=200, blind_nil="always"), Rules(bag_penalty=False)]
    games = create_games(np.array([row_rules.to_record() for row_rules in rules]), np.arange(3))
    assert (
        len(load_agent(str(write_checkpoint(tmp_path, 1))).act(knowledge_of(games), np.arange(3)))
        == 3
    )


def test_model_names_the_rule_when_the_table_size_differs():
    envs = spades_env.vector_env(2, preset="cutthroat")
    envs.reset(seed=1)
    with pytest.raises(SpadesError, match="spades train cutthroat"):
        load_model("champion").act(knowledge_of(envs.games), np.arange(2))


def test_inference_uses_one_thread_and_restores_the_hosts_count(request):
    original_count, observed_counts = torch.get_num_threads(), set()
    request.addfinalizer(lambda: torch.set_num_threads(original_count))
    agent = load_model("champion")
    agent.network.register_forward_pre_hook(lambda *_: observed_counts.add(torch.get_num_threads()))
    torch.set_num_threads(3)
    play_match(agent, "easy", games=2, max_hands=1)
    assert (observed_counts, torch.get_num_threads()) == ({1}, 3)
