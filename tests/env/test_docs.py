"""The examples in the environment and bot pages run, and the layout tables match the code."""

import json
import re

import pytest

from spades_env import PRESETS, Layout, Rules
from spades_env.view import build_views
from spades_env.view_reader import read_view
from tests import ROOT

DOCS = ROOT / "docs"


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["environment.md", "ecosystem.md", "search.md", "bots.md"])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = find_code_blocks(page, "python")
    assert examples
    exec("\n".join(examples), {})


def test_example_view_round_trips():
    [view] = map(json.loads, find_code_blocks("environment.md", "json"))
    assert build_views(read_view(view)) == [view]


def test_layout_tables_match_code():
    page = (DOCS / "environment.md").read_text("utf-8")
    for name, field in Layout(Rules()).fields.items():
        assert f"| `{name}` | {field.start} | {' × '.join(map(str, field.shape))} |" in page
    for preset in PRESETS:
        layout = Layout(Rules.parse({"preset": preset}))
        assert f"| `{preset}` | {layout.size} | {layout.action_count} |" in page
