"""The module with files from release 0.2.0: its model.onnx, and a new export of its checkpoint."""

import pytest

from spades_agents.registry import load_model
from spades_app.export.writer import write_package
from spades_env.engine.actions import parse_action
from spades_env.view_reader import read_view
from tests.app.export.helpers import LEVELS
from tests.compatibility.golden import (
    DATA_DIRECTORY,
    add_scoring_defaults,
    read_export_interface,
    read_json_lines,
)

EXPORT, CHECKPOINT = (
    DATA_DIRECTORY / name for name in ("export-v1.onnx", "checkpoint-v1.safetensors")
)
VIEWS = read_json_lines("views.jsonl")


@pytest.fixture(scope="module")
def new_export(tmp_path_factory):
    write_package(
        load_model(str(CHECKPOINT)).network, LEVELS, directory := tmp_path_factory.mktemp("bot")
    )
    return directory / "model.onnx"


@pytest.mark.slow
@pytest.mark.extended
def test_new_export_keeps_input_output_and_metadata_names(new_export):
    expected, actual = read_export_interface(EXPORT), read_export_interface(new_export)
    assert actual["inputs"] == [*expected["inputs"], "%strength[FLOAT, batch_or_1]"]
    assert actual["outputs"] == expected["outputs"]
    metadata = add_scoring_defaults(expected["metadata"])
    for key in metadata.keys() - {"levels", "defaults"}:
        assert actual["metadata"][key] == metadata[key]
    assert actual["metadata"]["defaults"].items() >= metadata["defaults"].items()
    assert list(actual["metadata"]["levels"]) == list(metadata["levels"])


@pytest.mark.parametrize("is_new", [False, pytest.param(True, marks=pytest.mark.extended)])
def test_model_without_outcome_head_advises_but_does_not_evaluate(is_new, request, call_bot):
    path = str(request.getfixturevalue("new_export") if is_new else EXPORT)
    agent = load_model(path)
    for view, ranking in zip(VIEWS, call_bot("advise", VIEWS, modelUrl=path), strict=True):
        [probabilities] = agent.probabilities(read_view(view))
        for entry in ranking:
            expected = pytest.approx(probabilities[parse_action(entry["action"])], abs=1e-4)
            assert entry == {"action": entry["action"], "probability": expected}
    [result] = call_bot("evaluate", VIEWS[:1], modelUrl=path)
    assert result["error"].startswith(
        "SpadesError: evaluate: this model has no trained outcome head"
    )


def test_model_without_strength_input_refuses_strength(call_bot):
    [result] = call_bot("choose", VIEWS[:1], {"strength": 0.5}, modelUrl=str(EXPORT))
    assert "strength: this model has only levels" in result["error"]
