"""The cache of compiled code is used, survives faults, and never holds stale code."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests import ROOT

# Each imports a value that derives from `spades_demo.values.constants.STEP`, as `STEP`.
IMPORTS = {
    "absolute": "from spades_demo.values.constants import STEP",
    "relative": "from .values.constants import STEP",
    "dotted": "import spades_demo.values.constants\nSTEP = spades_demo.values.constants.STEP",
    "aliased": "import os, spades_demo.values.constants as c\nSTEP = c.STEP",
    "module": "from spades_demo.values import (\n\n    constants,\n)\nSTEP = constants.STEP",
    "package": "from . import values\nSTEP = values.constants.STEP",
    "indented": "try:\n    1 / 0\nexcept Exception:\n    from .values.constants import STEP",
    "local": "def get_step():\n    from .values.constants import STEP\n    return STEP\n"
    "STEP = get_step()",
    "reexported": "from spades_demo.exports import STEP",
    "star": "from spades_demo.values import *\nSTEP = constants.STEP",
}
FUNCTION = """
from spades_env.jit.decorators import jit
@jit
def compute(): return {}
"""
SOURCES = {
    "__init__": "",
    "values/__init__": "__all__ = ['constants']",
    "values/constants": "STEP = 1",
    "exports/__init__": "from ..values.constants import STEP",
    "callee": IMPORTS["absolute"] + FUNCTION.format("STEP"),
    "caller": "from spades_demo.callee import compute as inner" + FUNCTION.format("10 * inner()"),
} | {name: statement + FUNCTION.format("STEP") for name, statement in IMPORTS.items()}
PRINT_RESULTS = """
import importlib, sys
for name in sys.argv[1:]:
    compute = importlib.import_module(f"spades_demo.{name}").compute
    print(compute(), len(compute.stats.cache_hits))
"""


@pytest.fixture
def run_demo(tmp_path):
    """Call `compute` of each module in a new process. Return "result cache_hit_count" lines."""
    shutil.copytree(ROOT / "spades_env", tmp_path / "spades_env")
    (tmp_path / "spades_env/__init__.py").write_text("")  # Halves the import time.
    for name, source in SOURCES.items():
        path = tmp_path / f"spades_demo/{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)

    def run_demo(*module_names, cache="cache", setup=""):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-B", "-c", setup + PRINT_RESULTS, *module_names]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).splitlines()

    return run_demo


def test_edit_recompiles_with_every_form_of_import(run_demo, tmp_path):
    names = ["caller", *IMPORTS]
    assert run_demo(*names) == ["10 0"] + ["1 0"] * len(IMPORTS)
    (tmp_path / "spades_env/rules.py").write_text("# No demo module imports this one.")
    assert run_demo(*names) == ["10 1"] + ["1 1"] * len(IMPORTS)
    (tmp_path / "spades_demo/values/constants.py").write_text("STEP = 2")
    assert run_demo(*names) == ["20 0"] + ["2 0"] * len(IMPORTS)


def test_edit_after_import_does_not_cache_old_code_as_new(run_demo):
    setup = """
import pathlib, spades_env.jit.decorators, spades_demo.values.constants as constants
pathlib.Path(constants.__file__).write_text("STEP = 2")
"""
    assert run_demo("callee", setup=setup) == ["1 0"]
    assert run_demo("callee") == ["2 0"]


def test_reload_runs_new_code(run_demo):
    setup = """
import importlib, pathlib, spades_demo.callee as callee, spades_demo.values.constants as constants
callee.compute()
pathlib.Path(constants.__file__).write_text("STEP = 2")
importlib.reload(constants), importlib.reload(callee)
"""
    assert run_demo("callee", setup=setup) == ["2 0"]


def test_damaged_cache_files_are_replaced(run_demo, tmp_path):
    damage_functions = {
        "absolute": lambda data: b"",
        "relative": lambda data: data[: len(data) // 2],
        "aliased": lambda data: data.replace(b"\x7fELF", b"\0ELF"),  # Still a valid pickle.
    }
    run_demo(*damage_functions)
    for name, damage in damage_functions.items():
        for path in (tmp_path / "cache").rglob(f"{name}.*"):
            path.write_bytes(damage(path.read_bytes()))
    assert run_demo(*damage_functions) == ["1 0"] * 3
    assert run_demo(*damage_functions) == ["1 1"] * 3


def test_full_disk_runs_without_cache(run_demo, tmp_path):
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run_demo("caller", setup=setup) == ["10 0"]
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_unwritable_cache_does_not_fall_back_to_source_directory(run_demo, tmp_path):
    (tmp_path / "file").touch()
    assert run_demo("caller", cache="file/cache") == ["10 0"]
    assert not list(tmp_path.rglob("*.nb?"))


def test_all_compiled_code_uses_the_project_decorators():
    paths = [
        path
        for directory in ("spades_env", "agents", "train", "app")
        for path in (ROOT / directory).rglob("*.py")
        if re.search(r"\bnjit\b|numba\.jit\b|from numba import .*\bjit\b", path.read_text())
    ]
    assert paths == [ROOT / "spades_env/jit/decorators.py"]
