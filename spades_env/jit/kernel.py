"""Kernels: loops over independent games, which compile for the CPU and for CUDA.

A kernel loops with `numba.prange`. On the CPU that is an ordinary `range`, and on CUDA each index
gets a thread. Its first parameter has one item for each index, and its annotations give the types
of all parameters. It returns nothing, and neither it nor its callees may allocate an array.
"""

from collections.abc import Callable
from functools import cache
from inspect import unwrap
from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

import numpy as np

from spades_env.jit.decorators import jit

type Kernel = Callable[..., None]

# Each is a contiguous NumPy array, or a torch tensor that is passed through `launch_kernel`.
type Int8Vector = Annotated[Any, np.int8, 1]
type Int8Matrix = Annotated[Any, np.int8, 2]
type Int32Matrix = Annotated[Any, np.int32, 2]
type Int64Vector = Annotated[Any, np.int64, 1]
type FloatMatrix = Annotated[Any, np.float32, 2]

KERNELS: list[Kernel] = []
"""The kernels of all modules that have been imported."""


class ParameterType(NamedTuple):
    dtype: np.dtype
    ndim: int
    """0 for an `int` or a `float`."""


def kernel[Function: Kernel](function: Function) -> Function:
    """Like `jit`, and let `launch_kernel` run `function` on tensors of any device."""
    compiled = jit(function, _nrt=False)
    KERNELS.append(compiled)
    return compiled


@cache
def get_parameter_types(kernel: Kernel) -> tuple[ParameterType, ...]:
    """Return the types that the annotations of `kernel` declare."""
    hints = get_type_hints(unwrap(kernel), include_extras=True)
    return tuple(_parse_annotation(hint) for name, hint in hints.items() if name != "return")


def _parse_annotation(hint: Any) -> ParameterType:
    hint = getattr(hint, "__value__", hint)
    _, dtype, ndim = get_args(hint) or (None, hint, 0)
    return ParameterType(np.dtype(dtype), ndim)
