"""The export's self-check: onnxruntime's outputs must match torch's."""

import numpy as np

from spades_agents.neural.model import CHUNK_SIZE, LEVELS, ModelAgent, PolicyInputs, PolicyOutputs
from spades_agents.neural.policy import Policy
from spades_agents.neural.torch_agent import NetworkAgent
from spades_env.errors import SpadesError

TOLERANCE = 1e-3  # Applies to probabilities and outcomes.
# Below full strength the outputs do not show whether two moves were tied, so a few may differ.
MAX_WEAK_MISMATCH_RATE = 1e-3
_SINGLE_ROW_STRIDE = 251
_OUTCOME_STRIDE = 7


def check_export(policy: Policy, export: ModelAgent, positions: np.ndarray) -> None:
    """Compare `export` with `policy` on `positions`, at all levels and at other strengths.

    Single rows are checked too, since they skip either the bidder or the player.

    Raises:
        SpadesError: If an output differs by more than rounding error.
    """
    count = len(positions)
    inputs = export.build_inputs(positions, np.arange(count))
    inputs.level[:] = np.arange(count) % len(LEVELS)
    inputs.strength[::4] = np.linspace(0, 1, len(inputs.strength[::4]))
    chunks = [slice(start, start + CHUNK_SIZE) for start in range(0, count, CHUNK_SIZE)]
    single_rows = [slice(row, row + 1) for row in range(0, count, _SINGLE_ROW_STRIDE)]
    mismatch_count = weak_mismatch_count = 0
    for rows in chunks + single_rows:
        batch = PolicyInputs(*(array[rows] for array in inputs))
        mismatches, weak_mismatches = _find_mismatches(policy, batch, export.run_policy(batch))
        mismatch_count += mismatches.sum() + _count_outcome_mismatches(policy, export, batch)
        weak_mismatch_count += weak_mismatches.sum()
    if mismatch_count or weak_mismatch_count > MAX_WEAK_MISMATCH_RATE * count:
        raise SpadesError(
            f"the exported model differs from the checkpoint in "
            f"{mismatch_count + weak_mismatch_count} of {count} positions, so nothing was written"
        )


def _find_mismatches(
    policy: Policy, inputs: PolicyInputs, actual: PolicyOutputs
) -> tuple[np.ndarray, np.ndarray]:
    """Mask the rows that differ from torch's by more than rounding, and the weak rows that do."""
    expected = PolicyOutputs(*policy.run_on_arrays(*inputs))
    level_strengths = policy.strengths.numpy()[inputs.level]
    is_weak = np.where(inputs.strength < 0, level_strengths, inputs.strength) < 1
    second, first = np.sort(expected.probabilities)[:, -2:].T
    is_other_action = actual.action != expected.action
    differs = is_other_action & ~is_weak & (first - second > TOLERANCE * first)
    differs |= ~np.isclose(actual.probabilities, expected.probabilities, 0, TOLERANCE).all(1)
    return differs | (actual.stand_in != expected.stand_in).any(1), is_other_action & is_weak


def _count_outcome_mismatches(policy: Policy, export: ModelAgent, inputs: PolicyInputs) -> int:
    if not policy.network.predicts_outcomes:
        return 0
    arrays = inputs.observation[::_OUTCOME_STRIDE], inputs.mask[::_OUTCOME_STRIDE]
    expected = NetworkAgent(policy.network).run_outcome_head(*arrays)
    actual = export.run_outcome_head(*arrays)
    assert actual is not None and expected is not None
    return int((~np.isclose(actual, expected, TOLERANCE, TOLERANCE)).any((1, 2)).sum())
