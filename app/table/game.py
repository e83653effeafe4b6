"""One game at the table. It can be rebuilt from its rules, seed and actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spades_agents.agent import Agent
from spades_env.engine.actions import ACTION_NAMES, Action, ActionName, parse_action
from spades_env.engine.dealing import create_games, deal_next_hand
from spades_env.engine.legality import describe_illegal_action, is_legal
from spades_env.engine.prng import derive_seed
from spades_env.engine.state import GameState, Phase, PublicState, Seat, Side
from spades_env.engine.transitions import apply_action
from spades_env.errors import IllegalActionError
from spades_env.knowledge import knowledge_of
from spades_env.rules import Rules

HUMAN_SEAT: Seat = 0
HUMAN_SIDE: Side = 0
_ACTION_SEED_STREAM = -3  # Distinct from the streams of the game's seed that deal the cards.


class ActionRequest(NamedTuple):
    """The arguments of `Agent.act` for the seat on turn, as a batch of one."""

    knowledge: np.ndarray
    seeds: np.ndarray

    def select_action(self, agent: Agent) -> Action:
        return int(agent.act(*self)[0])


class FinishedHand(NamedTuple):
    """The public state after scoring. The lists are indexed by side."""

    table: PublicState
    bags_before: list[int]
    points: list[int]


class TableGame:
    """A game and its history.

    Args:
        rules: The rules of the game.
        seed: Seeds the deals and the agents' random choices.
        hand_actions: Actions to replay, one sequence per hand.

    Raises:
        SpadesError: If an action in `hand_actions` is unknown or illegal.
    """

    def __init__(
        self, rules: Rules, seed: int, hand_actions: Sequence[Sequence[ActionName]] = ()
    ) -> None:
        self.rules, self.seed = rules, seed
        self.batch = create_games(rules.to_record(), np.array([seed]))
        self.hand_actions: list[list[ActionName]] = [[]]
        self.finished_hands: list[FinishedHand] = []
        self.human_decisions: list[tuple[ActionRequest, Action]] = []  # Of the current hand only.
        self.first_human_requests: list[ActionRequest] = []  # One for each hand.
        for hand_index, action_names in enumerate(hand_actions):
            if hand_index:
                self.deal_hand()
            for name in action_names:
                self.play_action(parse_action(name))

    @property
    def state(self) -> GameState:
        return self.batch[0]

    @property
    def table(self) -> PublicState:
        return self.state["table"]

    @property
    def turn(self) -> Seat | None:
        """The seat to act, or None once the hand is over."""
        return int(self.table["turn"]) if self.table["phase"] < Phase.HAND_OVER else None

    @property
    def hand_number(self) -> int:
        """The number of the current hand, from 1."""
        return len(self.hand_actions)

    @property
    def in_progress(self) -> bool:
        """Whether the human has acted and the game is not over."""
        has_acted = bool(self.finished_hands or self.human_decisions)
        return has_acted and int(self.table["phase"]) != Phase.GAME_OVER

    def create_action_request(self) -> ActionRequest:
        """The request's seed depends only on the position, so a hint and the review agree."""
        hand_seed = derive_seed(derive_seed(self.seed, _ACTION_SEED_STREAM), self.hand_number)
        action_seed = derive_seed(hand_seed, len(self.hand_actions[-1]))
        return ActionRequest(knowledge_of(self.batch), np.array([action_seed]))

    def play_action(self, action: Action) -> None:
        """Apply `action` for the seat on turn. Raises `IllegalActionError` if it is illegal."""
        hand = int(self.state["hands"][self.table["turn"]])
        if not is_legal(self.table, hand, action):
            raise IllegalActionError(describe_illegal_action(self.table, hand, action))
        if self.turn == HUMAN_SEAT:
            request = self.create_action_request()
            if not self.human_decisions:
                self.first_human_requests.append(request)
            self.human_decisions.append((request, action))
        bags_before = self.table["bags"].tolist()
        apply_action(self.state, action)
        self.hand_actions[-1].append(ACTION_NAMES[action])
        if self.turn is None:
            table, points = self.batch["table"].copy()[0], self.state["points"].tolist()
            self.finished_hands.append(FinishedHand(table, bags_before, points))

    def deal_hand(self) -> None:
        """Start the next hand. Raises `IllegalActionError` during a hand or after the game."""
        if self.table["phase"] != Phase.HAND_OVER:
            raise IllegalActionError("no new hand is due")
        deal_next_hand(self.state)
        self.hand_actions.append([])
        self.human_decisions = []
