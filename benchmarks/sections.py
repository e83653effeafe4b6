"""The benchmark sections. A section yields the rows of a table, header first."""

import shlex
from collections.abc import Callable

from benchmarks.cuda import measure_cuda
from benchmarks.measure import (
    SPADES_EXECUTABLE,
    WorkloadResult,
    measure_workload,
    run_command,
)
from benchmarks.strength import measure_games, measure_strength
from benchmarks.suite import Rows, Suite, format_number, format_win_rate


def _format_costs(seconds: float, megabytes: float) -> tuple[str, str]:
    return f"{seconds:.2f} s", f"{megabytes:,.0f} MB"


def measure_environments(suite: Suite) -> Rows:
    peers = {
        "OpenSpiel `rl_environment`": suite.measure_speed("environments:step_open_spiel_env"),
        "OpenSpiel C++ state and buffer": suite.measure_speed("environments:step_open_spiel_state"),
        "RLCard `bridge`": suite.measure_speed("environments:step_rlcard_bridge"),
    }
    rl_environment_rate, cpp_state_rate, _ = (speed.rate for speed in peers.values())

    def format_row(name: str, game_count: int, speed: WorkloadResult) -> tuple[str, ...]:
        cells = map(
            format_number,
            (speed.rate, speed.rate / rl_environment_rate, speed.rate / cpp_state_rate),
        )
        return (
            name,
            f"{game_count:,}",
            *cells,
            *_format_costs(speed.startup_seconds, speed.megabytes),
        )

    yield "Interface", "Games", "Steps/s", "× `rl_environment`", "× C++ state", "Start-up", "Memory"
    yield from (format_row(name, 1, speed) for name, speed in peers.items())
    yield format_row("`env()`", 1, suite.measure_speed("environments:step_aec_env"))
    yield format_row(
        "Single seat among `normal`", 1, suite.measure_speed("environments:step_single_seat_env")
    )
    for label, mode in (("`SyncVectorEnv`", "sync"), ("`make_vec`", "vector_entry_point")):
        speed = suite.measure_speed("environments:step_single_seat_vector_env", 1024, mode)
        yield format_row(f"Single seat among `normal`, {label}", 1024, speed)
    for game_count in (1, 64, 4096, 65_536):
        yield format_row(
            "`vector_env`",
            game_count,
            suite.measure_speed("environments:step_vector_env", game_count),
        )


_AGENT_HEADER = ("Agent", "Batch", "Decisions/s", "ms a call, 95%", "Start-up", "Memory")


def _format_agent_row(name: str, batch_size: int, speed: WorkloadResult) -> tuple[str, ...]:
    cells = map(format_number, (speed.rate, 1000 * speed.p95_latency))
    return name, f"{batch_size:,}", *cells, *_format_costs(speed.startup_seconds, speed.megabytes)


def _measure_agent(suite: Suite, label: str, agent: str, large_batch_size: int = 4096) -> Rows:
    for batch_size in (1, large_batch_size):
        yield _format_agent_row(
            label, batch_size, suite.measure_speed("agents:select_actions", agent, batch_size)
        )


def measure_bots(suite: Suite) -> Rows:
    yield _AGENT_HEADER
    yield _format_agent_row(
        "`normal` against itself", 1000, suite.measure_speed("agents:play_out_hands", 1000)
    )
    for name in ("random", "easy", "normal", "hard"):
        yield from _measure_agent(
            suite, f"`{name}`", f"builtin:{name}", 256 if name == "hard" else 4096
        )


def measure_protocol(suite: Suite) -> Rows:
    yield _AGENT_HEADER
    bots = {"`spades bot normal`": (SPADES_EXECUTABLE, "builtin:normal")}
    if suite.baseline:
        bots["The baseline's"] = str(suite.baseline), "normal"
    bots["`spades bot MODEL`"] = SPADES_EXECUTABLE, suite.model
    for label, (executable, agent) in bots.items():
        command = "cmd:" + shlex.join([executable, "bot", agent])
        yield from _measure_agent(suite, label, command, 1024)


def measure_models(suite: Suite) -> Rows:
    yield _AGENT_HEADER
    yield from _measure_agent(suite, "torch", suite.model)
    yield from _measure_agent(suite, "onnxruntime", suite.export_directory)
    # Time about one game's moves: the first hundred run before the browser optimises the code.
    yield _format_agent_row(
        "Chromium",
        1,
        suite.measure_speed("browser:select_actions", suite.export_directory, duration_factor=4),
    )


def measure_commands(suite: Suite) -> Rows:
    yield "Command", "Time", "Memory"
    for label in ("very first run", "later runs"):
        speed = measure_workload(
            "environments:step_aec_env",
            0,
            NUMBA_CACHE_DIR=str(suite.temporary_directory / "empty-cache"),
        )
        yield (
            f"Import to first step, {label}",
            *_format_costs(speed.startup_seconds, speed.megabytes),
        )
    yield "`spades --help`", *_format_costs(*run_command(SPADES_EXECUTABLE, "--help")[:2])
    for label, agent, large_game_count in (
        ("easy", "builtin:easy", 20_000),
        ("MODEL", suite.model, 2000),
    ):
        eval_command = (SPADES_EXECUTABLE, "eval", agent, "builtin:normal", "--games")
        run_command(*eval_command, 2)  # Fills the compilation cache.
        for game_count in (100, large_game_count):
            name = f"`spades eval {label} normal --games {game_count}`"
            yield name, *_format_costs(*run_command(*eval_command, game_count)[:2])
    train_command = (SPADES_EXECUTABLE, "train", "quick", "--stop-after=0", "--out")
    run_command(*train_command, suite.temporary_directory / "warm-up")
    first_batch = run_command(*train_command, suite.temporary_directory / "first-batch")
    yield "`spades train quick`, to its first batch and save", *_format_costs(*first_batch[:2])
    yield "`spades export MODEL`", *_format_costs(*suite.export_result[:2])


def measure_export(suite: Suite) -> Rows:
    from benchmarks import export  # Imported here, since only this section needs Playwright.

    return export.measure_export(suite)


def measure_house_rules(suite: Suite) -> Rows:
    from benchmarks import house_rules  # Imported here, since only this section needs torch.

    return house_rules.measure_house_rules(suite)


def measure_training(suite: Suite) -> Rows:
    # Imported here, since only this section needs SB3.
    from benchmarks.training import EVAL_GAME_COUNT, train_quick, train_sb3

    results = {
        ("`spades train quick`", "1"): (
            single_core_result := train_quick(suite.temporary_directory, suite.minutes, 1)
        ),
        ("`spades train quick`", "2"): train_quick(suite.temporary_directory, suite.minutes, 2),
        ("SB3 MaskablePPO", "1"): train_sb3(suite.temporary_directory, suite.minutes),
    }
    yield (
        *("Trainer", "Cores", "Hands/s", "× one core", "Beats `easy`", "Beats `normal`"),
        f"Wins of {EVAL_GAME_COUNT} against `normal` after {60 * suite.minutes:g} s",
        "Memory",
    )
    for name, result in results.items():
        rate = result.hands_per_second
        times = map(result.find_seconds_to_beat, ("easy", "normal"))
        final_match = result.snapshots[-1].play_against("normal")
        yield (
            *name,
            *map(format_number, (rate, rate / single_core_result.hands_per_second)),
            *("not yet" if seconds is None else f"by {seconds:.0f} s" for seconds in times),
            format_win_rate(final_match.win_rate, final_match.win_rate_ci),
            f"{result.megabytes:,.0f} MB",
        )


SECTIONS: dict[str, tuple[str, Callable[[Suite], Rows]]] = {
    "environments": ("Environments", measure_environments),
    "bots": ("Rule-based bots", measure_bots),
    "protocol": ("Bot protocol", measure_protocol),
    "models": ("The model in torch, onnxruntime and the browser", measure_models),
    "commands": ("Start-up and whole commands", measure_commands),
    "training": ("Training", measure_training),
    "strength": ("Strength by training time", measure_strength),
    "games": ("Strength in each named game", measure_games),
    "rules": ("The model's strength under each house rule", measure_house_rules),
    "export": ("The export in a browser game", measure_export),
    "cuda": ("CUDA", measure_cuda),
}
DEFAULT_SECTIONS = ("environments", "bots", "protocol", "models", "commands", "training")
