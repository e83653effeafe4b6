"""The asymmetric afterstate critic. It sees all hands, so only training uses it."""

from torch import Tensor, nn

from spades_agents.neural.layers import OutputHead, ResidualBlock
from spades_env.rules import Rules
from spades_train.models.afterstate import OUTCOME_COUNT
from spades_train.models.critic_features import FEATURE_SCALE, count_critic_features


class Critic(nn.Module):
    """Predicts a distribution over outcomes of known utility, and a zero-sum residual.

    It therefore need not learn what a trick or a Nil is worth at each score.
    """

    def __init__(self, rules: Rules, width: int, block_count: int) -> None:
        super().__init__()
        self.feature_in = nn.Linear(count_critic_features(rules), width)
        self.utility_in = nn.Linear(OUTCOME_COUNT, width, bias=False)
        self.blocks = nn.Sequential(*(ResidualBlock(width) for _ in range(block_count)))
        self.out = OutputHead(width, OUTCOME_COUNT + rules.sides)

    def forward(self, critic_features: Tensor, utilities: Tensor) -> Tensor:
        """Return each side's expected utility, of shape (rows, side_count).

        Args:
            critic_features: Shape (rows, count_critic_features).
            utilities: Shape (rows, OUTCOME_COUNT, side_count). Side 0 is the actor's.
        """
        utility_deltas = utilities[:, :, 0] - utilities[:, :1, 0]
        # Scaling the weights instead of the features saves a pass over the largest tensor.
        weight = self.feature_in.weight / FEATURE_SCALE
        hidden = nn.functional.linear(critic_features.float(), weight, self.feature_in.bias)
        hidden = self.blocks((hidden + self.utility_in(utility_deltas)).relu_())
        outcome_logits, residual = self.out(hidden).split([OUTCOME_COUNT, utilities.shape[2]], 1)
        probabilities = outcome_logits.T.softmax(0).T  # A softmax over a short last axis is slow.
        expected = (probabilities[:, :, None] * utilities).sum(1)
        return expected + residual - residual.mean(1, keepdim=True)
