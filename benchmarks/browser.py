"""Opens a page in Chromium. Workload: an export selects actions there, on its example page."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from threading import Thread

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.agents import sample_positions
from benchmarks.probe import Workload
from spades_env.view import build_views

_LOAD_SCRIPT = "async () => { window.bot = await (await import('./index.js')).loadBot(); }"
_TIMING_SCRIPT = """async (view) => {
    const start = performance.now();
    await bot.choose(view);
    return (performance.now() - start) / 1000;
}"""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def open_page(directory: Path, name: str) -> Iterator[Page]:
    """Serve `directory`, and open its page `name` in a new browser."""
    handler = partial(_QuietHandler, directory=str(directory))
    executable = os.environ.get("SPADES_CHROMIUM") or shutil.which("chromium")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            page = playwright.chromium.launch(executable_path=executable).new_page()
            page.goto(f"http://127.0.0.1:{server.server_port}/{name}")
            yield page
        finally:
            server.shutdown()


def read_renderer_memory(field: str) -> dict[int, int]:
    """Return the bytes in `field` of Linux's /proc/PID/status, by PID, for each page's process."""
    sizes = {}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, OSError):  # The process exited after it was listed.
            status = Path(f"/proc/{process.pid}/status").read_text()
            size = re.search(rf"{field}:\s+(\d+) kB", status)
            if size and "--type=renderer" in " ".join(process.cmdline()):
                sizes[process.pid] = 1024 * int(size[1])
    return sizes


def select_actions(export_directory: str) -> Workload:
    with open_page(Path(export_directory), "example.html") as page:
        page.evaluate(_LOAD_SCRIPT)
        for view in cycle(build_views(sample_positions(16))):
            yield 1, page.evaluate(_TIMING_SCRIPT, view)
