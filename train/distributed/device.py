"""The hardware of one worker: its torch device and its precision."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from spades_env.engine.prng import draw_seed
from spades_env.errors import SpadesError
from spades_env.jit.launch import find_cuda_problem, require_cuda
from spades_train.config import Config

MAX_CUDA_BATCH_HANDS = 32_768  # A smaller GPU gets one hand for each megabyte.
MIN_ITERATION_COUNT = 64  # Limits that batch size under a budget in hands.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # Parameters of glibc's mallopt(3).


class Device:
    """Where and in which precision a worker computes.

    Args:
        config: Supplies `device` and `precision`.
        local_rank: Index of the worker on this machine, and so of its GPU.
        local_world_size: Number of workers on this machine.

    Attributes:
        torch_device: Holds the games, the samples and the networks.
        dtype: Precision of matrix products.
        chunk_size: Rows in one pass over a large batch: enough to fill a CPU's cache, or a GPU.

    Raises:
        SpadesError: If the machine has fewer GPUs than the workers need.
    """

    def __init__(self, config: Config, local_rank: int = 0, local_world_size: int = 1) -> None:
        self.torch_device, self.chunk_size = torch.device("cpu"), 1024
        if count_gpus(config, local_world_size):
            self.torch_device = torch.device("cuda", local_rank)
            self.chunk_size = 4 * _get_gpu_megabytes(local_rank)
        use_bfloat16 = config.precision == "bfloat16" or (
            config.precision == "auto" and _supports_bfloat16(self.torch_device)
        )
        self.dtype = torch.bfloat16 if use_bfloat16 else torch.float32

    def create_generator(self, rng: np.random.Generator) -> torch.Generator:
        """Return a generator on this device, seeded from `rng`."""
        return torch.Generator(self.torch_device).manual_seed(draw_seed(rng))

    def autocast(self) -> torch.autocast:
        """Return a context in which matrix products use `dtype`."""
        return torch.autocast(self.torch_device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    @contextmanager
    def configure_process(self) -> Iterator[None]:
        """Select this device, limit torch to one thread and flush denormals, within the block."""
        if platform.libc_ver()[0] == "glibc":
            # Keep the pages of freed tensors. Faulting them in again costs 10% of each step.
            for parameter in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
                ctypes.CDLL(None).mallopt(parameter, 1 << 30)
        previous_thread_count = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with torch.accelerator.device_index(self.torch_device.index):  # A no-op for the CPU.
                yield
        finally:
            torch.set_flush_denormal(False)  # The flag also applies to Python's floats.
            torch.set_num_threads(previous_thread_count)


def apply_device_defaults(config: Config) -> Config:
    """Unless `config` sets `batch_hands`, choose one that fills a GPU if the run will use one."""
    algorithm = config.algorithm
    if "batch_hands" in algorithm.model_fields_set or not count_gpus(config):
        return config
    batch_hands = min(_get_gpu_megabytes(0), MAX_CUDA_BATCH_HANDS)
    if config.budget.hands:
        batch_hands = min(config.budget.hands // MIN_ITERATION_COUNT, batch_hands)
    update = {"batch_hands": max(batch_hands, algorithm.batch_hands)}
    return config.model_copy(update={"algorithm": algorithm.model_copy(update=update)})


def count_gpus(config: Config, required_count: int = 1) -> int:
    """Return the number of this machine's GPUs, or 0 if `config.device` resolves to the CPU.

    Raises:
        SpadesError: If it resolves to CUDA, and there are fewer than `required_count`.
    """
    if config.device == "cpu":
        return 0
    if config.device == "cuda":
        require_cuda()
    elif find_cuda_problem():
        return 0
    if (gpu_count := torch.cuda.device_count()) < required_count:
        raise SpadesError(
            f"{required_count} workers on this machine need as many GPUs, and it has {gpu_count}"
        )
    return gpu_count


def _get_gpu_megabytes(index: int) -> int:
    return torch.cuda.get_device_properties(index).total_memory >> 20


def _supports_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
