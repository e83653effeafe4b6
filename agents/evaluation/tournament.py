"""Round-robin tournaments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

from spades_agents.agent import Agent
from spades_agents.arena.behaviour.metrics import Behaviour
from spades_agents.arena.game_loop import DEFAULT_MAX_HANDS
from spades_agents.arena.progress import ProgressCallback, ignore_progress
from spades_agents.arena.result import MatchResult, collect_checkpoints
from spades_agents.arena.statistics import Estimate
from spades_agents.evaluation.match import STANDARD_RULES, Match, play_matches
from spades_agents.evaluation.ratings import PairwiseResult, fit_ratings
from spades_agents.protocol.client import DEFAULT_TIMEOUT_SECONDS
from spades_agents.registry import pin_agents
from spades_agents.spec import AgentSpec
from spades_env.errors import SpadesError
from spades_env.rules import Rules

MAX_AGENTS = 200


@dataclass(frozen=True)
class Tournament:
    """The match results of a tournament, and their aggregates. Intervals are 95%."""

    results: list[MatchResult]

    @property
    def rules(self) -> Rules:
        return self.results[0].rules

    @cached_property
    def names(self) -> list[str]:
        """The agent names, in order of entry."""
        names = (name for result in self.results for name in result.names.values())
        return list(dict.fromkeys(names))

    @property
    def anchor(self) -> str:
        """The agent whose rating is 0: `normal` if it plays, or else the last entered."""
        return "normal" if "normal" in self.names else self.names[-1]

    @cached_property
    def ratings(self) -> dict[str, Estimate]:
        """By agent name, best first, on the Elo scale. `cases` is the number of matches."""
        get_index = self.names.index
        pairwise_results = [
            PairwiseResult(
                get_index(result.names["agent"]),
                get_index(result.names["opponent"]),
                result.win_rate,
                result.effective_game_count,
            )
            for result in self.results
        ]
        ratings = fit_ratings(pairwise_results, get_index(self.anchor), self.rules.sides - 1)
        return dict(sorted(zip(self.names, ratings, strict=True), key=lambda item: -item[1].value))

    @cached_property
    def cross_table(self) -> dict[str, dict[str, Estimate]]:
        """`cross_table[agent][opponent]` is the agent's win rate."""
        table: dict[str, dict[str, Estimate]] = {name: {} for name in self.ratings}
        for result in self.results:
            agent, opponent = result.names.values()
            rate, low, high, game_count = table[agent][opponent] = result.wins
            if self.rules.sides == 2:
                table[opponent][agent] = Estimate(1 - rate, 1 - high, 1 - low, game_count)
        return table

    @cached_property
    def behaviour(self) -> dict[str, Behaviour]:
        """By agent name, over all its matches. Empty unless the matches collected behaviour."""
        totals: dict[str, Behaviour] = {}
        for result in self.results:
            for role, behaviour in result.behaviour.items():
                name = result.names[role]
                totals[name] = totals[name] + behaviour if name in totals else behaviour
        return totals

    @cached_property
    def checkpoints(self) -> dict[str, str]:
        """For each agent that is a run directory, the path of the checkpoint that played."""
        return collect_checkpoints(self.results)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `spades tournament --json` prints."""
        return {
            "anchor": self.anchor,
            "checkpoints": self.checkpoints,
            "ratings": {name: rating.to_json() for name, rating in self.ratings.items()},
            "cross_table": {
                name: {opponent: wins.to_json() for opponent, wins in row.items()}
                for name, row in self.cross_table.items()
            },
            "matches": [result.to_json() for result in self.results],
        }


def create_pairings(
    agents: Sequence[Agent | AgentSpec | str], rules: Rules, seed: int, **settings: Any
) -> list[Match]:
    """Create a match for each pair of agents. With three sides, one for each ordered pair.

    Args:
        agents: Agents, pinned specs or names.
        rules: The rules of every match.
        seed: Match `i` uses `seed + i`, because the ratings' intervals assume independent matches.
        **settings: Other fields of `Match`.

    Raises:
        SpadesError: If there are fewer than 2 or more than `MAX_AGENTS` agents, or a name repeats.
    """
    if isinstance(agents, str) or not 2 <= len(agents) <= MAX_AGENTS:
        raise SpadesError(f"a tournament needs from 2 to {MAX_AGENTS} agents")
    players = pin_agents(agents)
    names = [getattr(player, "name", player) for player in players]
    if len(set(names)) < len(names):
        raise SpadesError(f"{max(names, key=names.count)} is entered twice")
    pairs = combinations(players, 2) if rules.sides == 2 else permutations(players, 2)
    return [
        Match(agent, opponent, rules=rules, seed=seed + index, **settings)
        for index, (agent, opponent) in enumerate(pairs)
    ]


def play_tournament(
    agents: Sequence[Agent | str],
    *,
    rules: Rules = STANDARD_RULES,
    games: int = 200,
    seed: int = 0,
    max_hands: int = DEFAULT_MAX_HANDS,
    behaviour: bool = False,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    record: str | Path | None = None,
    workers: int | None = 1,
    progress: ProgressCallback = ignore_progress,
) -> Tournament:
    """Play a match between each pair of agents.

    >>> list(play_tournament(["random", "normal", "easy"], games=20).ratings)
    ['normal', 'easy', 'random']

    Args:
        agents: From 2 to 200 agents or agent names. The names must be distinct.
        games: The number of games in each match.
        seed: Match `i` uses `seed + i`.

    The other arguments, and the errors, are those of `play_match`.
    """
    matches = create_pairings(
        agents, rules, seed, games=games, max_hands=max_hands, behaviour=behaviour, timeout=timeout
    )
    results = play_matches(matches, record=record, workers=workers, progress=progress)
    return Tournament(list(results))
