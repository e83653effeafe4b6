"""The prediction test: a model's predicted probabilities against their frequencies in self-play."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spades_agents.agent import Agent
from spades_agents.arena.behaviour.mistakes import count_remaining_tricks
from spades_agents.arena.duplicate import require_count
from spades_agents.arena.game_loop import DEFAULT_MAX_HANDS, HAND_RECORD, Seeds, play_hands
from spades_agents.arena.progress import ProgressCallback, ignore_progress
from spades_agents.arena.statistics import ClusteredCounts, Estimate
from spades_agents.evaluation.match import STANDARD_RULES
from spades_agents.predictions import Outcomes
from spades_agents.registry import open_agents
from spades_agents.spec import AgentSpec
from spades_env.engine.dealing import create_games
from spades_env.engine.scoring import count_tricks_needed
from spades_env.engine.state import INFORMATION_STATE, MAX_SIDES, NO_SIDE, Phase
from spades_env.engine.transitions import apply_action
from spades_env.errors import SpadesError
from spades_env.jit.decorators import jit
from spades_env.knowledge import write_info_state
from spades_env.rules import Rules

EVENT_LABELS = {
    "win": "Wins the game",
    "contract": "Makes its contract",
    "set": "Sets an opponent",
    "nil": "A Nil is made",
}
DECILE_COUNT = 10
_BATCH_SIZE = 500  # Games. Bounds the memory of the sampled states.
_PREDICTION_BATCH_SIZE = 4096
_SAMPLE_STRIDE = 7  # Coprime to every number of players, so that all turns of a trick are sampled.


class Decile(NamedTuple):
    """The predictions of one event from `low` to `high`."""

    low: float
    high: float
    predicted: float
    """Their mean."""
    observed: Estimate
    """The event's frequency, and the number of predictions."""


@dataclass(frozen=True)
class PredictionAccuracy:
    """The result of `measure_prediction_accuracy`."""

    games: int
    deciles: dict[str, list[Decile]]
    """For each key of `EVENT_LABELS`, the deciles that contain a prediction."""
    trick_error: float
    """The mean absolute error of a seat's expected tricks."""
    trick_bias: float
    """The mean of the expected less the taken tricks, for the seat on turn."""

    def to_json(self) -> dict[str, Any]:
        """Return the fields, as `spades eval --predictions --json` prints them."""
        deciles = {
            event: [row._asdict() | {"observed": row.observed.to_json()} for row in rows]
            for event, rows in self.deciles.items()
        }
        return vars(self) | {"deciles": deciles}


def measure_prediction_accuracy(
    agent: Agent | AgentSpec | str,
    *,
    rules: Rules = STANDARD_RULES,
    games: int = 1000,
    seed: int = 0,
    max_hands: int = DEFAULT_MAX_HANDS,
    progress: ProgressCallback = ignore_progress,
) -> PredictionAccuracy:
    """Compare `Agent.predict_outcomes` with the results of self-play, at every seventh action.

    A contract or a Nil that the tricks so far have decided is left out, and so is the win of a
    truncated game. Intervals treat each game as a cluster.

    Args:
        agent: The model, or its name. It plays every seat.
        rules: The rules of the games.
        games: The number of games.
        seed: Determines the deals and every random choice.
        max_hands: A game is truncated after this many hands.
        progress: Receives numbers of games.

    Raises:
        SpadesError: If an argument is invalid, or the agent makes no predictions.
    """
    require_count("games", games)
    require_count("max_hands", max_hands, 10_000)
    batches = []
    with open_agents([agent], rules) as (model,):
        _sample_self_play(model, rules, seed, range(1), 1)  # Fails early without predictions.
        for start in range(0, games, _BATCH_SIZE):
            game_indices = range(start, min(start + _BATCH_SIZE, games))
            batches.append(_sample_self_play(model, rules, seed, game_indices, max_hands))
            progress(len(game_indices))
    sample_games, seats, *fields = map(np.concatenate, zip(*batches, strict=True))
    *events, expected_tricks = fields[: len(Outcomes._fields)]
    *results, tricks = fields[len(Outcomes._fields) :]
    deciles = {
        name: _compute_deciles(predicted, observed, sample_games, games)
        for name, predicted, observed in zip(EVENT_LABELS, events, results, strict=True)
    }
    errors = expected_tricks - tricks
    own_errors = errors[np.arange(len(seats)), seats]
    return PredictionAccuracy(games, deciles, float(abs(errors).mean()), float(own_errors.mean()))


def _sample_self_play(
    model: Agent, rules: Rules, seed: int, game_indices: range, max_hands: int
) -> tuple[np.ndarray, ...]:
    """Return each sample's game index and seat, its predicted `Outcomes`, and the observed ones."""
    seeds = Seeds.derive(seed, np.array(game_indices))
    games = create_games(rules.to_record(), seeds.deals)
    seating = np.zeros((len(games), rules.players), np.int8)
    hand_batches = play_hands(games, [model], seating, seeds.choices, max_hands)
    hands = np.concatenate(list(hand_batches), dtype=HAND_RECORD)
    states, hand_indices, is_set, is_decided = _replay_hands(hands)
    rows, final_tables = hands["row"][hand_indices], hands["dealt"]["table"][hand_indices]

    sides, winners = states["seat"] % rules.sides, games["winner"][rows]
    is_own = np.arange(rules.sides) == sides[:, None]
    is_set, is_decided = is_set[hand_indices, : rules.sides], is_decided[:, : rules.sides]
    is_opponent_set = is_set & ~is_own
    is_set_decided = (is_opponent_set & is_decided).any(1) | (is_decided | is_own).all(1)
    tricks = final_tables["tricks"][:, : rules.players]
    observed = Outcomes(
        np.where(winners == NO_SIDE, np.nan, winners == sides),
        np.where(is_decided[is_own], np.nan, ~is_set[is_own]),
        np.where(is_set_decided, np.nan, is_opponent_set.any(1)),
        np.where(states["table"]["tricks"][:, : rules.players] > 0, np.nan, tricks == 0),
        tricks,
    )
    predicted = _predict_positions(model, states)
    return rows + game_indices.start, states["seat"].copy(), *predicted, *observed


@jit
def _replay_hands(hands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Replay `hands` in place, and sample their information states.

    Returns:
        The states, the index of each one's hand, whether each side is set in each hand, and whether
        each side's contract is decided in each state.
    """
    capacity = len(hands) * (hands["length"].max() // _SAMPLE_STRIDE + 1)
    states, hand_indices = np.zeros(capacity, INFORMATION_STATE), np.zeros(capacity, np.int64)
    is_set = np.zeros((len(hands), MAX_SIDES), np.bool_)
    is_decided, count = np.zeros((capacity, MAX_SIDES), np.bool_), 0
    for index in range(len(hands)):
        hand = hands[index]
        game, table = hand.dealt, hand.dealt.table
        for step in range(hand.length):
            if (index + step) % _SAMPLE_STRIDE == 0:
                write_info_state(game, table.turn, states[count])
                for side in range(table.rules.sides if table.phase == Phase.PLAYING else 0):
                    needed_count = count_tricks_needed(table, side)
                    is_decided[count, side] = not 0 < needed_count <= count_remaining_tricks(table)
                hand_indices[count] = index
                count += 1
            apply_action(game, hand.actions[step])
        for side in range(table.rules.sides):
            is_set[index, side] = count_tricks_needed(table, side) > 0
    return states[:count], hand_indices[:count], is_set, is_decided[:count]


def _predict_positions(model: Agent, states: np.ndarray) -> Outcomes:
    batches = []
    for start in range(0, len(states), _PREDICTION_BATCH_SIZE):
        predictions = model.predict_outcomes(states[start : start + _PREDICTION_BATCH_SIZE])
        if predictions is None:
            raise SpadesError(f"{model.name} makes no predictions: expected a trained model")
        batches.append(predictions.position)
    return Outcomes(*map(np.concatenate, zip(*batches, strict=True)))


def _compute_deciles(
    predicted: np.ndarray, observed: np.ndarray, sample_games: np.ndarray, game_count: int
) -> list[Decile]:
    """Group the cases in which neither `predicted` nor `observed` is NaN."""
    is_case = ~np.isnan(predicted + observed)
    predicted, observed = predicted[is_case], observed[is_case]
    case_games = sample_games[is_case.nonzero()[0]]
    indices = np.minimum((predicted * DECILE_COUNT).astype(int), DECILE_COUNT - 1)
    deciles = []
    for index in np.unique(indices).tolist():
        is_member = indices == index
        masks = {"cases": is_member, "events": is_member & (observed > 0)}
        counts = ClusteredCounts.from_counts(
            {name: np.bincount(case_games, mask, game_count) for name, mask in masks.items()}
        )
        bounds = index / DECILE_COUNT, (index + 1) / DECILE_COUNT
        frequency = counts.estimate_rate({"events": 1}, "cases")
        deciles.append(Decile(*bounds, float(predicted[is_member].mean()), frequency))
    return deciles
