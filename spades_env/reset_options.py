"""The `options` of `reset`, which specify the first hand of a game."""

from reprlib import repr as abbreviate
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field

from spades_env.engine.actions import ACTION_NAMES, parse_cards, require_distinct_cards
from spades_env.engine.cards import Card, list_cards, to_card_set
from spades_env.engine.dealing import redeal_games
from spades_env.engine.state import NO_LOSING_SCORE, RulesRecord
from spades_env.errors import SpadesError
from spades_env.rules import MAX_SCORE
from spades_env.validation import NonBoolInt, Settings

_SCORE_BOUND = 2 * MAX_SCORE - 1  # The last hand of a game can take a score past the target.
# `write_to_tables` checks the bounds that depend on the rules.
Score = Annotated[NonBoolInt, Field(gt=NO_LOSING_SCORE, le=_SCORE_BOUND)]
Bags = Annotated[NonBoolInt, Field(ge=0)]


class ScoreOptions(Settings):
    """The dealer, scores, bags and tiebreak flag at the start of a hand."""

    model_config = ConfigDict(defer_build=True)  # Most programs pass no options; saves start-up.

    dealer: NonBoolInt | None = Field(default=None, ge=0)
    scores: list[Score] | None = None
    bags: list[Bags] | None = None
    tiebreak: bool = False

    def write_to_tables(self, tables: np.ndarray) -> None:
        """Write the options to an array of `PUBLIC_STATE` records with the same seat count."""
        rules = tables["rules"][0]
        self._validate_bounds(tables["rules"])
        if self.dealer is not None:
            if self.dealer >= rules["seats"]:
                raise SpadesError(f"dealer: there is no seat {self.dealer}")
            tables["dealer"] = self.dealer
        for name, values in (("scores", self.scores), ("bags", self.bags)):
            if values is not None:
                if len(values) != rules["sides"]:
                    expected = f"{rules['sides']} numbers (one for each side)"
                    raise SpadesError(f"{name}: expected {expected}, not {len(values)}")
                tables[name][:, : len(values)] = values
        tables["tiebreak"] = self.tiebreak

    def _validate_bounds(self, rules: np.ndarray) -> None:
        """Check the bags and scores against each of an array of `RULES_RECORD` records."""
        if bag_count := max(self.bags or [0]):
            if not rules["bag_penalty"].all():
                raise SpadesError("bags: must be 0 when bag_penalty is false")
            if bag_count >= (bag_limit := int(rules["bag_limit"].min())):
                raise SpadesError(
                    f"bags: must be less than bag_limit={bag_limit}, not {abbreviate(bag_count)}"
                )
        lowest_score = min(self.scores or [0])
        if lowest_score < -_SCORE_BOUND and (rules["losing_score"] != NO_LOSING_SCORE).any():
            raise SpadesError(
                f'scores: must be at least -{_SCORE_BOUND} unless losing_score is "off", '
                f"not {lowest_score}"
            )


class ResetOptions(ScoreOptions):
    """The start of the first hand. An omitted option keeps the value drawn from the seed."""

    deal: list[list[Any]] | None = None
    """Each seat's cards, as names or actions."""
    stock: list[Any] | None = None
    """In the two-player game, instead of `deal`: the whole deck, top card first."""

    def apply_to(self, games: np.ndarray) -> None:
        """Apply the options to newly dealt `GAME_STATE` records, in place.

        Raises:
            SpadesError: If an option does not fit the games' rules, or a card appears twice.
        """
        self.write_to_tables(games["table"])
        if self.deal is not None or self.stock is not None:
            stock = self._build_stock(games["table"]["rules"][0])
            games["stock"][:, : len(stock)] = stock
        redeal_games(games)

    def _build_stock(self, rules: RulesRecord) -> list[Card]:
        seats, hand_size = int(rules["seats"]), int(rules["hand_size"])
        if seats == 2:
            if self.deal is not None or len(self.stock or ()) != 52:
                raise SpadesError("players=2 takes a stock of all 52 cards, and no deal")
        elif self.stock is not None:
            raise SpadesError("stock: only the two-player game has one; use deal")
        elif [len(hand) for hand in self.deal or ()] != [hand_size] * seats:
            raise SpadesError(f"deal: expected {seats} hands of {hand_size} cards")
        specified_cards = self.stock or [card for hand in self.deal or () for card in hand]
        cards = parse_cards([_to_card_name(card) for card in specified_cards], rules)
        require_distinct_cards(cards)
        return cards + list_cards(int(rules["deck"]) & ~to_card_set(cards))


def _to_card_name(card: Any) -> Any:
    """Convert an action number to its name, and return any other value unchanged."""
    if isinstance(card, bool) or not isinstance(card, int | np.integer):
        return card
    if not 0 <= card < len(ACTION_NAMES):
        raise SpadesError(f"there is no card {card}")
    return ACTION_NAMES[card]
