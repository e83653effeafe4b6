"""A run's directory.

config.toml                       the resolved config
checkpoints/hands-N.safetensors   the policy alone
saves/hands-N.safetensors         the whole training state, which `--resume` reads
tensorboard/                      the log
metrics.jsonl                     the same log, as one JSON object per line
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomli_w
from filelock import FileLock, Timeout

from spades_agents.files import is_empty_directory, write_atomic
from spades_agents.neural.checkpoint import save_checkpoint
from spades_agents.neural.network import Network
from spades_agents.spec import format_path_name
from spades_env.errors import SpadesError
from spades_train.config import Config
from spades_train.state import TrainingState, read_state, write_state

KEPT_SAVE_COUNT = 2
LOCK_NAME = ".lock"


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_path, self.log_directory = path / "config.toml", path / "tensorboard"
        self.metrics_path = path / "metrics.jsonl"
        self._checkpoint_directory, self._save_directory = path / "checkpoints", path / "saves"

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Create and lock the directory. The kernel releases the lock if this process dies.

        Raises:
            SpadesError: If another process holds the lock.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK_NAME, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise SpadesError(f"another trainer is running in {self.path}") from None
        try:
            yield
        finally:
            lock.release()

    def is_empty(self) -> bool:
        return not self.path.exists() or is_empty_directory(self.path, LOCK_NAME)

    def format_fine_tune_options(self) -> str:
        """Return the options of `spades train` that start a new run from this one's weights."""
        return f"--out DIR --set start_from={format_path_name(self.path)}"

    def write_config(self, config: Config) -> None:
        write_atomic(self.config_path, tomli_w.dumps(config.to_document()).encode())

    def write_state(self, state: TrainingState, policy: Network) -> Path:
        """Write a save and a checkpoint, prune older ones, and return the checkpoint's path."""
        # The save is first, because a checkpoint can be rewritten from it, but not the reverse.
        write_state(_prepare_path(self._save_directory, state), state)
        self.write_checkpoint(state, policy)
        for path in _list_files(self._save_directory)[:-KEPT_SAVE_COUNT]:
            path.unlink()
        if interval := state.config.checkpoint_hands:
            self._prune_unaligned_checkpoints(interval)
        else:
            self._prune_checkpoints(state.config.keep_checkpoints)
        return self.get_checkpoint_path(state.progress.hand_count)

    def get_checkpoint_path(self, hand_count: int) -> Path:
        return self._checkpoint_directory / _format_file_name(hand_count)

    def write_checkpoint(self, state: TrainingState, policy: Network) -> None:
        save_checkpoint(
            _prepare_path(self._checkpoint_directory, state),
            policy,
            config=state.config.to_document(),
            hands=state.progress.hand_count,
            seconds=state.progress.seconds,
            core_seconds=state.progress.core_seconds,
        )

    def read_latest_state(self) -> TrainingState | None:
        """Return the newest readable save, or None if the run has written nothing yet.

        Raises:
            SpadesError: If the run has saves or checkpoints, but no readable save.
        """
        errors = []
        for path in reversed(_list_files(self._save_directory)):
            try:
                return read_state(path)
            except SpadesError as error:
                errors.append(error)
        if errors or _list_files(self._checkpoint_directory):
            cause = errors[0] if errors else f"{self._save_directory} holds no save"
            options = self.format_fine_tune_options()
            raise SpadesError(f"{cause}. To continue from the weights alone, use: {options}")
        return None

    def rename_files_after_step(self, hand_count: int) -> None:
        """Mark the files beyond the point at which the run resumes as `.abandoned`."""
        for directory in (self._checkpoint_directory, self._save_directory):
            for path in _list_files(directory):
                if _parse_hand_count(path) > hand_count:
                    path.replace(path.with_suffix(".abandoned"))

    def _prune_checkpoints(self, max_count: int) -> None:
        """Delete those with the closest neighbours, but never the first or the last two."""
        paths = _list_files(self._checkpoint_directory)
        while len(paths) > max_count:
            steps = [_parse_hand_count(path) for path in paths]
            gaps = {
                index: steps[index + 1] - steps[index - 1] for index in range(1, len(paths) - 2)
            }
            paths.pop(min(gaps, key=gaps.__getitem__)).unlink()

    def _prune_unaligned_checkpoints(self, interval: int) -> None:
        """Keep the newest, and the first at or after each multiple of `interval` hands."""
        previous_multiple = 0
        for path in _list_files(self._checkpoint_directory)[:-1]:
            if (multiple := _parse_hand_count(path) // interval) == previous_multiple:
                path.unlink()
            previous_multiple = multiple


def _list_files(directory: Path) -> list[Path]:
    """Return only names that the trainer writes, since it deletes and renames these files."""
    return sorted(directory.glob("hands-" + "[0-9]" * 13 + ".safetensors"))


def _prepare_path(directory: Path, state: TrainingState) -> Path:
    directory.mkdir(exist_ok=True)
    return directory / _format_file_name(state.progress.hand_count)


def _format_file_name(hand_count: int) -> str:
    return f"hands-{hand_count:013}.safetensors"


def _parse_hand_count(path: Path) -> int:
    return int(path.stem.removeprefix("hands-"))
