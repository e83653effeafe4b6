"""The rules from which each new training game draws its own."""

from contextlib import suppress
from random import Random
from typing import Any

import numpy as np

from spades_env.errors import SpadesError
from spades_env.rules import BLIND_NIL_MODES, STANDARD_SETTINGS, Rules
from spades_train.config import Config

HOUSE_VARIANT_COUNT = 4096
CHANGE_PROBABILITIES = (0.06, 0.15, 0.4)  # For each setting. A variant draws one of them.

_STANDARD_VALUES: dict[str, tuple[Any, ...]] = {
    "target": (250, 300, 500),
    "nil": (True, False),
    "blind_nil": BLIND_NIL_MODES,
    "bag_penalty": (True, False),
}
# Common values come first, and are repeated. The others span each setting's range.
_HOUSE_VALUES = _STANDARD_VALUES | {
    "target": (200, 250, 300, 30, 100, 150, 350, 400, 600, 750, 1000, 2000),
    "double_nil": (True,),
    "min_team_bid": (4, 4, 4, 2, 3, 5, 6, 8),
    "ten_for_two_hundred": (True,),
    "boston_wins": (True,),
    "jokers": (True,),
    "deuce_high": (True,),
    "blind_nil_pass": (True,),
    "mirrors": (True,),
    "nil_points": (50, 50, 50, 10, 30, 60, 75, 150, 200, 300, 500),
    "blind_nil_points": (100, 100, 100, 10, 50, 150, 250, 300, 400, 500),
    "blind_nil_deficit": (1, 50, 150, 200, 300, 1000),
    "bag_limit": (5, 5, 5, 1, 2, 3, 7, 8, 12, 15, 20),
    "bag_penalty_points": (50, 50, 50, 1, 10, 30, 150, 200, 300, 500),
    "losing_score": ("off", "off", "off", -20, -50, -100, -150, -250, -300, -500),
    "failed_nil_tricks": ("contract", "ignored"),
    "spade_lead": ("any",),
}


def list_rule_variants(config: Config) -> tuple[np.ndarray, np.ndarray]:
    """Return rules records and their probabilities. Saves store indices into this list."""
    variants = _list_standard_variants(config.rules, config.games.rule_randomization_probability)
    total_weight = sum(weight for _, weight in variants)
    house_share = config.games.house_rule_probability if config.network.all_rules else 0
    variants = [(rules, (1 - house_share) * weight / total_weight) for rules, weight in variants]
    rng = Random(config.seed)
    for _ in range(HOUSE_VARIANT_COUNT if house_share else 0):
        variants.append((sample_house_rules(config.rules, rng), house_share / HOUSE_VARIANT_COUNT))
    records = np.array([rules.to_record() for rules, _ in variants])
    return records, np.array([weight for _, weight in variants])


def sample_house_rules(rules: Rules, rng: Random) -> Rules:
    """Change a random subset of the settings of `rules`, but not its `players` or `hand_size`."""
    while True:
        probability = rng.choice(CHANGE_PROBABILITIES)
        names = [name for name in _HOUSE_VALUES if rng.random() < probability]
        rng.shuffle(names)
        variant = rules
        for name in names:
            with suppress(SpadesError):  # The settings so far exclude this one.
                variant = variant.replace(**{name: rng.choice(_HOUSE_VALUES[name])})
        if variant != rules:
            return variant


def _list_standard_variants(rules: Rules, probability: float) -> list[tuple[Rules, float]]:
    """Return each valid combination of the standard settings, with a relative weight."""
    variants = [(rules, 1.0)]
    for name in STANDARD_SETTINGS:
        alternatives = [value for value in _STANDARD_VALUES[name] if value != getattr(rules, name)]
        for variant, weight in list(variants):
            new_weight = weight * probability / len(alternatives) / max(1 - probability, 1e-9)
            for value in alternatives:
                with suppress(SpadesError):  # The house rules exclude this combination.
                    variants.append((variant.replace(**{name: value}), new_weight))
    return variants
