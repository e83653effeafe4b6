"""Card images. Pillow does not antialias shapes, so each is supersampled."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CARD_WIDTH, CARD_HEIGHT = 60, 84
BACK = "back"
_SUPERSAMPLING = 4
_BLACK, _RED = "#1c1c22", "#c8202f"


@cache
def load_font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Load Pillow's bundled font, so that the output is the same on every machine."""
    return ImageFont.load_default(size)


def _build_outlines(suit: str) -> list[np.ndarray]:
    """Return the polygons of a suit symbol, as complex points in [-1, 1]; y points down."""
    angle = np.linspace(0, 2 * np.pi, 120)
    circle = np.exp(1j * angle)
    # The parametric heart curve: x = sin(t)^3, y = a sum of four cosines.
    height = np.cos(np.outer(angle, [1, 2, 3, 4])) @ [13, -5, -2, -1] + 2.5
    heart = 0.92 * np.sin(angle) ** 3 - 1j * height / 15
    stem = np.array([0, 0.1 + 0.65j, 0.36 + 1j, -0.36 + 1j, -0.1 + 0.65j])
    leaves = [0.43 * circle + centre for centre in (-0.53j, -0.5 + 0.2j, 0.5 + 0.2j)]
    return {
        "C": [*leaves, 0.25 * circle, stem],
        "D": [np.array([-1j, 0.76, 1j, -0.76])],
        "H": [heart],
        "S": [heart.real - 0.85j * heart.imag - 0.2j, stem],
        "star": [np.resize([1, 0.42], 10) * np.exp(2j * np.pi * (np.arange(10) / 10 - 0.25))],
    }[suit]


@cache
def render_card(card: str, scale: float = 1) -> Image.Image:
    """Return an RGBA image of the card named `card`, or of `BACK`. Callers must not modify it."""
    width, height = CARD_WIDTH * _SUPERSAMPLING, CARD_HEIGHT * _SUPERSAMPLING
    image = Image.new("RGBA", (width, height))
    canvas = ImageDraw.Draw(image)
    canvas.rounded_rectangle((0, 0, width - 1, height - 1), 24, "#fdfcf7", "#77776f", 3)

    def draw_symbol(suit: str, centre: complex, radius: int, colour: str) -> None:
        for outline in _build_outlines(suit):
            canvas.polygon(
                [(point.real, point.imag) for point in centre + radius * outline], colour
            )

    # Coordinates and sizes are in supersampled pixels.
    if card == BACK:
        canvas.rounded_rectangle((16, 16, width - 17, height - 17), 14, "#27468c")
        draw_symbol("S", complex(width, height) / 2, 34, "#b9c8ee")
    else:
        is_joker = card in ("LJ", "BJ")
        rank = card if is_joker else card[0].replace("T", "10")
        suit = "star" if is_joker else card[1]
        colour = _RED if suit in ("D", "H") or card == "BJ" else _BLACK
        canvas.text(
            (46, 76), rank, colour, load_font(76 if len(rank) == 1 else 64), "ms", stroke_width=2
        )
        draw_symbol(suit, 46 + 120j, 28, colour)
        draw_symbol(suit, 156 + 238j, 64, colour)
    size = round(CARD_WIDTH * scale), round(CARD_HEIGHT * scale)
    return image.resize(size, Image.Resampling.LANCZOS)
