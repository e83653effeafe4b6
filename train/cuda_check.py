"""The start-up check of a CUDA run: the kernels must give the same games as on the CPU."""

from collections import defaultdict
from functools import partial

import numpy as np
import torch
from torch import Tensor

from spades_env.engine.prng import draw_seed
from spades_env.engine.state import NO_SEAT
from spades_env.errors import SpadesError
from spades_env.jit.launch import launch_kernel
from spades_env.observation import Layout
from spades_env.tensor_observer import TensorObserver
from spades_train.algorithms.equity_td import play_out_games
from spades_train.config import SELF, Config, MatchupConfig
from spades_train.models.afterstate import encode_afterstates
from spades_train.models.equity import encode_scores
from spades_train.rollout.candidates import sample_candidates
from spades_train.rollout.determinized_playouts import play_out_deals, sample_deals
from spades_train.rollout.game_batch import GameBatch
from spades_train.rollout.start_states import sample_bidding_states, sample_endgame_states
from spades_train.rollout.stepping import play_hands, write_teacher_actions

GAME_COUNT, HAND_COUNT, EPSILON = 256, 2, 0.2
_PLAYER_WEIGHTS = dict.fromkeys(("self", "random", "easy", "normal", "noisy_normal"), 1)


def check_kernels(config: Config, device: torch.device) -> None:
    """Play the same games on `device` and on the CPU, under the rules of `config`.

    Integers must be equal byte for byte. Floats may differ by rounding.

    Raises:
        SpadesError: If the results differ.
    """
    expected, actual = (trace_games(config, each) for each in (torch.device("cpu"), device))
    for name, tensor in expected.items():
        are_equal = (
            partial(torch.allclose, atol=1e-5) if tensor.is_floating_point() else torch.equal
        )
        if actual[name].shape != tensor.shape or not are_equal(actual[name], tensor):
            raise SpadesError(
                f"the {name} computed on {device} differ from the CPU's, so the GPU or its "
                "compiler is faulty. Use device=cpu"
            )


def trace_games(config: Config, device: torch.device) -> dict[str, Tensor]:
    """Return what the kernels write in a fixed workload, in the order of the first writes."""
    rules, rng, trace = config.rules, np.random.default_rng(0), defaultdict[str, list[Tensor]](list)
    matchups = MatchupConfig.parse({"partners": _PLAYER_WEIGHTS, "opponents": _PLAYER_WEIGHTS})
    batch = GameBatch(config.model_copy(update={"games": matchups}), GAME_COUNT, device)
    observer = TensorObserver(Layout(rules, config.network.all_rules), device)

    def record_tensors(**tensors: Tensor) -> None:
        for name, tensor in tensors.items():
            trace[name].append(tensor.to("cpu", copy=True))

    def select_actions(rows: Tensor) -> Tensor:
        observations, masks = observer.observe(games, rows, NO_SEAT)
        # Equal weights of exp(0), so that rounding cannot change an action.
        actions = sample_candidates((masks - 1) * 1e4, 1, draw_seed(rng)).actions
        record_tensors(games=games[rows], observations=observations, masks=masks, actions=actions)
        afterstates = encode_afterstates(rules, games, seating, rows, actions)
        deals = sample_deals(rules, games, 1, draw_seed(rng))
        playout_scores = play_out_deals(rules, games, deals, rows, actions)
        record_tensors(**afterstates._asdict(), determinizations=deals, scores=playout_scores[:, 0])
        return actions

    for _ in range(HAND_COUNT):
        games, seating = batch.deal_hands(rng), batch.get_seating()
        record_tensors(deals=games, starts=sample_bidding_states(games, GAME_COUNT, draw_seed(rng)))
        record_tensors(
            endgames=sample_endgame_states(games, GAME_COUNT, (2, 7), EPSILON, draw_seed(rng))
        )
        playouts, teacher_actions = games.clone(), games.new_empty(len(games), dtype=torch.int64)
        launch_kernel(write_teacher_actions, games, teacher_actions)
        launch_kernel(play_out_games, playouts)
        record_tensors(teacher_actions=teacher_actions, playouts=playouts)
        play_hands(games, seating, {SELF: select_actions}, EPSILON, rng)
        record_tensors(games=games, scores=encode_scores(games, rules))
        batch.record_results(games)
    return {name: torch.cat(tensors) for name, tensors in trace.items()}
