"""The `jit` decorators, which all compiled code in the project uses."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import types

from spades_env.jit.cache import enable_cache
from spades_env.jit.interpreter import interpret


def jit[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile `function` with Numba on its first call, and cache the code on disk.

    With `NUMBA_DISABLE_JIT=1`, the function is interpreted instead. `options` go to `numba.njit`.
    """
    if numba.config.DISABLE_JIT:
        return interpret(function)
    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    enable_cache(dispatcher)
    # Otherwise Numba compiles a callee for each combination of int8, int64 and literal arguments.
    get_call_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kwargs: get_call_template(
        tuple(map(_widen_integer, args)), kwargs
    )
    return dispatcher


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit`, but inlined and without reference counting, for hot code that takes arrays.

    Neither `function` nor its callees may allocate an array.
    """
    return jit(function, forceinline=True, _nrt=False)


def _widen_integer(argument: types.Type) -> types.Type:
    return types.int64 if types.unliteral(argument) in types.signed_domain else argument
