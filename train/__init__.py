"""Training: behaviour cloning, then self-play. docs/research.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spades_train.callback import Callback
    from spades_train.config import Config
    from spades_train.config_file import load_config
    from spades_train.run.launch import train
    from spades_train.run.loop import RunResult

__all__ = ["Callback", "Config", "RunResult", "load_config", "train"]

_MODULES = {
    "Callback": "callback",
    "Config": "config",
    "RunResult": "run.loop",
    "load_config": "config_file",
    "train": "run.launch",
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, because torch takes seconds to import."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
