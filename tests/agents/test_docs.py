"""The examples in docs/evaluation.md and docs/protocol.md."""

import json
import re

from spades_agents.arena.behaviour.metrics import METRICS
from spades_env.view import build_views
from spades_env.view_reader import read_view
from tests import ROOT


def read_page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def read_code_block(page_name, language):
    return re.search(f"```{language}\n(.*?)```", read_page(page_name), re.S)[1]


def test_evaluation_example_runs(capsys):
    exec(read_code_block("evaluation.md", "python"), {})
    assert "'bid_two': Estimate(" in capsys.readouterr().out


def test_predictions_example_runs(capsys):
    exec(re.findall("```python\n(.*?)```", read_page("evaluation.md"), re.S)[1], {})
    probabilities = list(map(float, capsys.readouterr().out.split()))
    assert len(probabilities) == 2 and all(0 < value < 1 for value in probabilities)


def test_evaluation_page_lists_every_metric():
    page = read_page("evaluation.md")
    assert all(f"`{name}`" in page for name in METRICS)


def test_protocol_example_is_a_legal_exchange():
    view, reply = map(json.loads, read_code_block("protocol.md", "json").splitlines())
    assert reply["action"] in build_views(read_view(view))[0]["legal"]
