"""The arguments that the single-seat environments share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.validation import suggest_name

type Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps information states and seeds to actions, like `Agent.act`."""

ON_ILLEGAL = ("raise", "forfeit")
FORFEIT_POINTS = -1000.0  # Approximately the margin of the worst loss in the standard game.


class Seating:
    """Who plays each seat. `SingleSeatEnv` documents the arguments.

    Attributes:
        seat: The learner's seat.
        policies: The policy of every other seat.
        forfeit_reward: The reward for an illegal action, or None if one raises an error.
    """

    def __init__(
        self,
        rules: Rules,
        opponent: Policy,
        partner: Policy | None,
        seat: int,
        on_illegal: str,
        reward: str | None,
    ) -> None:
        if on_illegal not in ON_ILLEGAL:
            hint = suggest_name(on_illegal, ON_ILLEGAL)
            raise SpadesError(f"unknown on_illegal {on_illegal!r}; {hint}")
        if not isinstance(seat, int | np.integer) or not 0 <= seat < rules.players:
            raise SpadesError(f"there is no seat {seat!r} with players={rules.players}")
        if partner is not None and rules.sides == rules.players:
            raise SpadesError(f"{rules.players} players have no partners")
        partner = opponent if partner is None else partner
        if not (callable(opponent) and callable(partner)):
            raise SpadesError(
                "opponent and partner are callables, such as an agent's act; "
                "spades_agents.single_seat.single_seat_env takes agents and their names"
            )
        self.seat = int(seat)
        self.policies = {
            other_seat: partner if (other_seat - seat) % rules.sides == 0 else opponent
            for other_seat in range(rules.players)
            if other_seat != seat
        }
        forfeit_reward = -1.0 if reward == "win" else FORFEIT_POINTS
        self.forfeit_reward = forfeit_reward if on_illegal == "forfeit" else None

    def validate_options(self, options: dict[str, Any] | None) -> None:
        """Refuse the view of another seat, whose hidden cards would include the learner's."""
        view = (options or {}).get("view")
        if isinstance(view, dict) and view.get("seat", self.seat) != self.seat:
            raise SpadesError(f"view: it is of seat {view['seat']!r:.40}, but seat={self.seat}")
