"""Formats a scene as plain text."""

from spades_env.rendering.scene import Scene


def format_scene(scene: Scene) -> str:
    lines = [" | ".join([scene.title, *scene.scores])]
    for seat in scene.seats:
        name = f"{'>' if seat.is_on_turn else ' '} {seat.name}{' (dealer)' * seat.is_dealer}"
        cards = " ".join("??" if seat.face_down else card for card in seat.hand)
        lines.append(f"{name:<21}{seat.progress:<20}{cards}".rstrip())
    if scene.trick:
        plays = (f"{card} by {seat}" for seat, card in scene.trick.items())
        lines.append("Trick: " + ", ".join(plays))
    if scene.offer:
        lines.append(f"On offer: {scene.offer}")
    return "\n".join([*lines, scene.status])
