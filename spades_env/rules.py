"""Validated rule settings and their presets."""

from reprlib import repr as abbreviate
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from spades_env.engine.actions import BID_FOURTEEN, DISCARD, LOOK, PLAY_BIG_JOKER
from spades_env.engine.cards import (
    BIG_JOKER,
    HIGH_DEUCE,
    LITTLE_JOKER,
    TWO_OF_SPADES,
    CardSet,
    to_card_set,
)
from spades_env.engine.state import NO_LOSING_SCORE, RULES_RECORD, RulesRecord
from spades_env.validation import CaseInsensitive, NonBoolInt, Settings, suggest_name, to_lower_case

MAX_SCORE = 50_000
STANDARD_SETTINGS = ("target", "nil", "blind_nil", "bag_penalty")
SCORING_SETTINGS = (
    *("nil_points", "blind_nil_points", "blind_nil_deficit", "bag_limit", "bag_penalty_points"),
    *("losing_score", "failed_nil_tricks", "spade_lead"),
)
TABLE_SETTINGS = ("players", "hand_size")
BLIND_NIL_MODES = ("off", "behind", "always")
# A rules record and an observation hold each of these settings as an index into its values.
ENUMERATED_SETTINGS = {
    "blind_nil": BLIND_NIL_MODES,
    "failed_nil_tricks": ("bags", "contract", "ignored"),
    "spade_lead": ("broken", "any"),
}
BAG_COST_FACTOR = 0.8  # A game may end before a bag's share of the penalty is due.
MAX_HAND_SIZES = {2: 13, 3: 17, 4: 13, 6: 8}  # The largest hand_size, by number of players.

PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "chicago": {"blind_nil": "always", "double_nil": True},
    "mirrors": {"mirrors": True},
    "ten_trick": {"hand_size": 10},
    "cutthroat": {"players": 3},
    "two_player": {"players": 2},
    "six_player": {"players": 6},
}


def _validate_losing_score(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Give one message for both members of the union."""
    try:
        return validate(to_lower_case(value))
    except ValidationError:
        raise ValueError(
            f'expected an integer from -{MAX_SCORE} to -1, or "off", not {abbreviate(value)}'
        ) from None


BlindNilMode = Annotated[Literal["off", "behind", "always"], CaseInsensitive]
LosingScore = Annotated[
    Annotated[int, Field(ge=-MAX_SCORE, lt=0)] | Literal["off"],
    WrapValidator(_validate_losing_score),
]


class Rules(Settings):
    """The immutable rule settings of a game, as specified in docs/rules.md.

    `Rules.parse` raises `SpadesError` for an invalid setting or combination. A `preset` key
    supplies defaults for the other keys.

    >>> Rules.parse({"preset": "chicago", "target": 300}).double_nil
    True
    """

    target: NonBoolInt = Field(default=500, gt=0, le=MAX_SCORE)
    """The score that ends the game."""
    nil: bool = True
    """Whether Nil may be bid. Without it there is no Blind Nil either."""
    blind_nil: BlindNilMode = "behind"
    """When Blind Nil is on offer: never, when `blind_nil_deficit` behind, or always."""
    bag_penalty: bool = True
    """Whether every `bag_limit` bags cost `bag_penalty_points`."""
    players: Literal[2, 3, 4, 6] = 4
    """Two (with the draw) or three play alone; four or six in pairs."""
    hand_size: NonBoolInt = Field(default=13, ge=1)
    """Cards each. The default is as many as the table allows."""
    double_nil: bool = False
    """When both partners bid Nil, the bonuses are paid only if both succeed."""
    min_team_bid: NonBoolInt = Field(default=0, ge=0)
    """The second partner to bid must bring the contract to at least this."""
    ten_for_two_hundred: bool = False
    """A made contract of 10 or more scores 200."""
    boston_wins: bool = False
    """Bidding and making every trick wins the game at once."""
    jokers: bool = False
    """Two jokers, the highest spades, replace the twos of clubs and diamonds."""
    deuce_high: bool = False
    """The two of spades ranks above the ace."""
    blind_nil_pass: bool = False
    """A Blind Nil bidder gives their partner two cards, then gets two back."""
    mirrors: bool = False
    """Each player must bid the number of spades they hold."""
    nil_points: NonBoolInt = Field(default=100, ge=10, le=500)
    """What a Nil wins or loses."""
    blind_nil_points: NonBoolInt = Field(default=200, ge=10, le=500)
    """What a Blind Nil wins or loses."""
    blind_nil_deficit: NonBoolInt = Field(default=100, ge=1, le=1000)
    """How far behind a side must be under `blind_nil = "behind"`."""
    bag_limit: NonBoolInt = Field(default=10, ge=1, le=20)
    """The number of bags that brings a penalty. The remainder stays."""
    bag_penalty_points: NonBoolInt = Field(default=100, ge=1, le=500)
    """The points that each such penalty costs."""
    losing_score: LosingScore = -200
    """The score at or below which the game ends, or "off"."""
    failed_nil_tricks: Annotated[Literal["bags", "contract", "ignored"], CaseInsensitive] = "bags"
    """Whether a Nil bidder's tricks are bags, count as the partner's do, or count for nothing."""
    spade_lead: Annotated[Literal["broken", "any"], CaseInsensitive] = "broken"
    """Whether a spade may be led only once spades are broken, or at any time."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = dict(data)
        preset = to_lower_case(data.pop("preset", "standard"))
        if not isinstance(preset, str) or preset not in PRESETS:
            name = abbreviate(preset)
            raise ValueError(f"unknown preset {name}; {suggest_name(name, PRESETS)}")
        data = PRESETS[preset] | data
        full_hands = (
            size for seats, size in MAX_HAND_SIZES.items() if seats == data.get("players")
        )
        return {"hand_size": next(full_hands, MAX_HAND_SIZES[4])} | data

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        size, max_size = self.hand_size, MAX_HAND_SIZES[self.players]
        for name in ("double_nil", "min_team_bid", "blind_nil_pass"):
            if getattr(self, name) and self.sides == self.players:
                raise ValueError(f"{name} needs partners, and {self.players} players have none")
        for name in ("nil_points", "failed_nil_tricks"):
            if not (self.nil or self._is_default(name)):
                raise ValueError(f"{name} needs nil")
        for name in ("blind_nil_points", "blind_nil_deficit"):
            if not (self.has_blind_nil or self._is_default(name)):
                raise ValueError(f"{name} needs a game with Blind Nil")
        conflicts = {
            f"hand_size is at most {max_size} with {self.players} players": size > max_size,
            "mirrors dictates every bid, so it excludes min_team_bid": self.mirrors
            and self.min_team_bid,
            "mirrors needs nil, the bid for a hand without spades": self.mirrors and not self.nil,
            "double_nil needs nil": self.double_nil and not self.nil,
            "blind_nil_pass needs a game with Blind Nil": self.blind_nil_pass
            and not self.has_blind_nil,
            "mirrors and the two-player game have no Blind Nil": self.blind_nil == "always"
            and (self.mirrors or self.players == 2),
            "blind_nil_pass needs hands of at least 2 cards": self.blind_nil_pass and size < 2,
            f"min_team_bid exceeds the hand's {size} tricks": self.min_team_bid > size,
            f"ten_for_two_hundred needs 10 tricks, and the hand has {size}": size < 10
            and self.ten_for_two_hundred,
        }
        for reason, applies in conflicts.items():
            if applies:
                raise ValueError(reason)
        return self

    def _is_default(self, name: str) -> bool:
        return getattr(self, name) == Rules.model_fields[name].default

    @property
    def has_custom_scoring(self) -> bool:
        """Whether one of `SCORING_SETTINGS` differs from its default."""
        return not all(map(self._is_default, SCORING_SETTINGS))

    @property
    def sides(self) -> int:
        """The number of teams, or of players in a game without partnerships."""
        return 3 if self.players % 3 == 0 else 2

    @property
    def has_blind_nil(self) -> bool:
        return self.nil and self.blind_nil != "off" and not self.mirrors and self.players != 2

    @property
    def deck(self) -> CardSet:
        """The cards in use. Twos are removed in the order clubs, diamonds, hearts."""
        removed_two_count = 2 * self.jokers + (self.players == 3)
        cards = set(range(52)) - {13 * suit for suit in range(removed_two_count)}
        if self.jokers:
            cards |= {LITTLE_JOKER, BIG_JOKER}
        if self.deuce_high:
            cards ^= {TWO_OF_SPADES, HIGH_DEUCE}
        return to_card_set(cards)

    @property
    def action_count(self) -> int:
        """The size of the action space: one more than the highest action that can be legal."""
        if self.hand_size > 13:
            return BID_FOURTEEN + self.hand_size - 13
        return 1 + (DISCARD if self.players == 2 else PLAY_BIG_JOKER if self.jokers else LOOK)

    def get_house_rules(self) -> dict[str, Any]:
        """Return all settings except `STANDARD_SETTINGS`."""
        return self.model_dump(exclude=set(STANDARD_SETTINGS))

    def replace(self, **settings: Any) -> Self:
        """Return a validated copy with `settings` changed."""
        return self.parse(self.to_compact_dict() | settings)

    def to_compact_dict(self) -> dict[str, Any]:
        """Return `STANDARD_SETTINGS`, and each other setting that differs from its default."""
        defaults = Rules().get_house_rules() | {"hand_size": MAX_HAND_SIZES[self.players]}
        return {name: value for name, value in self if value != defaults.get(name)}

    def to_record(self) -> RulesRecord:
        """Return the engine's `RULES_RECORD`. Its `blind_nil` is off unless `has_blind_nil`."""
        fields = self.model_dump() | {
            "deck": self.deck,
            "seats": self.players,
            "sides": self.sides,
            "blind_nil": self.blind_nil if self.has_blind_nil else "off",
            "losing_score": NO_LOSING_SCORE if self.losing_score == "off" else self.losing_score,
            "bag_cost": round(BAG_COST_FACTOR * self.bag_penalty_points / self.bag_limit),
            "has_custom_scoring": self.has_custom_scoring,
        }
        fields |= {name: values.index(fields[name]) for name, values in ENUMERATED_SETTINGS.items()}
        return np.array(tuple(fields[name] for name in RULES_RECORD.names or ()), RULES_RECORD)[()]

    @classmethod
    def from_record(cls, record: RulesRecord) -> Self:
        """Invert `to_record`."""
        fields = dict(zip(RULES_RECORD.names or (), record.item(), strict=True))
        fields |= {name: values[fields[name]] for name, values in ENUMERATED_SETTINGS.items()}
        fields["players"] = fields["seats"]
        if fields["losing_score"] == NO_LOSING_SCORE:
            fields["losing_score"] = "off"
        return cls.parse({name: fields[name] for name in cls.model_fields})
