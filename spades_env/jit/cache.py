"""The disk cache of compiled code. A cache failure only causes a recompilation.

The location comes from Numba's locator hook. Numba has no hook for storage or loading, so
`enable_cache` sets private attributes for those; pyproject.toml caps Numba for that reason.
"""

import hashlib
import pickle
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np
from numba.core.caching import InTreeCacheLocator
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_dir

from spades_env.jit.source_digest import compute_source_digest

_CACHE_ROOT = Path(numba.config.CACHE_DIR or user_cache_dir("spades"))
_TOOLCHAIN = (numba.__version__, np.__version__, numba.config.BOUNDSCHECK, int(numba.config.OPT))
_CHECKSUM_SIZE = 4
_module_digests: dict[str, tuple[object, str | None]] = {}


class SourceLocator(InTreeCacheLocator):
    """Names a function's cache directory after all the source that the function can reach.

    Numba's own locators miss a change to a callee or a constant in another file.
    """

    def __init__(self, function: Callable[..., Any], source_path: str) -> None:
        super().__init__(function, source_path)
        self._digest = _get_module_digest(function.__module__)

    @classmethod
    def from_function(cls, function: Callable[..., Any], source_path: str) -> Self:
        return cls(function, source_path)

    def get_cache_path(self) -> str:
        return f"{_CACHE_ROOT}/{self._digest!s:.16}"

    def get_source_stamp(self) -> str | None:
        return self._digest

    def ensure_cache_path(self) -> None:
        """Left to `_ChecksummedStore.save`, where a failure is harmless."""


class _ChecksummedStore:
    """One file for each signature of a function. A damaged or partly written file is a miss.

    Numba's own store raises on those, and would link damaged machine code.
    """

    def __init__(self, path_prefix: str) -> None:
        self._path_prefix = path_prefix

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            contents = self._get_path(key).read_bytes()
            checksum, payload = contents[:_CHECKSUM_SIZE], contents[_CHECKSUM_SIZE:]
            if payload and checksum == _compute_checksum(payload):
                stored_key, data = pickle.loads(payload)
                return data if stored_key == key else None
        return None

    def save(self, key: Any, data: Any) -> None:
        path, payload = self._get_path(key), dumps((key, data))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_compute_checksum(payload) + payload)
        except OSError:
            with suppress(OSError):
                path.unlink()

    def flush(self) -> None:
        """Called by `recompile`. The path depends on the source, so no entry is outdated."""

    def _get_path(self, key: Any) -> Path:
        key_digest = hashlib.sha256(repr((key, _TOOLCHAIN)).encode()).hexdigest()
        return Path(f"{self._path_prefix}.{key_digest:.16}.nbc")


def enable_cache(dispatcher: Any) -> None:
    """Cache a dispatcher's code, unless `compute_source_digest` cannot identify its source."""
    if not _get_module_digest(dispatcher.py_func.__module__):
        return
    # The setting is global, and other libraries' functions must keep their own locators.
    previous_locators = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.{SourceLocator.__name__}"
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = previous_locators
    cache = dispatcher._cache

    def load_overload(signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy, a third of the start-up time.
        # Cached code needs only the runtime.
        rtsys.initialize(context)
        return cache._load_overload(signature, context)

    cache.load_overload = load_overload
    cache._cache_file = _ChecksummedStore(f"{cache.cache_path}/{cache._impl.filename_base}")


def load_or_compile[T](module_names: Sequence[str], key: Any, compile_code: Callable[[], T]) -> T:
    """Cache other compiled code under `key` and all the source that `module_names` can reach."""
    digests = [_get_module_digest(name) for name in module_names]
    if not all(digests):
        return compile_code()
    store, key = _ChecksummedStore(f"{_CACHE_ROOT}/{digests[0]!s:.16}/code"), (key, digests)
    if (code := store.load(key)) is None:
        store.save(key, code := compile_code())
    return code


def _get_module_digest(name: str) -> str | None:
    """Computed once for each import of a module. `importlib.reload` gives it a new spec."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if name not in _module_digests or spec is None or _module_digests[name][0] is not spec:
        _module_digests[name] = spec, compute_source_digest(name)
    return _module_digests[name][1]


def _compute_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_SIZE)
