"""The keyboard focus, in Chromium."""

from playwright.sync_api import expect

from tests.app.table.api_client import is_human_card_turn
from tests.app.table.page_helpers import CHOICE_SELECTOR, PHONE_VIEWPORT


def press_keys(page, *keys):
    """Return the focused element's action after each key."""
    actions = []
    for key in keys:
        page.keyboard.press(key)
        actions.append(page.evaluate("document.activeElement.dataset.action ?? null"))
    return actions


def test_bid_grid_follows_arrows_and_late_suggestion_keeps_focus(page, create_client, open_page):
    client = create_client({})
    client.step_until(lambda state: state["turn"] == 0)
    suggestion = str(client.fetch_json("hint")["action"])
    assert suggestion != "8"
    pending_routes = []
    page.route("**/api/hint", lambda route: pending_routes.append(route))
    with page.expect_request("**/api/hint"):
        open_page(client)
    keys = ["ArrowRight", "ArrowRight", "ArrowUp", "ArrowDown", "ArrowDown", "ArrowUp", "ArrowDown"]
    assert press_keys(page, *keys) == ["nil", "1", "1", "8", "8", "1", "8"]

    pending_routes.pop().continue_()
    expect(page.locator("[data-hint]")).to_have_text(suggestion)
    page.keyboard.press("Enter")
    expect(page.locator("#prompt")).to_contain_text("Your")
    assert client.reload_state()["view"]["bids"][0] == 8


def test_tab_and_arrows_reach_only_legal_cards(page, create_client, open_page):
    client = create_client({})
    state = client.step_until(
        lambda state: (
            is_human_card_turn(state) and state["restriction"] and len(state["view"]["legal"]) > 1
        )
    )
    legal = state["view"]["legal"]
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(client)
    page.wait_for_selector(CHOICE_SELECTOR)
    page.get_by_role("button", name="Settings", exact=True).focus()
    assert set(press_keys(page, *["Tab"] * len(legal))) == set(legal)
    assert set(press_keys(page, *["ArrowLeft"] * len(legal), "ArrowUp", "ArrowDown")) == set(legal)
    page.locator(CHOICE_SELECTOR).last.press("Tab")
    expect(page.locator("#hand :focus")).to_have_count(0)
