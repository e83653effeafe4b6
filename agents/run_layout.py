"""The paths of checkpoints, in a run directory and in the package. Does not import torch."""

from importlib.resources import files
from pathlib import Path

from spades_env.errors import SpadesError
from spades_env.rules import Rules

CHAMPION_PATH = Path(str(files("spades_agents.checkpoints") / "champion.safetensors"))
SHIPPED_PRESETS = ("standard", "ten_trick", "cutthroat", "two_player", "six_player")


def list_shipped_models() -> dict[Rules, Path]:
    """Return the shipped checkpoints by their presets' rules. Each plays all rules of its table."""
    paths = {
        preset: CHAMPION_PATH if preset == "standard" else CHAMPION_PATH.with_stem(preset)
        for preset in SHIPPED_PRESETS
    }
    return {
        Rules.parse({"preset": preset}): path for preset, path in paths.items() if path.exists()
    }


def find_nearest_shipped_model(rules: Rules) -> tuple[Rules, Path]:
    """Return the item of `list_shipped_models` that best fits `players`, and then `hand_size`."""
    return min(
        list_shipped_models().items(),
        key=lambda item: (
            item[0].players != rules.players,
            abs(item[0].hand_size - rules.hand_size),
        ),
    )


def list_checkpoints(run_directory: Path) -> list[Path]:
    """Return the checkpoint paths of a run, oldest first.

    Raises:
        SpadesError: If `run_directory` contains no checkpoint.
    """
    paths = sorted((run_directory / "checkpoints").glob("hands-[0-9]*.safetensors"))
    if not paths:
        raise SpadesError(f"{run_directory} is not a run directory with a checkpoint")
    return paths
