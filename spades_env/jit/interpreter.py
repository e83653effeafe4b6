"""Runs compiled functions as plain Python, with Numba's semantics, for `NUMBA_DISABLE_JIT=1`.

Compiled code reads record fields as attributes, and does its arithmetic in 64 bits. NumPy has no
such attributes, and its scalars keep their width: `1 << np.int8(40)` is 0. So inside a function
every record is a `_Record`, every array an `_Array`, and every scalar a Python number.
"""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any

import numpy as np

_inner_functions: dict[Callable[..., Any], Callable[..., Any]] = {}


def interpret(function: Any) -> Any:
    """Wrap `function` so that its callers pass and receive ordinary NumPy values."""
    namespace = _Namespace(function.__globals__)
    body = FunctionType(
        function.__code__, namespace, None, function.__defaults__, function.__closure__
    )

    def call_from_compiled(*args: Any, **kwargs: Any) -> Any:
        return _wrap(body(*args, **kwargs))

    @wraps(function)
    def call_from_python(*args: Any, **kwargs: Any) -> Any:
        with np.errstate(all="ignore"):  # Compiled arithmetic wraps around silently.
            kwargs = {name: _wrap(value) for name, value in kwargs.items()}
            return _unwrap(call_from_compiled(*map(_wrap, args), **kwargs))

    _inner_functions[call_from_python] = call_from_compiled
    return call_from_python


def create_record(dtype: np.dtype) -> _Record:
    return _Record(np.zeros(1, dtype)[0])


def assign_record(target: _Record, source: _Record) -> None:
    for name in target.numpy_record.dtype.names:
        target[name] = source[name]


class _Record:
    numpy_record: Any

    def __init__(self, record: np.void) -> None:
        vars(self)["numpy_record"] = record

    def __getitem__(self, name: str) -> Any:
        return _wrap(self.numpy_record[name])

    def __getattr__(self, name: str) -> Any:
        value = self[name]
        if isinstance(value, _Record | _Array):  # A view stays valid, so it can be memoized.
            vars(self)[name] = value
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        self.numpy_record[name] = _unwrap(value)

    __setattr__ = __setitem__


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return _wrap(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _unwrap(value))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return _wrap(array[()] if return_scalar else array)


class _NumPy:
    """The `numpy` module, with wrapped results. Types such as `np.uint64` are unchanged."""

    def __getattr__(self, name: str) -> Any:
        value = getattr(np, name)
        if not callable(value) or isinstance(value, type):
            return value
        return lambda *args, **kwargs: _wrap(value(*args, **kwargs))


class _Namespace(dict[str, Any]):
    """A module's globals, each wrapped on first use."""

    def __init__(self, module_globals: dict[str, Any]) -> None:
        super().__init__(__name__=module_globals["__name__"])
        self._module_globals = module_globals

    def __missing__(self, name: str) -> Any:
        value = self._module_globals[name]
        if isinstance(value, FunctionType):
            value = _inner_functions.get(value, value)
        self[name] = _NumPy() if value is np else _wrap(value)
        return self[name]


def _wrap(value: Any) -> Any:
    if isinstance(value, np.generic):
        return _Record(value) if isinstance(value, np.void) else value.item()
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    return _map_tuple(_wrap, value) if isinstance(value, tuple) else value


def _unwrap(value: Any) -> Any:
    if isinstance(value, _Record):
        return value.numpy_record
    if isinstance(value, _Array):
        return value.view(np.ndarray)
    return _map_tuple(_unwrap, value) if isinstance(value, tuple) else value


def _map_tuple(convert: Callable[[Any], Any], values: tuple[Any, ...]) -> tuple[Any, ...]:
    """A named tuple keeps its class."""
    return getattr(values, "_make", tuple)(map(convert, values))
