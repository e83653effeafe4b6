import signal
import subprocess
import sys

import pytest

from spades_agents.files import is_empty_directory, open_atomic, write_atomic

WRITE_PAST_LIMIT = """
import resource, sys
from spades_agents.files import write_atomic
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_atomic(sys.argv[1], bytes(int(sys.argv[2])))
"""
KILL_WHILE_WRITING = """
import os, sys
from spades_agents.files import open_atomic
with open_atomic(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "output").write_bytes(b"old")
    return tmp_path / "output"


def run_script(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("size", [2_000, 2_000_000], ids=["on flush", "on write"])
def test_failed_write_names_path_and_keeps_old_content(path, size):
    assert f"cannot write {path}: File too large" in run_script(WRITE_PAST_LIMIT, path, size).stderr
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_next_write_removes_file_of_killed_process(path):
    assert run_script(KILL_WHILE_WRITING, path).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    assert len(list(path.parent.iterdir())) > 1
    write_atomic(path, b"new")
    assert list(path.parent.iterdir()) == [path]


def test_concurrent_write_keeps_live_temporary_file(path):
    with open_atomic(path) as file:
        file.write(b"new")
        write_atomic(path.with_name("other"), b"other")
    assert path.read_bytes() == b"new"


def test_directory_with_only_system_and_temporary_files_is_empty(tmp_path):
    (tmp_path / ".DS_Store").touch()
    with open_atomic(tmp_path / "output"):
        assert is_empty_directory(tmp_path)
    assert not is_empty_directory(tmp_path)


def test_write_follows_symlink_and_keeps_mode(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    write_atomic(link, b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
