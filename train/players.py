"""The names that a config gives to the other players, and their indices in a seating."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

from spades_agents.spec import AgentSpec, parse_agent_name
from spades_env.errors import SpadesError
from spades_env.validation import suggest_name
from spades_train.config import DEFAULT_TEACHER, PLAYERS, Config, MatchupConfig


def list_players(games: MatchupConfig) -> list[str]:
    """Return the names that a seating's indices refer to: `PLAYERS`, then the other agents.

    Saves store the indices, so the order must not depend on that of the config's keys.
    """
    weights = chain(games.partners.items(), games.opponents.items())
    return [*PLAYERS, *sorted({name for name, weight in weights if weight} - {*PLAYERS})]


def list_agent_names(config: Config) -> list[str]:
    """Return the partners, opponents and teacher that a run must load by name."""
    names, teacher = list_players(config.games)[len(PLAYERS) :], config.imitation.teacher
    return names if teacher in (DEFAULT_TEACHER, *names) else [*names, teacher]


def assign_critic_columns(games: MatchupConfig) -> list[int]:
    """Map each index of `list_players` to a column of the critic's one-hot input.

    Its size is fixed by the saves, so the other agents take the columns that the run leaves
    unused. Any further ones share the column of `past`.
    """
    used_names = {"self", *games.partners, *games.opponents}
    unused_columns = [index for index, name in enumerate(PLAYERS) if name not in used_names]
    columns = chain(range(len(PLAYERS)), unused_columns, repeat(PLAYERS.index("past")))
    return [next(columns) for _ in list_players(games)]


def find_unrequested_code(
    config: Config, specs: Mapping[str, AgentSpec], requested: Config
) -> list[str]:
    """Return the keys of `specs`, and the factory of `config`, whose code `requested` lacks.

    A run directory or a message from another machine may come from anyone.
    """
    requested_specs = [parse_agent_name(name) for name in list_agent_names(requested)]
    names = [
        name
        for name, spec in specs.items()
        if spec.runs_code and replace(spec, snapshot=None) not in requested_specs
    ]
    factory = config.network.factory
    return [*names, factory] if factory and factory != requested.network.factory else names


def validate_agent_names(config: Config) -> None:
    """Raise a `SpadesError` if a name refers to nothing. No agent is loaded or started."""
    for name in list_agent_names(config):
        is_teacher = name == config.imitation.teacher
        try:
            parse_agent_name(name)
        except SpadesError as error:
            if is_teacher:
                raise SpadesError(f"imitation.teacher: {error}") from None
            key = "games.partners" if name in config.games.partners else "games.opponents"
            if name.isidentifier() and not Path(name).exists():
                hint = suggest_name(name, [*PLAYERS, "champion"])
                raise SpadesError(f"{key}: unknown player {name!r:.40}; {hint}") from None
            raise SpadesError(f"{key}: {error}") from None
