"""Decisions that offer a mistake, from hands that an ε-random `normal` plays on the host.

Such a hand costs a hundredth of one of self-play, and its labels have no noise.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spades_agents.arena.behaviour.blunders import find_provable_blunder, has_two_way_choice
from spades_agents.arena.behaviour.mistakes import is_mistake, may_trump_partners_winner
from spades_agents.bots.playout import choose_playout_action
from spades_agents.epsilon_random import sample_random_card
from spades_agents.neural.features import Features
from spades_env.engine.actions import NIL, NO_ACTION, card_to_action
from spades_env.engine.cards import NO_CARD
from spades_env.engine.dealing import deal_stock, shuffle_stock
from spades_env.engine.legality import write_mask
from spades_env.engine.prng import derive_seed, draw_seed
from spades_env.engine.state import GAME_STATE, INFORMATION_STATE, GameState, Phase
from spades_env.engine.transitions import apply_action
from spades_env.jit.decorators import jit
from spades_env.jit.intrinsics import allocate_record, copy_record
from spades_env.jit.launch import from_records, to_records
from spades_env.knowledge import write_info_state
from spades_train.config import Config
from spades_train.models.learner import Learner
from spades_train.rollout.buffer import concatenate_rows
from spades_train.rollout.start_states import sample_bidding_states

MAX_STATES_PER_HAND = 4
FULL_INCLUSION_LOSS = 0.03  # A decision with a lower loss is kept with a proportional probability.


class MistakeBatch(NamedTuple):
    """A sample of decisions, weighted so that its loss estimates the mean loss per hand."""

    features: Features
    mistakes: Tensor  # (rows, action_count), bool
    weights: Tensor  # (rows,)


def compute_mistake_losses(log_policy: Tensor, mistakes: Tensor) -> Tensor:
    """Return −log P(no mistake) for each row, given that it bids no Nil that is no mistake.

    Otherwise Nil would be the nearest escape from a wrong number, and gain on every hand.
    """
    is_nil = torch.arange(mistakes.shape[1], device=mistakes.device) == NIL
    log_policy = log_policy.masked_fill(is_nil & ~mistakes, -torch.inf)
    return log_policy.logsumexp(1) - log_policy.masked_fill(mistakes, -torch.inf).logsumexp(1)


def start_mistake_search(
    games: Tensor, config: Config, action_count: int, rng: np.random.Generator
) -> Future[tuple[Tensor, Tensor]]:
    """Call `find_mistake_states`. For `games` on a GPU, it runs while the caller continues."""
    settings = config.algorithm.mistake_hands, config.games.random_action_probability, action_count
    executor = ThreadPoolExecutor(1)
    search = executor.submit(find_mistake_states, games.cpu(), *settings, *rng.spawn(1))
    executor.shutdown(wait=games.is_cpu)  # A worker on the CPU has only one core.
    return search


@torch.no_grad()
def sample_mistake_batch(
    learner: Learner, found: tuple[Tensor, Tensor], hand_count: int, rng: np.random.Generator
) -> MistakeBatch:
    """Of the decisions `found` in `hand_count` hands, keep those in which the policy may err."""
    states, mistakes = (tensor.to(learner.device.torch_device) for tensor in found)
    chunks = torch.arange(len(states), device=states.device).split(learner.device.chunk_size)
    parts = [learner.compute_features(states, rows) for rows in chunks]
    log_policy = torch.cat([learner.compute_logits(part) for part in parts]).log_softmax(1)
    probabilities = compute_mistake_losses(log_policy, mistakes) / FULL_INCLUSION_LOSS
    uniforms = torch.from_numpy(rng.random(len(states), np.float32)).to(states.device)
    rows = (uniforms < probabilities).nonzero()[:, 0]
    weights = 1 / (probabilities[rows].clamp(max=1) * hand_count)
    return MistakeBatch(concatenate_rows(parts).select_rows(rows), mistakes[rows], weights)


def find_mistake_states(
    games: Tensor, hand_count: int, epsilon: float, action_count: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Search the bids of `hand_count` exploring starts, and the cards of as many ordinary deals.

    Returns:
        `GAME_STATE` records, and for each the mask of its mistakes. All tensors are on the CPU.
    """
    starts = to_records(sample_bidding_states(games, hand_count, draw_seed(rng)), GAME_STATE)
    hands = to_records(games[rng.integers(len(games), size=hand_count)], GAME_STATE)
    states = np.zeros(MAX_STATES_PER_HAND * hand_count, GAME_STATE)
    masks = np.zeros((len(states), action_count), np.int8)
    count = _search_hands(starts, hands, epsilon, draw_seed(rng), states, masks)
    return from_records(states[:count], games.device), torch.from_numpy(masks[:count]).bool()


@partial(jit, nogil=True)
def _search_hands(
    starts: np.ndarray,
    hands: np.ndarray,
    epsilon: float,
    seed: int,
    states: np.ndarray,
    masks: np.ndarray,
) -> int:
    """Play `starts` and new deals of `hands` in place. Returns the number of `states` written."""
    count = 0
    for row in range(2 * len(hands)):
        game, phase = hands[row // 2], Phase.PLAYING
        if row % 2:
            game, phase = starts[row // 2], Phase.BIDDING
        else:
            game.seed = derive_seed(seed, row)
            shuffle_stock(game)
            deal_stock(game)
        table = game.table
        while table.phase <= phase and count < len(states):
            if table.phase == phase and _write_mistakes(game, masks[count]):
                copy_record(states[count], game)
                count += 1
            card_seed = derive_seed(game.seed, -1 - table.play_count)
            action = sample_random_card(table, game.hands[table.turn], epsilon, card_seed)
            apply_action(game, choose_playout_action(game) if action == NO_ACTION else action)
    return count


@jit
def _write_mistakes(game: GameState, mask: np.ndarray) -> bool:
    """Set the mistakes in `mask`, which must be zeros, if there are some and another action."""
    table, hand = game.table, game.hands[game.table.turn]
    if has_two_way_choice(table, hand):
        info_state = allocate_record(INFORMATION_STATE)
        write_info_state(game, table.turn, info_state)
        blunder = find_provable_blunder(info_state)
        if blunder != NO_CARD:
            mask[card_to_action(blunder)] = 1
            return True
        if may_trump_partners_winner(table, hand):  # So late, that is often the only good move.
            return False
    write_mask(table, hand, mask)
    legal_count = mistake_count = 0
    for action in range(len(mask)):
        if mask[action]:
            mask[action] = is_mistake(table, hand, action)
            legal_count, mistake_count = legal_count + 1, mistake_count + mask[action]
    if mistake_count == legal_count:
        mask[:] = 0
    return 0 < mistake_count < legal_count
