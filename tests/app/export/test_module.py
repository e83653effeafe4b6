"""The JavaScript module under Node, against torch and onnxruntime."""

import json

import numpy as np
import pytest

from spades_agents.neural.torch_agent import NetworkAgent
from spades_agents.registry import load_model
from spades_app.export.writer import write_package
from spades_env.engine.actions import ACTION_NAMES, parse_action
from spades_env.rules import PRESETS, Rules
from spades_env.view import build_views
from tests.app.export.helpers import LEVELS, create_network, draw_positions
from tests.env.test_view_reader import VIEW

OTHER_MODELS = {
    **{
        name: (PRESETS[name], True)
        for name in ("ten_trick", "cutthroat", "two_player", "six_player")
    },
    "fixed house rules": ({"jokers": True, "blind_nil_pass": True, "nil_points": 50}, False),
}
EVALUATION_KEYS = {
    "winProbability": "win_probability",
    "contractProbability": "contract_probability",
    "setProbability": "set_probability",
    "nilProbabilities": "nil_probabilities",
    "expectedTricks": "expected_tricks",
}


@pytest.fixture(scope="module")
def positions():
    return draw_positions(Rules(), True, 1500)


def assert_actions_agree(network, directory, positions, call_bot):
    results = call_bot("choose", build_views(positions), modelUrl=str(directory / "model.onnx"))
    expected = NetworkAgent(network).compute_outputs(positions)
    onnxruntime_actions = load_model(str(directory)).compute_outputs(positions).action
    for actions in (onnxruntime_actions, np.array(list(map(parse_action, results)))):
        probabilities = expected.probabilities[np.arange(len(positions)), actions]
        assert np.allclose(probabilities, expected.probabilities.max(1), rtol=1e-3, atol=0)
        assert (actions == expected.action).mean() > 0.99


def assert_evaluation_matches(actual, expected):
    for key, python_key in EVALUATION_KEYS.items():
        assert actual[key] == pytest.approx(expected[python_key], abs=1e-3)


def assert_hints_agree(network, directory, positions, call_bot):
    agent, views = NetworkAgent(network), build_views(positions)
    predictions, probabilities = agent.predict_outcomes(positions), agent.probabilities(positions)
    options = {"level": "easy", "modelUrl": str(directory / "model.onnx")}
    evaluations, rankings = (call_bot(name, views, **options) for name in ("evaluate", "advise"))
    for row, (evaluation, ranking) in enumerate(zip(evaluations, rankings, strict=True)):
        expected = predictions.to_dict(row)
        assert evaluation.keys() == EVALUATION_KEYS.keys()
        assert_evaluation_matches(evaluation, expected["position"])
        assert (
            sorted((entry["action"] for entry in ranking), key=parse_action) == views[row]["legal"]
        )
        assert ranking == sorted(ranking, key=lambda entry: -entry["probability"])
        for entry in ranking:
            assert_evaluation_matches(entry, expected["actions"][entry["action"]])
            probability = probabilities[row, parse_action(entry["action"])]
            assert entry["probability"] == pytest.approx(probability, abs=1e-3)
            assert entry["reason"] and not {"NaN%", "undefined"} & set(entry["reason"].split())


def test_runtimes_choose_same_actions(network, export_directory, positions, call_bot):
    assert len(np.unique(positions["table"]["rules"])) > 60
    assert positions["table"]["blind"].any(1).sum() > 25
    assert_actions_agree(network, export_directory, positions, call_bot)


def test_hints_match_python(network, export_directory, positions, call_bot):
    assert_hints_agree(network, export_directory, positions[:200], call_bot)


@pytest.mark.extended
@pytest.mark.parametrize("name", OTHER_MODELS)
def test_runtimes_agree_for_other_models(name, call_bot, tmp_path):
    settings, all_rules = OTHER_MODELS[name]
    network = create_network(Rules.parse(settings), all_rules)
    write_package(network, LEVELS, tmp_path)
    positions = draw_positions(network.rules, all_rules, 1000)
    assert_actions_agree(network, tmp_path, positions, call_bot)
    assert_hints_agree(network, tmp_path, positions[:100], call_bot)


@pytest.mark.parametrize("difficulty", [{"level": "easy"}, {"strength": 0.3}], ids=str)
def test_weakened_card_play_matches_torch(difficulty, network, positions, call_bot):
    """Unlike a bid, a card does not depend on the input `random`."""
    positions = positions[positions["table"]["play_count"] > 0][:400]
    views, seeds = build_views(positions), np.zeros(len(positions), int)
    strength = difficulty.get("strength", LEVELS["easy"].strength)
    weak, full = (NetworkAgent(network, value).act(positions, seeds) for value in (strength, 1))
    assert (weak != full).sum() > 20
    expected = [ACTION_NAMES[action] for action in weak]
    assert call_bot("choose", views, **difficulty) == expected
    assert call_bot("choose", views, difficulty, level="normal") == expected


def test_seed_determines_sampled_actions(positions, call_bot):
    views = [view for view in build_views(positions[:1000]) if None in view["bids"]]
    first, repeated, other = (
        call_bot("choose", views, level="easy", seed=seed) for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_bot_reports_level_and_strength(call_node, export_directory):
    for options, expected in (
        ({}, ("hard", 1)),
        ({"level": "EASY"}, ("easy", 0.125)),
        ({"strength": 0.6}, ("normal", 0.6)),
    ):
        bot = call_node("loadBot", export_directory, **options)
        assert (bot["level"], bot["strength"]) == expected
        assert bot["metadata"]["levels"]["normal"]["strength"] == 0.5


def test_names_are_normalised(call_bot):
    text = json.dumps(VIEW).lower().replace("td", "10d").replace('"nil",', '"Nil",')
    expected, actual = call_bot("choose", [VIEW, json.loads(text)])
    assert actual == expected.lower()


def test_invalid_option_error_names_cause(call_bot, export_directory, tmp_path):
    (tmp_path / "truncated.onnx").write_bytes((export_directory / "model.onnx").read_bytes()[:5000])
    cases = {
        "level: expected one of easy, normal, hard": {"level": "expert"},
        "strength: expected a number from 0 to 1, not 60": {"strength": 60},
        "level or strength, not both": {"level": "easy", "strength": 0.5},
        'unknown field "seed"': {"call_options": {"seed": 1}},
        "onProgress: expected a function": {"onProgress": 1},
        "signal: expected an AbortSignal": {"signal": {}},
        "could not load": {"modelUrl": str(tmp_path / "absent.onnx")},
        "is truncated": {"modelUrl": str(tmp_path / "truncated.onnx")},
        "is not a model": {"modelUrl": str(export_directory / "example.html")},
    }
    for expected_message, options in cases.items():
        [result] = call_bot("choose", [VIEW], **options)
        assert result["error"].startswith("SpadesError") and expected_message in result["error"]


def build_entry(action, contract=0.61, win=0.5, nils=(None,) * 4):
    values = win, contract, 0.1, nils, [1, 3.42, 4, 4.58]
    return {"action": action, **dict(zip(EVALUATION_KEYS, values, strict=True))}


@pytest.mark.parametrize(
    ("entries", "stand_ins", "expected"),
    [
        (
            [build_entry("KH", 0.78), build_entry("3H"), build_entry("4H")],
            [0, 1, 1],
            [
                "raises the chance of making your contract from 61% to 78%, compared with 3H",
                "lowers the chance of making your contract from 78% to 61%, compared with KH",
                "is equivalent to 3H",
            ],
        ),
        (
            [
                build_entry("KH", 0.5, nils=[0.2, None, None, 0.9]),
                build_entry("3H", nils=[0.3, None, None, 0.6]),
                build_entry("8H", 0.5, nils=[0.7, None, None, 0.9]),
            ],
            [0, 1, 2],
            [
                "raises the chance of your partner's Nil from 60% to 90%, compared with 3H",
                "lowers the chance of your partner's Nil from 90% to 60%, compared with KH",
                "lowers the chance of breaking the Nil of seat 0 from 80% to 30%, compared with KH",
            ],
        ),
        (
            [build_entry("KH", win=0.56), build_entry("3H"), build_entry("8H", 0.62, 0.55)],
            [0, 1, 2],
            [
                "raises the chance of winning the game from 50% to 56%, compared with 3H",
                "lowers the chance of winning the game from 56% to 50%, compared with KH",
                "has about the same chances as KH",
            ],
        ),
        (
            [build_entry(3), build_entry("nil", nils=[None, 0.25, None, None])],
            [0, 1],
            [
                "expects 3.4 tricks, and puts the chance of making your contract at 61%",
                "puts the chance of making your Nil at 25%",
            ],
        ),
        (
            [build_entry("KH", 0.64, 0.7), build_entry("3H"), build_entry("8H", 0.64, 0.8)],
            [0, 1, 2],
            [
                "raises the chance of winning the game from 50% to 70%, compared with 3H",
                "lowers the chance of winning the game from 70% to 50%, compared with KH",
                "is ranked below KH, though its chances are no worse",
            ],
        ),
        ([build_entry("KH")], [0], ["is the only legal move"]),
    ],
)
def test_reason_names_largest_change(entries, stand_ins, expected, call_node):
    assert (
        call_node("explainActions", entries=entries, standIns=stand_ins, position=VIEW) == expected
    )
