"""The display names of seats and sides."""

from spades_env.rules import Rules

_SEAT_NAMES = {
    2: ("You", "Rose"),
    3: ("You", "Rose", "Hank"),
    4: ("You", "Rose", "June", "Hank"),
    6: ("You", "Rose", "Walt", "June", "Ida", "Hank"),
}


def get_seat_names(rules: Rules) -> tuple[str, ...]:
    return _SEAT_NAMES[rules.players]


def get_side_names(rules: Rules) -> list[str]:
    return [" & ".join(get_seat_names(rules)[side :: rules.sides]) for side in range(rules.sides)]
