"""Features of a bid: the scores and the game's result that it leads to, by the exact scoring."""

import torch
from torch import Tensor, nn

from spades_agents.neural.encoding import FeatureColumns, ThermometerEncoding
from spades_agents.neural.stakes import Stakes, to_tens
from spades_env.engine.actions import BLIND_NIL, DISCARD, LOOK, NIL, action_to_bid
from spades_env.engine.state import NO_BID
from spades_env.rules import Rules


class BidFeatureLayer(nn.Module):
    """Encodes the consequences of actions that are not cards. It has no parameters.

    A seat that has yet to bid is assumed to bid its share of the tricks, rounded down. So is the
    actor, if its action is no bid.
    """

    action_traits: Tensor  # (4, action_count): the bid, and three flags
    is_own_side: Tensor  # (side_count, 1)

    def __init__(self, rules: Rules, action_count: int) -> None:
        super().__init__()
        self.hand_size, self.mean_bid = rules.hand_size, rules.hand_size // rules.players
        traits = []
        for action in range(action_count):
            bid = 0 if action == BLIND_NIL else action_to_bid(action)
            flags = action == NIL, action == BLIND_NIL, action in (LOOK, DISCARD)
            traits.append([self.mean_bid if bid == NO_BID else bid, *flags])
        self.register_buffer("action_traits", torch.tensor(traits).float().T, persistent=False)
        self.register_buffer("is_own_side", torch.eye(rules.sides, 1), persistent=False)
        dummy_stakes = torch.ones(1, len(Stakes._fields), rules.sides)
        self.encoding = ThermometerEncoding(self.compute_columns(dummy_stakes, torch.tensor([NIL])))

    def forward(self, stakes: Tensor, actions: Tensor) -> Tensor:
        """Map a row of `Features.stakes` for each of `actions` to shape (rows, encoding.size)."""
        if not torch.compiler.is_exporting() and not len(actions):  # As in most steps of a hand.
            return stakes.new_zeros(0, self.encoding.size)
        return self.encoding(self.compute_columns(stakes, actions).stack_batch_first())

    def compute_columns(self, stacked_stakes: Tensor, actions: Tensor) -> FeatureColumns:
        """Compute the columns that `forward` encodes."""
        stakes = Stakes.from_stacked(stacked_stakes)
        bid, is_nil, is_blind, is_decline = self.action_traits.index_select(1, actions).unbind()
        contracts = stakes.contracts + self.mean_bid * stakes.later_bidders + self.is_own_side * bid
        stakes, slack = stakes._replace(contracts=contracts), self.hand_size - contracts.sum(0)
        scores = self._project_scores(stakes, is_nil, is_blind, slack.clamp(min=0))
        own, other = scores[:, 0], scores[:, 1:].amax(1)
        is_over = (scores >= stakes.target) | (scores <= stakes.losing_score)
        is_ending = is_over.float().amax(1).maximum(stakes.tiebreak[0])
        is_boston = stakes.boston_wins[0] * (contracts[0] == self.hand_size)

        columns = FeatureColumns()
        for flag in (is_nil, is_blind, is_decline, is_boston):
            columns.add_column(flag)
        columns.add_column(bid, high=8)
        columns.add_column(bid - stakes.sure_tricks[0], low=-3, high=6)
        columns.add_column(is_nil * stakes.sure_tricks[0])
        columns.add_column(contracts[0], low=2, high=14, step=2)
        columns.add_column(slack, low=-3, high=6)
        gains, shortfalls, leads = to_tens(
            torch.stack([own - stakes.scores[0], stakes.target[0] - own, own - other])
        ).unbind()
        for gain in gains[:3].unbind():
            columns.add_column(gain, low=-24, high=24, step=6)
        for shortfall in shortfalls[:2].unbind():
            columns.add_column(shortfall, high=3)
            columns.add_column(shortfall, low=3, high=15, step=4)
        for lead in leads[:2].unbind():
            columns.add_column(lead, low=-2, high=3)
        results = is_ending * (own - other).clamp(-1, 1)
        for lead, result in zip(leads.unbind(), results.unbind(), strict=True):
            columns.add_column(lead, low=-24, high=24, step=8)
            columns.add_column(result, low=-1, high=1)
        return columns

    def _project_scores(
        self, stakes: Stakes, is_nil: Tensor, is_blind: Tensor, slack: Tensor
    ) -> Tensor:
        """Return the scores in five outcomes of the hand, of shape (5, side_count, rows).

        | The actor's side | Each other side |
        |---|---|
        | Makes its bids exactly | Takes the `slack` tricks as bags |
        | Takes them as bags | Makes its bids exactly |
        | Is set, or fails the actor's Nil | Takes one more bag |
        | Makes its bids, and takes a trick more than the slack | Is set |
        | Makes its bids exactly | Makes its contract exactly, and fails its Nils |
        """
        own, nil_totals = self.is_own_side, stakes.nil_totals
        points = own * (is_nil * stakes.nil_points + is_blind * stakes.blind_nil_points)
        has_nil = points.clamp(max=1)
        if_failed = nil_totals * (1 - stakes.double_nil * has_nil) - points
        is_doomed = is_nil * stakes.sure_tricks.clamp(max=1)
        if_made = (nil_totals + points).lerp(if_failed, is_doomed)
        totals = [if_made, if_made, if_failed, if_made, own * if_made - (1 - own) * nil_totals]
        own_bags, other_bags = own * slack, (1 - own) * slack
        bags = [other_bags, own_bags, other_bags + 1, own_bags + own, torch.zeros_like(own_bags)]
        stakes = stakes._replace(nil_totals=torch.stack(totals))
        never = torch.zeros_like(has_nil)
        is_set = torch.stack([never, never, own - has_nil, never + 1 - own, never])
        is_set = is_set * stakes.contracts.clamp(max=1)
        return stakes.project_made(torch.stack(bags)).lerp(stakes.project_set(), is_set)
