"""Writing the output directory. Small stub files replace a real export."""

import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from spades_agents.files import write_atomic
from spades_app.export.directory import stage_directory
from spades_app.export.writer import TEMPLATE_DIRECTORY
from spades_env.errors import SpadesError

PACKAGE = json.loads((TEMPLATE_DIRECTORY / "package.json").read_text())
METADATA = {
    "version": 1,
    "rules": {"target": 500},
    "levels": {"easy": {}, "normal": {}, "hard": {}},
}
KILLED_EXPORT_PROGRAM = """
import os, pathlib, sys
from spades_app.export.directory import stage_directory
with stage_directory(pathlib.Path(sys.argv[1])) as temporary_path:
    (temporary_path / "model.onnx").write_bytes(b"partial")
    os.kill(os.getpid(), 9)
"""


def write_export(output_directory, model=b"new", metadata=METADATA):
    with stage_directory(output_directory) as temporary_path:
        for name in ("index.js", "view.js", "metadata.js", "LICENSE"):
            write_atomic(temporary_path / name, model[:3])
        write_atomic(
            temporary_path / "package.json", json.dumps(PACKAGE | {"spades": metadata}).encode()
        )
        write_atomic(temporary_path / "model.onnx", model)


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def output_directory(tmp_path):
    write_export(tmp_path / "bot", b"old")
    return tmp_path / "bot"


@pytest.mark.parametrize(
    "package",
    [
        {"spades": True},
        {"spades": {"version": 1, "rules": {"target": 250}}},
        {"spades": METADATA},
        ["spades"],
        "spades",
    ],
)
def test_user_project_with_spades_key_is_rejected(tmp_path, package):
    (tmp_path / "package.json").write_text(json.dumps(package))
    (tmp_path / "index.js").write_text("user code")
    expected = read_tree(tmp_path)
    with pytest.raises(SpadesError, match="not an earlier export"):
        write_export(tmp_path)
    assert read_tree(tmp_path) == expected


def test_export_keeps_user_edits_and_updates_its_own_keys(output_directory):
    edits = {
        "name": "@café/bot",
        "version": "3.1.4",
        "private": True,
        "scripts": {"test": "node test.js"},
        "exports": PACKAGE["exports"] | {"./extra": "./extra.js"},
    }
    version_1_keys = {
        "engines": {"node": ">=20.16", "npm": ">=10"},
        "dependencies": {"onnxruntime-web": "1.23.2", "lodash": "4"},
        "imports": {"#runtime": {"node": "onnxruntime-web", "default": "onnxruntime-web/wasm"}},
        "spades": METADATA,
    }
    package = PACKAGE | edits | version_1_keys
    del package["description"]
    (output_directory / "package.json").write_text("\ufeff" + json.dumps(package, indent="\t"))
    metadata = METADATA | {"rules": {"players": 3}}
    write_export(output_directory, metadata=metadata)
    expected = package | {
        "engines": PACKAGE["engines"] | {"npm": ">=10"},
        "dependencies": {"lodash": "4"},
        "spades": metadata,
    }
    del expected["imports"]
    expected_text = json.dumps(expected, indent="\t", ensure_ascii=False) + "\n"
    assert (output_directory / "package.json").read_text() == expected_text


def test_export_replaces_one_whose_model_was_deleted(output_directory):
    (output_directory / "model.onnx").unlink()
    write_export(output_directory)
    assert (output_directory / "model.onnx").read_bytes() == b"new"


def test_export_to_mount_point_copies_no_file(output_directory, monkeypatch):
    """A full disk would truncate a copy across file systems."""

    def rename_within_mount(source, target, rename=os.rename):
        if Path(source).is_relative_to(output_directory) != Path(target).is_relative_to(
            output_directory
        ):
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename_within_mount)
    monkeypatch.setattr(os, "replace", rename_within_mount)
    monkeypatch.setattr(shutil, "copyfile", lambda *_, **__: pytest.fail("copied a file"))
    write_export(output_directory)
    assert (output_directory / "model.onnx").read_bytes() == b"new"


def test_new_file_system_counts_as_empty(tmp_path):
    (tmp_path / "lost+found").mkdir()
    write_export(tmp_path)
    assert (tmp_path / "model.onnx").read_bytes() == b"new"


@pytest.mark.parametrize("name", ["bot", "new/bot"])
def test_failed_write_names_path_and_changes_nothing(output_directory, tmp_path, name):
    expected = read_tree(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(SpadesError) as error:
            write_export(tmp_path / name, bytes(2_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(error.value) == f"cannot write {tmp_path / name}/model.onnx: File too large"
    assert read_tree(tmp_path) == expected


@pytest.mark.parametrize("exists", [False, True], ids=["new directory", "empty directory"])
def test_next_export_removes_files_of_killed_export(tmp_path, exists):
    output_directory = tmp_path / "bot"
    if exists:
        output_directory.mkdir()
    result = subprocess.run([sys.executable, "-c", KILLED_EXPORT_PROGRAM, output_directory])
    assert result.returncode == -signal.SIGKILL
    assert b"partial" in read_tree(tmp_path).values()
    write_export(output_directory)
    assert not list(tmp_path.rglob(".*"))


def test_concurrent_export_keeps_other_temporary_directory(output_directory):
    with stage_directory(output_directory) as temporary_path:
        shutil.copy(output_directory / "package.json", temporary_path)
        write_atomic(temporary_path / "model.onnx", b"last")
        write_export(output_directory)
    assert (output_directory / "model.onnx").read_bytes() == b"last"


def export_over_license(output_directory, license_key, license_files):
    """Export over an earlier export that has this licence, and return the resulting one."""
    package = {key: value for key, value in PACKAGE.items() if key != "license"}
    package |= {"spades": METADATA} | ({"license": license_key} if license_key else {})
    (output_directory / "package.json").write_text(json.dumps(package))
    (output_directory / "LICENSE").unlink()
    for name, text in license_files.items():
        (output_directory / name).write_text(text)
    write_export(output_directory)
    files = {
        path.name: path.read_text() for path in output_directory.glob("lic*", case_sensitive=False)
    }
    return json.loads((output_directory / "package.json").read_text()).get("license"), files


def test_export_adds_missing_license(output_directory):
    assert export_over_license(output_directory, None, {}) == ("MIT", {"LICENSE": "new"})


@pytest.mark.parametrize(
    ("key", "files"),
    [
        ("UNLICENSED", {}),
        ("MIT", {"LICENSE": "edited"}),
        (None, {"LICENSE": "custom"}),
        (None, {"Licence.md": "custom"}),
    ],
)
def test_export_keeps_user_license(output_directory, key, files):
    assert export_over_license(output_directory, key, files) == (key, files)
