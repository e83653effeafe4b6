"""Every named game starts against a shipped model. No test here depends on the weights' values."""

from playwright.sync_api import expect

from spades_env.rules import PRESETS
from tests.app.table.page_helpers import PHONE_VIEWPORT


def test_every_preset_starts_with_a_reasoned_hint(create_client):
    client = create_client(agent="builtin:champion")
    for preset in PRESETS:
        state = client.update_state("new", rules={"preset": preset})
        assert (state["preset"], state["agent"]) == (preset, "champion")
        assert (state["incompatibility"], state["is_calibrating"]) == (None, False)
        state = client.step_until(lambda state: state["turn"] == 0)
        actions = [entry["action"] for entry in client.fetch_json("hint")["predictions"]]
        assert set(actions) == set(state["view"]["legal"])


def test_named_game_starts_from_settings(page, create_client, open_page):
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(create_client(agent="builtin:champion"))
    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_role("combobox", name="Game").select_option("cutthroat")
    page.get_by_role("button", name="New game").click()
    expect(page.locator("#game-name")).to_contain_text("Cutthroat")
    expect(page.locator("#game-name")).to_contain_text("champion")
    expect(page.locator("#bid-reason")).to_contain_text("%")
