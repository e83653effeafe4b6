"""Network factories for the tests."""

import torch
from torch import nn
from torch.nn import functional

import spades_env


class AwkwardMlp(nn.Module):
    """Has what the built-in network lacks: dropout, -inf, and frozen, tied and unused weights."""

    def __init__(self, rules, width=16):
        super().__init__()
        layout = spades_env.Layout(rules)
        self.hidden = nn.Sequential(nn.LazyLinear(width), nn.Tanh(), nn.Dropout())
        self.out, self.unused = nn.Linear(width, layout.action_count), nn.Linear(2, 2)
        self.tied = self.out
        self.frozen = nn.Linear(width, width).requires_grad_(False)

    def forward(self, observation, mask):
        hidden = self.hidden(observation.view(observation.shape[0], -1))
        return self.out(self.frozen(hidden)).masked_fill(~mask, -torch.inf)


def build_wider_mlp(rules):
    return AwkwardMlp(rules, 32)


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def build_transposing(rules):
    return Function(lambda observation, mask: mask.T)


def build_actor_critic(rules):
    return Function(lambda observation, mask: (mask, mask))


def build_without_mask(rules):
    return nn.Linear(468, 68)


def build_branching(rules):
    return Function(lambda observation, mask: mask * 1.0 if observation.sum() > 0 else mask * 2.0)


def build_convolution(rules):
    return Function(
        lambda _, mask: functional.conv1d(mask[:, None] * 1.0, torch.ones(1, 1, 1))[:, 0]
    )


def build_bfloat16(rules):
    return Function(lambda observation, _: observation[:, :68].bfloat16().erf())


class CommonLayers(nn.Module):
    """Uses every layer and function that docs/networks.md lists as exportable."""

    def __init__(self, rules, width=16):
        super().__init__()
        self.layout = layout = spades_env.Layout(rules)
        self.mlp = nn.Sequential(
            *(nn.Linear(layout.size, 2 * width), nn.BatchNorm1d(2 * width), nn.Tanh(), nn.GLU()),
            *(nn.LeakyReLU(), nn.Dropout(), nn.Linear(width, width), nn.SiLU(), nn.RMSNorm(width)),
            *(nn.ELU(), nn.GELU("tanh"), nn.GELU(), nn.Mish(), nn.Softplus()),
        )
        self.embedding, self.qkv = nn.Embedding(53, width), nn.Linear(width, 3 * width)
        self.token, self.vector = (
            nn.Parameter(torch.randn(1, 1, width)),
            nn.Parameter(torch.randn(width)),
        )
        self.attention = nn.MultiheadAttention(width, 2, batch_first=True)
        self.encoder = nn.TransformerEncoderLayer(width, 2, width, batch_first=True)
        self.out = nn.Linear(width, layout.action_count)
        self.register_buffer("indices", torch.tensor([3, 1, 2]))

    def forward(self, observation, mask):
        fields, row_count = self.layout.split(observation), observation.shape[0]
        order = fields["order"][:, :7]
        cards = self.embedding(order.long()) + (order.sin() + (order % 4).cos())[..., None]
        x = torch.cat(
            [self.token.repeat(row_count, 1, 1) + self.mlp(observation)[:, None], cards], 1
        )
        heads = (
            part.view(row_count, 8, 2, -1).transpose(1, 2) for part in self.qkv(x).chunk(3, -1)
        )
        attended = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + attended.transpose(1, 2).flatten(2)
        is_padding = functional.pad(fields["hand"][:, :7] > 0, (1, 0))
        x = self.encoder(x + self.attention(x, x, x, key_padding_mask=is_padding)[0])
        x = functional.normalize(x, dim=-1) + x[:, self.indices].amax(1, keepdim=True)
        x = x.clamp(min=-self.vector.abs()) + x.std(-1, keepdim=True)
        weights = (torch.einsum("bij,bkj->bik", x, x).mean(2) + x @ self.vector).softmax(1)
        logits = self.out((weights[..., None] * x).sum(1))
        logits[:, self.indices] = 0.5
        return logits.masked_fill(~mask, -torch.inf).log_softmax(1)
