"""Runs a command's evaluations, with a progress display."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from spades_agents.evaluation import (
    Estimate,
    MatchResult,
    PredictionAccuracy,
    blunder_rate,
    measure_mistake_rates,
    measure_prediction_accuracy,
)
from spades_agents.evaluation.match import Match, play_matches
from spades_agents.evaluation.positions import MISTAKE_KINDS
from spades_agents.evaluation.runs import is_run_directory, select_run_checkpoints
from spades_agents.spec import AgentSpec
from spades_app.progress import ProgressDisplay
from spades_env.rules import Rules

MAX_HISTORY_CHECKPOINTS = 8
MAX_HISTORY_GAMES = 400


def run_matches(
    matches: list[Match],
    worker_count: int | None,
    record_path: Path | None = None,
    on_result: Callable[[MatchResult], None] | None = None,
    description: str = "Playing",
) -> list[MatchResult]:
    """Play `matches`, and return their results in order.

    Args:
        matches: The matches to play.
        worker_count: Worker processes. None selects up to one per core.
        record_path: The file to record the games in.
        on_result: Called when a match ends. It may print.
        description: The label of the progress display.

    Raises:
        SpadesError: If an agent fails, or `record_path` cannot be written.
    """
    results = []
    game_count = sum(match.deal_count * match.rules.sides for match in matches)
    with (
        ProgressDisplay(description, game_count) as display,
        closing(
            play_matches(
                matches, record=record_path, workers=worker_count, progress=display.advance
            )
        ) as result_iterator,
    ):
        for result in result_iterator:
            results.append(result)
            if on_result:
                with display.hide_bar():
                    on_result(result)
    return results


def pin_earlier_checkpoints(agent: AgentSpec) -> list[AgentSpec]:
    """If `agent` is a pinned run directory, a sample of its earlier checkpoints, oldest first."""
    if not is_run_directory(agent):
        return []
    return [
        checkpoint
        for checkpoint in select_run_checkpoints(agent, MAX_HISTORY_CHECKPOINTS)
        if checkpoint.read_snapshot().path.name < agent.read_snapshot().path.name
    ]


def play_history(
    checkpoints: list[AgentSpec], matches: list[Match], worker_count: int | None
) -> list[MatchResult]:
    """Play shortened `matches` with every one of `checkpoints` as the agent."""
    fast_matches = [match for match in matches if match.opponent.name != "hard"] or matches
    history = [
        replace(match, agent=checkpoint, games=min(match.games, MAX_HISTORY_GAMES), behaviour=False)
        for checkpoint in checkpoints
        for match in fast_matches
    ]
    return (
        run_matches(history, worker_count, description="Playing earlier checkpoints")
        if history
        else []
    )


def measure_blunder_rates(
    agents: list[AgentSpec], rules: Rules, hand_count: int, seed: int, timeout: float
) -> dict[AgentSpec, Estimate]:
    """Call `blunder_rate` for all `agents`, on the same hands."""
    with ProgressDisplay("Judging endgames", hand_count * len(agents)) as display:
        return {
            agent: blunder_rate(
                agent,
                rules=rules,
                hands=hand_count,
                seed=seed,
                timeout=timeout,
                progress=display.advance,
            )
            for agent in agents
        }


def run_mistake_test(
    agents: list[AgentSpec], rules: Rules, position_count: int, seed: int, timeout: float
) -> dict[AgentSpec, dict[str, Estimate]]:
    """Call `measure_mistake_rates` for all `agents`, on the same positions."""
    with ProgressDisplay("Testing positions", len(MISTAKE_KINDS) * len(agents)) as display:
        return {
            agent: measure_mistake_rates(
                agent,
                rules=rules,
                positions=position_count,
                seed=seed,
                timeout=timeout,
                progress=display.advance,
            )
            for agent in agents
        }


def run_prediction_test(
    agents: list[AgentSpec], rules: Rules, game_count: int, seed: int, max_hands: int
) -> dict[AgentSpec, PredictionAccuracy]:
    """Call `measure_prediction_accuracy` for all `agents`, on the same deals."""
    with ProgressDisplay("Testing predictions", game_count * len(agents)) as display:
        return {
            agent: measure_prediction_accuracy(
                agent,
                rules=rules,
                games=game_count,
                seed=seed,
                max_hands=max_hands,
                progress=display.advance,
            )
            for agent in agents
        }
