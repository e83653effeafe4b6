"""The reasons of hints, the review's ranking and its plots, with known predictions."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.app.table.api_client import find_dealer_seed, is_hand_over, is_human_card_turn
from tests.app.table.page_helpers import CHOICE_SELECTOR, PHONE_VIEWPORT
from tests.app.table.stub_adviser import STUB_ADVISER

RELEASED_SAVE = Path(__file__).parents[2] / "compatibility" / "data" / "save-v1.json"
SHORT_GAME = {"hand_size": 7, "target": 60, "losing_score": "off", "blind_nil": "off"}
SEED = 42  # The human has a real choice in the bidding and in each of the first five tricks.
SHOW_HINTS = """async ([state, hints]) => {
    const { showHintText } = await import("./suggestion.js");
    return hints.map((hint) => {
        showHintText(state, hint);
        const line = document.querySelector("#suggestion") ?? document.querySelector("#prompt");
        for (const card of line.querySelectorAll("[role=img]")) card.replaceWith(card.ariaLabel);
        return line.textContent;
    });
}"""


def play_hand_against_advice(client):
    """Choose an action that is not equivalent to the hint, wherever there is one.

    Returns:
        For each turn of the human, the relation of that action to the hint, or None.
    """
    relations = []
    while not is_hand_over(client.step_until(lambda state: state["turn"] in (0, None))):
        predictions = client.fetch_json("hint")["predictions"]
        others = [entry for entry in predictions if entry["relation"] != "equivalent"]
        relations.append(others[0]["relation"] if others else None)
        client.update_state("move", action=(others or predictions)[0]["action"])
    return relations


def list_win_percents(points):
    return {point["label"]: round(100 * point["win_probability"], 1) for point in points}


def test_review_ranks_by_cost_and_omits_negligible_choices(create_client):
    client = create_client(SHORT_GAME | {"target": 500}, STUB_ADVISER, SEED)
    relations = play_hand_against_advice(client)
    assert relations[:6] == ["worse", "worse", "equal", "worse", "worse", "better"]
    review = client.fetch_json("review")
    ranking = [(difference["label"], difference["cost"]) for difference in review["differences"]]
    assert ranking == [("Trick 4", 30), ("The bid", 12), ("Trick 1", 12), ("Trick 3", 5)]
    assert (review["choice_count"], review["agreed_count"]) == (6, 0)
    hand_percents = list_win_percents(review["win_history"]["hand"])
    assert list(hand_percents) == ["The bid", *(f"Trick {number}" for number in range(1, 8))]
    assert list(hand_percents.values()) == [48, 48, 59, 55, 30, 64, 60, 60]


def test_game_plot_follows_scores_and_survives_reopening(create_client):
    client = create_client(SHORT_GAME, STUB_ADVISER, SEED)
    state = client.step_until(lambda state: state["outcome"])
    review = client.fetch_json("review")
    scores = [0] + [entries[0]["total"] for entries in state["sheet"][:-1]]
    assert len(set(scores)) > 1
    expected = {
        f"Start of hand {number}": pytest.approx(60 + score / 10)
        for number, score in enumerate(scores, 1)
    }
    expected["Result"] = 100 * state["outcome"]["won"]
    assert list_win_percents(review["win_history"]["game"]) == expected
    assert review["differences"] == []
    client.session.close()
    assert create_client(agent=STUB_ADVISER).fetch_json("review") == review


def test_game_plot_covers_earlier_hands_of_released_save(create_client, save_directory):
    shutil.copy(RELEASED_SAVE, save_directory / "game-sample.json")
    client = create_client(agent=STUB_ADVISER)
    assert client.state["hand_number"] == 2
    client.step_until(is_hand_over)
    percents = list_win_percents(client.fetch_json("review")["win_history"]["game"])
    assert percents["Start of hand 1"] == 60
    first_score = client.state["sheet"][0][0]["total"]
    assert percents["Start of hand 2"] == pytest.approx(60 + first_score / 10)


def test_model_without_outcome_head_lists_every_difference(create_client, write_checkpoint):
    client = create_client(SHORT_GAME, f"{write_checkpoint(hand_size=7)}@hard", SEED)
    assert not client.step_until(lambda state: state["turn"] == 0)["has_bid_reason"]
    assert client.fetch_json("hint")["predictions"] is None
    client.step_until(is_hand_over, lambda legal: legal[-1])
    review = client.fetch_json("review")
    assert review["win_history"] is None
    turn_indices = [difference["turn_index"] for difference in review["differences"]]
    assert turn_indices == sorted(turn_indices)
    assert len(turn_indices) == review["choice_count"] - review["agreed_count"] > 0


def test_page_shows_reasons_ranking_and_plots(page, create_client, open_page):
    client = create_client(SHORT_GAME | {"target": 500}, STUB_ADVISER, SEED)
    client.step_until(lambda state: state["turn"] == 0)
    advised = client.fetch_json("hint")["predictions"][0]
    bid = advised["action"]
    page.set_viewport_size(PHONE_VIEWPORT)
    pending_routes = []
    page.route("**/api/hint", lambda route: pending_routes.append(route))
    with page.expect_request("**/api/hint"):
        open_page(client)
    page.evaluate("Promise.all(document.getAnimations().map(({ finished }) => finished))")
    bids_box = page.locator(".bids").bounding_box()
    pending_routes[0].continue_()
    page.wait_for_selector("[data-hint]")
    assert page.locator("#suggestion").text_content() == f"Suggested: {bid}"
    reason = page.locator("#bid-reason").text_content()
    assert "3.4 tricks" in reason and "78%" in reason
    assert page.locator(".bids").bounding_box() == bids_box
    alternative = advised | {"action": 7, "relation": "equal"}
    hints = [
        {"action": bid, "predictions": [advised | {"win_probability": probability}, alternative]}
        for probability in (0.6, 0.97)
    ]
    assert page.evaluate(SHOW_HINTS, [client.state, hints]) == [
        f"Suggested: {bid} (7 is about as good)",
        f"Suggested: {bid}",
    ]

    play_hand_against_advice(client)
    page.reload()
    page.get_by_role("button", name="Review the hand").click()
    expect(page.locator(".choice-summary")).to_contain_text("2 other choices cost little")
    assert page.locator(".cost").all_text_contents() == [f"cost {n}%" for n in (30, 12, 12, 5)]
    costliest = page.locator(".difference").first
    assert costliest.locator(".percent").all_text_contents() == ["30%", "60%"]
    assert "making your contract from 48% to 78%" in costliest.text_content()
    plot = page.get_by_role("img", name="This hand, by trick: from 48% to 60%")
    assert plot.locator(".drop").all_text_contents() == ["2", "3", "4", "1"]
    page.get_by_text("As a table").first.click()
    expect(page.get_by_role("row", name="Trick 4").get_by_role("cell")).to_have_text(
        "60%, then 30%"
    )


def test_card_reason_claims_only_what_predictions_show(page, create_client, open_page):
    client = create_client(SHORT_GAME, STUB_ADVISER, find_dealer_seed(SHORT_GAME))
    state = client.step_until(is_human_card_turn)
    advised = client.fetch_json("hint")["predictions"][0] | {"action": "QS"}
    advised["nil_probabilities"] = [None, 0.25, None, None]
    cases = {
        "queen of spades raises the chance of making your contract from 61% to 78%, "
        "compared with 2 of clubs": {"relation": "worse", "contract_probability": 0.61},
        "queen of spades raises the chance of breaking the Nil of Rose from 50% to 75%, "
        "compared with 2 of clubs": {
            "relation": "worse",
            "nil_probabilities": [None, 0.5, None, None],
        },
        "queen of spades has about the same chances as 2 of clubs": {"relation": "equal"},
        "queen of spades is equivalent to every other legal card": {"relation": "equivalent"},
        "Suggested: queen of spades": {"relation": "better", "win_probability": 0.7},
    }
    hints = [
        {"action": "QS", "predictions": [advised, advised | {"action": "2C"} | changes]}
        for changes in cases.values()
    ]
    open_page(client)
    page.wait_for_selector(CHOICE_SELECTOR)
    page.keyboard.press("h")
    expect(page.locator("#prompt .hint-reason")).to_be_visible()
    assert page.evaluate(SHOW_HINTS, [state, hints]) == list(cases)
