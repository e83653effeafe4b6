"""Draws a scene as an image, with seat 0 at the bottom. Points are `x + yj`, in pixels."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from spades_env.rendering.faces import BACK, CARD_HEIGHT, CARD_WIDTH, load_font, render_card
from spades_env.rendering.scene import Scene, SeatSummary

WIDTH, HEIGHT = 1024, 672  # Multiples of 16, the macroblock size of video encoders.
_BAR_HEIGHT, _CARD_SPACING, _TRICK_SCALE = 44, 22, 1.15
_CENTRE = 512 + 336j
_DARK, _LIGHT, _GOLD = "#10261c", "#f3f1e7", "#ffd35c"
_SIDE_COLOURS = ("#8fd0ff", "#ffb199", "#d3b8ff")

# By seat count: the offsets from the centre of each seat's hand and of its card in the trick.
_SEAT_OFFSETS = {
    2: [(196j, 54j), (-196j, -54j)],
    3: [(196j, 54j), (-296 - 170j, -44 - 48j), (296 - 170j, 44 - 48j)],
    4: [(196j, 54j), (-330, -80), (-196j, -54j), (330, 80)],
    6: [
        *((196j, 66j), (-350 + 105j, -80 + 53j), (-350 - 105j, -80 - 53j)),
        *((-196j, -66j), (350 - 105j, 80 - 53j), (350 + 105j, 80 + 53j)),
    ],
}


@cache
def _render_background() -> Image.Image:
    rows, columns = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    brightness = 1 - 0.27 * (rows**2 + columns**2)
    pixels = (brightness[..., None] * (34, 122, 78)).astype(np.uint8)
    image = Image.fromarray(pixels)
    for top in (0, HEIGHT - _BAR_HEIGHT):
        image.paste(_DARK, (0, top, WIDTH, top + _BAR_HEIGHT))
    return image


def draw_scene(scene: Scene) -> np.ndarray:
    """Return uint8 RGB pixels, shape (HEIGHT, WIDTH, 3)."""
    image = _render_background().copy()
    canvas = ImageDraw.Draw(image)
    canvas.text((20, _BAR_HEIGHT / 2), scene.title, _LIGHT, load_font(19), "lm")
    for side, score in enumerate(scene.scores):
        left = WIDTH - 255 * (len(scene.scores) - side)
        canvas.text((left, _BAR_HEIGHT / 2), score, _SIDE_COLOURS[side], load_font(19), "lm")
    canvas.text((WIDTH / 2, HEIGHT - _BAR_HEIGHT / 2), scene.status, _LIGHT, load_font(19), "mm")

    offsets = _SEAT_OFFSETS[len(scene.seats)]
    for seat, (hand_offset, _) in zip(scene.seats, offsets, strict=True):
        _draw_seat(image, seat, _CENTRE + hand_offset)
    for seat_index, card in scene.trick.items():
        centre = _CENTRE + offsets[seat_index][1]
        if seat_index == scene.best_seat:
            size = _TRICK_SCALE * complex(CARD_WIDTH, CARD_HEIGHT) + 8 + 8j
            canvas.rounded_rectangle(_get_bounding_box(centre, size), 10, _GOLD)
        _draw_card(image, card, centre, _TRICK_SCALE)
    if scene.offer:
        _draw_card(image, BACK, _CENTRE - 42, _TRICK_SCALE)
        _draw_card(image, scene.offer, _CENTRE + 42, _TRICK_SCALE)
    return np.array(image)


def _get_bounding_box(centre: complex, size: complex) -> tuple[int, int, int, int]:
    top_left, bottom_right = centre - size / 2, centre + size / 2
    return (
        round(top_left.real),
        round(top_left.imag),
        round(bottom_right.real) - 1,
        round(bottom_right.imag) - 1,
    )


def _draw_card(image: Image.Image, card: str, centre: complex, scale: float = 1) -> None:
    card_image = render_card(card, scale)
    image.paste(card_image, _get_bounding_box(centre, complex(*card_image.size))[:2], card_image)


def _draw_seat(image: Image.Image, seat: SeatSummary, centre: complex) -> None:
    # Swapping clubs and diamonds makes the colours alternate.
    hand = sorted(seat.hand, key=lambda card: card[1] != "D")
    for index, card in enumerate(hand):
        shift = _CARD_SPACING * (index - (len(hand) - 1) / 2)
        _draw_card(image, BACK if seat.face_down else card, centre + shift)

    canvas = ImageDraw.Draw(image)
    label_centre = centre + (-66j if centre.imag < _CENTRE.imag else 66j)
    canvas.rounded_rectangle(
        _get_bounding_box(label_centre, 264 + 32j), 8, _DARK, _GOLD if seat.is_on_turn else _DARK, 3
    )
    canvas.text(
        (label_centre.real - 120, label_centre.imag),
        seat.name,
        _SIDE_COLOURS[seat.side],
        load_font(17),
        "lm",
    )
    canvas.text(
        (label_centre.real + 120, label_centre.imag), seat.progress, _LIGHT, load_font(17), "rm"
    )
    if seat.is_dealer:
        canvas.rounded_rectangle(_get_bounding_box(label_centre - 38, 20 + 20j), 5, _LIGHT)
        canvas.text((label_centre.real - 38, label_centre.imag), "D", _DARK, load_font(15), "mm")
