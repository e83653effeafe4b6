"""The parser of agent names. No other module inspects a name, and this one imports no torch."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from spades_agents.bots import BOTS
from spades_agents.imported import REFERENCE_PATTERN
from spades_agents.neural.model import LEVELS, MODEL_FILE_NAME, require_supported_rules
from spades_agents.neural.snapshot import Snapshot, read_snapshot
from spades_agents.protocol.client import COMMAND_PREFIX
from spades_agents.run_layout import find_nearest_shipped_model, list_checkpoints
from spades_env.errors import SpadesError
from spades_env.rules import Rules
from spades_env.validation import suggest_name

BUILTIN_PREFIX = "builtin:"
PYTHON_PREFIX = "py:"
BUILTIN_NAMES = (*BOTS, "champion")
_FOREIGN_SUFFIXES = (".pt", ".pth", ".zip", ".ckpt", ".pkl")  # Other libraries' model files.


class AgentKind(Enum):
    """What a name refers to. The values are used in error messages."""

    BOT = "a bot"
    COMMAND = "a bot command"
    PYTHON = "a Python agent"
    CHAMPION = "the shipped model"
    CHECKPOINT = "a checkpoint"
    RUN = "a run directory"
    EXPORT = "an export"


@dataclass(frozen=True)
class AgentSpec:
    """A parsed agent name."""

    name: str
    """The name in results: as given, without `builtin:`."""
    kind: AgentKind
    target: str
    """By `kind`: a built-in name, a command line, `MODULE:ATTRIBUTE` or a path."""
    level: str | None = None
    """A model's `@LEVEL` suffix: one of `LEVELS`, or a strength as it was written."""
    snapshot: Snapshot | None = field(default=None, repr=False)
    """A model's file, if the spec is pinned (`registry.pin_agents`)."""
    factory: str | None = None
    """The `+MODULE:ATTRIBUTE` suffix of a checkpoint or run directory: it builds the network."""

    @property
    def is_model(self) -> bool:
        return self.kind not in (AgentKind.BOT, AgentKind.COMMAND, AgentKind.PYTHON)

    @property
    def runs_code(self) -> bool:
        """Whether loading it runs code that the name selects, which only the user may do."""
        return self.kind in (AgentKind.COMMAND, AgentKind.PYTHON) or self.factory is not None

    @property
    def strength(self) -> float | None:
        """The value of `level`, if that is a number."""
        return None if self.level is None or self.level in LEVELS else float(self.level)

    @property
    def run_checkpoint(self) -> str | None:
        """The path of the checkpoint that a pinned run directory resolved to."""
        return str(self.snapshot.path) if self.snapshot and self.kind is AgentKind.RUN else None

    def find_model_file(self, rules: Rules | None = None) -> Path:
        """Return a model's checkpoint or ONNX file. For a run directory, the newest checkpoint.

        Args:
            rules: Select the model that `champion` means. By default the standard rules.

        Raises:
            UnsupportedRulesError: If the name is `champion`, and no shipped model fits `rules`.
        """
        if self.kind is AgentKind.CHAMPION:
            model_rules, path = find_nearest_shipped_model(rules := rules or Rules())
            require_supported_rules(self.name, model_rules, rules, all_rules=True)
            return path
        path = Path(self.target)
        if self.kind is AgentKind.RUN:
            return list_checkpoints(path)[-1]
        return path / MODEL_FILE_NAME if path.is_dir() else path

    def read_snapshot(self, rules: Rules | None = None) -> Snapshot:
        """Return a model's pinned snapshot, or else read `find_model_file(rules)`."""
        return self.snapshot or read_snapshot(self.find_model_file(rules), "model")

    def replace_level(self, level: str | None) -> AgentSpec:
        """Return the spec of the same model with `level` as its suffix, or with none."""
        base_name = _strip_level(self.name) if self.level else self.name
        return replace(self, name=f"{base_name}@{level}" if level else base_name, level=level)


def parse_agent_name(name: str) -> AgentSpec:
    """Parse an agent name, in any form that `registry.load_agent` accepts.

    >>> spec = parse_agent_name("builtin:champion@Easy")
    >>> spec.name, spec.kind.name, spec.level
    ('champion@Easy', 'CHAMPION', 'easy')

    Raises:
        SpadesError: If `name` refers to nothing, or to both a built-in agent and an existing path.
    """
    if name.startswith(COMMAND_PREFIX):
        return AgentSpec(name, AgentKind.COMMAND, name.removeprefix(COMMAND_PREFIX))
    if name.startswith(PYTHON_PREFIX):
        return AgentSpec(name, AgentKind.PYTHON, name.removeprefix(PYTHON_PREFIX))
    if name.startswith(BUILTIN_PREFIX):
        return _parse_builtin(name.removeprefix(BUILTIN_PREFIX))
    if not is_builtin_name(name):
        return _parse_path(name)
    if Path(name).exists() or Path(_strip_level(name)).exists():
        raise SpadesError(
            f"{name} is both a built-in agent and an existing path: "
            f"write ./{name} for the path, or {BUILTIN_PREFIX}{name} for the built-in agent"
        )
    return _parse_builtin(name)


def resolve_checkpoint_path(
    name: str, rules: Rules | None = None, *, allow_nearest: bool = False
) -> Path:
    """Return the checkpoint file of `champion`, a checkpoint or a run directory (its newest).

    Args:
        name: An agent name.
        rules: Select the model that `champion` means. By default the standard rules.
        allow_nearest: If no shipped model fits `rules`, whether `champion` means the nearest.

    Raises:
        SpadesError: If `name` is a bot or an export, has a level, or cannot be parsed.
        UnsupportedRulesError: As `AgentSpec.find_model_file`, unless `allow_nearest`.
    """
    spec = parse_agent_name(name)
    if spec.kind not in (AgentKind.CHAMPION, AgentKind.CHECKPOINT, AgentKind.RUN):
        raise SpadesError(
            f"{name} is {spec.kind.value}: expected champion, a checkpoint or a run directory"
        )
    if spec.level:
        raise SpadesError(
            f"a checkpoint serves all three levels: give {_strip_level(name)} without a level"
        )
    if rules and allow_nearest:
        rules, _ = find_nearest_shipped_model(rules)
    return spec.find_model_file(rules)


def format_path_name(path: Path, factory: str | None = None) -> str:
    """Return an agent name that parses as `path` with `factory`, and not as a command-line option.

    >>> [format_path_name(Path(text)) for text in ("runs/quick", "champion", "cmd:x")]
    ['runs/quick', './champion', './cmd:x']
    """
    name = f"{path}+{factory}" if factory else str(path)
    has_prefix = name.startswith((COMMAND_PREFIX, PYTHON_PREFIX, BUILTIN_PREFIX, "-"))
    return f"./{name}" if has_prefix or is_builtin_name(name) else name


def is_builtin_name(name: str) -> bool:
    """Whether `name` is the bare name of a built-in agent, with or without a level."""
    return _strip_level(name) in BUILTIN_NAMES


def _parse_builtin(name: str) -> AgentSpec:
    base_name = _strip_level(name)
    if base_name == "champion":
        return AgentSpec(name, AgentKind.CHAMPION, base_name, _parse_level(name, base_name))
    if base_name not in BOTS:
        hint = suggest_name(base_name, BUILTIN_NAMES)
        raise SpadesError(f"{base_name!r} is not a built-in agent; {hint}")
    if base_name != name:
        raise SpadesError(f"{name}: only a model has levels, and {base_name} is a rule-based bot")
    return AgentSpec(name, AgentKind.BOT, name)


def _parse_path(name: str) -> AgentSpec:
    """Parse `PATH[+FACTORY][@LEVEL]`. In an existing path, `+` and `@` start no suffix."""
    base_name = name if Path(name).exists() else _strip_level(name)
    target, factory = _split_factory(base_name)
    path = Path(target)
    if not name or not path.exists():
        hint = "" if "/" in name else f"; {suggest_name(target, BUILTIN_NAMES)}"
        hint = "; a network factory is written PATH+MODULE:ATTRIBUTE" if "+" in target else hint
        raise SpadesError(f"{name!r} is not an agent: no such checkpoint, run or export{hint}")
    if path.is_dir():
        kind = AgentKind.EXPORT if (path / MODEL_FILE_NAME).is_file() else AgentKind.RUN
    else:
        kind = AgentKind.EXPORT if path.suffix.lower() == ".onnx" else AgentKind.CHECKPOINT
    if factory and kind is AgentKind.EXPORT:
        raise SpadesError(f"{target} is an export, which holds its network: omit +{factory}")
    if path.is_file() and _is_foreign_model(path):
        raise SpadesError(
            f"{target} is another library's file, and loading it could run code. Load it in a "
            "function that returns an ObservationAgent, and name that as py:MODULE:ATTRIBUTE: "
            "see docs/networks.md"
        )
    return AgentSpec(name, kind, target, _parse_level(name, base_name), factory=factory)


def _split_factory(name: str) -> tuple[str, str | None]:
    target, _, factory = name.rpartition("+")
    has_factory = target and REFERENCE_PATTERN.fullmatch(factory) and not Path(name).exists()
    return (target, factory) if has_factory else (name, None)


def _is_foreign_model(path: Path) -> bool:
    """A checkpoint may have any suffix, but its JSON header always starts at offset 8."""
    if path.suffix.lower() not in _FOREIGN_SUFFIXES:
        return False
    with path.open("rb") as file:
        return file.read(10)[8:] != b'{"'


def _strip_level(name: str) -> str:
    base_name, _, suffix = name.rpartition("@")
    return base_name if base_name and "/" not in suffix else name


def _parse_level(name: str, base_name: str) -> str | None:
    if name == base_name:
        return None
    level = name.removeprefix(f"{base_name}@").lower()
    if re.fullmatch(r"[-+]?[0-9]*\.?[0-9]+", level):
        if not 0 <= float(level) <= 1:
            raise SpadesError(f"{name}: a strength must be from 0 to 1, not {level}")
    elif level not in LEVELS:
        raise SpadesError(f"{name}: there is no level {level!r}; {suggest_name(level, LEVELS)}")
    return level
