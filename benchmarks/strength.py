"""Strength after a fixed training time, beside an earlier release."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.measure import SPADES_EXECUTABLE, run_command
from benchmarks.suite import Rows, Suite, format_win_rate

TRAINING_SEEDS, EVALUATION_SEED, GAME_COUNT = (101, 102, 103), 9501, 2000
NAMED_GAMES = ("chicago", "mirrors", "ten_trick", "cutthroat", "two_player", "six_player")


def train_model(suite: Suite, executable: object, config: str, *options: str) -> str:
    """Run `spades train`, and return the run directory."""
    directory = mkdtemp(dir=suite.temporary_directory)
    run_command(executable, "train", config, f"--out={directory}", *options)
    return directory


def evaluate_model(model: str, opponent: str, *options: str, game_count: int = GAME_COUNT) -> str:
    """Return the win rate of `model` with its interval, as a table cell."""
    command = SPADES_EXECUTABLE, "eval", model, opponent, "--json", "--no-behaviour", *options
    result = json.loads(
        run_command(*command, f"--games={game_count}", f"--seed={EVALUATION_SEED}").output
    )
    return format_win_rate(result["win_rate"], result["win_rate_ci"])


def measure_strength(suite: Suite) -> Rows:
    """Train `quick` on two cores for the budget, and this release also for half of it."""
    opponents = ["normal", *suite.opponents]
    yield "Release", "Seed", "Seconds", *(f"Wins against `{name}`" for name in opponents)
    releases = _prepare_releases(suite)
    for seed in TRAINING_SEEDS:
        for name, minutes in [("This", suite.minutes / 2), *((n, suite.minutes) for n in releases)]:
            options = f"--seed={seed}", f"--minutes={minutes}", *_use_cpu(2)
            model = train_model(suite, releases[name], "quick", *options)
            cells = (evaluate_model(model, opponent) for opponent in opponents)
            yield name, str(seed), f"{60 * minutes:g}", *cells


def measure_games(suite: Suite) -> Rows:
    """Train each named game with all releases at the same time, on one core each."""
    releases = _prepare_releases(suite)
    yield "Game", *(f"{name}: wins against `normal`" for name in releases)
    options = f"--seed={TRAINING_SEEDS[0]}", f"--minutes={suite.minutes}", *_use_cpu(1)

    def measure_release(game: str, executable: object) -> str:
        model = train_model(suite, executable, game, *options)
        return evaluate_model(model, "normal", f"--rules={game}", "--workers=1")

    with ThreadPoolExecutor() as pool:
        for game in NAMED_GAMES:
            yield f"`{game}`", *pool.map(partial(measure_release, game), releases.values())


def _prepare_releases(suite: Suite) -> dict[str, str | Path]:
    """Return each release's executable, with its compilation cache filled."""
    releases: dict[str, str | Path] = {"This": SPADES_EXECUTABLE}
    if suite.baseline:
        releases["Baseline"] = suite.baseline
    for executable in releases.values():
        for imitation_hands in (0, 1):
            options = f"--set=imitation.hands={imitation_hands}", "--stop-after=0", *_use_cpu(1)
            train_model(suite, executable, "quick", *options)
    return releases


def _use_cpu(worker_count: int) -> tuple[str, ...]:
    return "--set=device=cpu", f"--set=workers={worker_count}"
