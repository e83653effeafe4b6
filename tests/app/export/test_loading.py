"""Progress, abort and retry in Chromium, on the package's own page under a sub-path."""

import pytest
from playwright.sync_api import expect

from tests.app.export.helpers import select_action, serve_directory
from tests.env.test_view_reader import VIEW

SOURCES = {"bundled": ({}, "model-5.js"), "modelUrl": ({"modelUrl": "model.onnx"}, "model.onnx")}
LOAD_SCRIPT = """async ([options, view, abortAfter]) => {
    const { loadBot, SpadesError } = await import("./index.js");
    const [fractions, controller] = [[], new AbortController()];
    const onProgress = (fraction) => fractions.push(fraction) === abortAfter && controller.abort();
    try {
        const bot = await loadBot({ ...options, onProgress, signal: controller.signal });
        return { fractions, action: await bot.choose(view) };
    } catch (error) {
        return { fractions, error: error instanceof SpadesError ? error.message : error.name };
    }
}"""


@pytest.fixture
def failing_names():
    return set()


@pytest.fixture
def package_url(export_directory, failing_names):
    def should_fail(path):
        return path.endswith(tuple(failing_names))

    with serve_directory(export_directory.parent, should_fail=should_fail) as url:
        yield f"{url}/{export_directory.name}/"


def test_example_page_explains_its_choice(package_url, page):
    page.goto(f"{package_url}example.html")
    expect(page.get_by_role("status")).to_contain_text("The bot chooses", timeout=120_000)
    expect(page.get_by_role("listitem").first).to_contain_text("%) ")
    page.get_by_label("View").fill('{"<b>": 1}')
    page.get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text('unknown field "<b>"')


@pytest.mark.parametrize("source", SOURCES)
def test_retry_succeeds_after_failed_downloads(source, package_url, failing_names, page, network):
    options, file_name = SOURCES[source]
    page.goto(f"{package_url}package.json")
    failing_names.add(file_name)
    for _ in range(2):
        assert page.evaluate(LOAD_SCRIPT, [options, VIEW])["error"].startswith("could not load")
    failing_names.clear()
    result = page.evaluate(LOAD_SCRIPT, [options, VIEW])
    assert result["action"] == select_action(network, VIEW)
    assert result["fractions"] == sorted(set(result["fractions"])) and result["fractions"][-1] == 1


def test_abort_stops_download_and_allows_retry(package_url, page, network):
    page.goto(f"{package_url}package.json")
    result = page.evaluate(LOAD_SCRIPT, [{}, VIEW, 1])
    assert result == {"fractions": [1 / 8], "error": "AbortError"}
    page.wait_for_load_state("networkidle")
    names = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    assert f"{package_url}index.js" in names and f"{package_url}model-7.js" not in names
    result = page.evaluate(LOAD_SCRIPT, [{}, VIEW])
    assert result == {
        "fractions": [n / 8 for n in range(1, 9)],
        "action": select_action(network, VIEW),
    }


def test_abort_leaves_other_caller_loading(package_url, page, network):
    page.goto(f"{package_url}package.json")
    script = f"(view) => Promise.all([1, 0].map((count) => ({LOAD_SCRIPT})([{{}}, view, count])))"
    aborted, other = page.evaluate(script, VIEW)
    assert (aborted["error"], other["action"]) == ("AbortError", select_action(network, VIEW))
