"""The output directory. It is written atomically, and replaces only an earlier export."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spades_agents.files import is_empty_directory, open_atomic_directory, write_atomic
from spades_agents.neural.model import MODEL_FILE_NAME
from spades_app.export.manifest import (
    MANIFEST_FILE,
    has_license_key,
    is_export_manifest,
    merge_manifests,
)
from spades_env.errors import SpadesError

LICENSE_FILE = "LICENSE"
# Every export has them. model.onnx is not required, since users move it or keep it out of Git.
_MODULE_FILES = ("index.js", "view.js", "metadata.js")


@contextmanager
def stage_directory(output_directory: Path) -> Iterator[Path]:
    """Yield a temporary directory whose files move to `output_directory` if the block succeeds.

    In an earlier export, files are replaced one by one and package.json is merged. The user's
    additions and licence are kept, and a web server never finds a missing or partial file.

    Raises:
        SpadesError: If `output_directory` is neither new, empty nor an earlier export, on entry or
            when the block ends, or if it cannot be written.
    """
    _validate_output_directory(output_directory)
    with open_atomic_directory(output_directory, last_name=MODEL_FILE_NAME) as temporary_path:
        yield temporary_path
        _validate_output_directory(output_directory)
        if (output_directory / MANIFEST_FILE).exists():
            _keep_user_edits(output_directory, temporary_path)


def _validate_output_directory(path: Path) -> None:
    if path.exists() and not is_empty_directory(path) and not _is_earlier_export(path):
        raise SpadesError(f"{path} exists and is not an earlier export: choose a new directory")


def _keep_user_edits(output_directory: Path, temporary_path: Path) -> None:
    """The licence file and key are added together or not at all, so that they cannot conflict."""
    existing_text = _read_manifest(output_directory)
    has_license = has_license_key(existing_text) or any(
        output_directory.glob("licen[cs]e*", case_sensitive=False)
    )
    if has_license:
        (temporary_path / LICENSE_FILE).unlink(missing_ok=True)
    merged_text = merge_manifests(
        existing_text, _read_manifest(temporary_path), keep_license=has_license
    )
    write_atomic(temporary_path / MANIFEST_FILE, merged_text.encode())


def _is_earlier_export(directory: Path) -> bool:
    has_modules = all((directory / name).is_file() for name in _MODULE_FILES)
    try:
        return has_modules and is_export_manifest(_read_manifest(directory))
    except OSError, ValueError:
        return False


def _read_manifest(directory: Path) -> str:
    return (directory / MANIFEST_FILE).read_text("utf-8-sig")
