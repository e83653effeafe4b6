"""The blunder test: an agent's rate of provable blunders on a fixed sample of positions."""

from functools import reduce
from operator import add

import numpy as np

from spades_agents.agent import Agent, request_legal_actions
from spades_agents.arena.behaviour.blunders import find_provable_blunder, has_two_way_choice
from spades_agents.arena.duplicate import BATCH_SIZE, require_count
from spades_agents.arena.game_loop import HAND_RECORD, Seeds, play_hands
from spades_agents.arena.progress import ProgressCallback, ignore_progress
from spades_agents.arena.statistics import ClusteredCounts, Estimate
from spades_agents.epsilon_random import EpsilonRandomAgent
from spades_agents.evaluation.match import STANDARD_RULES
from spades_agents.protocol.client import DEFAULT_TIMEOUT_SECONDS
from spades_agents.registry import open_agents
from spades_agents.spec import AgentSpec
from spades_env.engine.actions import card_to_action
from spades_env.engine.cards import NO_CARD
from spades_env.engine.dealing import create_games
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import INFORMATION_STATE, MAX_SEATS
from spades_env.engine.transitions import apply_action
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.knowledge import write_info_state
from spades_env.rules import Rules

RANDOM_CARD_PROBABILITY = 0.15


def blunder_rate(
    agent: Agent | AgentSpec | str,
    *,
    rules: Rules = STANDARD_RULES,
    hands: int = 100_000,
    seed: int = 0,
    reached_by: Agent | str = "builtin:normal",
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    progress: ProgressCallback = ignore_progress,
) -> Estimate:
    """Estimate how often an agent plays a provable blunder in positions that contain one.

    The positions do not depend on `agent`, so for one seed all agents get the same ones.

    Args:
        agent: The agent to test, or its name.
        rules: The rules of the hands.
        hands: The number of hands, each at a score of 0–0, that are searched for positions.
        seed: Determines the deals and every random choice.
        reached_by: Plays those hands in every seat, with 15% of its cards replaced by random ones.
        timeout: The most seconds that a `cmd:` bot may take for a reply.
        progress: Receives numbers of hands.

    Returns:
        The rate. Its `cases` is the number of positions.

    Raises:
        SpadesError: If an argument is invalid, an agent fails, or no position contains a blunder.
    """
    require_count("hands", hands)
    batch_counts = []
    with open_agents([agent, reached_by], rules, timeout) as (tested_agent, base_agent):
        sampling_agent = EpsilonRandomAgent(base_agent, RANDOM_CARD_PROBABILITY)
        for start in range(0, hands, BATCH_SIZE):
            seeds = Seeds.derive(seed, np.arange(start, min(start + BATCH_SIZE, hands)))
            batch_counts.append(_count_blunders(tested_agent, sampling_agent, rules, seeds))
            progress(len(seeds.deals))
    counts = reduce(add, batch_counts)
    if not counts["positions"]:
        raise SpadesError(f"none of {hands:,} hands offered a provable blunder")
    return counts.estimate_rate({"blunders": 1}, "positions")


def _count_blunders(
    tested_agent: Agent, sampling_agent: Agent, rules: Rules, seeds: Seeds
) -> ClusteredCounts:
    """Count the positions and the blunders in one batch. Each hand is a cluster."""
    games = create_games(rules.to_record(), seeds.deals)
    seating = np.zeros((len(games), rules.players), np.int8)
    hand_batches = play_hands(games, [sampling_agent], seating, seeds.choices, max_hands=1)
    hands = np.concatenate(list(hand_batches), dtype=HAND_RECORD)
    knowledge, labels = _find_blunder_positions(hands, seeds.choices)
    rows, blunders, choice_seeds = labels.T.copy()
    is_blunder = np.zeros(len(rows), bool)
    if len(rows):
        is_blunder = request_legal_actions(tested_agent, knowledge, choice_seeds) == blunders
    return ClusteredCounts.from_counts(
        {
            "positions": np.bincount(rows, minlength=len(games)),
            "blunders": np.bincount(rows[is_blunder], minlength=len(games)),
        }
    )


@jit
def _find_blunder_positions(hands: np.ndarray, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replay `hands` in place, and collect the positions that contain a provable blunder.

    Returns:
        The information states, shape (position_count,), and for each its game's row, the blunder's
        action and a seed, shape (position_count, 3).
    """
    knowledge = np.zeros(len(hands) * MAX_SEATS, INFORMATION_STATE)
    labels, count = np.zeros((len(knowledge), 3), np.int64), 0
    for index in range(len(hands)):
        hand = hands[index]
        game = hand.dealt
        for step in range(hand.length):
            if has_two_way_choice(game.table, game.hands[game.table.turn]):
                write_info_state(game, game.table.turn, knowledge[count])
                blunder = find_provable_blunder(knowledge[count])
                if blunder != NO_CARD:
                    labels[count, 0], labels[count, 1] = hand.row, card_to_action(blunder)
                    labels[count, 2] = derive_seed(seeds[hand.row], -1 - step)
                    count += 1
            apply_action(game, hand.actions[step])
    return knowledge[:count], labels[:count]
