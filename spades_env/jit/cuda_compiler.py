"""Compiles a kernel, and every `jit` function that it calls, with numba-cuda-mlir. Needs no GPU.

That compiler has its own dispatchers and intrinsics. So each function is rebuilt from the same
bytecode, over a copy of its globals in which those are replaced.
"""

import re
from collections.abc import Callable
from enum import EnumType
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from cuda.core import Program, ProgramOptions
from numba.core.dispatcher import Dispatcher
from numba_cuda_mlir import cuda
from numba_cuda_mlir._mlir.dialects import llvm
from numba_cuda_mlir._mlir.extras import types as mlir_types
from numba_cuda_mlir.extending import intrinsic
from numba_cuda_mlir.numba_cuda import types
from numba_cuda_mlir.numba_cuda.np.numpy_support import from_dtype

from spades_env.jit import intrinsics
from spades_env.jit.kernel import Kernel, get_parameter_types

_WORD_SIZE = 8


def compile_ptx(kernel: Kernel, capability: tuple[int, int]) -> str:
    """Return the PTX of `kernel`, for a compute `capability` such as (9, 0)."""
    signature = tuple(
        types.Array(from_dtype(dtype), ndim, "C") if ndim else from_dtype(dtype)
        for dtype, ndim in get_parameter_types(kernel)
    )
    ptx, _ = cuda.compile_ptx(_replace_globals(kernel), signature, cc=capability)
    # Lookup tables exceed the 64 kB of constant memory, which also serialises differing indices.
    return re.sub(r"\.const\b", ".global", ptx)


def assemble_cubin(ptx: str, capability: tuple[int, int]) -> bytes:
    """Return machine code. A driver that is older than the toolkit loads that, but not the PTX."""
    options = ProgramOptions(arch="sm_{}{}".format(*capability))
    return bytes(Program(ptx, "ptx", options).compile("cubin").code)


def _replace_globals(compiled: Any) -> Callable[..., Any]:
    function = compiled.__wrapped__
    names = function.__globals__.keys() & {*function.__code__.co_names, "__name__"}
    namespace = {name: _translate_value(function.__globals__[name]) for name in names}
    return FunctionType(function.__code__, namespace)


def _translate_value(value: Any) -> Any:
    if isinstance(value, EnumType):  # The compiler has no arithmetic on enum members.
        constants = ModuleType(value.__name__)
        vars(constants).update({member.name: member.value for member in list[Any](value)})
        return constants
    if not callable(value):
        return value
    if value in _REPLACEMENTS:
        return _REPLACEMENTS[value]
    return _create_device_function(value) if isinstance(value, Dispatcher) else value


@cache
def _create_device_function(compiled: Any) -> Any:
    return cuda.jit(_replace_globals(compiled), device=True, inline="never")


@cuda.jit(device=True, inline="always")
def _get_thread_range(stop: Any) -> Any:
    return range(np.int64(cuda.grid(1)), stop, np.int64(cuda.gridsize(1)))


@cuda.jit(device=True)
def _popcount(bits: Any) -> Any:
    return np.int64(cuda.popc(np.int64(bits)))


@cuda.jit(device=True)
def _lsb(bits: Any) -> Any:
    return 64 - np.int64(cuda.clz(~np.int64(bits) & (bits - 1)))


@cuda.jit(device=True)
def _msb(bits: Any) -> Any:
    return 63 - np.int64(cuda.clz(np.int64(bits)))


@intrinsic
def _allocate_record(_context: Any, dtype: Any) -> Any:
    def generate_code(builder: Any, target: Any, _args: Any, _kwargs: Any) -> None:
        builder.store_var(target, builder.alloca(mlir_types.i64(), dtype.dtype.size // _WORD_SIZE))

    return dtype.dtype(dtype), generate_code


@intrinsic
def _copy_record(_context: Any, target: Any, source: Any) -> Any:
    def generate_code(builder: Any, result: Any, args: Any, _kwargs: Any) -> None:
        pointer, word = llvm.PointerType.get(), mlir_types.i64()
        for index in range(target.size // _WORD_SIZE):
            destination, origin = (
                llvm.getelementptr(pointer, builder.load_var(arg), [], [index], word, None)
                for arg in args
            )
            llvm.store(llvm.load(word, origin), destination)
        builder.store_var(result, None)

    return types.void(target, source), generate_code


_REPLACEMENTS = {
    numba.prange: _get_thread_range,
    intrinsics.popcount: _popcount,
    intrinsics.lsb: _lsb,
    intrinsics.msb: _msb,
    intrinsics.allocate_record: _allocate_record,
    intrinsics.copy_record: _copy_record,
}
