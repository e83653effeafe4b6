import re
from pkgutil import resolve_name

import spades_env
import spades_train
from spades_agents import evaluation
from tests import ROOT


def test_reference_lists_every_export_and_only_existing_names():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    names = set(re.findall(r"^\| `(spades_[\w.]+)", page, re.MULTILINE))
    for name in names:
        resolve_name(name)
    exports = {
        f"{module.__name__}.{name}"
        for module in (spades_env, evaluation, spades_train)
        for name in module.__all__
    }
    assert exports <= names
