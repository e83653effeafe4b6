from unittest import mock

import pytest

from spades_train.rollout import evaluation


@pytest.fixture(scope="module")
def short_evaluations():
    """Limit the live win rate to a few hands, since it otherwise dominates a tiny run's time."""
    with (
        mock.patch.dict(evaluation.GAME_COUNTS, normal=2, easy=2),
        mock.patch.object(evaluation, "DEFAULT_MAX_HANDS", 1),
    ):
        yield
