"""Selectors and queries that the browser tests share."""

from playwright.sync_api import expect

PHONE_VIEWPORT = {"width": 375, "height": 667}
CHOICE_SELECTOR = "[data-action]:enabled"
RESULT_SELECTOR = '#panel[data-kind="result"]'

expect.set_options(timeout=120_000)  # Allows for Numba's first compilation.


def get_card_names(page, selector="#hand .card"):
    return page.locator(selector).evaluate_all("cards => cards.map(card => card.dataset.card)")
