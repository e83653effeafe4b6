"""Stores calibrations: the shipped models' in `levels.toml`, and others in the user's cache.

`python -m spades_agents.neural.levels [MODEL ...]` recalibrates shipped models.
"""

import argparse
import hashlib
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from platformdirs import user_cache_path

from spades_agents.files import write_atomic
from spades_agents.neural.calibration import MAX_MATCH_COUNT, calibrate_levels
from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.neural.model import LEVELS, Calibration
from spades_agents.neural.network import Network
from spades_agents.run_layout import CHAMPION_PATH, list_shipped_models
from spades_env.errors import SpadesError

__all__ = ["MAX_MATCH_COUNT", "get_calibrations"]

SHIPPED_LEVELS_PATH = CHAMPION_PATH.with_name("levels.toml")
_ON_DEMAND_GAME_COUNT = 192
_SHIPPED_GAME_COUNT = 4000
_METHOD_VERSION = 1  # Part of every key. Raise it when `Policy` or `TARGET_SHARES` changes.
_HEADER = "# Written by `python -m spades_agents.neural.levels`.\n\n"


def get_calibrations(
    network: Network, game_count: int | None = None, on_progress: Callable[[], None] = lambda: None
) -> dict[str, Calibration]:
    """Return the calibration of each of `LEVELS`: shipped, cached, or else measured and cached.

    Args:
        network: The model.
        game_count: If given, the levels are measured anew in this many games each, and not cached.
        on_progress: Called after each match, at most `MAX_MATCH_COUNT` times.
    """
    if game_count is not None:
        return calibrate_levels(network, game_count, on_progress)
    key = _compute_key(network)
    cache_path = user_cache_path("spades") / "levels" / f"{key}.toml"
    for entry in (*_read_toml(SHIPPED_LEVELS_PATH).values(), _read_toml(cache_path)):
        with suppress(KeyError, TypeError, SpadesError):
            if entry["key"] == key:
                return {level: Calibration.parse(entry[level]) for level in LEVELS}
    levels = calibrate_levels(network, _ON_DEMAND_GAME_COUNT, on_progress)
    with suppress(OSError):  # An unwritable cache only makes the next call search again.
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(cache_path, tomli_w.dumps(_build_entry(network, levels)).encode())
    return levels


def _compute_key(network: Network) -> str:
    """Hash the weights that select actions, in the order of their names."""
    digest = hashlib.sha256(bytes([_METHOD_VERSION]))
    for name, weights in sorted(network.state_dict().items()):
        if not name.startswith("outcome_head."):
            digest.update(weights.cpu().numpy().tobytes())
    return digest.hexdigest()[:32]


def _build_entry(network: Network, levels: dict[str, Calibration]) -> dict[str, Any]:
    return {"key": _compute_key(network)} | {name: levels[name].model_dump() for name in LEVELS}


def _read_toml(path: Path) -> dict[str, Any]:
    """Return the document in `path`, which is empty if the file is missing or invalid."""
    with suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8"))
    return {}


def write_shipped_levels(arguments: Sequence[str] | None = None) -> None:
    """Run the command line: replace the named models' entries in `levels.toml`."""
    paths = {path.stem: path for path in list_shipped_models().values()}
    parser = argparse.ArgumentParser(description="Recalibrate the levels of shipped models.")
    parser.add_argument("models", nargs="*", choices=list(paths), help="By default, all.")
    parser.add_argument("--games", type=int, default=_SHIPPED_GAME_COUNT, help="For each level.")
    options = parser.parse_args(arguments)
    for name in options.models or paths:
        network, _ = load_checkpoint(paths[name])
        entry = _build_entry(network, calibrate_levels(network, options.games))
        entries = _read_toml(SHIPPED_LEVELS_PATH) | {name: entry}
        text = tomli_w.dumps({model: entries[model] for model in paths if model in entries})
        write_atomic(SHIPPED_LEVELS_PATH, (_HEADER + text).encode())


if __name__ == "__main__":
    write_shipped_levels()
