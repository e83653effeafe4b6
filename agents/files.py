"""Atomic file output. Every file that the toolkit stores is written through this module."""

import io
import os
import secrets
import shutil
from collections.abc import Buffer, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spades_env.errors import SpadesError

TEMPORARY_SUFFIX, _LOCK_SUFFIX = ".spades-partial", ".spades-lock"
# What a newly formatted file system, macOS's Finder and Windows's Explorer add to a directory.
_SYSTEM_NAMES = ("lost+found", ".DS_Store", "Thumbs.db", "desktop.ini")


class WriteError(SpadesError, OSError):
    """A file cannot be written. The message names its path and the cause."""


@contextmanager
def open_atomic(path: str | Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` if the block succeeds.

    After an exception, a crash or a full disk, `path` is unchanged. A device or a pipe is written
    directly. Temporary files that killed processes left in the same directory are deleted.

    Raises:
        WriteError: On entry if `path` is unwritable, or later if a write fails.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        with io.BufferedWriter(OutputFile(path, "w", path)) as file:
            yield file
        return
    target = path.resolve()
    remove_stale_files(target.parent)
    with _reserve_temporary_path(target.parent, path) as temporary_path:
        with io.BufferedWriter(OutputFile(temporary_path, "x", path)) as file:
            yield file
            file.flush()
            with _translate_os_errors(path):
                os.fsync(file.fileno())
        with _translate_os_errors(path):  # Windows renames only a closed file.
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)


def write_atomic(path: str | Path, content: bytes) -> None:
    """Replace `path` by `content`, with the guarantees of `open_atomic`."""
    with open_atomic(path) as file:
        file.write(content)


@contextmanager
def open_atomic_directory(path: Path, last_name: str = "") -> Iterator[Path]:
    """Yield a temporary directory whose files move into `path` if the block succeeds.

    Fill it with `write_atomic`. It is on the file system of `path`, even if that is a mount point,
    so every byte is on disk before the first file is renamed. Other files in `path` are kept.
    The file named `last_name` is renamed last.

    Raises:
        WriteError: As `open_atomic`. The message names the file's final path.
    """
    target = path.resolve()
    parent = next(directory for directory in (target, *target.parents) if directory.exists())
    for directory in {parent, target.parent}:
        remove_stale_files(directory)
    with _reserve_temporary_path(parent, path) as temporary_path:
        with _translate_os_errors(path):
            temporary_path.mkdir()
        try:
            yield temporary_path
        except WriteError as error:
            raise WriteError(str(error).replace(str(temporary_path), str(path))) from None
        with _translate_os_errors(path):
            if target.exists():
                files = sorted(temporary_path.iterdir(), key=lambda file: file.name == last_name)
                for file in files:
                    file.replace(target / file.name)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                temporary_path.rename(target)


def is_empty_directory(path: Path, *ignored_names: str) -> bool:
    """Ignores temporary files, and those that the operating system creates."""
    return path.is_dir() and all(
        entry.name in (*_SYSTEM_NAMES, *ignored_names) or _is_temporary(entry)
        for entry in path.iterdir()
    )


def remove_stale_files(directory: Path) -> None:
    """Delete the temporary files and directories in `directory` that no live process has locked."""
    for path in filter(_is_temporary, directory.glob(".*.spades-*")):
        with suppress(OSError), path.with_suffix(_LOCK_SUFFIX).open("ab") as lock_file:
            if _acquire_lock(lock_file, blocking=False):
                _remove_temporary_files(path, lock_file)


class OutputFile(io.FileIO):
    """An unbuffered file whose errors name `reported_path`. A failed `write(2)` names no file."""

    def __init__(self, path: Path, mode: str, reported_path: Path) -> None:
        self._reported_path = reported_path
        with _translate_os_errors(reported_path):
            super().__init__(path, mode)

    def write(self, data: Buffer, /) -> int:
        with _translate_os_errors(self._reported_path):
            return super().write(data)


@contextmanager
def _reserve_temporary_path(directory: Path, reported_path: Path) -> Iterator[Path]:
    """Yield an unused path, and delete it on exit.

    A file beside it is locked meanwhile. If this process dies, the released lock marks it as stale.
    """
    while True:
        path = directory / f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}"
        lock_file = OutputFile(path.with_suffix(_LOCK_SUFFIX), "x", reported_path)
        try:
            _acquire_lock(lock_file, blocking=True)
            if os.fstat(lock_file.fileno()).st_nlink:  # 0 if deleted as stale before the lock
                yield path
                return
        finally:
            _remove_temporary_files(path, lock_file)


def _is_temporary(path: Path) -> bool:
    return path.suffix in (TEMPORARY_SUFFIX, _LOCK_SUFFIX)


def _acquire_lock(file: BinaryIO, *, blocking: bool) -> bool:
    from filelock import lock_descriptor  # Imports asyncio, which most commands do not need.

    return lock_descriptor(file.fileno(), blocking=blocking)


def _remove_temporary_files(path: Path, lock_file: BinaryIO) -> None:
    """Delete the temporary path and the lock file with the stem of `path`, and close the latter."""
    shutil.rmtree(path.with_suffix(TEMPORARY_SUFFIX), ignore_errors=True)
    # The lock file is deleted while locked, or on Windows, which refuses that, once it is closed.
    for suffix in (TEMPORARY_SUFFIX, _LOCK_SUFFIX):
        with suppress(OSError):
            path.with_suffix(suffix).unlink()
    lock_file.close()
    with suppress(OSError):
        path.with_suffix(_LOCK_SUFFIX).unlink()


@contextmanager
def _translate_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from None
