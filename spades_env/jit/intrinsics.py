"""Bit operations and records for compiled code. Python cannot call them directly."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic

from spades_env.jit.interpreter import assign_record, create_record

_UINT64_MASK = 2**64 - 1


def _define_intrinsic(python_function: Callable[..., Any]) -> Callable[[Any], Any]:
    """`numba.extending.intrinsic`, or `python_function` if the JIT is disabled."""
    return (lambda _: python_function) if numba.config.DISABLE_JIT else intrinsic


@_define_intrinsic(lambda bits: (int(bits) & _UINT64_MASK).bit_count())
def popcount(_context: Any, _bits: Any) -> Any:
    """Return the number of set bits."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@_define_intrinsic(lambda bits: int(bits & -bits).bit_length() - 1 if bits else 64)
def lsb(_context: Any, _bits: Any) -> Any:
    """Return the index of the least significant set bit, or 64 for 0."""

    def generate_code(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate_code


@_define_intrinsic(lambda bits: (int(bits) & _UINT64_MASK).bit_length() - 1)
def msb(_context: Any, _bits: Any) -> Any:
    """Return the index of the most significant set bit, or -1 for 0."""

    def generate_code(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.sub(args[0].type(63), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), generate_code


@_define_intrinsic(create_record)
def allocate_record(_context: Any, dtype: Any) -> Any:
    """Return an uninitialised record on the stack. It is valid until the caller returns."""

    def generate_code(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        pointer = cgutils.alloca_once(builder, context.get_data_type(signature.return_type))
        pointer.align = 8
        return pointer

    return dtype.dtype(dtype), generate_code


@_define_intrinsic(assign_record)
def copy_record(_context: Any, target: Any, source: Any) -> Any:
    """Overwrite one record with another of the same type."""

    def generate_code(context: Any, builder: Any, _: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, context.get_constant(types.intp, target.size), 1)

    return (types.void(target, source), generate_code) if target == source else None
