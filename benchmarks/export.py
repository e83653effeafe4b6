"""The section `export`: a Vite build of the package in Chromium, beside a baseline release's."""

import gzip
import json
import os
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.browser import open_page, read_renderer_memory
from benchmarks.measure import SPADES_EXECUTABLE, run_command
from benchmarks.suite import Rows, Suite, format_number
from spades_agents.neural.onnx_agent import ExportAgent
from spades_app.export.positions import sample_positions
from spades_env.engine.actions import parse_action
from spades_env.view import View, build_views

_VISIT_COUNT = 5  # Each starts a new browser, and the table has their medians.
_MOVE_COUNT = 1000
_AGREEMENT_POSITION_COUNT = 10_000
_TIE_TOLERANCE = 1e-4  # Relative to the highest probability.
_PAGE = """<script type="module">
import { loadBot } from "spades-bot";
window.loadBot = loadBot;
</script>"""
_PLAY_SCRIPT = """async () => {
    const [actions, times] = [[], [performance.now()]];
    const bot = await loadBot();
    times.push(performance.now());
    for (const view of views) {
        actions.push(await bot.choose(view));
        times.push(performance.now());
    }
    return { actions, times };
}"""


class _Visit(NamedTuple):
    actions: list[int]
    first_move_ms: float
    move_ms: np.ndarray
    added_megabytes: float


def measure_export(suite: Suite) -> Rows:
    directories = {"This release": (path := suite.temporary_directory / "new-export")}
    cpu_start = _read_child_cpu_seconds()
    export_seconds = run_command(SPADES_EXECUTABLE, "export", suite.model, "--out", path).seconds
    cpu_seconds = _read_child_cpu_seconds() - cpu_start
    if suite.baseline:
        directories["Baseline"] = path = suite.temporary_directory / "baseline-export"
        run_command(suite.baseline, "export", "champion", "--out", path, "--games", 2)
    yield "Measure", *directories
    blanks = [""] * (len(directories) - 1)
    yield "`spades export MODEL`, s", format_number(export_seconds), *blanks
    yield "`spades export MODEL`, CPU s", format_number(cpu_seconds), *blanks

    sites = [_build_site(directory) for directory in directories.values()]
    yield "Vite build under gzip, MB", *(f"{_measure_size(site) / 1e6:.3f}" for site in sites)
    agents = [ExportAgent(directory) for directory in directories.values()]
    positions = np.random.default_rng(0).permutation(sample_positions(agents[0].rules))
    views = build_views(positions[:_MOVE_COUNT])
    visits = [[_visit_site(site, views) for site in sites] for _ in range(_VISIT_COUNT)]
    measures = {
        "Growth of the page's peak memory, MB": lambda visit: visit.added_megabytes,
        "From `loadBot` to the first move, ms": lambda visit: visit.first_move_ms,
        "The first 100 moves, 95%, ms": lambda visit: np.percentile(visit.move_ms[:100], 95),
        f"{_MOVE_COUNT:,} moves, 95%, ms": lambda visit: np.percentile(visit.move_ms, 95),
        f"{_MOVE_COUNT:,} moves, median, ms": lambda visit: np.median(visit.move_ms),
    }
    for label, measure in measures.items():
        columns = zip(*visits, strict=True)
        yield label, *(format_number(median(map(measure, column))) for column in columns)
    cpu_times = (np.percentile(_measure_cpu_times(site, views[:100]), 95) for site in sites)
    yield "The first 100 moves, 95%, CPU ms", *map(format_number, cpu_times)
    for batch_size, call_count in ((1, 2000), (1024, 20)):
        times = _time_onnxruntime(agents, positions, batch_size, call_count)
        yield f"onnxruntime, batch of {batch_size:,}, CPU ms", *map(format_number, times)
    label = f"Moves of {_AGREEMENT_POSITION_COUNT:,} that differ from onnxruntime's"
    yield label, _compare_moves(agents[0], sites[0]), *blanks


def _read_child_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _build_site(export_directory: Path) -> Path:
    """Install the export in a new Vite app, and return the app's build."""
    app = export_directory.with_name(f"{export_directory.name}-app")
    app.mkdir()
    (app / "index.html").write_text(_PAGE)
    run_command("npm", "install", "--prefix", export_directory)  # A baseline has dependencies.
    run_command("npm", "install", "--prefix", app, "vite", export_directory)
    run_command(app / "node_modules/.bin/vite", "build", app)
    return app / "dist"


def _measure_size(site: Path) -> int:
    return sum(len(gzip.compress(path.read_bytes(), 6)) for path in site.rglob("*.*"))


def _visit_site(site: Path, views: list[View]) -> _Visit:
    with open_page(site, "index.html") as page:
        page.evaluate("(text) => { window.views = JSON.parse(text); }", json.dumps(views))
        page.wait_for_timeout(1000)  # Lets the browser finish its start-up.
        resident_before = read_renderer_memory("VmRSS")
        result = page.evaluate(_PLAY_SCRIPT)
        peaks = read_renderer_memory("VmHWM")
    growth = max(peaks[pid] - resident_before[pid] for pid in peaks.keys() & resident_before)
    times, actions = result["times"], list(map(parse_action, result["actions"]))
    return _Visit(actions, times[2] - times[0], np.diff(times[1:]), growth / 1e6)


def _measure_cpu_times(site: Path, views: list[View]) -> np.ndarray:
    """Return the page thread's CPU milliseconds for each move, with the cost of sending it."""
    with open_page(site, "index.html") as page:
        page.evaluate("async () => { window.bot = await loadBot(); }")
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def read_thread_seconds() -> float:
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

        seconds = [read_thread_seconds()]
        for view in views:
            expression = f"bot.choose({json.dumps(view)})"
            session.send("Runtime.evaluate", {"expression": expression, "awaitPromise": True})
            seconds.append(read_thread_seconds())
    return 1000 * np.diff(seconds)


def _time_onnxruntime(
    agents: list[ExportAgent], positions: np.ndarray, batch_size: int, call_count: int
) -> np.ndarray:
    """Return each agent's mean CPU milliseconds for a call. The agents alternate."""
    seconds = np.zeros((call_count + 1, len(agents)))
    for call, index in np.ndindex(seconds.shape):
        rows = (call * batch_size + np.arange(batch_size)) % len(positions)
        inputs = agents[index].build_inputs(positions[rows], rows)
        start = time.thread_time()
        agents[index].run_policy(inputs)
        seconds[call, index] = time.thread_time() - start
    return 1000 * seconds[1:].mean(0)


def _compare_moves(agent: ExportAgent, site: Path) -> str:
    """Count the differences between Chromium and onnxruntime, under all the model's rules."""
    positions = sample_positions(agent.rules, agent.all_rules, hand_count=30)
    positions = np.random.default_rng(0).permutation(positions)[:_AGREEMENT_POSITION_COUNT]
    actions, expected = (
        _visit_site(site, build_views(positions)).actions,
        agent.compute_outputs(positions),
    )
    ratios = expected.probabilities[np.arange(len(actions)), actions] / expected.probabilities.max(
        1
    )
    is_different = actions != expected.action
    tie_count = (is_different & (ratios > 1 - _TIE_TOLERANCE)).sum()
    rules_count = len(np.unique(positions["table"]["rules"]))
    return f"{is_different.sum() - tie_count}, and {tie_count} ties ({rules_count} sets of rules)"
