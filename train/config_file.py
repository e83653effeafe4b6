"""Reads configs: TOML files, overrides by dotted key, and the keys of older versions."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from spades_agents.formats import Document, StoredFormat
from spades_agents.neural.network import VERSION_1_NETWORK
from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules
from spades_env.validation import Settings, suggest_name
from spades_train.config import Config
from spades_train.players import validate_agent_names

MAX_CONFIG_BYTES = 64 << 10
SHIPPED_DIRECTORY = Path(str(files("spades_train.configs") / "quick.toml")).parent
VERSION_1_KEYS = {
    "algorithm.updates": "algorithm.minibatch_count",
    "algorithm.studied": "algorithm.decision_sample_rate",
    "algorithm.drills": "algorithm.endgame_start_ratio",
    "algorithm.correction": "algorithm.return_correction_coef",
    "algorithm.candidate_floor": "algorithm.candidate_min_probability",
    "algorithm.clip": "algorithm.clip_range",
    "algorithm.entropy": "algorithm.entropy_coef",
    "games.slip_rate": "games.random_action_probability",
    "games.other_settings": "games.rule_randomization_probability",
}


def _rename_version_1_keys(table: Document, prefix: str = "") -> Document:
    """Rename the keys of a document, or of overrides, which may be dotted."""
    renamed: Document = {}
    for key, value in table.items():
        new_key = VERSION_1_KEYS.get(f"{prefix}{key}", f"{prefix}{key}").removeprefix(prefix)
        if new_key != key and new_key in table:
            raise SpadesError(f"{prefix}{key} is the old name of {prefix}{new_key}: set only one")
        is_section = not prefix and isinstance(value, dict)
        renamed[new_key] = _rename_version_1_keys(value, f"{key}.") if is_section else value
    return renamed


CONFIG_FORMAT = StoredFormat("config", (_rename_version_1_keys,))

type ConfigSource = Config | str | Path


def load_config(source: ConfigSource, overrides: dict[str, Any] | None = None) -> Config:
    """Read a config and apply overrides to it.

    Args:
        source: The path of a TOML file, the name of a shipped config, or a config to copy.
        overrides: Values by dotted key. Each changes that key alone, whether its siblings come from
            the file or from the defaults. A rule's name stands for `rules.NAME`.

    Raises:
        SpadesError: If the file, a key or a value is invalid.
    """
    if isinstance(source, Config):
        return _parse_requested_config(source.model_dump(exclude_unset=True), overrides)
    if not isinstance(source, str | Path):
        raise SpadesError(
            f"expected a config, its name or its path, not {type(source).__name__}; "
            'give settings as overrides, as in load_config("quick", {"seed": 1})'
        )
    document = _read_toml(_find_config_path(str(source)))
    try:
        return _parse_requested_config(document, overrides)
    except SpadesError as error:
        raise SpadesError(f"{source}: {error}") from None


def parse_config(document: Document, overrides: dict[str, Any] | None = None) -> Config:
    """Upgrade a stored config of any version, apply `overrides` and validate the result."""
    network = document.get("network")
    if document.get("version") == 1 and isinstance(network, dict):  # As a run of that version has.
        document = document | {"network": VERSION_1_NETWORK | network}
    document = CONFIG_FORMAT.upgrade({"version": 1} | document)
    overrides = {_qualify_key(key): value for key, value in (overrides or {}).items()}
    overrides = _rename_version_1_keys(overrides)
    if any(key.startswith("budget.") for key in overrides):
        document.pop("budget", None)  # A budget has one unit, so either replaces the other.
    # The file's own rules would otherwise take precedence over those of an overriding preset.
    preset = PRESETS.get(str(overrides.get("rules.preset")).lower(), {})
    overrides = {f"rules.{name}": value for name, value in preset.items()} | overrides
    for key in sorted(overrides, key=lambda key: key.count(".")):  # A table precedes its keys.
        _set_value(document, key, overrides[key])
    return Config.parse(document)


def _parse_requested_config(document: Document, overrides: dict[str, Any] | None) -> Config:
    """Unlike those in a save's copy, the agents that this config names must exist."""
    config = parse_config(document, overrides)
    validate_agent_names(config)
    return config


def _qualify_key(key: str) -> str:
    rule_names = ["preset", *Rules.model_fields]
    if key in rule_names:
        return f"rules.{key}"
    if "." not in key and key not in Config.model_fields:
        hint = suggest_name(key, [*Config.model_fields, *rule_names])
        raise SpadesError(f"unknown setting {key!r:.40}; {hint}")
    return key


def _set_value(document: Document, key: str, value: Any) -> None:
    *sections, name = key.split(".", 2)  # A third part is an agent's name, which may have dots.
    if len(sections) == 2 and len(name) > 1 and name[0] == name[-1] == '"':  # As TOML quotes it.
        name = name[1:-1]
    table = document
    default: Any = Config()
    for section in sections:
        # Validation fills in a section's missing keys, but not those of a table of weights.
        default = dict(default).get(section) if isinstance(default, Settings) else None
        child = table.get(section, default if isinstance(default, dict) else {})
        if not isinstance(child, dict):
            raise SpadesError(f"cannot set {key}: {section} is not a section")
        table[section] = dict(child)  # The caller's tables stay unchanged.
        table = table[section]
    table[name] = value


def _read_toml(path: Path) -> Document:
    with path.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise SpadesError(f"{path} is too large: the limit is {MAX_CONFIG_BYTES >> 10} KB")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SpadesError(f"{path} is not TOML in UTF-8: {error}") from None


def _find_config_path(source: str) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED_DIRECTORY.glob("*.toml"))}
    if Path(source).is_file():
        return Path(source)
    if source.lower() in shipped:
        return shipped[source.lower()]
    raise SpadesError(f"{source} is no file or shipped config; {suggest_name(source, shipped)}")
