"""The mistake test: an agent's error rate in targeted positions, for each kind of mistake."""

import numpy as np

from spades_agents.agent import Agent, request_legal_actions
from spades_agents.arena.duplicate import BATCH_SIZE, require_count
from spades_agents.arena.progress import ProgressCallback, ignore_progress
from spades_agents.arena.statistics import Estimate, compute_wilson_interval
from spades_agents.evaluation.match import STANDARD_RULES
from spades_agents.evaluation.positions import MISTAKE_KINDS, Positions, generate_positions
from spades_agents.protocol.client import DEFAULT_TIMEOUT_SECONDS
from spades_agents.registry import open_agents
from spades_agents.spec import AgentSpec
from spades_env.rules import Rules


def measure_mistake_rates(
    agent: Agent | AgentSpec | str,
    *,
    rules: Rules = STANDARD_RULES,
    positions: int = 1000,
    seed: int = 0,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    progress: ProgressCallback = ignore_progress,
) -> dict[str, Estimate]:
    """Estimate how often an agent makes each kind of mistake in positions that invite it.

    The positions do not depend on `agent`, so for one seed all agents get the same ones.

    Args:
        agent: The agent to test, or its name.
        rules: The rules of the positions.
        positions: The number of positions of each kind. A kind that `rules` make rare has fewer.
        seed: Determines the positions and every random choice.
        timeout: The most seconds that a `cmd:` bot may take for a reply.
        progress: Receives 1 after each kind.

    Returns:
        The error rate by kind, without the kinds that have no position under `rules`. A rate's
        `cases` is the number of positions.

    Raises:
        SpadesError: If an argument is invalid, or the agent fails.
    """
    require_count("positions", positions)
    rates = {}
    with open_agents([agent], rules, timeout) as (tested_agent,):
        for name, kind in MISTAKE_KINDS.items():
            sample = generate_positions(kind, rules, positions, seed)
            if case_count := len(sample.seeds):
                rate = _count_errors(tested_agent, sample) / case_count
                rates[name] = Estimate(rate, *compute_wilson_interval(rate, case_count), case_count)
            progress(1)
    return rates


def _count_errors(agent: Agent, positions: Positions) -> int:
    error_count = 0
    for start in range(0, len(positions.seeds), BATCH_SIZE):
        info_states, error_masks, seeds = (array[start : start + BATCH_SIZE] for array in positions)
        actions = request_legal_actions(agent, info_states, seeds)
        error_count += int(error_masks[np.arange(len(actions)), actions].sum())
    return error_count
