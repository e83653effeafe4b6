"""The conventions that a casual player follows, however much it forgets."""

import torch
from torch import Tensor, nn

from spades_agents.neural.features import Features
from spades_env.engine.actions import NIL, action_to_card
from spades_env.engine.cards import NO_CARD, SPADES, get_suit
from spades_env.rules import Rules

# Column indices into `Features`. The weights of every checkpoint fix them.
_SEAT_COLUMN_COUNT, _NIL_INTACT, _HAS_PLAYED, _IS_WINNING = 8, 3, 4, 5  # Of `table`, by seat.
_TRICKS_NEEDED = 1  # Of `table`, after the seats' columns.
_IS_LED = 0  # Of `suits`.
_HELD_BELOW, _WINS = 3, 5  # Of `cards`.

_KING = 11
_PENALTY = 1000.0  # Exceeds any gap between options' logits, but not that to `MASKED_LOGIT`.


class ConventionLayer(nn.Module):
    """Lowers the logits of cards that look like a malfunction. It has no parameters.

    A network has not been trained on observations with forgotten cards, so it may play these:

    - Unless its side has an intact Nil: a trump on a trick that its partner is winning.
    - While its side needs tricks and no Nil is intact: a losing card as last to play, if the
      opponents are winning, and a losing king or ace while it holds a lower card of the suit.
    - As last to play, if an intact Nil is winning: overtaking an opponent's, or leaving its
      partner's to win.
    """

    is_honour: Tensor  # (action_count,): 1 for a king or an ace
    is_spade: Tensor  # (action_count,)

    def __init__(self, rules: Rules, action_count: int) -> None:
        super().__init__()
        self.seat_count, self.side_count = rules.players, rules.sides
        cards = [action_to_card(action, False) for action in range(action_count)]
        buffers = {
            "is_honour": [action < NIL and action % 13 >= _KING for action in range(action_count)],
            "is_spade": [card != NO_CARD and int(get_suit(card)) == SPADES for card in cards],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values).float(), persistent=False)

    def forward(self, logits: Tensor, features: Features) -> Tensor:
        """`logits` and the result have shape (batch, action_count)."""
        table, end = features.table.float(), _SEAT_COLUMN_COUNT * self.seat_count
        is_nil_intact, has_played, is_winning = (
            table[:, column:end:_SEAT_COLUMN_COUNT]
            for column in (_NIL_INTACT, _HAS_PLAYED, _IS_WINNING)
        )
        is_nil_winning, trick_size = is_nil_intact * is_winning, has_played.sum(1, keepdim=True)
        has_own_nil, is_side_winning, is_own_nil_winning = (
            flags[:, :: self.side_count].amax(1, keepdim=True)
            for flags in (is_nil_intact, is_winning, is_nil_winning)
        )
        needs_tricks = table[:, end + _TRICKS_NEEDED, None].clamp(0, 1)
        is_spade_led = features.suits[:, SPADES, _IS_LED, None].float()
        cells = features.action_cells.float().clamp(max=features.cards.shape[1] - 1).long()
        has_lower_card, wins = (
            features.cards[:, :, column].float().gather(1, cells).clamp(0, 1)
            for column in (_HELD_BELOW, _WINS)
        )

        is_last = (trick_size - (self.seat_count - 2)).clamp(min=0)
        has_nil = is_nil_intact.amax(1, keepdim=True)
        is_contested = (needs_tricks * trick_size.clamp(max=1) - has_nil).clamp(min=0)
        must_cover = is_last * is_own_nil_winning * (1 - is_nil_intact[:, :1])
        must_win = is_last * is_contested * (1 - is_side_winning) + must_cover
        must_duck = is_last * (is_nil_winning.amax(1, keepdim=True) - is_own_nil_winning)
        must_not_trump = (is_side_winning - is_spade_led - has_own_nil).clamp(min=0)
        if_losing = must_win + is_contested * self.is_honour * has_lower_card
        if_winning = must_duck + must_not_trump * self.is_spade
        return logits - _PENALTY * ((1 - wins) * if_losing + wins * if_winning)
