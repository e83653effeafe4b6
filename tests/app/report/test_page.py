"""The HTML report's layout and figures, in Chromium."""

import pytest

from spades_agents.evaluation import Estimate, play_tournament
from spades_app.report.data import build_match_report, build_tournament_report
from spades_app.report.page import render_page

PHONE_WIDTH = 390
# The WCAG contrast ratio of each element's text against white.
COMPUTE_CONTRASTS = """elements => elements.map(element => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.fillStyle = getComputedStyle(element).color;
    context.fillRect(0, 0, 1, 1);
    const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data].map(value =>
        value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 1.05 / (0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05);
})"""
GET_BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def tournament():
    return play_tournament(
        ["normal", "easy", "random"], games=2, max_hands=2, behaviour=True, workers=1
    )


def open_report(page, data):
    page.set_viewport_size({"width": PHONE_WIDTH, "height": 844})
    page.set_content(render_page(data).decode())


def test_match_report_is_readable_on_phone(page, tournament):
    data = build_match_report(tournament.results[:2])
    data.cross_table["normal"]["easy"] = Estimate(199 / 200, 0.97, 0.999, 200)
    open_report(page, data)
    assert page.locator("#cross-table td").first.inner_text().startswith(">99%")
    assert min(page.locator("th").evaluate_all(COMPUTE_CONTRASTS)) >= 4.5

    plot = page.locator("#calibration img")
    assert plot.evaluate_all(GET_BOXES)[0]["right"] <= PHONE_WIDTH
    assert plot.evaluate("image => image.width / image.naturalWidth") > 0.8  # Its text is legible.

    row_names = page.locator("#strength th[scope=row], #behaviour th[scope=row]")
    expected = row_names.evaluate_all(GET_BOXES)
    offsets = page.locator("#strength .scroll, #behaviour .scroll").evaluate_all(
        "elements => elements.map(element => (element.scrollLeft = 9999, element.scrollLeft))"
    )
    assert min(offsets) > 0
    assert row_names.evaluate_all(GET_BOXES) == expected
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_WIDTH


def test_rating_bars_start_at_the_zero_mark(page, tournament):
    data = build_tournament_report(tournament, {})
    data.ratings = {
        name: Estimate(rating, rating - 20, rating + 20, 2)
        for name, rating in (("easy", 100), ("normal", 0), ("random", -300))
    }
    data.columns = []
    open_report(page, data)
    (zero,) = {box["left"] for box in page.locator("#strength u").evaluate_all(GET_BOXES)}
    positive, anchor, negative = page.locator("#strength i").evaluate_all(GET_BOXES)
    assert (positive["left"], negative["right"]) == pytest.approx((zero, zero), abs=0.5)
    assert (anchor["width"], negative["width"]) == pytest.approx((0, 3 * positive["width"]), abs=1)
