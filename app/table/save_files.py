"""The directory of saved games. A server locks the file of the game that it has open."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from spades_agents.files import write_atomic
from spades_app.table.game import TableGame
from spades_app.table.saves import Seating, load_save
from spades_env.errors import SpadesError


def list_saves(directory: Path) -> dict[Path, float]:
    """The modification time of every save in `directory`, newest first."""
    modification_times = {}
    for path in directory.glob("game-*.json"):
        with suppress(FileNotFoundError):  # Another server may delete its save at any time.
            modification_times[path] = path.stat().st_mtime
    return dict(sorted(modification_times.items(), key=lambda item: item[1], reverse=True))


def get_save_id(path: Path) -> str:
    """An opaque identifier for the page, which never handles a path."""
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


class SaveLockedError(SpadesError):
    """Another server holds the lock of a save."""


class SaveFile:
    """The path of a save, locked against other servers until `close`.

    Raises:
        SaveLockedError: If another server holds the lock of `path`.
        SpadesError: If the lock file cannot be created.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise SaveLockedError("that game is open at another table") from None
        except OSError as error:
            raise SpadesError(f"cannot lock {path}: {error.strerror or error}") from None

    @classmethod
    def create(cls, directory: Path) -> Self:
        return cls(directory / f"game-{secrets.token_hex(4)}.json")

    def write(self, contents: bytes) -> None:
        write_atomic(self.path, contents)

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink(missing_ok=True)
            self.path.with_suffix(".lock").unlink()

    def close(self) -> None:
        self._lock.release()


def open_save(path: Path) -> tuple[SaveFile, TableGame, Seating]:
    """Lock a save and read it. After a `SpadesError` the lock is not held."""
    save_file = SaveFile(path)
    try:
        return save_file, *load_save(path)
    except (SpadesError, OSError) as error:
        save_file.close()
        raise SpadesError(f"The saved game {path} was left as it is: {error}") from None


def open_latest_save(
    directory: Path, required_rules: dict[str, Any], errors: list[str]
) -> tuple[SaveFile, TableGame, Seating] | None:
    """Open the newest unlocked save that has `required_rules`, if there is one.

    The error of every newer save that is unreadable is appended to `errors`.
    """
    for path in list_saves(directory):
        try:
            save_file, game, seating = open_save(path)
        except SaveLockedError:
            continue
        except SpadesError as error:
            errors.append(str(error))
            continue
        if required_rules.items() <= game.rules.model_dump().items():
            return save_file, game, seating
        save_file.close()
    return None


def list_unfinished_games(directory: Path) -> list[tuple[Path, float, TableGame]]:
    """The path, modification time and game of every unlocked save in progress, newest first."""
    games = []
    for path, modification_time in list_saves(directory).items():
        with suppress(SpadesError, OSError):
            game, _ = load_save(path)
            if game.in_progress:
                SaveFile(path).close()  # Only a probe: a starting server may need the lock.
                games.append((path, modification_time, game))
    return games
