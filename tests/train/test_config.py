import re
import tomllib
from operator import attrgetter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules
from spades_train.config import Config
from spades_train.config_file import SHIPPED_DIRECTORY, load_config
from spades_train.run.directory import RunDirectory
from tests import ROOT


def iter_settings(model=Config, prefix=""):
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from iter_settings(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


KEYS = [key for key, _ in iter_settings()]


def load_bytes(tmp_path, content):
    (tmp_path / "config.toml").write_bytes(content)
    return load_config(str(tmp_path / "config.toml"))


def test_every_setting_is_documented_with_its_default():
    manual = (ROOT / "docs/training.md").read_text()
    for key, field in iter_settings():
        assert field.description, key
        if not key.startswith("rules."):
            [row] = re.findall(rf"^\| `{re.escape(key)}` \| (.*?) \|", manual, re.MULTILINE)
            documented = None if row == "none" else tomllib.loads(f"x = {row.strip('`')}")["x"]
            default = attrgetter(key)(Config())
            assert documented == (list(default) if isinstance(default, tuple) else default), key


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"standard"}))
def test_each_preset_has_config(preset):
    assert load_config(preset).rules == Rules.parse({"preset": preset})


@pytest.mark.parametrize(
    "path", sorted(SHIPPED_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem
)
def test_resolved_config_round_trips(path, tmp_path):
    directory, config = RunDirectory(tmp_path), load_config(path.stem)
    directory.write_config(config)
    assert load_config(str(directory.config_path)) == config


def test_bom_crlf_and_letter_case_are_accepted(tmp_path):
    clean = b'seed = 3\ndevice = "cpu"\n[games]\npartners = { self = 1 }\n'
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n").replace(b"cpu", b"CPU")
    assert load_bytes(tmp_path, saved) == load_bytes(tmp_path, clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[algorithm]\nlearning_rat = 1", "did you mean 'learning_rate'"),
        (b"[games]\npartners = { nromal = 1 }", "did you mean 'normal'"),
        (b"[games]\npartners = { self = 0 }", "weight above 0"),
        (b"preset = 'chicago'", "preset"),
        (b"[algorithm]\nbatch_hands = 1000000000", "algorithm.batch_hands"),
        (b"[algorithm]\nclip = nan", "algorithm.clip_range"),
        (b"[budget]\nminutes = -1", "budget.minutes"),
        (b"[budget]\nminutes = 1\nhands = 1", "either minutes or hands"),
        (b"seed = true", "expected a number"),
        (b"version = 3", "upgrade"),
        (b"seed = ", "not TOML"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
        (b"a = " + b"[" * 20_000, "not TOML"),
        (b"#" * 100_000, "64 KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_config_is_refused_with_cause(tmp_path, content, message):
    with pytest.raises(SpadesError, match=re.escape(message)):
        load_bytes(tmp_path, content)


def test_fine_tune_has_lower_default_learning_rate():
    overrides = {"start_from": "champion", "algorithm.batch_hands": 64}
    assert load_config("quick", overrides).algorithm.learning_rate == 5e-4
    overrides["algorithm.learning_rate"] = 0.002
    assert load_config("quick", overrides).algorithm.learning_rate == 0.002


def test_hand_budget_replaces_minute_budget():
    assert load_config("quick", {"budget.hands": 5}).budget.minutes is None


scalars = st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)
keys = st.sampled_from([*KEYS, "rules", "games", "seed.x", "games.partners.self", ""])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(keys, values, max_size=3))
def test_any_override_is_applied_or_refused(overrides):
    try:
        config = load_config("quick", overrides)
    except SpadesError:
        return
    assert Config.parse(config.model_dump()) == config
