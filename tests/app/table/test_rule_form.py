"""The rules form and the rules' texts, through the API."""

import json
import re

import pytest

from spades_env.rules import PRESETS, Rules


def fetch_form(client, preset="standard", **overrides):
    body = {"preset": preset, "overrides": overrides}
    form = client.http_client.post("/api/rule-form", json=body).json()
    return form["rules"], {field["name"]: field for field in form["fields"]}


def list_disabled_names(fields):
    return {name for name, field in fields.items() if field["disabled_reason"]}


def test_form_has_every_setting_and_shows_no_code_name(create_client):
    client = create_client({})
    for preset in PRESETS:
        rules, fields = fetch_form(client, preset)
        assert Rules.parse(rules) == Rules.parse({"preset": preset})
        assert fields.keys() == Rules.model_fields.keys() - {"players"}
        for field in fields.values():
            texts = [field[key] for key in ("label", "description", "text", "disabled_reason")]
            assert not re.search("[_`]", json.dumps(texts))


@pytest.mark.parametrize(
    ("preset", "overrides", "expected"),
    [
        ("standard", {}, set()),
        ("standard", {"bag_penalty": False}, {"bag_limit", "bag_penalty_points"}),
        ("cutthroat", {}, {"double_nil", "min_team_bid", "blind_nil_pass"}),
        ("six_player", {}, {"ten_for_two_hundred"}),
        ("chicago", {}, {"mirrors", "blind_nil_deficit"}),
    ],
)
def test_impossible_settings_are_disabled(create_client, preset, overrides, expected):
    _, fields = fetch_form(create_client({}), preset, **overrides)
    assert list_disabled_names(fields) == expected


def test_later_override_removes_a_conflict(create_client):
    client = create_client({})
    rules, fields = fetch_form(client, "chicago", nil=False)
    assert (rules["nil"], fields["nil"]["error"]) == (True, "Double Nil needs Nil")
    rules, _ = fetch_form(client, "chicago", nil=False, double_nil=False)
    assert (rules["nil"], rules["double_nil"]) == (False, False)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"hand_size": 0}, "Hand size must be at least 1"),
        ({"hand_size": None}, "Hand size must be a whole number"),
        ({"hand_size": 14}, "Hand size is at most 13 with 4 players"),
        ({"target": 0}, "Play to must be more than 0"),
        ({"nil_points": 501}, "Nil points must be at most 500"),
        ({"nil": False, "blind_nil_pass": True}, "Blind Nil pass needs a game with Blind Nil"),
    ],
)
def test_refusal_uses_the_labels_of_the_page(create_client, settings, expected):
    assert create_client({}).post_request("new", rules=settings).json() == {"detail": expected}


def test_state_describes_the_scoring_settings(create_client):
    settings = {"nil_points": 50, "blind_nil_points": 120, "blind_nil_deficit": 75, "bag_limit": 1}
    settings |= {"bag_penalty_points": 15, "losing_score": -350, "failed_nil_tricks": "contract"}
    state = create_client(settings).state
    assert state["rule_details"]["scoring"] == [
        "The game ends when a side reaches 500, or sinks to −350.",
        "Nil wins or loses 50. A failed Nil’s tricks count toward the contract.",
        "Blind Nil wins or loses 120, and is on offer when 75 or more behind.",
        "Every bag costs 15.",
    ]
    assert state["rule_summary"][-2:] == ["Losing score: −350", "Failed Nil tricks: Contract"]
