"""The distributions: an sdist of the committed tree, and the wheel that is built from it."""

import json
import os
import re
import subprocess
import sys
import tarfile
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import httpx2
import pytest
from packaging.requirements import Requirement

from tests import ROOT

PACKAGE_DIRECTORIES = {
    "spades_env": "spades_env",
    "agents": "spades_agents",
    "checkpoints": "spades_agents/checkpoints",
    "train": "spades_train",
    "configs": "spades_train/configs",
    "app": "spades_app",
}
LICENSE_TEXT = (ROOT / "LICENSE").read_bytes()


def run_pip(*arguments):
    command = [sys.executable, "-m", "pip", *map(str, arguments), "--quiet", "--no-deps"]
    subprocess.run(command, check=True)


def install_wheel(wheel_path, directory):
    """Install it without dependencies, in a new environment."""
    venv.create(directory / "venv")
    python, spades = (directory / "venv/bin" / name for name in ("python", "spades"))
    run_pip("--python", python, "install", "--no-compile", wheel_path)
    [site_packages] = (directory / "venv").glob("lib/*/site-packages")
    return python, spades, site_packages


def list_tracked_files(*directories):
    command = ["git", "ls-tree", "-r", "--name-only", "HEAD", *directories]
    return set(subprocess.check_output(command, cwd=ROOT, text=True).splitlines())


@pytest.fixture(scope="module")
def sdist_path(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("the distributions are compared with a Git checkout")
    directory = tmp_path_factory.mktemp("sdist")
    subprocess.run(["git", "archive", "-o", directory / "tree.tar", "HEAD"], cwd=ROOT, check=True)
    with tarfile.open(directory / "tree.tar") as archive:
        archive.extractall(directory / "tree")
    program = "from setuptools.build_meta import build_sdist; build_sdist('..')"
    subprocess.run([sys.executable, "-c", program], cwd=directory / "tree", check=True)
    return next(directory.glob("*.tar.gz"))


@pytest.fixture(scope="module")
def wheel_path(sdist_path):
    directory = sdist_path.parent
    run_pip("wheel", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", directory, sdist_path)
    return next(directory.glob("*.whl"))


def test_sdist_contains_every_tracked_file(sdist_path):
    with tarfile.open(sdist_path) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    generated = {"PKG-INFO", "setup.cfg", *(name for name in names if ".egg-info/" in name)}
    assert names - generated == list_tracked_files()


def test_wheel_contains_every_package_file(wheel_path):
    expected = {
        re.sub(r"^\w+", lambda match: PACKAGE_DIRECTORIES[match[0]], path)
        for path in list_tracked_files(*PACKAGE_DIRECTORIES)
    }
    with zipfile.ZipFile(wheel_path) as archive:
        assert {name for name in archive.namelist() if ".dist-info" not in name} == expected


def test_wheel_metadata_has_license(wheel_path):
    [metadata_directory] = zipfile.Path(wheel_path).glob("*.dist-info/")
    assert "\nLicense-Expression: MIT\n" in (metadata_directory / "METADATA").read_text("utf-8")
    assert (metadata_directory / "licenses/LICENSE").read_bytes() == LICENSE_TEXT


def test_citation_matches_project_metadata():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (ROOT / "CITATION.cff").read_text("utf-8").splitlines()
    assert {f"{key}: {project[key]}" for key in ("version", "license")} <= set(lines)


def test_core_group_repeats_requirements_of_the_project():
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert set(pyproject["dependency-groups"]["core"]) < set(pyproject["project"]["dependencies"])


@pytest.mark.slow
def test_environments_and_bots_run_with_only_the_core_group(wheel_path, tmp_path):
    """The new environment links to this one's copies of the group and its dependencies."""
    python, spades, site_packages = install_wheel(wheel_path, tmp_path)
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    pending = pyproject["dependency-groups"]["core"]
    while pending:
        requirement = Requirement(pending.pop())
        if not requirement.marker or requirement.marker.evaluate():
            package = distribution(requirement.name)
            pending += package.requires or []
            for name in {path.parts[0] for path in package.files} - {"..", "__pycache__"}:
                if not (site_packages / name).exists():
                    (site_packages / name).symlink_to(package.locate_file(name))

    def run_command(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    program = (
        "import spades_env; envs = spades_env.vector_env(2); envs.reset();"
        "envs.step(envs.random_actions()); spades_env.env().reset()"
    )
    assert run_command(python, "-c", program).stderr == ""
    output = run_command(spades, "eval", "normal", "random", "--games=4", "--json").stdout
    assert json.loads(output)["win_rate"] == 1
    errors = run_command(spades, "eval", "champion").stderr
    assert "without --no-deps" in errors and "Traceback" not in errors


@pytest.mark.extended
def test_commands_run_without_writing_to_site_packages(wheel_path, tmp_path):
    python, spades, site_packages = install_wheel(wheel_path, tmp_path)
    # Adds the dependencies but not the checkout, since .pth files are not read recursively.
    (site_packages / "dependencies.pth").write_text(str(Path(httpx2.__file__).parents[1]))

    def read_modification_times():
        return {path: path.stat().st_mtime_ns for path in site_packages.rglob("*")}

    expected_times = read_modification_times()
    (working_directory := tmp_path / "work").mkdir()
    # The compilation cache is keyed by source content, so it is shared with the checkout.
    variables = {"PYTHONDONTWRITEBYTECODE": "1", "XDG_DATA_HOME": str(tmp_path / "data")}
    options = {"cwd": working_directory, "env": os.environ | variables, "text": True}

    def run_command(*arguments):
        return subprocess.check_output(arguments, **options)

    program = "from importlib.util import find_spec; print(find_spec('spades_env').origin)"
    assert str(site_packages) in run_command(python, "-c", program)
    settings = ["budget.hands=192", "imitation.hands=64", "algorithm.batch_hands=64", "workers=1"]
    settings.append("rules.target=50")  # Shortens the games that calibrate the export.
    run_command(spades, "train", "quick", *(f"--set={setting}" for setting in settings))
    output = run_command(spades, "eval", "champion", "runs/quick", "--games", "20", "--json")
    assert json.loads(output)["win_rate"] > 0.8
    run_command(spades, "export", "runs/quick", "--out", "bot", "--games", "2")
    assert (working_directory / "bot/model.onnx").is_file()
    assert (working_directory / "bot/LICENSE").read_bytes() == LICENSE_TEXT
    command = [spades, "play", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            url = re.search(r"http://127\S+", server.stdout.readline())[0]
            assert "<html" in httpx2.get(url, trust_env=False, timeout=200).text
        finally:
            server.terminate()
    assert read_modification_times() == expected_times
