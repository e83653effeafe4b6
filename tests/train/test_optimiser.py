"""The optimiser, against torch's optimiser classes and a singular value decomposition."""

import pytest
import torch

from spades_train.models.optimiser import Optimiser, orthogonalize_matrices


def measure_difference(shape, is_hidden, create_reference):
    """Return the relative difference between both optimisers' total updates after 10 steps."""
    torch.manual_seed(0)
    initial = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(initial.clone()) for _ in range(2))
    optimiser = Optimiser({"weight": ours}, {ours} if is_hidden else set(), 0.1, torch.float32)
    reference = create_reference([theirs])
    for _ in range(10):
        theirs.grad = torch.randn(shape)
        ours.grad = theirs.grad.clone()
        optimiser.step(0.01)
        reference.step()
        assert ours.grad is None
    return ((ours - theirs).norm() / (theirs - initial).norm()).item()


def test_other_parameters_follow_adam():
    def create_adam(parameters):
        return torch.optim.Adam(parameters, 0.01, (0.9, 0.99))

    assert measure_difference((6, 4), False, create_adam) < 1e-4


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_hidden_matrices_follow_muon(shape):
    def create_muon(parameters):
        options = {"momentum": 0.9, "ns_steps": 6, "adjust_lr_fn": "match_rms_adamw"}
        return torch.optim.Muon(parameters, 0.01, weight_decay=0.1, **options)

    assert measure_difference(shape, True, create_muon) < 0.03  # torch's iterates in bfloat16.


def test_orthogonalization_keeps_singular_vectors_and_evens_singular_values():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(6, 10), full_matrices=False)
    matrix = left @ torch.diag(torch.logspace(0, 1.5, 6)) @ right
    [result] = orthogonalize_matrices([matrix], torch.float32, pad=False)
    diagonal = left.T @ result @ right.T
    torch.testing.assert_close(diagonal, diagonal.diag().diag(), atol=1e-4, rtol=0)
    assert ((diagonal.diag() > 0.65) & (diagonal.diag() < 1.25)).all()


@pytest.mark.parametrize("pad", [False, True])
def test_batched_matrices_are_orthogonalized_independently(pad):
    torch.manual_seed(0)
    shapes = [(6, 10), (4, 6), (10, 6), (6, 6), (6, 10), (14, 6)]
    matrices = [10**index * torch.randn(shape) for index, shape in enumerate(shapes)]
    expected = [orthogonalize_matrices([matrix], torch.float32, False)[0] for matrix in matrices]
    actual = orthogonalize_matrices(matrices, torch.float32, pad)
    assert [result.shape for result in actual] == shapes
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=0)
