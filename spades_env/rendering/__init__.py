"""Renders a game for a spectator, as text or as an image."""

import warnings

import numpy as np

from spades_env.engine.state import GameState
from spades_env.rendering.image import draw_scene
from spades_env.rendering.scene import build_scene
from spades_env.rendering.text import format_scene


def render(game: GameState, mode: str | None) -> str | np.ndarray | None:
    """Return an RGB array ("rgb_array") or text ("ansi"), or print the text ("human")."""
    if mode == "rgb_array":
        return draw_scene(build_scene(game))
    if mode == "ansi":
        return format_scene(build_scene(game))
    if mode == "human":
        print(format_scene(build_scene(game)), end="\n\n")
    else:
        warnings.warn("render() was called, but render_mode is None", stacklevel=3)
    return None
