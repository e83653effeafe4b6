"""The rule settings as text for the player: labels, values, summaries and validation errors."""

import json
import re
from typing import Any

from pydantic import ValidationError

from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules
from spades_env.validation import format_validation_error

_LABELS = {"target": "Play to", "min_team_bid": "Minimum team bid", "spade_lead": "Lead spades"}
_VALUE_LABELS = {
    "blind_nil": {"behind": "When behind"},
    "spade_lead": {"broken": "Once broken", "any": "Any time"},
}
# In a validation error, "players" is a noun, and a quoted name repeats the input.
_NAME_PATTERN = re.compile(rf"(?<!')\b(?!players)({'|'.join(Rules.model_fields)})\b(?!')")
_ASSIGNMENT_PATTERN = re.compile(rf"(?<= )({'|'.join(Rules.model_fields)})=(\"?[-\w]+\"?)")


def get_label(name: str) -> str:
    """The label of a setting or a preset.

    >>> get_label("blind_nil_pass")
    'Blind Nil pass'
    """
    return _LABELS.get(name) or name.replace("_", " ").capitalize().replace(" nil", " Nil")


def format_value(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "On" if value else "Off"
    if isinstance(value, str):
        return _VALUE_LABELS.get(name, {}).get(value, value.capitalize())
    return str(value).replace("-", "−")


def format_setting(name: str, value: Any) -> str:
    return f"{get_label(name)}: {format_value(name, value)}"


def relabel_assignments(text: str) -> str:
    """Replace each `name=value` in `text` with the setting's label and value.

    >>> relabel_assignments("trained for deuce_high=false, losing_score=-200.")
    'trained for “Deuce high: Off”, “Losing score: −200”.'
    """

    def relabel_match(match: re.Match[str]) -> str:
        name, value = match.groups()
        is_boolean = value in ("true", "false")
        is_number = value.lstrip("-").isdecimal()
        value = json.loads(value) if is_boolean or is_number else value.strip('"')
        return f"“{format_setting(name, value)}”"

    return _ASSIGNMENT_PATTERN.sub(relabel_match, text)


def parse_rules(settings: dict[str, Any]) -> Rules:
    """Like `Rules.parse`, but the `SpadesError` names settings by their labels."""
    try:
        return Rules.model_validate(settings)
    except ValidationError as error:
        raise SpadesError(_format_error(error)) from None


def _format_error(error: ValidationError) -> str:
    details = error.errors()[0]
    limits = details.get("ctx", {})
    if details["type"].startswith("int_"):
        requirement = "a whole number"
    elif "le" in limits:
        requirement = f"at most {limits['le']:,}"
    elif "ge" in limits:
        requirement = f"at least {limits['ge']:,}"
    elif "gt" in limits:
        requirement = f"more than {limits['gt']:,}"
    else:
        return _NAME_PATTERN.sub(lambda match: get_label(match[1]), format_validation_error(error))
    return f"{get_label(str(details['loc'][0]))} must be {requirement}"


def summarize_rules(rules: Rules) -> dict[str, Any]:
    """The nearest preset, the settings in which `rules` differs from it, and both as text."""
    # The last matching preset is used, so a table size takes precedence.
    *_, preset = (name for name in PRESETS if PRESETS[name].items() <= dict(rules).items())
    preset_rules = Rules.parse({"preset": preset})
    overrides = {name: value for name, value in rules if value != getattr(preset_rules, name)}
    summary = [f"{get_label(preset)} to {rules.target}"] + [
        get_label(name) if value is True else format_setting(name, value)
        for name, value in overrides.items()
        if name != "target" and not find_unmet_requirement(rules, name)
    ]
    return {"preset": preset, "rule_overrides": overrides, "rule_summary": summary}


def find_unmet_requirement(rules: Rules, name: str) -> str | None:
    """Why the setting `name` has no effect under `rules`, although `Rules` accepts it."""
    if name == "blind_nil" and not rules.nil:
        return "Blind Nil needs Nil"
    if name == "blind_nil" and rules.blind_nil != "off" and not rules.has_blind_nil:
        return "This game has no Blind Nil"
    if name == "blind_nil_deficit" and rules.blind_nil == "always":
        return "Blind Nil is always on offer"
    if name in ("bag_limit", "bag_penalty_points") and not rules.bag_penalty:
        return "Bag penalty is off"
    return None
