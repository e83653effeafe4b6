"""The page, in Chromium."""

import re

from playwright.sync_api import expect

from tests.app.table.api_client import (
    find_dealer_seed,
    is_hand_over,
    is_human_card_turn,
    select_blind_nil,
)
from tests.app.table.page_helpers import (
    CHOICE_SELECTOR,
    PHONE_VIEWPORT,
    RESULT_SELECTOR,
    get_card_names,
)


def test_full_game_by_keyboard(page, create_client, open_page):
    client = create_client({"hand_size": 5, "target": 80})
    page.set_viewport_size(PHONE_VIEWPORT)  # Renders faster.
    open_page(client)
    hand_count = 0
    while not page.get_by_text("Game over").is_visible():
        if hand_count:
            page.keyboard.press("Enter")  # Next hand
            page.wait_for_selector(RESULT_SELECTOR, state="detached")
        while page.wait_for_selector(f"{CHOICE_SELECTOR}, {RESULT_SELECTOR}").get_attribute(
            "data-action"
        ):
            page.keyboard.press("h")
            page.wait_for_selector("[data-hint]:focus")
            page.keyboard.press("Enter")
        hand_count += 1

    state = client.reload_state()
    assert hand_count == state["hand_number"] > 1
    expect(page.locator("#panel h2")).to_have_text(state["outcome"]["headline"])
    scores = [str(score).replace("-", "−") for score in state["view"]["scores"]]
    expect(page.locator("#scores b")).to_have_text(scores)
    page.keyboard.press("s")
    expect(page.locator("#details tbody tr")).to_have_count(hand_count)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Play again").click()
    expect(page.locator("#scores b")).to_have_text(["0", "0"])


def test_only_legal_card_plays_once_and_survives_reload(page, create_client, open_page):
    client = create_client({})
    state = client.step_until(
        lambda state: "suit" in (state["restriction"] or ()) and state["last_trick"]
    )
    hand, legal = state["view"]["hand"], state["view"]["legal"]
    open_page(client)
    page.wait_for_selector(CHOICE_SELECTOR)
    expect(page.locator("#prompt")).to_contain_text(f"follow {state['restriction']['suit']}")
    assert sorted(get_card_names(page, "#hand .card:not([aria-disabled])")) == sorted(legal)
    assert get_card_names(page) == sorted(
        hand, key=lambda card: ("DCHS".index(card[1]), "23456789TJQKA".index(card[0]))
    )
    labels = page.get_by_role("button", name=re.compile("of (clubs|diamonds|hearts|spades)$"))
    expect(labels).to_have_count(len(hand))
    page.get_by_role("button", name="Last trick").click()
    assert get_card_names(page, "#details .card") == [
        play["card"] for play in state["last_trick"]["plays"]
    ]
    page.get_by_role("button", name="Close").click()

    corner = {"x": 15, "y": 30}
    page.locator("[data-illegal]").first.click(position=corner, force=True)
    page.locator(f'#hand [data-card="{legal[0]}"]').dblclick(position=corner)
    page.wait_for_selector(CHOICE_SELECTOR)
    held_cards = get_card_names(page)
    assert set(hand) - set(held_cards) == {legal[0]}
    page.reload()
    page.wait_for_selector(CHOICE_SELECTOR)
    assert get_card_names(page) == held_cards
    expect(page.locator(".notice")).to_have_count(0)


def test_stale_tab_reloads_state_without_playing(page, create_client, open_page):
    client = create_client({})
    client.step_until(is_human_card_turn)
    open_page(client)
    page.wait_for_selector(CHOICE_SELECTOR)
    client.step()
    expected = client.step_until(is_human_card_turn)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("another tab")
    expect(page.locator("#hand .card")).to_have_count(12)
    assert client.reload_state() == expected


def test_blind_nil_and_pass_by_touch_on_phone(browser, create_client, open_page):
    client = create_client({"preset": "six_player", "blind_nil": "always", "blind_nil_pass": True})
    with browser.new_context(
        viewport=PHONE_VIEWPORT, has_touch=True
    ) as context:  # Animations are on.
        context.set_default_timeout(120_000)
        page = context.new_page()
        open_page(client, page)
        expect(page.get_by_role("img", name="face-down card")).to_have_count(8)
        page.evaluate("localStorage.pace = 'quick'")
        page.get_by_role("button", name="Blind Nil", exact=True).tap()
        for prompt, index in (("Pass two cards", 0), ("Pass one more card", -1), ("Your", 0)):
            expect(page.locator("#prompt")).to_contain_text(prompt)
            page.locator(CHOICE_SELECTOR).nth(index).tap(position={"x": 15, "y": 30})
        expect(page.locator("#hand .card")).to_have_count(7)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_VIEWPORT["width"]
    view = client.reload_state()["view"]
    assert (view["bids"][0], len(view["given"]), len(view["received"])) == ("blind_nil", 2, 2)


def test_review_settings_and_incompatible_model(page, create_client, open_page, write_checkpoint):
    path = write_checkpoint()
    path = path.rename(path.with_name("<img src=x>.safetensors"))
    client = create_client({}, agent=f"{path}@hard")
    client.step_until(
        is_hand_over,
        select_action=lambda legal: legal[-1] if is_human_card_turn(client.state) else 2,
    )
    open_page(client)
    page.get_by_role("button", name="Review the hand").click()
    expect(page.locator(".hand-summary .chip")).to_have_count(52)
    expect(page.locator(".difference").first).to_contain_text("%")
    expect(page.locator("#game-name")).to_contain_text(path.name)
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Settings", exact=True).click()
    page.get_by_role("combobox", name="Game").select_option("two_player")
    page.get_by_role("radio", name="250").check()
    page.get_by_text("House rules").click()
    page.get_by_role("checkbox", name="Deuce high").check()
    page.get_by_role("button", name="New game").click()
    page.get_by_role("button", name="Leave game").click()
    command = "spades train two_player --set rules.deuce_high=true"
    expect(page.locator("#panel code")).to_have_text(command)
    page.get_by_role("button", name="Play the rule-based bots").click()
    offer = page.locator(".offer [data-card]").get_attribute("data-card")
    page.get_by_role("button", name="Keep it").click()
    expect(page.locator("#hand .card")).to_have_attribute("data-card", offer)

    page.get_by_role("navigation").get_by_role("button", name="Settings").click()
    page.get_by_role("radio", name="Easy").check()
    expect(page.locator("#game-name")).to_contain_text("Two player to 250 · Deuce high · Easy")


def test_last_trick_is_the_one_that_is_leaving_the_table(page, create_client, open_page):
    client = create_client({})
    state = client.step_until(
        lambda state: (
            is_human_card_turn(state) and state["last_trick"] and len(state["trick"]["plays"]) == 3
        )
    )
    page.clock.install()
    open_page(client)
    card = page.wait_for_selector(CHOICE_SELECTOR).get_attribute("data-card")
    page.evaluate("localStorage.pace = 'normal'")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 60"))  # The trick stays on the table.
    page.keyboard.press("Enter")
    expect(page.locator("#prompt")).to_contain_text("the trick")
    page.keyboard.press("l")
    expected = [play["card"] for play in state["trick"]["plays"]] + [card]
    assert get_card_names(page, "#details .card") == expected


def test_received_cards_are_marked_until_the_first_card(page, create_client, open_page):
    settings = {"blind_nil": "always", "blind_nil_pass": True}
    client = create_client(settings, seed=find_dealer_seed(settings))
    state = client.step_until(is_human_card_turn, select_blind_nil)
    assert state["trick"]["plays"] and len(state["view"]["received"]) == 2
    open_page(client)
    page.wait_for_selector(CHOICE_SELECTOR)
    assert set(get_card_names(page, "[data-received]")) == set(state["view"]["received"])
    page.keyboard.press("Enter")
    expect(page.locator("#hand .card")).to_have_count(12)
    assert get_card_names(page, "[data-received]") == []


def test_score_sheet_opens_at_the_latest_hand(page, create_client, open_page):
    client = create_client({"hand_size": 1, "losing_score": "off", "target": 5000})
    client.step_until(lambda state: len(state["sheet"]) == 8)
    page.set_viewport_size(PHONE_VIEWPORT)
    open_page(client)
    page.get_by_role("button", name="Score sheet").click()
    rows = page.locator("#details tbody tr")
    expect(rows.last).to_be_in_viewport(ratio=0.99)
    expect(rows.first).not_to_be_in_viewport()
    expect(page.locator("#details thead th").last).to_be_in_viewport()
