"""The settings dialog and the rules in force, in Chromium."""

from playwright.sync_api import expect

from tests.app.table.api_client import is_hand_over, is_human_card_turn
from tests.app.table.page_helpers import PHONE_VIEWPORT


def open_settings(page):
    page.get_by_role("navigation").get_by_role("button", name="Settings").click()
    for section in ("Scoring and leads", "House rules"):
        page.get_by_text(section).click()


def get_radio(page, group, label):
    return page.get_by_role("radiogroup", name=group, exact=True).get_by_label(label, exact=True)


def test_enter_in_settings_chooses_option_and_starts_no_game(page, create_client, open_page):
    client = create_client({})
    expected = client.step_until(is_human_card_turn)
    open_page(client)
    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_text("House rules").click()
    for role, name in (("radio", "250"), ("checkbox", "Jokers"), ("radio", "Quick")):
        page.get_by_role(role, name=name).press("Enter")
        expect(page.get_by_role(role, name=name)).to_be_checked(timeout=5_000)
    page.get_by_role("spinbutton", name="Hand size").press("Enter")
    page.get_by_role("combobox", name="Game").press("Enter")
    expect(page.locator("dialog[open]")).to_have_id("settings")
    assert client.reload_state() == expected


def test_new_game_needs_confirmation_and_old_game_resumes(page, create_client, open_page):
    client = create_client({})
    expected = client.step_until(is_human_card_turn)
    open_page(client)
    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_role("radio", name="250").check()
    page.get_by_role("button", name="New game").press("Enter")
    expect(page.get_by_role("button", name="Keep playing")).to_be_focused(timeout=5_000)
    page.keyboard.press("Enter")
    expect(page.locator("dialog[open]")).to_have_id("settings")
    assert client.reload_state() == expected

    page.get_by_role("button", name="New game").click()
    page.get_by_role("button", name="Leave game").click()
    expect(page.locator("#game-name")).to_contain_text("to 250")
    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_text("Unfinished games (1)").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#game-name")).to_contain_text("to 500")
    assert client.reload_state() == expected


def test_stale_tab_shows_the_level_of_the_server(page, create_client, open_page):
    client = create_client({})
    client.step_until(is_human_card_turn)
    open_page(client)
    page.get_by_role("button", name="Settings", exact=True).click()
    client.update_state("level", level="hard")
    get_radio(page, "Level", "Easy").click()
    expect(page.locator("#settings-error")).to_contain_text("another tab")
    expect(get_radio(page, "Level", "Hard")).to_be_checked()
    assert client.reload_state()["level"] == "hard"


def test_form_keeps_choices_disables_impossible_ones_and_names_errors(
    page, create_client, open_page
):
    client = create_client({"jokers": True, "double_nil": True})
    open_page(client)
    open_settings(page)
    game, note = page.get_by_role("combobox", name="Game"), page.locator("#settings-note")
    double_nil = page.get_by_role("checkbox", name="Double Nil")
    game.select_option("cutthroat")
    expect(note).to_have_text("Also changed: Hand size: 17 · Double Nil: Off")
    expect(page.get_by_role("checkbox", name="Jokers")).to_be_checked()
    expect(double_nil).to_be_disabled()
    expect(page.locator("#double_nil-reason")).to_contain_text("Double Nil needs partners")
    game.select_option("standard")
    expect(double_nil).to_be_checked()

    get_radio(page, "Nil", "Off").check()
    expect(get_radio(page, "Blind Nil", "Off")).to_be_checked()
    expect(get_radio(page, "Blind Nil", "Always")).to_be_disabled()

    hand_size = page.get_by_role("spinbutton", name="Hand size")
    hand_size.fill("0")
    page.get_by_role("button", name="New game").click()
    expect(page.locator("#settings-error")).to_have_text("Hand size must be at least 1")
    expect(hand_size).to_have_value("0")
    hand_size.fill("5")
    page.get_by_role("button", name="New game").click()
    expect(page.locator("#game-name")).to_contain_text("Nil: Off · Hand size: 5 · Jokers ·")


def test_scoring_settings_reach_the_game_and_its_texts_on_phone(page, create_client, open_page):
    client = create_client({"hand_size": 3, "blind_nil": "always"})
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(client)
    open_settings(page)
    for label, text in (("Blind Nil points", "150"), ("Bag limit", "5"), ("Losing score", "")):
        page.get_by_role("spinbutton", name=label).fill(text)
    get_radio(page, "Failed Nil tricks", "Ignored").check()
    get_radio(page, "Lead spades", "Any time").check()
    page.get_by_role("button", name="New game").click()
    expect(page.locator("#panel")).to_contain_text("to win or lose 150.")
    assert client.reload_state()["rule_overrides"] == {
        "blind_nil": "always",
        "hand_size": 3,
        "blind_nil_points": 150,
        "bag_limit": 5,
        "losing_score": "off",
        "failed_nil_tricks": "ignored",
        "spade_lead": "any",
    }
    page.get_by_role("button", name="Standard to 500").click()
    expect(page.locator("#details")).to_contain_text("A spade may be led at any time.")

    client.step_until(is_hand_over)
    page.reload()
    page.get_by_role("button", name="Score sheet").click()
    expect(page.locator("#details")).to_contain_text("Every 5 bags cost 100.")


def test_late_response_does_not_undo_a_later_choice(page, create_client, open_page):
    open_page(create_client({"hand_size": 3}))
    open_settings(page)
    routes = []
    page.route("**/api/rule-form", lambda route: routes.append(route))
    with page.expect_request("**/api/rule-form"):
        get_radio(page, "Lead spades", "Any time").check()
    get_radio(page, "Failed Nil tricks", "Ignored").check()
    with page.expect_request("**/api/rule-form"):  # The second follows the first's response.
        routes[0].continue_()
    assert get_radio(page, "Failed Nil tricks", "Ignored").is_checked()
