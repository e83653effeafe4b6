"""Counter-based random numbers: pure functions of a seed, independent of batching."""

import numpy as np

from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit


@jit
def derive_seed(seed: int, index: int) -> int:
    """Return output `index` of the SplitMix64 stream `seed`, as 63 bits, for use as a seed."""
    # Through int64, since with the JIT disabled np.uint64 rejects a negative Python int.
    x = np.uint64(np.int64(seed)) + np.uint64(np.int64(index) + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@jit
def draw_integer(limit: int, seed: int, index: int) -> int:
    """Return an integer in `[0, limit)` from the top 32 bits of `derive_seed(seed, index)`."""
    return ((derive_seed(seed, index) >> 31) * limit) >> 32


def resolve_generator(seed: int | None, current_rng: np.random.Generator) -> np.random.Generator:
    """Return a new generator for `seed`, or `current_rng` if `seed` is None.

    Raises:
        SpadesError: If `seed` is not a non-negative integer.
    """
    if seed is None:
        return current_rng
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SpadesError(f"seed must be a non-negative integer, not {seed!r}")
    return np.random.default_rng(seed)


def draw_seeds(rng: np.random.Generator, size: int) -> np.ndarray:
    """Return `size` non-negative int64 seeds."""
    # The same numbers as `integers(2**63)`, without its overhead in each single-game step.
    return (rng.bit_generator.random_raw(size) >> 1).view(np.int64)


def draw_seed(rng: np.random.Generator) -> int:
    """Return one seed like those of `draw_seeds`."""
    return rng.bit_generator.random_raw() >> 1
