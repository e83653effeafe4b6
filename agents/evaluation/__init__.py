"""The public evaluation API: matches, tournaments, tests on positions, and game records."""

from spades_agents.adapters import ObservationAgent, ViewAgent
from spades_agents.arena.records import read_games
from spades_agents.arena.result import MatchResult
from spades_agents.arena.statistics import Estimate
from spades_agents.evaluation.blunder_rate import blunder_rate
from spades_agents.evaluation.match import play_match
from spades_agents.evaluation.mistake_rates import measure_mistake_rates
from spades_agents.evaluation.prediction_accuracy import (
    PredictionAccuracy,
    measure_prediction_accuracy,
)
from spades_agents.evaluation.tournament import Tournament, play_tournament

__all__ = [
    "Estimate",
    "MatchResult",
    "ObservationAgent",
    "PredictionAccuracy",
    "Tournament",
    "ViewAgent",
    "blunder_rate",
    "measure_mistake_rates",
    "measure_prediction_accuracy",
    "play_match",
    "play_tournament",
    "read_games",
]
