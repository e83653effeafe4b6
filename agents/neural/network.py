"""The policy network: maps an observation to a logit and the expected outcomes of each action.

The attribute names of the modules here are the tensor names in checkpoints, and their creation
order determines the seeded initial weights.
"""

from typing import Any, NamedTuple, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.functional import relu_

from spades_agents.imported import REFERENCE_PATTERN
from spades_agents.neural.bid_features import BidFeatureLayer
from spades_agents.neural.features import FeatureLayer, Features
from spades_agents.neural.global_features import read_hand_progress
from spades_agents.neural.layers import Encoder, OutputHead, mark_conditional, pad_to_bucket_size
from spades_agents.neural.outcome_head import OutcomeHead, convert_outcome_logits
from spades_env.engine.actions import NIL
from spades_env.rules import Rules
from spades_env.validation import NonBoolInt, Settings

MASKED_LOGIT = -1e4  # For actions that are not options. Finite, so that 0 × logit is 0.


class NetworkConfig(Settings):
    """The layer sizes of the network, and the rules that it reads."""

    suit_width: NonBoolInt = Field(default=64, ge=8, le=1024)
    """The width of the suit encoder, whose weights all four suits share."""
    table_width: NonBoolInt = Field(default=128, ge=8, le=2048)
    """The width of the table embedding."""
    table_blocks: NonBoolInt = Field(default=1, ge=0, le=8)
    """The number of two-layer residual blocks applied to the table embedding."""
    card_width: NonBoolInt = Field(default=64, ge=8, le=1024)
    """The width of the card scorer, whose weights all cards share."""
    bid_width: NonBoolInt = Field(default=32, ge=0, le=1024)
    """The width of the bid scorer, which reads each bid's consequences. 0 omits it."""
    outcome_width: NonBoolInt = Field(default=32, ge=0, le=1024)
    """The width of the head that predicts outcomes. 0 omits it."""
    all_rules: bool = False
    """Whether it learns every house rule and scoring setting for its `players` and `hand_size`."""
    factory: str | None = Field(default=None, exclude_if=lambda factory: factory is None)
    """`MODULE:ATTRIBUTE`, which builds your own network from the rules. No width then applies."""

    @model_validator(mode="before")
    @classmethod
    def _omit_outcome_head(cls, fields: Any) -> Any:
        has_factory = isinstance(fields, dict) and fields.get("factory")
        return {"outcome_width": 0} | fields if has_factory else fields

    @model_validator(mode="after")
    def _validate_factory(self) -> Self:
        if self.factory is not None and not REFERENCE_PATTERN.fullmatch(self.factory):
            raise ValueError(
                f"factory must be MODULE:ATTRIBUTE, such as my_network:build, "
                f"not {self.factory!r:.80}"
            )
        if self.factory and self.outcome_width:
            raise ValueError("a factory's network has no outcome head: set outcome_width to 0")
        return self


# The values that describe the networks in files of version 1.
VERSION_1_NETWORK = {"bid_width": 0, "outcome_width": 0}


class _ScoredOptions(NamedTuple):
    """The options of either the card decisions or the others, with their activations."""

    rows: Tensor  # (option_count,): indices into the batch
    actions: Tensor  # (option_count,)
    logits: Tensor  # (option_count,)
    activations: Tensor  # (option_count, size)
    embedding_indices: Tensor  # (option_count,): indices into `embeddings`
    embeddings: Tensor  # (decision_count, table_width)


class Scores(NamedTuple):
    """A batch's logits, and the activations that the outcome head reads."""

    logits: Tensor  # (batch, action_count)
    bids: _ScoredOptions
    cards: _ScoredOptions


class Network(nn.Module):
    """A shared feature layer, one encoder for card actions, and one for all other actions.

    Args:
        rules: Fixes the table size, and unless `config.all_rules` the house rules. The four
            standard settings are always inputs.
        config: The layer sizes.
    """

    def __init__(self, rules: Rules, config: NetworkConfig) -> None:
        super().__init__()
        self.rules, self.config = rules, config
        self.features = FeatureLayer(rules, config.all_rules, keeps_inputs=bool(config.factory))
        self._create_layers()

    def _create_layers(self) -> None:
        rules, config, features = self.rules, self.config, self.features
        action_count, table_size = features.layout.action_count, features.table_encoding.size
        sizes = table_size, features.suit_encoding.size, config.suit_width, config.table_width
        self.bid_reader = Encoder(*sizes, config.table_blocks)
        self.play_reader = Encoder(*sizes, config.table_blocks)
        self.bid_out = OutputHead(config.table_width, action_count - NIL)
        self.card_in = nn.Linear(features.card_encoding.size, config.card_width)
        self.card_suit = nn.Linear(config.suit_width, config.card_width, bias=False)
        self.card_table = nn.Linear(config.table_width, config.card_width, bias=False)
        self.card_hidden = nn.Linear(config.card_width, config.card_width)
        self.card_out = OutputHead(config.card_width, 1)
        self.bid_features = BidFeatureLayer(rules, action_count)
        bid_size = self.bid_features.encoding.size
        if config.bid_width:
            self.bid_in = nn.Linear(bid_size, config.bid_width)
            self.bid_table = nn.Linear(config.table_width, config.bid_width, bias=False)
            self.bid_hidden = nn.Linear(config.bid_width, config.bid_width)
            self.bid_score = OutputHead(config.bid_width, 1)
        if config.outcome_width:
            option_sizes = config.table_width + bid_size, config.table_width + config.card_width
            self.outcome_head = OutcomeHead(
                table_size, *option_sizes, config.outcome_width, rules.players
            )

    @property
    def predicts_outcomes(self) -> bool:
        """Whether it has an outcome head that was trained for its present policy."""
        return self.config.outcome_width > 0 and int(self.outcome_head.hand_count) > 0

    def forward(self, observation: Tensor, mask: Tensor) -> Tensor:
        """Compute the logits of a batch of observations.

        Args:
            observation: Shape (batch, observation_size).
            mask: Shape (batch, action_count): 1 for a legal action.

        Returns:
            Shape (batch, action_count). Illegal actions, and all but the lowest of equivalent
            cards, get `MASKED_LOGIT`.
        """
        return self.compute_logits(self.features(observation, mask))

    def compute_logits(self, features: Features) -> Tensor:
        """`forward` on precomputed features. A row with one option skips the encoders."""
        return self.score_options(features, features.options.sum(1) > 1).logits

    def compute_outcome_logits(self, features: Features) -> tuple[Tensor, Tensor]:
        """Return the logits, and the outcome head's, of shape (batch, action_count, output_count).

        Only the head gets gradients. An action that is no option has outcome logits of 0.
        """
        with torch.no_grad():
            scores = self.score_options(features, features.options.any(1))
        return scores.logits, self.apply_outcome_head(features, scores)

    def apply_outcome_head(self, features: Features, scores: Scores) -> Tensor:
        """Return the second result of `compute_outcome_logits`, for the rows in `scores`."""
        logits, bids, cards = scores
        max_logits, table = logits.amax(1), self.features.table_encoding(features.table)
        outcome_logits = logits.new_zeros(*logits.shape, self.outcome_head.out.out_features)
        for options in (bids, cards):
            embeddings = options.embeddings.index_select(0, options.embedding_indices)
            predictions = self.outcome_head(
                table.index_select(0, options.rows),
                torch.cat([embeddings.float(), options.activations.float()], 1),
                max_logits.index_select(0, options.rows) - options.logits,
                is_card=options is cards,
            )
            outcome_logits = outcome_logits.index_put((options.rows, options.actions), predictions)
        return outcome_logits

    def predict_outcomes(self, observation: Tensor, mask: Tensor) -> Tensor:
        """Predict how the hand and the game end after each action, in play between its copies.

        The arguments are those of `forward`.

        Returns:
            Shape (batch, action_count, output_count), for `split_outcomes`. 0 for illegal actions.
        """
        features = self.features(observation, mask)
        _, logits = self.compute_outcome_logits(features)
        return self.convert_outcomes(logits, features, observation, mask)

    def convert_outcomes(
        self, logits: Tensor, features: Features, observation: Tensor, mask: Tensor
    ) -> Tensor:
        """Turn the outcome head's `logits` into the result of `predict_outcomes`."""
        stand_ins = self.features.find_stand_ins(features, mask)
        logits = logits.gather(1, stand_ins[:, :, None].expand_as(logits))
        fields = self.features.split_fields(observation.float().T)
        hand = read_hand_progress(fields, self.rules.hand_size)
        return convert_outcome_logits(logits, hand) * mask[:, :, None]

    def score_options(self, features: Features, is_selected: Tensor) -> Scores:
        """Score the options of the rows where `is_selected`. Other rows' options get logit 0."""
        is_play = self.features.find_card_options(features).any(1)
        bids = self._score_bids(features, (is_selected & ~is_play).nonzero()[:, 0])
        cards = self._score_cards(features, (is_selected & is_play).nonzero()[:, 0])
        logits = torch.zeros_like(features.options, dtype=bids.logits.dtype)
        for options in (bids, cards):
            logits = logits.index_put((options.rows, options.actions), options.logits)
        return Scores(logits.masked_fill(~features.options, MASKED_LOGIT), bids, cards)

    def _encode_rows(
        self, encoder: Encoder, features: Features, rows: Tensor
    ) -> tuple[Tensor, Tensor]:
        rows = pad_to_bucket_size(rows)
        suits = features.suits.index_select(0, rows).transpose(0, 1).contiguous()
        table = self.features.table_encoding(features.table.index_select(0, rows))
        return encoder(table, self.features.suit_encoding(suits), suits[..., :1])

    def _score_bids(self, features: Features, rows: Tensor) -> _ScoredOptions:
        """A bid's logit is the sum of an output of its own and a score of its consequences."""
        embeddings, _ = self._encode_rows(self.bid_reader, features, rows)
        indices, actions = features.options.index_select(0, rows).nonzero().unbind(1)
        logits = self.bid_out(embeddings)[indices, actions - NIL]
        option_rows, consequences = rows[indices], logits[:, None]
        if self.config.bid_width or self.config.outcome_width:
            stakes = features.stakes.index_select(0, pad_to_bucket_size(option_rows))
            consequences = self.bid_features(stakes, pad_to_bucket_size(actions))
        if self.config.bid_width:
            context = self.bid_table(embeddings).index_select(0, pad_to_bucket_size(indices))
            hidden = relu_(self.bid_hidden(relu_(self.bid_in(consequences) + context)))
            logits = logits + self.bid_score(hidden)[: actions.shape[0], 0]
        activations = consequences[: actions.shape[0]]
        scored = option_rows, actions, logits, activations, indices, embeddings
        return _ScoredOptions(*mark_conditional(rows, scored))

    def _score_cards(self, features: Features, rows: Tensor) -> _ScoredOptions:
        embeddings, suit_embeddings = self._encode_rows(self.play_reader, features, rows)
        context = (self.card_suit(suit_embeddings) + self.card_table(embeddings)).flatten(0, 1)
        indices, actions = features.options.index_select(0, rows).nonzero().unbind(1)
        option_rows = rows[indices]
        cells = features.action_cells[option_rows, actions].long()
        card_indices = pad_to_bucket_size(option_rows * features.cards.shape[1] + cells)
        context_indices = cells // self.features.rank_count * embeddings.shape[0] + indices
        cards = features.cards.flatten(0, 1).index_select(0, card_indices)
        hidden = self.card_in(self.features.card_encoding(cards))
        hidden = hidden + context.index_select(0, pad_to_bucket_size(context_indices))
        hidden = relu_(self.card_hidden(relu_(hidden)))
        logits, activations = self.card_out(hidden)[: cells.shape[0], 0], hidden[: cells.shape[0]]
        scored = option_rows, actions, logits, activations, indices, embeddings
        return _ScoredOptions(*mark_conditional(rows, scored))
