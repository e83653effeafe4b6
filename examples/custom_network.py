"""Train a small transformer with the toolkit's trainer, and measure it.

python examples/custom_network.py runs/transformer 40000 200
spades play runs/transformer+examples.custom_network:SuitTransformer
"""

import sys

import torch
from torch import nn

import spades_env


class SuitTransformer(nn.Module):
    """A token for each suit scores its 13 cards. One for the table scores the other actions."""

    def __init__(self, rules, width=48):
        super().__init__()
        self.layout = layout = spades_env.Layout(rules)
        self.table_start = layout.fields["bids"].start
        self.suit_in = nn.Linear((rules.players + 3) * 13, width)
        self.table_in = nn.Linear(layout.size - self.table_start, width)
        self.token_types = nn.Parameter(torch.zeros(5, width))
        layer = nn.TransformerEncoderLayer(
            width, 2, 2 * width, activation="gelu", batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, 2, nn.LayerNorm(width), False)
        self.card_out = nn.Linear(width, 13)
        self.other_out = nn.Linear(width, layout.action_count - 52)

    def forward(self, observation, mask):
        fields = self.layout.split(observation)
        planes = torch.stack([fields["hand"], fields["trick"], mask[:, :52].float()], 1)
        planes = torch.cat([planes, fields["played"]], 1)
        suits = self.suit_in(planes.unflatten(2, (4, 13)).transpose(1, 2).flatten(2))
        table = self.table_in(observation[:, None, self.table_start :].clamp(-4, 4))
        tokens = self.encoder(torch.cat([suits, table], 1) + self.token_types)
        cards = self.card_out(tokens[:, :4]).flatten(1)
        return torch.cat([cards, self.other_out(tokens.mean(1))], 1)


if __name__ == "__main__":
    from spades_agents.evaluation import play_match
    from spades_train import load_config, train

    run_directory, hand_count, game_count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    factory = "custom_network:SuitTransformer"  # This script's directory is on the import path.
    settings = {"network.factory": factory, "budget.hands": hand_count, "workers": 1}
    config = load_config("quick", settings)
    train(config, run_directory)
    result = play_match(f"{run_directory}+{factory}", "easy", rules=config.rules, games=game_count)
    print(f"won {result.win_rate:.0%} of {result.games} games against easy")
