"""The positions on which an export is checked."""

from contextlib import suppress
from itertools import product
from random import Random

import numpy as np

from spades_agents.agent import Agent
from spades_agents.arena.game_loop import Seeds, play_hands
from spades_agents.bots import BOTS
from spades_env.engine.dealing import create_games
from spades_env.errors import SpadesError
from spades_env.rules import BLIND_NIL_MODES, STANDARD_SETTINGS, Rules
from spades_train.rollout.rule_variants import sample_house_rules

_HOUSE_VARIANT_COUNT = 48


class _RecordingAgent(Agent):
    """Records its inputs. Plays as `normal`, with one action in six random to reach rare bids."""

    def __init__(self) -> None:
        self.batches: list[np.ndarray] = []

    def act(self, knowledge: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        self.batches.append(knowledge)
        random_actions = BOTS["random"]().act(knowledge, seeds)
        normal_actions = BOTS["normal"]().act(knowledge, seeds)
        return np.where(seeds % 6 == 0, random_actions, normal_actions)


def sample_positions(rules: Rules, all_rules: bool = False, hand_count: int = 3) -> np.ndarray:
    """Play seeded hands under every valid combination of the standard settings.

    Args:
        rules: Supplies the house rules.
        all_rules: Whether to add games with random house rules and scoring settings.
        hand_count: The most hands in a game.

    Returns:
        Shape (position_count,): the information state at every decision.
    """
    variants = []
    for values in product((250, 300, 500), (True, False), BLIND_NIL_MODES, (True, False)):
        with suppress(SpadesError):  # The house rules exclude this combination.
            variants.append(rules.replace(**dict(zip(STANDARD_SETTINGS, values, strict=True))))
    if all_rules:
        rng = Random(0)
        variants += [sample_house_rules(rules, rng) for _ in range(_HOUSE_VARIANT_COUNT)]
    rule_records = [variant.to_record() for variant in variants]
    seeds, agent = Seeds.derive(0, np.arange(len(rule_records))), _RecordingAgent()
    games = create_games(np.array(rule_records), seeds.deals)
    agent_indices = np.zeros((len(games), rules.players), np.int8)
    for _ in play_hands(games, [agent], agent_indices, seeds.choices, max_hands=hand_count):
        pass
    return np.concatenate(agent.batches, dtype=agent.batches[0].dtype)
