"""The examples in the docstrings of every module."""

import doctest
import importlib
import pkgutil

import pytest


@pytest.mark.parametrize("name", ["spades_env", "spades_agents", "spades_train", "spades_app"])
def test_docstring_examples(name):
    package = importlib.import_module(name)
    submodules = pkgutil.walk_packages(package.__path__, f"{name}.")
    modules = [package, *(importlib.import_module(module.name) for module in submodules)]
    for module in modules:
        failure_count, example_count = doctest.testmod(module, verbose=False)
        assert failure_count == 0, module.__name__
        # doctest silently skips a docstring that it cannot reach, such as a nested function's.
        source_lines = module.__loader__.get_source(module.__name__).splitlines()
        prompt_count = sum(line.lstrip().startswith(">>> ") for line in source_lines)
        assert example_count == prompt_count, module.__name__
