"""A worker's games, which advance by one hand in each iteration.

Whole games expose training to the scores and bags that real play reaches.
"""

import numpy as np
import torch
from torch import Tensor

from spades_env.engine.dealing import create_games, redeal_games, start_games
from spades_env.engine.prng import draw_seeds
from spades_env.engine.state import GAME_STATE, MAX_SIDES, NO_SIDE
from spades_env.jit.launch import from_records, launch_kernel, view_field
from spades_train.config import SELF, Config, SamplingWeights
from spades_train.players import list_players
from spades_train.rollout.rule_variants import list_rule_variants
from spades_train.state import Metrics, Tensors

MAX_HANDS = 60  # A game that reaches this length is restarted.

_PERSISTENT_FIELDS = ("scores", "bags", "dealer", "tiebreak")


class GameBatch:
    """`game_count` games between hands. Each new game samples its settings and its players.

    The learner always has seat 0.
    """

    def __init__(self, config: Config, game_count: int, device: torch.device) -> None:
        self._rules = rules = config.rules
        variants, variant_probabilities = list_rule_variants(config)
        self._templates = from_records(create_games(variants, np.zeros(len(variants))), device)
        partners = config.games.partners if rules.sides < rules.players else {"self": 1.0}
        players = list_players(config.games)
        self._probabilities = {
            "variant": variant_probabilities,
            "partner": _normalize_weights(partners, players),
            "opponent": _normalize_weights(config.games.opponents, players),
        }
        # Saves store these keys.
        names = *self._probabilities, *_PERSISTENT_FIELDS, "hands"
        shapes = dict.fromkeys(("scores", "bags"), (game_count, MAX_SIDES))
        self._state = {
            name: torch.zeros(shapes.get(name, game_count), dtype=torch.int32, device=device)
            for name in names
        }

    def deal_hands(self, rng: np.random.Generator) -> Tensor:
        """Return the next hand of every game, as `GAME_STATE` records on the batch's device."""
        state = self._state
        new_rows, old_rows = (state["hands"] == 0).nonzero()[:, 0], state["hands"].nonzero()[:, 0]
        for name, probabilities in self._probabilities.items():
            choices = rng.choice(len(probabilities), len(new_rows), p=probabilities)
            state[name][new_rows] = torch.from_numpy(choices).to(state[name])
        games = self._templates[state["variant"]]
        seeds = torch.from_numpy(draw_seeds(rng, len(games))).to(games.device)
        launch_kernel(start_games, games, seeds)
        for name in _PERSISTENT_FIELDS:
            field = _view_table(games, name)
            field[old_rows] = state[name][old_rows].to(field.dtype)
        launch_kernel(redeal_games, games)
        return games

    def record_results(self, games: Tensor) -> None:
        """Advance every game by its scored hand from `deal_hands`."""
        state = self._state
        for name in _PERSISTENT_FIELDS:
            state[name].copy_(_view_table(games, name))
        state["dealer"] = (state["dealer"] + 1) % self._rules.players
        state["hands"] += 1
        has_winner = view_field(games, GAME_STATE, "winner") != NO_SIDE
        state["hands"].masked_fill_(has_winner | (state["hands"] >= MAX_HANDS), 0)

    def get_seating(self) -> Tensor:
        """Return int8 indices into `list_players`, of shape (game_count, seat_count)."""
        seating = self._state["opponent"][:, None].repeat(1, self._rules.players)
        seating[:, :: self._rules.sides] = self._state["partner"][:, None]
        seating[:, 0] = SELF
        return seating.to(torch.int8)

    def compute_metrics(self, games: Tensor) -> Metrics:
        """Return the Nil rates of the learner's seats, and the contract results of side 0."""
        bids, tricks, is_blind = (
            _view_table(games, name)[:, : self._rules.players]
            for name in ("bids", "tricks", "blind")
        )
        is_learner = self.get_seating() == SELF
        is_nil = is_learner & (bids == 0)
        side_bids, side_tricks = bids[:, :: self._rules.sides], tricks[:, :: self._rules.sides]
        is_made = (side_tricks * (side_bids > 0)).sum(1) >= side_bids.sum(1)
        counts: dict[str, tuple[Tensor, Tensor | int]] = {
            "play/nil_rate": (is_nil, is_learner.sum()),
            "play/nil_success": (is_nil & (tricks == 0), is_nil.sum()),
            "play/blind_nil_rate": (is_learner * is_blind, is_learner.sum()),
            "play/sets": (~is_made, len(games)),
            "play/overtricks": (is_made * (side_tricks.sum(1) - side_bids.sum(1)), len(games)),
        }
        return {name: (float(hits.sum()), float(cases)) for name, (hits, cases) in counts.items()}

    def state_dict(self) -> Tensors:
        return dict(self._state)

    def load_state_dict(self, tensors: Tensors) -> None:
        """A worker that the saved run did not have gets no `tensors`, and keeps its new games."""
        for name, tensor in tensors.items():
            self._state[name].copy_(tensor)


def _view_table(games: Tensor, name: str) -> Tensor:
    return view_field(games, GAME_STATE, f"table.{name}")


def _normalize_weights(weights: SamplingWeights, players: list[str]) -> np.ndarray:
    by_index = np.array([weights.get(name, 0.0) for name in players])
    return by_index / by_index.sum()
