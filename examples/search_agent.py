"""Determinized Monte Carlo search over the champion's policy and value, for games of two sides.

spades eval py:examples.search_agent:SearchAgent champion --games 10
"""

import numpy as np

import spades_env
from spades_agents.agent import Agent
from spades_agents.registry import load_agent
from spades_env.knowledge import knowledge_of
from spades_env.view import build_views


class SearchAgent(Agent):
    """Searches the cards that the policy gives `min_probability`, for `depth` cards ahead."""

    def __init__(self, sample_count=64, depth=8, min_probability=0.15):
        self.model = load_agent("champion")
        self.sample_count, self.depth, self.min_probability = sample_count, depth, min_probability

    def check(self, rules):
        if rules.players not in (2, 4):
            raise spades_env.SpadesError(f"the search needs two sides, not players={rules.players}")
        self.model.check(rules)

    def act(self, knowledge, seeds):
        probabilities = self.model.probabilities(knowledge)
        actions = probabilities.argmax(1)
        for row, view in enumerate(build_views(knowledge)):
            candidates = np.flatnonzero(probabilities[row] >= self.min_probability)
            if actions[row] in candidates and len(candidates) > 1 and None not in view["bids"]:
                values = self.evaluate_actions(view, candidates, int(seeds[row]))
                gains = values - values[candidates == actions[row]]
                # The policy's choice stands unless another is better by two standard errors.
                lower_bounds = gains.mean(1) - 2 * gains.std(1) / self.sample_count**0.5
                if lower_bounds.max() > 0:
                    actions[row] = candidates[lower_bounds.argmax()]
        return actions

    def evaluate_actions(self, view, candidates, seed):
        """Return the side's win probability, shape (candidate_count, sample_count)."""
        seeds = [*range(seed, seed + self.sample_count)] * len(candidates)  # The same deals.
        envs = spades_env.sample_determinizations(view, len(seeds), seed=seeds, reward="win")
        _, rewards, terminated, _, infos = envs.step(candidates.repeat(self.sample_count))
        cards_left = envs.rules.players * envs.rules.hand_size - len(view["plays"])
        for _ in range(min(self.depth, cards_left) - 1):  # Each seat acts on its own knowledge.
            actions = self.model.act(knowledge_of(envs.games), np.zeros(len(seeds), int))
            _, rewards, terminated, _, infos = envs.step(actions)
        values, running = (rewards[:, view["seat"]] + 1) / 2, np.flatnonzero(~terminated)
        if len(running):
            outcomes = self.model.predict_outcomes(knowledge_of(envs.games, running)).position
            is_own_side = (infos["seat"][running] - view["seat"]) % 2 == 0
            wins = outcomes.win_probability
            values[running] = np.where(is_own_side, wins, 1 - wins)
        return values.reshape(len(candidates), self.sample_count)
