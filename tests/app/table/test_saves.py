"""Saving and resuming games, and invalid save files."""

import json
import signal
import socket

import httpx2
import pytest

from spades_app.table.saves import MAX_SAVE_BYTES
from tests import ROOT
from tests.app.table.api_client import TableClient, is_human_card_turn

VALID_SAVE = (ROOT / "tests" / "compatibility" / "data" / "save-v1.json").read_text()


def edit_save(**fields):
    return json.dumps(json.loads(VALID_SAVE) | fields)


@pytest.mark.parametrize(
    "text",
    [
        VALID_SAVE,
        "\ufeff" + json.dumps(json.loads(VALID_SAVE), indent=2).replace("\n", "\r\n").lower(),
    ],
    ids=["as written", "with BOM, CRLF and lower case"],
)
def test_version_1_save_resumes(create_client, save_directory, text):
    (save_directory / "game-sample.json").write_bytes(text.encode())
    state = create_client().state
    assert (state["hand_number"], state["turn"], state["notices"]) == (2, 0, [])
    assert state["view"]["scores"] == [130, 82]
    assert state["view"]["hand"] == ["4C", "7C", "5D", "6D", "JD", "3H", "QS", "KS", "AS"]


INVALID_SAVES = {
    "not JSON": VALID_SAVE[:100],
    "EOF": "",
    "recursion": "[" * 100_000,
    "not a JSON object": "[]",
    "larger than": " " * MAX_SAVE_BYTES + VALID_SAVE,
    "newer release": edit_save(version=2),
    "version must be an integer": edit_save(version="1"),
    "unknown setting 'agent'": edit_save(agent="cmd:true"),
    "seed": edit_save(seed=-1),
    "target": edit_save(rules={"target": 0}),
    "illegal": edit_save(seed=2),
    "not the name of a card": edit_save(hands=[["1X"]]),
    "no new hand is due": edit_save(hands=[[], []]),
}


@pytest.mark.parametrize("expected_message", INVALID_SAVES)
def test_invalid_save_is_reported_and_kept(create_client, save_directory, expected_message):
    path = save_directory / "game-damaged.json"
    path.write_text(INVALID_SAVES[expected_message])
    client = create_client()
    [notice] = client.state["notices"]
    assert expected_message in notice.partition(str(path))[2]
    assert client.step_until(is_human_card_turn)["hand_number"] == 1
    assert path.read_text() == INVALID_SAVES[expected_message]


def test_two_servers_open_different_saves(create_client):
    first_client = create_client({})
    expected = first_client.step_until(is_human_card_turn)
    second_client = create_client()
    second_client.step_until(is_human_card_turn)
    first_client.session.close()
    second_client.session.save_file.path.unlink()
    assert create_client().state == expected


def test_rule_settings_select_save_to_resume(create_client):
    client = create_client({"preset": "cutthroat", "target": 250})
    expected = client.step_until(is_human_card_turn)
    client.session.close()
    assert create_client(settings={"jokers": True}).state["rules"]["players"] == 4
    assert (
        create_client(settings={"preset": "cutthroat", "target": 300}).state["rules"]["target"]
        == 300
    )
    assert create_client(settings={"preset": "cutthroat"}).state == expected


def test_game_resumes_after_sigkill_and_sigint_prints_nothing(start_server):
    process, url = start_server("easy", "--rules", "ten_trick", "--set", "target=300")
    assert url.startswith("http://127.0.0.1:")
    with httpx2.Client(base_url=url, timeout=None, trust_env=False) as http_client:
        client = TableClient(http_client)
        expected = client.step_until(
            lambda state: is_human_card_turn(state) and state["last_trick"]
        )
        process.kill()
        process.wait()
        process, _ = start_server("easy", port=httpx2.URL(url).port)
        assert client.reload_state() == expected
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1] == ""


def test_port_in_use_is_reported(start_server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process, _ = start_server("easy", port=listener.getsockname()[1])
    assert process.wait() != 0
    assert "choose another with --port" in process.stderr.read()
