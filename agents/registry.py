"""Loads agents by name. torch and onnxruntime are imported only for the models that need them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from spades_agents.agent import Agent
from spades_agents.bots import BOTS
from spades_agents.champion import ChampionAgent
from spades_agents.imported import ImportedAgent
from spades_agents.neural.model import ModelAgent
from spades_agents.neural.snapshot import Snapshot
from spades_agents.protocol.client import DEFAULT_TIMEOUT_SECONDS, ExternalBot
from spades_agents.spec import AgentKind, AgentSpec, parse_agent_name
from spades_env.errors import SpadesError
from spades_env.rules import Rules


def load_agent(name: str | AgentSpec, *, timeout: float = DEFAULT_TIMEOUT_SECONDS) -> Agent:
    """Load an agent. The caller closes it.

    >>> load_agent("normal").name
    'normal'

    Args:
        name: A built-in agent, the path of a checkpoint, run directory or export, `cmd:COMMAND` or
            `py:MODULE:ATTRIBUTE`. A model's name may end in `@easy`, `@normal`, `@hard` or a
            strength from 0 to 1, such as `@0.6`. Before that, `+MODULE:ATTRIBUTE` names the
            factory of a checkpoint's own network.
        timeout: The most seconds that a `cmd:` bot may take for a reply.

    Raises:
        SpadesError: If `name` is unknown or ambiguous, or its file, command or module is invalid.
    """
    spec = parse_agent_name(name) if isinstance(name, str) else name
    match spec.kind:
        case AgentKind.BOT:
            return BOTS[spec.target]()
        case AgentKind.COMMAND:
            return ExternalBot(spec.target, timeout)
        case AgentKind.PYTHON:
            return ImportedAgent(spec.name, spec.target)
        case AgentKind.CHAMPION:
            return ChampionAgent(spec.name, partial(load_model, spec))
        case _:
            return load_model(spec)


def pin_agents[T: Agent | AgentSpec | None](players: Sequence[T | str]) -> list[T | AgentSpec]:
    """Parse each name, and read each model's file once. Other items are returned unchanged.

    A pinned spec loads the same weights in any process, even if the file is replaced or deleted.
    Names of one run directory, such as `run` and `run@easy`, get the same checkpoint. The shipped
    models do not change, so they are read when the rules are known.

    Raises:
        SpadesError: If a name cannot be parsed, or its model's file is missing or too large.
    """
    snapshots: dict[Path, Snapshot] = {}

    def pin_name(name: str) -> AgentSpec:
        if not (spec := parse_agent_name(name)).is_model or spec.kind is AgentKind.CHAMPION:
            return spec
        if (path := Path(spec.target).resolve()) not in snapshots:
            snapshots[path] = spec.read_snapshot()
        return replace(spec, snapshot=snapshots[path])

    return [pin_name(player) if isinstance(player, str) else player for player in players]


@contextmanager
def open_agents(
    players: Sequence[Agent | AgentSpec | str],
    rules: Rules,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> Iterator[list[Agent]]:
    """Yield an agent for each of `players`. Names and specs are loaded, and closed on exit.

    Raises:
        SpadesError: As `load_agent`, or if an agent does not support `rules`.
    """
    with ExitStack() as stack:
        agents = []
        for player in pin_agents(players):
            if isinstance(player, AgentSpec):
                player = stack.enter_context(load_agent(player, timeout=timeout))
            elif not isinstance(player, Agent):
                raise SpadesError(
                    f"expected an Agent or its name, not {type(player).__name__}; "
                    "wrap a policy function in ViewAgent or ObservationAgent"
                )
            player.check(rules)
            agents.append(player)
        yield agents


def load_model(name: str | AgentSpec, rules: Rules | None = None) -> ModelAgent:
    """Load `champion`, a checkpoint, a run directory or an export, with an optional `@LEVEL`.

    The first use of a checkpoint's weaker level calibrates it: see `get_calibrations`.

    Args:
        name: An agent name.
        rules: Select the model that `champion` means. By default the standard rules.

    Raises:
        SpadesError: If `name` is not a model, its file is invalid, or no shipped model fits.
    """
    spec = parse_agent_name(name) if isinstance(name, str) else name
    if not spec.is_model:
        raise SpadesError(f"{spec.name} is {spec.kind.value}, not a trained model")
    snapshot, level = spec.read_snapshot(rules), spec.level or "hard"
    agent: ModelAgent
    if spec.kind is AgentKind.EXPORT:
        from spades_agents.neural.onnx_agent import ExportAgent

        agent = ExportAgent(snapshot, level if spec.strength is None else spec.strength)
    else:
        from spades_agents.neural.checkpoint import load_checkpoint
        from spades_agents.neural.levels import get_calibrations
        from spades_agents.neural.torch_agent import NetworkAgent

        network, _ = load_checkpoint(snapshot, spec.factory)
        if (strength := spec.strength) is None:
            strength = 1 if level == "hard" else get_calibrations(network)[level].strength
        agent = NetworkAgent(network, strength)
    agent.name, agent.run_checkpoint = spec.name, replace(spec, snapshot=snapshot).run_checkpoint
    return agent
