"""The rules form of the settings dialog.

The page keeps a preset and the player's overrides. This module derives the form from them, and
finds the unavailable values by validating candidates, so it repeats none of `Rules`' constraints.
"""

from typing import Any, NamedTuple

from spades_app.table.rule_text import (
    find_unmet_requirement,
    format_setting,
    format_value,
    get_label,
    parse_rules,
)
from spades_env.errors import SpadesError
from spades_env.rules import (
    ENUMERATED_SETTINGS,
    PRESETS,
    SCORING_SETTINGS,
    STANDARD_SETTINGS,
    Rules,
)

TARGETS = (250, 300, 500)
_FIELD_NAMES = [name for name in Rules.model_fields if name != "players"]
# These replace the descriptions in `Rules` that quote names or values.
_DESCRIPTIONS = {
    "blind_nil_deficit": "How far behind a side must be to be offered Blind Nil.",
    "losing_score": "The score at or below which the game ends. Leave it empty for none.",
    "failed_nil_tricks": "What a Nil bidder’s tricks count toward.",
    "spade_lead": "",
}


class Resolution(NamedTuple):
    rules: Rules
    errors: dict[str, str]
    """Why an override was not applied, by setting name."""


def resolve_rules(preset: str, overrides: dict[str, Any]) -> Resolution:
    """Apply to `preset` each of `overrides` that is valid. In a conflict, the earlier field wins.

    Raises:
        SpadesError: If `preset` is unknown. Unknown keys of `overrides` are ignored.
    """
    settings: dict[str, Any] = {"preset": preset}
    rules = parse_rules(settings)
    pending_names = [name for name in _FIELD_NAMES if name in overrides]
    while True:  # A later override may remove the conflict of an earlier one.
        errors = {}
        for name in pending_names:
            try:
                rules = parse_rules(settings | {name: overrides[name]})
                settings[name] = overrides[name]
            except SpadesError as error:
                errors[name] = str(error)
        if len(errors) == len(pending_names):
            return Resolution(rules, errors)
        pending_names = list(errors)


def build_rule_form(preset: str, overrides: dict[str, Any], current_target: int) -> dict[str, Any]:
    """The response to `/api/rule-form`. `current_target` is offered beside `TARGETS`."""
    rules, errors = resolve_rules(preset, overrides)

    def find_error(name: str, value: Any) -> str | None:
        """Why the player cannot set `name` to `value`, or None if they can."""
        candidate = resolve_rules(preset, overrides | {name: value})
        if name in candidate.errors:
            return candidate.errors[name]
        return None if value == "off" else find_unmet_requirement(candidate.rules, name)

    def build_field(name: str) -> dict[str, Any]:
        value = "off" if name == "blind_nil" and not rules.has_blind_nil else getattr(rules, name)
        options = _list_option_values(name, current_target)
        error = None
        if isinstance(value, bool) and not options:
            error = find_error(name, not value)
        elif isinstance(value, int) and not options and find_error(name, value - 1):
            error = find_error(name, value + 1)
        return _describe_field(name) | {
            "value": value,
            "text": format_setting(name, value),
            "options": [
                {
                    "value": option,
                    "label": format_value(name, option),
                    "disabled_reason": find_error(name, option),
                }
                for option in options
            ],
            "disabled_reason": error,
            "error": errors.get(name),
        }

    return {
        "presets": [
            {"name": name, "label": get_label(name), "setting_names": list(settings)}
            for name, settings in PRESETS.items()
        ],
        "rules": rules.model_dump(),
        "fields": list(map(build_field, _FIELD_NAMES)),
    }


def _list_option_values(name: str, current_target: int) -> list[Any]:
    """The values of a row of radio buttons. Empty for a checkbox or a number field."""
    if name == "target":
        return sorted({*TARGETS, current_target})
    if name in ENUMERATED_SETTINGS:
        return list(ENUMERATED_SETTINGS[name])
    return [True, False] if name in STANDARD_SETTINGS else []


def _describe_field(name: str) -> dict[str, Any]:
    section = "scoring" if name in SCORING_SETTINGS else "house"
    description = _DESCRIPTIONS.get(name, Rules.model_fields[name].description)
    if name in STANDARD_SETTINGS:
        section, description = "standard", ""
    return {
        "name": name,
        "label": get_label(name),
        "section": section,
        "description": description,
        "empty_value": "off" if name == "losing_score" else None,
    }
