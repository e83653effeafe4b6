"""`py:` agents that record what a run asks of them."""

import numpy as np

from spades_agents.agent import Agent
from spades_agents.registry import load_agent
from spades_env.errors import SpadesError


class ProbeAgent(Agent):
    """Plays as `easy`, whose errors come from the seeds."""

    def __init__(self):
        self.bot, self.seats = load_agent("easy"), set()

    def act(self, knowledge, seeds):
        self.seats.update(knowledge["seat"].tolist())
        return self.bot.act(knowledge, seeds)


class IllegalAgent(Agent):
    def act(self, knowledge, seeds):
        return np.full(len(knowledge), 1000)


class FixedTargetAgent(ProbeAgent):
    def check(self, rules):
        if rules.target != 20:
            raise SpadesError("target must be 20")


partner, opponent = ProbeAgent(), ProbeAgent()
