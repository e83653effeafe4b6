"""Text formats that the terminal and the HTML report share."""

import re
from collections.abc import Iterable
from math import isfinite
from pathlib import PurePath

from spades_agents.arena.transcript import escape_unprintable
from spades_agents.evaluation import Estimate
from spades_agents.spec import is_builtin_name

RATE_FORMAT = "{:.1%}"
POINTS_FORMAT = "{:+.1f}"
RATING_FORMAT = "{:+.0f}"


def format_number(value: float, number_format: str) -> str:
    """Format `value`. A percentage shows as 0 or 100 only if it is exactly that.

    >>> [format_number(rate, "{:.0%}") for rate in (0, 0.004, 0.994, 199 / 200, 1)]
    ['0%', '<1%', '99%', '>99%', '100%']
    """
    if match := re.fullmatch(r"\{:\.([0-9])%\}", number_format):
        resolution = 10 ** -(int(match[1]) + 2)
        for limit, bound, sign in ((0, resolution, "<"), (1, 1 - resolution, ">")):
            if value != limit and number_format.format(value) == number_format.format(limit):
                return sign + number_format.format(bound)
    return number_format.format(value)


def format_interval(estimate: Estimate, number_format: str) -> str:
    if not isfinite(estimate.low):
        return "unknown"
    return f"{number_format.format(estimate.low)} to {number_format.format(estimate.high)}"


def format_checkpoint_note(run_name: str, checkpoint_path: str) -> str:
    return escape_unprintable(f"{run_name} is {checkpoint_path}")


def shorten_names(names: Iterable[str]) -> dict[str, str]:
    """Map `names` to labels: the last component of a path, or more of it if that is ambiguous.

    A path is never shortened to the name of a built-in agent.

    >>> list(shorten_names(["cmd:bots/old.py", "a/net.safetensors", "b/net.safetensors"]).values())
    ['old.py', 'a/net', 'b/net']
    """
    candidates = {name: _list_label_candidates(name) for name in names}

    def is_unique(index: int, label: str) -> bool:
        return sum(other[index] == label for other in candidates.values()) == 1

    return {
        name: escape_unprintable(
            next(label for index, label in enumerate(labels) if is_unique(index, label))
        )
        for name, labels in candidates.items()
    }


def _list_label_candidates(name: str) -> list[str]:
    """Four labels for `name`, shortest first. The second tells apart the runs of a sweep."""
    path = name.removesuffix(".safetensors")
    basename = run_label = PurePath(path).name or path
    if match := re.fullmatch(r"hands-([0-9]{1,20})", basename):
        basename = f"{int(match[1]):,} hands"
        run_label = f"{PurePath(path).parent.parent.name} {basename}".lstrip()
    labels = basename, run_label, path, name
    return [name if is_builtin_name(label) else label for label in labels]
