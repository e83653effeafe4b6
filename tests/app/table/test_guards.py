"""The server's validation of requests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.app.table.api_client import is_hand_over, is_human_card_turn


@pytest.mark.parametrize(
    ("headers", "status_code"),
    [
        ({"Host": "example.test:8752"}, 400),
        ({"Host": "127.0.0.1.example.test"}, 400),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:8752"}, 200),
        ({"Host": "localhost:8752", "Origin": "http://localhost:8752"}, 200),
    ],
)
def test_foreign_host_and_origin_are_rejected(create_client, headers, status_code):
    client = create_client({})
    client.http_client.headers.update(headers)
    responses = (
        client.http_client.get("/"),
        client.http_client.get("/api/state"),
        client.post_request("level", level="easy"),
    )
    assert [response.status_code for response in responses] == [status_code] * 3
    assert (client.session.seating.level == "easy") == (status_code == 200)


def test_only_static_files_are_served(create_client):
    http_client = create_client({}).http_client
    assert "default-src 'self'" in http_client.get("/").headers["Content-Security-Policy"]
    assert http_client.get("/main.js").headers["Content-Type"].startswith("text/javascript")
    for path in ("/%2e%2e/server.py", "/docs", "/openapi.json"):
        assert http_client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "expected_message"),
    [
        ("new", {"rules": {}, "agent": "cmd:true"}, "unknown setting 'agent'"),
        ("new", {"rules": {"targit": 250}}, "did you mean 'target'"),
        ("new", {"rules": {"preset": "cutthroat", "double_nil": True}}, "Double Nil needs"),
        ("level", {"level": "champion.safetensors"}, "level"),
        ("move", {"action": "1X"}, "not the name of a card"),
        ("move", {"action": True}, "action"),
        ("move", {"action": 4}, "must play a card"),
        ("move", {}, "action"),
        ("advance", {}, "no bot is on turn"),
        ("deal", {}, "no new hand is due"),
        ("review", {}, "when the hand is over"),
    ],
)
def test_invalid_request_names_cause_and_changes_no_state(
    create_client, path, body, expected_message
):
    client = create_client({})
    expected = client.step_until(is_human_card_turn)
    response = client.post_request(path, **body)
    assert response.status_code == 400
    assert expected_message in response.json()["detail"]
    assert client.reload_state() == expected


def test_oversized_nested_or_malformed_body_is_rejected(create_client):
    http_client = create_client({}).http_client
    http_client.headers["Content-Type"] = "application/json"
    for content, status_code in (
        (b" " * 3000, 413),
        (iter([b"{}"]), 413),
        (b"{", 400),
        (b"[" * 1999, 400),
    ):
        assert http_client.post("/api/move", content=content).status_code == status_code


@pytest.mark.parametrize(
    ("code", "message_format"),
    [("follow_suit", "must follow {suit}"), ("spades_not_broken", "spades are not broken")],
)
def test_illegal_card_is_rejected_with_restriction(create_client, code, message_format):
    client = create_client({})
    state = client.step_until(
        lambda state: state["restriction"] and state["restriction"]["code"] == code
    )
    expected_message = message_format.format(**state["restriction"])
    illegal_card = next(
        card for card in state["view"]["hand"] if card not in state["view"]["legal"]
    )
    assert expected_message in client.post_request("move", action=illegal_card).json()["detail"]
    assert client.reload_state() == state


def test_move_and_hint_are_rejected_on_bot_turn(create_client):
    client = create_client({})
    client.step_until(lambda state: state["turn"] != 0 and state["phase"] == "bidding")
    for response in (client.post_request("move", action=3), client.post_request("hint")):
        assert response.json() == {"detail": "it is not your turn"}


def test_only_one_concurrent_move_is_applied(create_client):
    client = create_client({})
    state = client.step_until(
        lambda state: is_human_card_turn(state) and len(state["view"]["legal"]) > 2
    )
    cards = state["view"]["legal"][:3] * 2
    with ThreadPoolExecutor(len(cards)) as pool:
        responses = pool.map(
            lambda card: client.post_request("move", action=card).status_code, cards
        )
    assert sorted(responses) == [200] + [409] * 5
    assert len(client.reload_state()["view"]["hand"]) == len(state["view"]["hand"]) - 1


def test_stale_token_is_rejected_for_legal_card(create_client):
    client = create_client({})
    stale_token = client.step_until(is_human_card_turn)["token"]
    client.step()
    expected = client.step_until(is_human_card_turn)
    assert (
        client.post_request(
            "move", action=expected["view"]["legal"][0], token=stale_token
        ).status_code
        == 409
    )
    assert client.reload_state() == expected


def test_repeated_deal_and_new_game_are_applied_once(create_client):
    client = create_client({})
    client.step_until(is_hand_over)
    assert [client.post_request("deal").status_code for _ in range(2)] == [200, 409]
    client.reload_state()
    assert [client.post_request("new", rules={}).status_code for _ in range(2)] == [200, 409]
