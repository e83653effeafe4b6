"""The CUDA path. Without a GPU, the kernels are compiled for one and emulated."""

import re

import pytest
import torch

from spades_env import PRESETS, SpadesError
from spades_env.envs.tensor_vector import TensorVectorEnv
from spades_env.jit.cuda_compiler import assemble_cubin
from spades_env.jit.kernel import KERNELS
from spades_train import cuda_check
from spades_train.config_file import load_config
from spades_train.distributed import device
from spades_train.run.directory import RunDirectory
from spades_train.run.resume import has_same_config, resolve_run
from tests.train.cuda_emulator import CAPABILITY, compile_kernel, emulate_launch
from tests.train.helpers import create_quick_trainer, get_saved_hand_count, run_training

CPU = torch.device("cpu")
FLAGS = "jokers deuce_high blind_nil_pass double_nil boston_wins ten_for_two_hundred"
HOUSE_RULES = dict.fromkeys(FLAGS.split(), True) | {
    "blind_nil": "always",
    "min_team_bid": 4,
    "target": 100,
    **{"nil_points": 50, "bag_limit": 3, "bag_penalty_points": 70, "losing_score": -150},
    **{"failed_nil_tricks": "ignored", "spade_lead": "any"},
}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def trace_workload(rules):
    """Return the outputs of every kernel."""
    trace = cuda_check.trace_games(load_config("quick", {"rules": rules}), CPU)
    envs, outputs = TensorVectorEnv(16, CPU, max_hands=2, **rules), []
    envs.reset(seed=1)
    for _ in range(200):
        observations, *results, _ = envs.step(envs.random_actions())
        outputs += [*observations.values(), *results, envs.state()]
    return trace | {"env": torch.cat([tensor.flatten() for tensor in outputs])}


@pytest.mark.slow
@pytest.mark.parametrize(
    "kernel",
    [  # Compiling all kernels takes minutes.
        pytest.param(kernel, marks=[pytest.mark.extended] * (kernel.__name__ != "start_games"))
        for kernel in KERNELS
    ],
    ids=lambda kernel: kernel.__name__,
)
def test_kernel_compiles_without_heap_allocation(kernel):
    ptx, _ = compile_kernel(kernel)
    assert len(re.findall(r"\.entry ", ptx)) == 1
    assert not re.search(r"\b(malloc|alloca)\b", ptx)  # As `x in (a, b)` does, and never frees.
    assert assemble_cubin(ptx, CAPABILITY).startswith(b"\x7fELF")


@pytest.mark.extended
@pytest.mark.parametrize("rules", [*({"preset": name} for name in PRESETS), HOUSE_RULES], ids=str)
def test_emulated_kernels_match_cpu(rules, monkeypatch):
    monkeypatch.setattr(cuda_check, "GAME_COUNT", 64)
    expected, launched = trace_workload(rules), set()

    def launch(kernel, arguments):
        launched.add(kernel)
        emulate_launch(kernel, arguments)

    monkeypatch.setattr("spades_env.jit.launch._launch_on_cpu", launch)
    torch.testing.assert_close(trace_workload(rules), expected)
    assert launched == set(KERNELS)


def test_start_up_check_detects_one_wrong_byte(monkeypatch):
    config, trace_games = load_config("quick"), cuda_check.trace_games
    cuda_check.check_kernels(config, CPU)
    traces = [trace_games(config, CPU) for _ in range(2)]
    traces[1]["observations"][-1, 7] ^= 1
    monkeypatch.setattr(cuda_check, "trace_games", lambda *_: traces.pop())
    with pytest.raises(SpadesError, match="the observations computed on cpu differ"):
        cuda_check.check_kernels(config, CPU)


@pytest.mark.parametrize(
    ("megabytes", "overrides", "expected"),
    [
        (0, {}, 768),
        (80_000, {}, 32_768),
        (8000, {}, 8000),
        (80_000, {"algorithm.batch_hands": 1024}, 1024),
        (80_000, {"budget.hands": 640_000}, 10_000),
        (80_000, {"budget.hands": 5000}, 768),
    ],
)
def test_default_batch_fills_gpu(megabytes, overrides, expected, monkeypatch, tmp_path):
    monkeypatch.setattr(device, "count_gpus", lambda _: min(megabytes, 1))
    monkeypatch.setattr(device, "_get_gpu_megabytes", lambda _: megabytes)
    directory = RunDirectory(tmp_path)
    config = resolve_run("quick", overrides, directory, resume=False).config
    assert config.algorithm.batch_hands == expected
    directory.write_config(config)
    assert has_same_config(directory, load_config("quick", overrides))


@needs_cuda
def test_training_on_cuda_learns():
    trainer = create_quick_trainer(device="cuda", budget__hands=30_000)
    trainer.check_kernels()
    while not trainer.is_finished:
        trainer.run_iteration()
    assert next(trainer.learner.policy.parameters()).is_cuda
    assert trainer.evaluate_policy()["win_rate/easy"][0] > 40


@needs_cuda
def test_run_resumes_on_other_device(tmp_path):
    overrides = {"workers": 1, "games.opponents.hard": 0.1, "games.opponents.noisy_past": 0.3}
    for index, name in enumerate(("cuda", "cpu", "cuda"), 1):
        settings = overrides | {"device": name, "budget.hands": 1024 * index}
        run_training(tmp_path, settings, resume=index > 1)
        assert get_saved_hand_count(tmp_path) == 1024 * index
