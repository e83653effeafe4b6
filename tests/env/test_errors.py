"""Validation stops at the first invalid item, so a large invalid input costs little memory."""

import pytest
from pydantic import ValidationError

from spades_agents.neural.onnx_agent import ExportMetadata
from spades_app.table.saves import SavedGame
from spades_env.reset_options import ResetOptions
from spades_env.validation import Settings
from spades_env.view_reader import _View

NULLS = [None] * 1000
NULL_VALUES = dict.fromkeys(map(str, range(1000)))

type Weights = dict[str, float]


class NestedCollections(Settings):
    aliased: Weights
    optional: list[tuple[int, ...]] | None
    members: frozenset[int]


@pytest.mark.parametrize(
    ("model", "field", "value"),
    [
        (SavedGame, "hands", [NULLS]),
        (SavedGame, "hands", NULLS),
        (ResetOptions, "scores", NULLS),
        (ResetOptions, "deal", NULLS),
        (_View, "plays", [{"seat": 0, "card": "AS"} | NULL_VALUES]),
        (ExportMetadata, "actions", NULLS),
        (ExportMetadata, "levels", NULL_VALUES),
        (NestedCollections, "aliased", NULL_VALUES),
        (NestedCollections, "optional", [NULLS]),
        (NestedCollections, "members", NULLS),
    ],
)
def test_error_count_does_not_grow_with_input(model, field, value):
    with pytest.raises(ValidationError) as error:
        model.model_validate({field: value})
    error_count = sum(details["loc"][0] == field for details in error.value.errors())
    assert 1 <= error_count <= 2  # A union reports one error for each member type.
