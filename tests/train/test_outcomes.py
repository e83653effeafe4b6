"""The last phase of training, which fits the outcome head."""

import numpy as np
import pytest
import torch

from spades_agents.bots.playout import choose_playout_action, play_out
from spades_agents.neural.checkpoint import load_checkpoint
from spades_agents.neural.outcome_head import split_outcomes
from spades_env.engine.dealing import create_games
from spades_env.engine.scoring import score_side
from spades_env.engine.transitions import apply_action
from spades_env.jit.launch import from_records
from spades_train.algorithms.outcome_regression import compute_outcome_targets
from tests.train.helpers import create_quick_trainer, read_weights, run_training


@pytest.mark.parametrize(
    "settings", [{"failed_nil_tricks": "contract"}, {"players": 6}, {}], ids=str
)
def test_targets_describe_the_scored_hand_from_the_actors_seat(settings):
    learner = create_quick_trainer(rules=settings | {"target": 40}).learner
    rules = learner.policy.rules
    states = create_games(rules.to_record(), np.arange(200))
    for index, state in enumerate(states):
        for _ in range(index % 40):
            apply_action(state, choose_playout_action(state))
    finals = states.copy()
    for final in finals:
        play_out(final)
    targets, nil_masks = compute_outcome_targets(
        learner, from_records(states, "cpu"), from_records(finals, "cpu")
    )
    assert nil_masks.any() and (finals["winner"] >= 0).any()
    for state, final, row, nil_mask in zip(states, finals, targets, nil_masks, strict=True):
        target, before, after = split_outcomes(row), state["table"], final["table"]
        seats = np.roll(np.arange(rules.players), -before["turn"])
        is_set = [score_side(after, seat % rules.sides, 0).contract < 0 for seat in seats]
        assert (target.contract, target.opponent_set) == (
            not is_set[0],
            any(is_set[1 : rules.sides]),
        )
        if final["winner"] >= 0:
            is_winner = final["winner"] == seats[0] % rules.sides
            assert target.win.item() == pytest.approx(float(is_winner), abs=1e-6)
        tricks_left = rules.hand_size - before["tricks"].sum()
        tricks = before["tricks"][seats] + tricks_left * target.tricks.numpy()
        assert tricks == pytest.approx(after["tricks"][seats], abs=1e-5)
        for index, seat in enumerate(seats):
            assert nil_mask[index] == (after["bids"][seat] == 0 and before["tricks"][seat] == 0)
            assert target.nils[index] == (after["tricks"][seat] == 0)


def test_phase_lowers_the_loss_and_changes_only_the_head():
    trainer = create_quick_trainer(
        outcomes__budget_fraction=1, imitation__hands=0, algorithm__batch_hands=48
    )
    policy = trainer.learner.policy
    first_metrics = trainer.run_iteration()
    before = {name: tensor.clone() for name, tensor in policy.state_dict().items()}
    all_metrics = first_metrics, trainer.run_iteration(), trainer.run_iteration()
    losses = [np.divide(*metrics["learning/outcome_loss"]) for metrics in all_metrics]
    assert losses[-1] < losses[0]
    for name, tensor in policy.state_dict().items():
        assert torch.equal(tensor, before[name]) != name.startswith("outcome_head."), name


def test_predictions_are_offered_only_for_the_policy_that_they_were_fitted_to(tmp_path):
    plain, fitted = tmp_path / "plain", tmp_path / "fitted"
    run_training(plain, {"network.outcome_width": 0, "budget.hands": 64})
    assert not load_checkpoint(plain)[0].predicts_outcomes

    overrides = {"start_from": str(plain), "network.outcome_width": 8, "budget.hands": 64}
    assert run_training(fitted, overrides | {"outcomes.budget_fraction": 1}).hand_count == 64
    assert load_checkpoint(fitted)[0].predicts_outcomes
    assert read_weights(plain).items() < read_weights(fitted).items()

    run_training(fitted, {"budget.hands": 128, "outcomes.budget_fraction": 0}, resume=True)
    assert not load_checkpoint(fitted)[0].predicts_outcomes
