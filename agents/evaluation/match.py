"""Matches between agents or agent names, split into batches that run in worker processes."""

import pickle
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Any

from spades_agents.agent import Agent
from spades_agents.arena.duplicate import (
    BATCH_SIZE,
    play_duplicate_batch,
    require_count,
    split_deals,
)
from spades_agents.arena.game_loop import DEFAULT_MAX_HANDS
from spades_agents.arena.progress import ProgressCallback, ignore_progress
from spades_agents.arena.records import open_record
from spades_agents.arena.result import ROLES, MatchResult
from spades_agents.evaluation.process_pool import Job, run_jobs
from spades_agents.neural.model import ModelAgent
from spades_agents.protocol.client import DEFAULT_TIMEOUT_SECONDS
from spades_agents.registry import load_agent, open_agents, pin_agents
from spades_agents.spec import AgentKind, AgentSpec
from spades_env.errors import SpadesError
from spades_env.rules import Rules

STANDARD_RULES = Rules()
MAX_WORKERS = 256

# The approximate number of games that an agent plays in the startup time of a worker process.
_GAMES_PER_STARTUP = {"random": 20_000, "easy": 20_000, "normal": 20_000, "hard": 30}
_DEFAULT_GAMES_PER_STARTUP = 1000


@dataclass(frozen=True)
class Match:
    """The arguments of `play_match` that define one match. An `AgentSpec` must be pinned.

    Raises:
        SpadesError: If `games`, `max_hands` or `rules` is invalid, or `rules` allows no `partner`.
    """

    agent: Agent | AgentSpec
    opponent: Agent | AgentSpec
    partner: Agent | AgentSpec | None = None
    rules: Rules = STANDARD_RULES
    games: int = 1000
    seed: int = 0
    max_hands: int = DEFAULT_MAX_HANDS
    behaviour: bool = False
    timeout: float = DEFAULT_TIMEOUT_SECONDS

    def __post_init__(self) -> None:
        require_count("games", self.games)
        require_count("max_hands", self.max_hands, 10_000)
        if not isinstance(self.rules, Rules):
            raise SpadesError("rules must be a Rules, such as Rules.parse({'preset': 'chicago'})")
        if self.partner is not None and self.rules.players == self.rules.sides:
            raise SpadesError(f"there are no partners in a game of {self.rules.players} players")

    @property
    def players(self) -> list[Agent | AgentSpec]:
        """In the order of `ROLES`."""
        return [self.agent, self.opponent] + ([] if self.partner is None else [self.partner])

    @property
    def deal_count(self) -> int:
        """The number of deal sequences. Each is played `rules.sides` times."""
        return ceil(self.games / self.rules.sides)


def play_match(
    agent: Agent | str,
    opponent: Agent | str,
    *,
    partner: Agent | str | None = None,
    rules: Rules = STANDARD_RULES,
    games: int = 1000,
    seed: int = 0,
    max_hands: int = DEFAULT_MAX_HANDS,
    behaviour: bool = False,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    record: str | Path | None = None,
    workers: int | None = 1,
    batch_size: int = BATCH_SIZE,
    progress: ProgressCallback = ignore_progress,
) -> MatchResult:
    """Play a match on duplicate deals.

    Agents given by name are loaded and closed here. A model's file is read once, at the start.

    >>> play_match("easy", "easy", games=10).win_rate
    0.5

    Args:
        agent: The agent to evaluate, or its name.
        opponent: Plays every seat of the other sides.
        partner: Plays the seat opposite `agent`. By default `agent` does.
        rules: Every agent must support them.
        games: Rounded up to a multiple of `rules.sides`.
        seed: Determines the deals and every random choice.
        max_hands: A game is truncated after this many hands.
        behaviour: Whether to fill `MatchResult.behaviour`.
        timeout: The most seconds that a `cmd:` bot may take for a reply.
        record: A path to write the games to. An existing file must be empty or a game record.
        workers: The number of processes. None chooses it from the workload and the usable cores.
        batch_size: The most games in one batch. Like `workers`, it does not change the result.
        progress: Receives numbers of games, including fractions of unfinished ones.

    Raises:
        SpadesError: If an argument is invalid, or a worker process dies.
        BotError: If an agent fails to return a legal action.
    """
    players: dict[str, Any] = dict(zip(ROLES, pin_agents([agent, opponent, partner]), strict=True))
    match = Match(
        **players,
        rules=rules,
        games=games,
        seed=seed,
        max_hands=max_hands,
        behaviour=behaviour,
        timeout=timeout,
    )
    [result] = play_matches(
        [match], record=record, workers=workers, batch_size=batch_size, progress=progress
    )
    return result


def play_matches(
    matches: Sequence[Match],
    *,
    record: str | Path | None = None,
    workers: int | None = 1,
    batch_size: int = BATCH_SIZE,
    progress: ProgressCallback = ignore_progress,
) -> Generator[MatchResult]:
    """Play `matches` in one process pool, and yield their results in order.

    The keywords and errors are those of `play_match`. Closing the generator early stops the
    workers, and leaves `record` unchanged.
    """
    with open_record(record) as record_file, ExitStack() as stack:
        matches = _import_python_agents(matches, stack)
        worker_count = _choose_worker_count(matches) if workers is None else workers
        require_count("workers", worker_count, MAX_WORKERS)
        if worker_count > 1:
            _require_picklable(matches)
        # Many matches keep all workers busy without being split.
        multiple_of = worker_count if len(matches) < 4 * worker_count else 1
        jobs: list[Job] = [partial(_check_agents, matches[1:])]
        batch_counts = []
        for match in matches:
            batches = split_deals(match.games, match.rules, batch_size, multiple_of)
            jobs += [partial(_play_batch, match, batch, bool(record)) for batch in batches]
            batch_counts.append(len(batches))
        job_results = stack.enter_context(closing(run_jobs(jobs, worker_count, progress)))
        next(job_results)
        for batch_count in batch_counts:
            total = None
            for result, lines in islice(job_results, batch_count):
                total = result if total is None else total + result
                record_file.write(lines)
            assert total
            yield total


def _import_python_agents(matches: Sequence[Match], stack: ExitStack) -> list[Match]:
    """Load each `py:` agent once for all batches, since its factory may read files that change."""
    agents: dict[str, Agent] = {}

    def import_agent(player: Any) -> Any:
        if not isinstance(player, AgentSpec) or player.kind is not AgentKind.PYTHON:
            return player
        if player.name not in agents:
            agents[player.name] = stack.enter_context(load_agent(player))
        return agents[player.name]

    return [
        replace(match, **{role: import_agent(getattr(match, role)) for role in ROLES})
        for match in matches
    ]


def _require_picklable(matches: Sequence[Match]) -> None:
    try:
        pickle.dumps(matches)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise SpadesError(f"with workers > 1, agents must be named or picklable: {error}") from None


def _choose_worker_count(matches: Sequence[Match]) -> int:
    """Use as many workers as will each play for at least their startup time."""
    if not all(isinstance(player, AgentSpec) for match in matches for player in match.players):
        return 1
    workload_in_startups = sum(
        match.games / _GAMES_PER_STARTUP.get(player.name, _DEFAULT_GAMES_PER_STARTUP)
        for match in matches
        for player in match.players
    )
    if workload_in_startups < 2:
        return 1

    import loky  # The import takes 0.1 s, which a short match avoids.

    return min(int(workload_in_startups), loky.cpu_count(), MAX_WORKERS)


def _check_agents(matches: Sequence[Match], _: ProgressCallback) -> None:
    """Load each agent once, so that an error in a later match is raised before any game."""
    distinct_players = {
        (id(player), match.rules): player for match in matches for player in match.players
    }
    for (_player_id, rules), player in distinct_players.items():
        with open_agents([player], rules):
            pass


def _play_batch(
    match: Match, deal_numbers: range, record_games: bool, progress: ProgressCallback
) -> tuple[MatchResult, bytes]:
    with open_agents(match.players, match.rules, match.timeout) as agents:
        result, lines = play_duplicate_batch(
            agents,
            match.rules,
            deal_numbers,
            seed=match.seed,
            max_hands=match.max_hands,
            collect_behaviour=match.behaviour,
            record_games=record_games,
            progress=progress,
        )
    checkpoints = {
        role: agent.run_checkpoint
        for role, agent in zip(ROLES, agents, strict=False)
        if isinstance(agent, ModelAgent) and agent.run_checkpoint
    }
    return replace(result, checkpoints=checkpoints), lines
