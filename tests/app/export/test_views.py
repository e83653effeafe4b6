"""The JavaScript view checks and encoder, against Python's `read_view` and `Layout`."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from spades_agents.neural.onnx_agent import ExportMetadata
from spades_env.errors import SpadesError
from spades_env.observation import Layout
from spades_env.rules import PRESETS, Rules
from spades_env.view import build_views
from spades_env.view_reader import read_view
from tests.app.export.helpers import LEVELS, draw_positions
from tests.app.export.view_mistakes import MISTAKES, mutate_view
from tests.env.test_view_reader import VIEW

FIXED_HOUSE_RULES = {
    **dict.fromkeys(("jokers", "deuce_high", "blind_nil_pass", "boston_wins"), True),
    **{"min_team_bid": 4, "bag_limit": 15, "losing_score": "off", "spade_lead": "any"},
}
TABLES = ("standard", "ten_trick", "cutthroat", "two_player", "six_player")
MODELS = {
    **{f"{name}, all rules": (PRESETS[name], True) for name in TABLES},
    **{name: (PRESETS[name], False) for name in ("standard", "mirrors", "two_player")},
    "jokers and the rest": (FIXED_HOUSE_RULES, False),
}


@pytest.fixture(scope="module")
def encode_views(call_node):
    def encode_views(views, settings=None, all_rules=True):
        metadata = ExportMetadata.from_rules(Rules.parse(settings or {}), LEVELS, all_rules, False)
        return call_node("encodeViews", metadata=metadata.model_dump(), views=views)

    return encode_views


@pytest.fixture(scope="module")
def views():
    return build_views(draw_positions(Rules(), True, 400))


def find_python_error(view):
    try:
        read_view(view)
    except SpadesError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", MODELS)
def test_valid_views_encode_as_in_python(name, encode_views):
    settings, all_rules = MODELS[name]
    rules = Rules.parse(settings)
    positions = draw_positions(rules, all_rules, 800)
    inputs = np.hstack(Layout(rules, all_rules).encode(positions))
    expected = [{"inputs": row.tobytes().hex()} for row in inputs]
    assert encode_views(build_views(positions), settings, all_rules) == expected


@pytest.mark.parametrize("name", MISTAKES)
def test_mistake_is_refused_as_in_python_and_named(name, views, encode_views):
    apply_mistake, expected_hint = MISTAKES[name]
    wrong_views = [apply_mistake(view) for view in views]
    errors = [result.get("error") for result in encode_views(wrong_views)]
    assert list(map(bool, errors)) == [bool(find_python_error(view)) for view in wrong_views]
    errors = list(filter(None, errors))
    assert len(errors) >= 10
    assert sum(expected_hint in error for error in errors) >= 0.97 * len(errors)


@pytest.mark.parametrize("preset", ["standard", "cutthroat", "two_player", "six_player"])
def test_mutated_views_are_refused_as_in_python(preset, encode_views):
    """Python also deduces other seats' cards, and requires every legal bid."""
    rng, positions = Random(0), draw_positions(Rules.parse(PRESETS[preset]), True, 1500)
    mutated_views = [mutate_view(view, rng) for view in build_views(positions)]
    counts = Counter()
    for view, result in zip(
        mutated_views, encode_views(mutated_views, PRESETS[preset]), strict=True
    ):
        python_error = find_python_error(view)
        counts[bool(python_error)] += 1
        if "error" in result:
            assert python_error and result["error"].startswith("SpadesError"), (view, result)
        elif python_error:
            is_bid_subset = python_error.startswith("legal") and None in view["bids"]
            is_deduction = "cannot be dealt" in python_error or "another seat" in python_error
            assert is_bid_subset or is_deduction, (view, python_error)
    assert min(counts[True], counts[False]) > 200


def test_game_may_offer_fewer_bids(encode_views):
    bidding = VIEW | {"bids": [3, None, None, None], "plays": []}
    fewer, other = encode_views([bidding | {"legal": legal} for legal in ([1, 2, 3], [1, "4C"])])
    assert "inputs" in fewer and "legal: expected [nil, 1, 2" in other["error"]


def test_malformed_view_error_names_field(encode_views):
    def with_rules(**rules):
        return VIEW | {"rules": rules}

    cases = {
        "view: expected an object, not null": None,
        "view: hand is missing": {key: VIEW[key] for key in VIEW if key != "hand"},
        'view: unknown field "score"': VIEW | {"score": 1},
        "seat: expected a whole number from 0 to 3, not 4": VIEW | {"seat": 4},
        'dealer: expected a whole number from 0 to 3, not "3"': VIEW | {"dealer": "3"},
        'hand: expected a card of this game, not "BJ"': VIEW | {"hand": ["BJ"]},
        'not "2D"': with_rules(jokers=True),
        'not "constructor"': VIEW | {"hand": ["constructor"]},
        "hand: AH appears twice": VIEW | {"hand": ["AH"]},
        "bids: expected a list of 4, not a list of 3": VIEW | {"bids": [1, 2, 3]},
        'not 0. A bid of no tricks is "nil"': VIEW | {"bids": [3, 4, 0, 5]},
        "plays.0.seat": VIEW | {"plays": [{"card": "AH"}]},
        "plays: expected a list of 0 to 51": VIEW | {"plays": [0] * 1000},
        "not a list of 2. It has an entry for each seat": VIEW | {"tricks": [0, 0]},
        "scores.1": VIEW | {"scores": [0, 0.5]},
        "bags.0": VIEW | {"bags": [10, 0]},
        "bags.1: expected a whole number from 0 to 4": with_rules(bag_limit=5),
        "With bag_penalty=false": with_rules(bag_penalty=False),
        "legal: expected a list of 1 to 70": VIEW | {"legal": []},
        "legal: QH is not in the hand": VIEW | {"legal": ["QH"]},
        'legal: expected an action of this game, not "keep"': VIEW | {"legal": ["keep"]},
        "offer: this game has no such cards": VIEW | {"offer": "2C"},
        "given: this game has no such cards": VIEW | {"given": ["2C"]},
        'rules: unknown field "goal"': with_rules(goal=300),
        "rules.target": with_rules(target=0),
        "rules.nil: expected true or false": with_rules(nil="yes"),
        "rules.blind_nil: expected one of off": with_rules(blind_nil="never"),
        "rules.spade_lead: expected one of broken, any": with_rules(spade_lead=True),
        'not 0. For none, give "off"': with_rules(losing_score=0),
        "this game has players=3": with_rules(preset="cutthroat"),
    }
    for expected_message, result in zip(cases, encode_views(list(cases.values())), strict=True):
        assert result["error"].startswith("SpadesError") and expected_message in result["error"]


def test_model_for_fixed_rules_refuses_others(encode_views):
    [result] = encode_views([VIEW | {"rules": {"nil_points": 50}}], all_rules=False)
    assert "trained for nil_points=100, and this game has nil_points=50" in result["error"]


def test_scoring_settings_have_pythons_ranges(encode_views):
    names = (
        "nil_points",
        "blind_nil_points",
        "blind_nil_deficit",
        "bag_limit",
        "bag_penalty_points",
    )
    values = (-50_001, -50_000, -1, 0, 1, 9, 10, 20, 21, 500, 501, 1000, 1001, "OFF")
    views = [
        VIEW | {"bags": [0, 0], "rules": {name: value}}
        for name in (*names, "losing_score")
        for value in values
    ]
    expected = [bool(find_python_error(view)) for view in views]
    assert ["error" in result for result in encode_views(views)] == expected
