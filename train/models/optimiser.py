"""Muon for hidden matrices, and Adam for all other parameters.

Adam is torch's functional form, because the optimiser classes import the compiler, at seconds and
170 MB per worker. torch's Muon needs bfloat16, which most CPUs emulate many times slower.
"""

from collections import defaultdict
from typing import cast

import torch
from torch import Tensor
from torch.optim.adam import adam

from spades_train.state import Tensors

BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-8
NS_COEFFICIENTS, NS_STEP_COUNT = (3.4445, -4.7750, 2.0315), 6


class Optimiser:
    """Updates one group of parameters with one learning rate.

    Args:
        parameters: The group, by name.
        hidden_matrices: The parameters that Muon updates. Others may be among them.
        weight_decay: Decoupled, and applied to `hidden_matrices` only.
        dtype: Precision of the Newton–Schulz iteration.

    Attributes:
        state: The step count and the moments, under the names that saves store.
    """

    def __init__(
        self,
        parameters: Tensors,
        hidden_matrices: set[Tensor],
        weight_decay: float,
        dtype: torch.dtype,
    ) -> None:
        self.parameters, self._hidden_matrices = parameters, hidden_matrices
        self._weight_decay, self._dtype = weight_decay, dtype
        self.state = {"steps": torch.tensor(0)}
        for name, parameter in parameters.items():
            for moment in (
                ("momentum",) if parameter in hidden_matrices else ("momentum", "squares")
            ):
                self.state[f"{moment}/{name}"] = torch.zeros_like(parameter)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""
        muon_parameters: Tensors = {}
        adam_parameters: Tensors = {}
        for name, parameter in self.parameters.items():
            is_hidden = parameter in self._hidden_matrices
            (muon_parameters if is_hidden else adam_parameters)[name] = parameter
        if muon_parameters:
            self._step_muon(muon_parameters, learning_rate)
        if adam_parameters:
            self._step_adam(adam_parameters, learning_rate)
        self.state["steps"] += 1
        for parameter in self.parameters.values():
            parameter.grad = None

    def _step_muon(self, parameters: Tensors, learning_rate: float) -> None:
        matrices = list(parameters.values())
        gradients = [cast(Tensor, matrix.grad) for matrix in matrices]
        momenta = [self.state[f"momentum/{name}"] for name in parameters]
        torch._foreach_lerp_(momenta, gradients, 1 - BETA1)
        torch._foreach_lerp_(gradients, momenta, BETA1)  # Nesterov momentum.
        torch._foreach_mul_(matrices, 1 - learning_rate * self._weight_decay)
        # A GPU is limited by kernel launches, and a CPU by arithmetic.
        directions = orthogonalize_matrices(gradients, self._dtype, pad=matrices[0].is_cuda)
        for matrix, direction in zip(matrices, directions, strict=True):
            rms_scale = 0.2 * max(matrix.shape) ** 0.5  # Matches the size of Adam's steps.
            matrix.sub_(direction, alpha=learning_rate * rms_scale)

    def _step_adam(self, parameters: Tensors, learning_rate: float) -> None:
        tensors = list(parameters.values())
        # `adam` takes a step count for each parameter, and increments these copies.
        step_counts = tensors[0].new_full([len(tensors)], int(self.state["steps"]))
        adam(
            params=tensors,
            grads=[cast(Tensor, tensor.grad) for tensor in tensors],
            exp_avgs=[self.state[f"momentum/{name}"] for name in parameters],
            exp_avg_sqs=[self.state[f"squares/{name}"] for name in parameters],
            max_exp_avg_sqs=[],
            state_steps=list(step_counts),
            fused=True,
            amsgrad=False,
            beta1=BETA1,
            beta2=BETA2,
            lr=learning_rate,
            weight_decay=0,
            eps=EPSILON,
            maximize=False,
        )


def orthogonalize_matrices(matrices: list[Tensor], dtype: torch.dtype, pad: bool) -> list[Tensor]:
    """Bring each matrix's singular values near 1, in one batch for each shape.

    Args:
        matrices: Of any shapes. A shape and its transpose share a batch.
        dtype: Precision of the iteration and of the results.
        pad: Whether all matrices with the same shorter side share a batch. The padding is zeros,
            which do not change the results.
    """
    wide = [matrix.T if len(matrix) > matrix.shape[1] else matrix for matrix in matrices]
    batches = defaultdict(list)
    for index, matrix in enumerate(wide):
        batches[len(matrix) if pad else matrix.shape].append(index)
    results = {}
    for indices in batches.values():
        shape = max(wide[index].shape for index in indices)
        batch = matrices[0].new_zeros(len(indices), *shape, dtype=dtype)
        for padded, index in zip(batch, indices, strict=True):
            padded[:, : wide[index].shape[1]] = wide[index]
        for padded, index in zip(_iterate_newton_schulz(batch), indices, strict=True):
            result = padded[:, : wide[index].shape[1]]
            results[index] = result if result.shape == matrices[index].shape else result.T
    return [results[index] for index in range(len(matrices))]


def _iterate_newton_schulz(batch: Tensor) -> Tensor:
    """Apply the quintic iteration to shape (batch, rows, columns), with rows <= columns."""
    a, b, c = NS_COEFFICIENTS
    batch = batch / batch.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(NS_STEP_COUNT):
        gram = batch @ batch.mT
        batch = batch.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), batch, beta=a)
    return batch
