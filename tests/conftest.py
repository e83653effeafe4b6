"""Fixtures that several test directories share."""

import os
import shutil
from collections.abc import Iterator

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
# Fixtures that start Chromium, Node, `spades play` or a compiling interpreter, or build the sdist.
SLOW_FIXTURES = {"browser", "run_shell", "start_server", "run_demo", "sdist_path"}


@pytest.hookimpl(tryfirst=True)  # before `-m` deselects tests
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """Mark every test that uses one of `SLOW_FIXTURES` as slow."""
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    """The Chromium on PATH. Without one the test is skipped, except in CI, where it fails."""
    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable, args=["--disable-background-networking", "--disable-gpu"]
        )


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A fresh page with animations off. An uncaught error in it fails the test."""
    errors: list[Exception] = []
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(120_000)  # Allows for Numba's first compilation.
        context.on("weberror", lambda event: errors.append(event.error))
        yield context.new_page()
    assert not errors
