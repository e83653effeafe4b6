"""The agents in the other seats: models, levels and external bots."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from spades_agents.bots import BOTS
from spades_agents.registry import load_agent
from spades_agents.run_layout import list_shipped_models
from spades_app.table import levels
from spades_app.table.review import are_equivalent_actions
from spades_env.engine.actions import parse_action
from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules
from spades_env.view import build_views
from tests.app.table.api_client import is_hand_over, is_human_card_turn


@pytest.fixture
def fake_levels(monkeypatch, tmp_path):
    """Replaces a model's levels by bots that record their seats. Loading waits for `can_load`."""

    class FakeLevels:
        can_load, seats, load_error = threading.Event(), {}, None

    def load_fake_agent(spec):
        if spec.level:
            FakeLevels.can_load.wait()
            if FakeLevels.load_error:
                raise FakeLevels.load_error
        agent, seats = BOTS["normal"](), FakeLevels.seats.setdefault(spec.name, set())
        agent.name = spec.name
        act = agent.act
        agent.act = lambda knowledge, seeds: (
            seats.add(int(knowledge["seat"][0])) or act(knowledge, seeds)
        )
        return agent

    monkeypatch.chdir(tmp_path)
    (tmp_path / "model").touch()
    monkeypatch.setattr(levels, "load_agent", load_fake_agent)
    FakeLevels.can_load.set()
    yield FakeLevels
    FakeLevels.can_load.set()


def test_easy_level_keeps_partner_at_normal_and_hints_at_hard(create_client, fake_levels):
    client = create_client({}, agent="model@Easy")
    assert client.state["level"] == "easy"
    while client.reload_state()["is_calibrating"]:
        pass
    client.step_until(is_hand_over)
    assert fake_levels.seats["model@easy"] == {1, 3}
    assert fake_levels.seats["model@normal"] == {2}
    assert fake_levels.seats["model"] == {0}


def test_strength_applies_to_every_bot_seat_but_not_to_hints(create_client, fake_levels):
    client = create_client({}, agent="model@0.6")
    assert (client.state["level"], client.state["agent"]) == (None, "model@0.6")
    client.step_until(is_hand_over)
    assert (fake_levels.seats["model@0.6"], fake_levels.seats["model"]) == ({1, 2, 3}, {0})


def test_champion_plays_each_shipped_game_without_calibration(monkeypatch):
    monkeypatch.setattr(
        "spades_agents.neural.levels.calibrate_levels", lambda *_: pytest.fail("calibrated")
    )
    monkeypatch.setattr(levels, "LOAD_TIMEOUT_SECONDS", None)
    table_sizes = {(rules.players, rules.hand_size) for rules in list_shipped_models()}
    with closing(levels.LevelAgentLoader("builtin:champion")) as loader:
        for rules in (Rules.parse({"preset": preset}) for preset in PRESETS):
            is_shipped = (rules.players, rules.hand_size) in table_sizes
            assert (loader.find_incompatibility(rules) is None) == is_shipped
            if is_shipped:
                loader.get_agent("easy").check(rules)


def test_bots_substitute_while_level_is_loading(create_client, fake_levels):
    fake_levels.can_load.clear()
    client = create_client(agent="model")
    assert client.update_state("level", level="normal")["is_calibrating"]
    client.step_until(is_human_card_turn)
    assert "model@normal" not in fake_levels.seats
    fake_levels.can_load.set()
    while client.reload_state()["is_calibrating"]:
        pass
    client.step_until(is_hand_over)
    assert fake_levels.seats["model@normal"] == {1, 2, 3}


def test_failed_level_load_is_reported_and_retried(create_client, fake_levels):
    fake_levels.load_error = SpadesError("the checkpoint is gone")
    client = create_client({}, agent="model")
    while client.reload_state()["is_calibrating"]:
        pass
    client.step_until(lambda state: state["turn"] != 0)
    assert client.post_request("advance").json() == {"detail": "the checkpoint is gone"}
    fake_levels.load_error = None
    client.update_state("advance")


def test_bots_replace_incompatible_model_for_same_house_rules(create_client, write_checkpoint):
    client = create_client(
        agent=write_checkpoint(), settings={"preset": "cutthroat", "jokers": True}
    )
    reason, command = (
        client.state["incompatibility"][key] for key in ("reason", "training_command")
    )
    assert "“Players: 4”" in reason and command not in reason
    assert command == "spades train cutthroat --set rules.jokers=true"
    assert client.post_request("advance" if client.state["turn"] else "hint").status_code == 400
    state = client.update_state("rule-based")
    assert (state["incompatibility"], state["agent"]) == (None, "rule-based bots")
    client.step_until(is_human_card_turn)
    assert client.update_state("new", rules=state["rules"])["agent"] == "rule-based bots"
    state = client.update_state("new", rules={"target": 250, "nil": False, "bag_penalty": False})
    assert state["incompatibility"] is None
    assert state["agent"].endswith("untrained.safetensors")


def test_model_selects_its_own_house_rules(create_client, write_checkpoint):
    state = create_client({}, agent=write_checkpoint(preset="two_player")).state
    assert (state["preset"], state["incompatibility"]) == ("two_player", None)


def test_review_reports_model_probabilities(create_client, write_checkpoint):
    path = write_checkpoint(jokers=True, deuce_high=True)
    client = create_client({"jokers": True, "deuce_high": True}, agent=f"{path}@hard")
    client.step_until(is_hand_over, select_action=lambda legal: legal[len(legal) // 2])
    model, expected = load_agent(str(path)), []
    for (knowledge, seeds), chosen_action in client.session.game.human_decisions:
        stand_ins, probabilities = model.stand_ins(knowledge)[0], model.probabilities(knowledge)[0]
        for other in map(parse_action, build_views(knowledge)[0]["legal"]):
            assert are_equivalent_actions(knowledge[0], chosen_action, other) == (
                stand_ins[chosen_action] == stand_ins[other]
            )
        if stand_ins[chosen_action] != model.act(knowledge, seeds)[0]:
            expected += [probabilities[stand_ins[chosen_action]], probabilities.max()]
    differences = client.fetch_json("review")["differences"]
    actual = [item[key]["probability"] for item in differences for key in ("chosen", "advised")]
    assert actual
    assert actual == pytest.approx(expected)


def test_levels_use_pinned_checkpoint(write_checkpoint, tmp_path, monkeypatch):
    calibrations = {"easy": SimpleNamespace(strength=0.5)}
    monkeypatch.setattr("spades_agents.neural.levels.get_calibrations", lambda _: calibrations)
    monkeypatch.setattr(levels, "LOAD_TIMEOUT_SECONDS", None)
    (directory := tmp_path / "run" / "checkpoints").mkdir(parents=True)
    first_path = write_checkpoint().rename(directory / "hands-1.safetensors")
    with closing(levels.LevelAgentLoader(str(directory.parent))) as loader:
        write_checkpoint(jokers=True).rename(directory / "hands-2.safetensors")
        first_path.unlink()
        assert loader.get_agent("easy").rules == loader.strongest_agent.rules


def test_bot_levels_ignore_directories_with_their_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(levels, "LOAD_TIMEOUT_SECONDS", None)
    for level in levels.LEVELS:
        (tmp_path / level).mkdir()
    with closing(levels.LevelAgentLoader("builtin:normal")) as loader:
        assert (loader.requested_level, loader.label) == ("normal", "rule-based bots")
        assert tuple(loader.get_agent(level).name for level in levels.LEVELS) == levels.LEVELS


def test_invalid_bot_reply_changes_no_state(create_client, tmp_path):
    bot_path = tmp_path / "bot.py"
    bot_path.write_text("input(); print('nonsense')")
    client = create_client({}, agent=f"cmd:{bot_path}")
    assert client.state["level"] is None
    expected = client.step_until(
        lambda state: state["turn"] != 0, select_action=lambda legal: legal[1]
    )
    assert "nonsense" in client.post_request("advance").json()["detail"]
    assert client.reload_state() == expected
    bot_path.write_text("input(); print('{\"action\": 7}')")
    assert client.update_state("advance")["view"]["bids"][expected["turn"]] == 7
