"""The vector environment on a torch device, against the NumPy one."""

import copy
import pickle

import numpy as np
import pytest
import torch

import spades_env
from spades_env import IllegalActionError, SpadesError
from spades_env.engine.dealing import start_games
from spades_env.jit.launch import launch_kernel
from tests.env.helpers import for_each_game

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
for_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])


def assert_same_arrays(tensors, arrays, device):
    if isinstance(arrays, np.ndarray):
        assert tensors.device.type == device
        np.testing.assert_array_equal(tensors.cpu().numpy(), arrays, strict=True)
    else:
        for key in arrays if isinstance(arrays, dict) else range(len(arrays)):
            assert_same_arrays(tensors[key], arrays[key], device)


@for_each_device
@for_each_game
def test_same_seed_gives_same_episodes_as_numpy(rule_settings, device):
    settings = rule_settings | {"max_hands": 2}
    expected, actual = (spades_env.vector_env(8, device=d, **settings) for d in (None, device))
    for seed in (3, 4):
        options = {"seed": seed, "options": {"dealer": 1}}
        assert_same_arrays(actual.reset(**options), expected.reset(**options), device)
        end_count = 0
        for _ in range(200):
            result = expected.step(expected.random_actions())
            assert_same_arrays(actual.step(actual.random_actions()), result, device)
            assert_same_arrays(actual.state(), expected.state(), device)
            end_count += (result[2] | result[3]).sum()
        assert end_count >= 8
        assert actual.views() == expected.views()
        assert actual.games.tobytes() == expected.games.tobytes()


@for_each_device
def test_rejected_actions_change_no_game(device):
    envs = spades_env.vector_env(5, device=device)
    with pytest.raises(SpadesError, match="reset"):
        envs.step([55] * 5)
    envs.reset(seed=0)
    before = envs.games.tobytes()
    for actions, message in [
        (torch.tensor([55, 55, 3, 55, 10**12]), r"game 2: action 3 \(5C\) is illegal"),
        ([55, 55, 55, 55, -1], "game 4: there is no action -1"),
        (torch.full((5,), 55.0), "5 integer actions, not torch.float32"),
        (torch.ones(5, dtype=torch.bool), "5 integer actions, not torch.bool"),
        (torch.full((5, 1), 55), r"5 integer actions, not torch.int64 \(5, 1\)"),
    ]:
        with pytest.raises(IllegalActionError, match=message):
            envs.step(actions)
    assert envs.games.tobytes() == before
    envs.step(torch.full((5, 2), 55, dtype=torch.int32)[:, 0])
    assert (envs.games["table"]["bids"] == 3).sum() == 5


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_copy_continues_independently(clone):
    envs = spades_env.vector_env(4, device="cpu")
    envs.reset(seed=0)
    other, before = clone(envs), envs.games.tobytes()
    other.step(other.random_actions())
    assert envs.games.tobytes() == before
    envs.step(envs.random_actions())
    assert envs.games.tobytes() == other.games.tobytes() != before


def test_cuda_is_refused_with_cause(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SpadesError, match="torch finds no CUDA device"):
        spades_env.vector_env(4, device="CUDA")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("spades_env.jit.launch.find_spec", lambda _: None)
    with pytest.raises(SpadesError, match="cuda extra"):
        spades_env.vector_env(4, device="cuda")


@pytest.mark.parametrize("device", ["gpu", "meta", "", 1.5])
def test_unknown_device_is_refused(device):
    with pytest.raises(SpadesError, match="device must be"):
        spades_env.vector_env(4, device=device)


@pytest.mark.parametrize(
    "seeds", [torch.zeros(2), torch.zeros(2, 1).long(), torch.zeros(4).long()[::2]]
)
def test_launch_refuses_tensor_of_other_type(seeds):
    games = torch.from_numpy(np.zeros((2, 432), np.uint8))
    with pytest.raises(TypeError, match="argument 1 of start_games"):
        launch_kernel(start_games, games, seeds)
