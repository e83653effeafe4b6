import numpy as np
import pytest

from spades_env.rules import TABLE_SETTINGS, Rules
from spades_train.config_file import load_config
from spades_train.rollout.rule_variants import list_rule_variants


def list_variants(**overrides):
    records, probabilities = list_rule_variants(load_config("quick", overrides))
    assert probabilities.sum() == pytest.approx(1)
    return [Rules.from_record(record) for record in records], probabilities


def list_varied_settings(variants):
    return {name for name in Rules.model_fields if len({getattr(v, name) for v in variants}) > 1}


def test_only_standard_settings_vary_by_default():
    variants, probabilities = list_variants()
    assert list_varied_settings(variants) == {"target", "nil", "blind_nil", "bag_penalty"}
    assert probabilities[[not rules.nil for rules in variants]].sum() == pytest.approx(0.15)


def test_all_rules_network_meets_every_setting_of_its_table():
    overrides = {"network.all_rules": True, "games.house_rule_probability": 0.3}
    variants, probabilities = list_variants(
        **overrides, **{"games.rule_randomization_probability": 0}
    )
    assert list_varied_settings(variants) == Rules.model_fields.keys() - set(TABLE_SETTINGS)
    is_standard = np.array([rules == Rules() for rules in variants])
    assert probabilities[is_standard].sum() == pytest.approx(0.7)
