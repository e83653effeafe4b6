"""Creates the vector environments, so that only the one with tensors imports torch."""

from typing import Any

from spades_env.envs.base_vector import Seed
from spades_env.envs.vector import SpadesVectorEnv
from spades_env.rules import Rules
from spades_env.view import View
from spades_env.view_reader import read_view


def vector_env(num_envs: int, *, device: Any = None, **settings: Any) -> SpadesVectorEnv:
    """Create a batch of games as a Gymnasium vector environment.

    Args:
        num_envs: The number of games, from 1 to 1,048,576.
        device: None for NumPy arrays. With "cuda", "cuda:N", "cpu" or a `torch.device`, the games
            run on that device, and every array is a torch tensor there.
        **settings: As for `spades_env.env`, without `render_mode`. `target`, `nil`, `blind_nil`,
            `bag_penalty` and the scoring and lead settings may each be a sequence with one value
            for each game.

    Raises:
        SpadesError: If an argument is invalid, or `device` is not available.
    """
    if device is None:
        return SpadesVectorEnv(num_envs, **settings)
    from spades_env.envs.tensor_vector import TensorVectorEnv

    return TensorVectorEnv(num_envs, device, **settings)


def sample_determinizations(
    view: View, num_envs: int, *, seed: Seed = None, **settings: Any
) -> SpadesVectorEnv:
    """Create a vector environment of games that fit `view`, already reset to its position.

    The hidden cards are sampled uniformly from all deals that the rules and `view` allow.

    Args:
        view: The view of the seat on turn. The games have its rules.
        num_envs: The number of games.
        seed: As for `reset`. In a list, equal seeds give equal games.
        **settings: `device`, `reward`, `episode` and `max_hands`, as for `vector_env`.

    Raises:
        SpadesError: If an argument is invalid.
    """
    rules = Rules.from_record(read_view(view)["table"]["rules"][0])
    envs = vector_env(num_envs, **rules.to_compact_dict() | settings)
    envs.reset(seed=seed, options={"view": view})
    return envs
