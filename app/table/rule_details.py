"""The rules in force as sentences, for the rules dialog and the score sheet."""

from spades_app.table.rule_text import format_setting, get_label
from spades_env.rules import SCORING_SETTINGS, STANDARD_SETTINGS, TABLE_SETTINGS, Rules

_FAILED_NIL_TEXTS = {
    "bags": "are bags",
    "contract": "count toward the contract",
    "ignored": "count for nothing",
}


def describe_rules(rules: Rules) -> dict[str, list[str]]:
    """Every rule in force, in sentences."""
    return {"scoring": _describe_scoring(rules), "play": _describe_play(rules)}


def _describe_scoring(rules: Rules) -> list[str]:
    ending = f"The game ends when a side reaches {rules.target}"
    if rules.losing_score != "off":
        ending += f", or sinks to −{-rules.losing_score}"
    sentences = [f"{ending}."]
    if rules.nil:
        sentences.append(
            f"Nil wins or loses {rules.nil_points}. "
            f"A failed Nil’s tricks {_FAILED_NIL_TEXTS[rules.failed_nil_tricks]}."
        )
    if rules.has_blind_nil:
        is_always = rules.blind_nil == "always"
        offer = "in every hand" if is_always else f"when {rules.blind_nil_deficit} or more behind"
        sentences.append(
            f"Blind Nil wins or loses {rules.blind_nil_points}, and is on offer {offer}."
        )
    else:
        sentences.append(f"There is no {'' if rules.nil else 'Nil or '}Blind Nil.")
    if rules.bag_penalty:
        subject = "bag costs" if rules.bag_limit == 1 else f"{rules.bag_limit} bags cost"
        sentences.append(f"Every {subject} {rules.bag_penalty_points}.")
    else:
        sentences.append("There is no bag penalty.")
    return sentences


def _describe_play(rules: Rules) -> list[str]:
    grouping = "each alone" if rules.sides == rules.players else "in pairs"
    lead = "at any time" if rules.spade_lead == "any" else "once spades are broken"
    cards = f"{rules.hand_size} card{'s' * (rules.hand_size > 1)}"
    return [
        f"{rules.players} players, {grouping}, with {cards} each.",
        f"A spade may be led {lead}.",
    ] + [
        f"{get_label(name) if value is True else format_setting(name, value)}. "
        f"{Rules.model_fields[name].description}"
        for name, value in rules
        if value and name not in (*STANDARD_SETTINGS, *SCORING_SETTINGS, *TABLE_SETTINGS)
    ]
