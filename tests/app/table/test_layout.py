"""Nothing on the table is covered or cut off, at any screen size, table size or phase."""

from pathlib import Path

import pytest

from spades_env.engine.actions import parse_action
from tests.app.table.api_client import find_dealer_seed, is_hand_over, is_human_card_turn
from tests.app.table.page_helpers import CHOICE_SELECTOR, RESULT_SELECTOR
from tests.app.table.stub_adviser import STUB_ADVISER

VIEWPORTS = [
    *[(375, 553), (360, 560), (390, 844)],
    *[(802, 293), (640, 304), (568, 320)],
    *[(1366, 657), (1280, 585), (1280, 800)],
]
FIND_LAYOUT_ERRORS = Path(__file__).with_name("find_layout_errors.js").read_text()
SHOW_FULL_TRICK = """async (state) =>
    (await import("./trick.js")).showTrick(state, state.last_trick)"""
SHOW_HINT = (
    """async ([state, hint]) => (await import("./suggestion.js")).showHintText(state, hint)"""
)
FIND_REVIEW_ERRORS = Path(__file__).with_name("find_review_errors.js").read_text()


def create_longest_hint(state, name):
    """A hint with the longest reason for the phase `name`, or None if it has no hint."""
    actions = {
        "draw": ["discard", "keep"],
        "blind": ["look", "blind_nil"],
        "bid": [state["rules"]["hand_size"], "nil"],
        "play": ["TD", "TH"],
    }.get(name)
    if not actions:
        return None
    seat_count = len(state["seats"])
    predictions = [
        {
            "action": action,
            "relation": relation,
            "win_probability": 0.5,
            "contract_probability": 1,
            "set_probability": 0.5,
            "nil_probabilities": [None] * (seat_count - 1) + [nil_probability],
            "expected_tricks": [12.8] * seat_count,
        }
        for action, relation, nil_probability in zip(
            actions, ("equivalent", "equal"), (0, 0.12), strict=True
        )
    ]
    return {"action": actions[0], "predictions": predictions}


def generate_states(client):
    """Play a game of one hand, and yield a name at the fullest state of each phase."""
    game = client.session.game
    game.table["scores"][: game.rules.sides], game.table["bags"][: game.rules.sides] = -188, 9
    if game.rules.players == 2:
        client.step_until(lambda state: state["turn"] == 0 and len(state["view"]["hand"]) == 12)
        yield "draw"
        client.step_until(lambda state: state["phase"] == "bidding")
    while (seat := client.state["turn"]) != 0:
        if game.rules.has_blind_nil and seat in (1, game.rules.sides):
            game.play_action(parse_action("blind_nil"))  # It has the longest texts.
            client.reload_state()
        else:
            client.step()
    if game.rules.has_blind_nil:
        yield "blind"
        client.update_state("move", action="look")
    yield "bid"
    client.update_state("move", action="nil")
    client.step_until(
        lambda state: is_human_card_turn(state) and state["last_trick"] and state["restriction"]
    )
    yield "play"
    assert client.step_until(is_hand_over, lambda legal: legal[-1])["outcome"]
    yield "end"


def wait_for_state(page, client, name):
    page.wait_for_selector(RESULT_SELECTOR if name == "end" else CHOICE_SELECTOR)
    if name == "play":
        page.evaluate(SHOW_FULL_TRICK, client.state)
    if name == "bid":
        page.wait_for_selector("[data-hint]")


@pytest.mark.parametrize(
    "players", [4, *(pytest.param(count, marks=pytest.mark.extended) for count in (2, 3, 6))]
)
def test_nothing_is_covered_or_cut_off(page, create_client, open_page, players):
    settings = {"players": players, "blind_nil": "off" if players == 2 else "always"}
    settings["losing_score"] = -1  # Ends the game after one hand.
    client = create_client(settings, STUB_ADVISER, find_dealer_seed(settings))
    errors = {}

    def collect_errors(name, script):
        for width, height in VIEWPORTS:
            page.set_viewport_size({"width": width, "height": height})
            if messages := page.evaluate(script):
                errors[f"{name} at {width}x{height}"] = messages

    for name in generate_states(client):
        if page.url == "about:blank":
            open_page(client)
        else:
            page.reload()
        wait_for_state(page, client, name)
        if hint := create_longest_hint(client.state, name):
            page.evaluate(SHOW_HINT, [client.state, hint])
            assert "100%" in page.locator("#bid-reason, .hint-reason").text_content()
        collect_errors(name, FIND_LAYOUT_ERRORS)
    page.get_by_role("button", name="Review the hand").click()
    page.wait_for_selector(".drop")
    collect_errors("review", FIND_REVIEW_ERRORS)
    assert errors == {}
