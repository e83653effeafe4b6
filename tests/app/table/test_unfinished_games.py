"""Replacing an unfinished game keeps its save, and the page can resume it."""

import resource

from tests.app.table.api_client import is_human_card_turn


def list_games(client):
    return client.http_client.get("/api/saves").json()


def test_replaced_game_is_kept_and_resumes(create_client):
    client = create_client({"target": 250})
    first_state = client.step_until(is_human_card_turn)
    client.update_state("new", rules={"preset": "cutthroat"})
    client.update_state("level", level="easy")
    second_state = client.step_until(is_human_card_turn)
    [game] = list_games(client)
    assert (game["preset"], game["target"], game["hand_number"]) == ("standard", 250, 1)
    assert client.update_state("resume", id=game["id"]) == first_state
    [game] = list_games(client)
    assert client.update_state("resume", id=game["id"]) == second_state
    client.session.close()
    assert create_client(agent="easy").state == second_state


def test_games_without_player_actions_leave_no_files(create_client, save_directory):
    client = create_client({})
    client.step_until(is_human_card_turn)
    expected = set(save_directory.iterdir())
    for _ in range(3):
        client.update_state("new", rules={})
        assert not client.step_until(lambda state: state["turn"] == 0)["in_progress"]
    assert len(list(save_directory.glob("*.json"))) == 2
    client.update_state("resume", id=list_games(client)[0]["id"])
    assert set(save_directory.iterdir()) == expected


def test_finished_game_is_not_kept(create_client, save_directory):
    client = create_client({"target": 1})
    assert not client.step_until(lambda state: state["outcome"])["in_progress"]
    client.update_state("new", rules={})
    assert len(list(save_directory.glob("*.json"))) == 1


def test_game_of_another_server_is_neither_listed_nor_resumed(create_client):
    client = create_client({})
    first_state = client.step_until(is_human_card_turn)
    client.update_state("new", rules={})
    [game] = list_games(client)
    other_client = create_client()
    assert other_client.state == first_state
    assert list_games(client) == []
    assert "open at another table" in client.post_request("resume", id=game["id"]).json()["detail"]
    other_client.session.close()
    assert client.update_state("resume", id=game["id"]) == first_state


def test_failed_resume_changes_nothing(create_client, save_directory):
    client = create_client({})
    client.step_until(is_human_card_turn)
    client.update_state("new", rules={})
    expected = client.step_until(is_human_card_turn)
    [game] = list_games(client)
    for path in ("game-test", "game-test.json", str(save_directory / "game-test.json")):
        assert "no longer exists" in client.post_request("resume", id=path).json()["detail"]
    (save_directory / "game-test.json").write_text("{")
    assert "not JSON" in client.post_request("resume", id=game["id"]).json()["detail"]
    assert list_games(client) == []
    assert client.reload_state() == expected
    assert (
        create_client().state["token"] != expected["token"]
    )  # The first server still holds its lock.


def test_full_disk_warns_and_keeps_unsaved_game_open(create_client, save_directory):
    client = create_client({})
    client.step_until(is_human_card_turn)
    path = save_directory / "game-test.json"
    last_save = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        state = client.step()
        response = client.post_request("new", rules={})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"could not be saved: cannot write {path}" in state["notices"][0]
    assert f"cannot write {path}" in response.json()["detail"]
    assert client.reload_state() == state
    assert path.read_bytes() == last_save
    assert client.update_state("new", rules={})["notices"] == []
    resumed = client.update_state("resume", id=list_games(client)[0]["id"])
    assert resumed["token"] == state["token"]
