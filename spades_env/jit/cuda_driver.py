"""Loads and launches the machine code of kernels through the CUDA driver.

numba-cuda-mlir's own launcher would compile in every process, or cache by one file's timestamp,
which misses a change to a callee in another file.
"""

import ctypes
import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from math import prod
from typing import Any

import torch
from cuda.bindings import driver
from numba.core.event import trigger_event

from spades_env.errors import SpadesError
from spades_env.jit.cache import load_or_compile
from spades_env.jit.kernel import Kernel, get_parameter_types

THREADS_PER_BLOCK = 64  # Small blocks spread a few thousand games over all multiprocessors.


def launch_on_cuda(kernel: Kernel, arguments: Sequence[Any]) -> None:
    """Enqueue `kernel` on torch's current stream, with a thread for each row of `arguments[0]`."""
    device, block_count = arguments[0].device, -(-len(arguments[0]) // THREADS_PER_BLOCK)
    values = list(flatten_arguments(kernel, arguments))
    parameters = tuple(value.value for value in values), tuple(map(type, values))
    with torch.cuda.device(device):
        function, stream = _load_function(kernel, device), torch.cuda.current_stream().cuda_stream
        shape = block_count, 1, 1, THREADS_PER_BLOCK, 1, 1
        _check(driver.cuLaunchKernel(function, *shape, 0, stream, parameters, 0))


def flatten_arguments(kernel: Kernel, arguments: Sequence[Any]) -> Iterator[Any]:
    """Yield the C values of a call. An array is an MLIR memref, which counts in elements."""
    for argument, (dtype, ndim) in zip(arguments, get_parameter_types(kernel), strict=True):
        if not ndim:
            yield ctypes.c_double(argument) if dtype.kind == "f" else ctypes.c_int64(argument)
            continue
        pointer, shape = argument.data_ptr(), argument.shape[:ndim]
        strides = (prod(shape[axis + 1 :]) for axis in range(ndim))
        yield from map(ctypes.c_int64, (pointer, pointer, 0, *shape, *strides))


def load_cubin(kernel: Kernel, capability: tuple[int, int]) -> tuple[bytes, str]:
    """Return the machine code of `kernel` and its symbol, from the disk cache if possible."""

    def compile_cubin() -> tuple[bytes, str]:
        with trigger_event("numba:compile"):  # A training budget excludes this time.
            from spades_env.jit.cuda_compiler import assemble_cubin, compile_ptx

            ptx = compile_ptx(kernel, capability)
            return assemble_cubin(ptx, capability), re.findall(r"\.entry (\S+?)\(", ptx)[0]

    key = kernel.__name__, capability, version("numba-cuda-mlir")
    return load_or_compile((kernel.__module__, __name__), key, compile_cubin)


@cache
def _load_function(kernel: Kernel, device: torch.device) -> Any:
    cubin, symbol = load_cubin(kernel, torch.cuda.get_device_capability(device))
    torch.cuda.synchronize()  # Makes the device's context current in this thread.
    module = _check(driver.cuModuleLoadData(cubin))
    return _check(driver.cuModuleGetFunction(module, symbol.encode()))


def _check(result: tuple[Any, ...]) -> Any:
    """Return the value of a driver call, or raise its error."""
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise SpadesError(f"the CUDA driver failed with {result[0].name}")
    return result[-1]
