"""The layers from which the policy network, its outcome head and the critic are built."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu_

MARKER_DOMAIN = "spades"  # The exporter replaces the ONNX nodes of this domain with `If` nodes.


def pad_to_bucket_size(indices: Tensor) -> Tensor:
    """Under CPU autocast, pad 1-D `indices` with zeros to one of a few lengths.

    In bfloat16 torch compiles a kernel for each new matrix size, which costs far more time and
    memory than the padding rows do.
    """
    if not torch.is_autocast_enabled("cpu"):
        return indices
    return pad(indices, (0, -len(indices) % max(128, 1 << len(indices).bit_length() >> 3)))


def mark_conditional(rows: Tensor, values: Sequence[Tensor]) -> Sequence[Tensor]:
    """Return `values`. An ONNX graph computes them only if `rows` is not empty.

    Otherwise it gives each a first axis of length 0. Their other axes must have fixed lengths.
    """
    if not torch.compiler.is_exporting():
        return values
    return torch.onnx.ops.symbolic_multi_out(
        f"{MARKER_DOMAIN}::Conditional",
        [rows, *values],
        dtypes=[value.dtype for value in values],
        shapes=[value.shape for value in values],
        version=1,
    )


class ResidualBlock(nn.Module):
    """Two linear layers with a ReLU between them, and a skip connection."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.outer(relu_(self.inner(x)))


class OutputHead(nn.Linear):
    """A linear layer that is initialised near zero, and runs in float32 under autocast."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=0.01)
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return super().forward(x.float())


class Encoder(nn.Module):
    """Embeds each suit, then the table. Sum pooling makes it invariant to permuting side suits."""

    def __init__(
        self,
        table_input_size: int,
        suit_input_size: int,
        suit_width: int,
        table_width: int,
        block_count: int,
    ) -> None:
        super().__init__()
        self.suit_in = nn.Linear(suit_input_size, suit_width)
        self.suit_out = nn.Linear(suit_width, suit_width)
        self.merge = nn.Linear(table_input_size + 3 * suit_width, table_width)
        self.blocks = nn.Sequential(*(ResidualBlock(table_width) for _ in range(block_count)))

    def forward(self, table: Tensor, suits: Tensor, focus: Tensor) -> tuple[Tensor, Tensor]:
        """Compute the embeddings.

        Args:
            table: Shape (batch, table_input_size).
            suits: Shape (4, batch, suit_input_size).
            focus: Shape (4, batch, 1): 1 for the focus suit.

        Returns:
            The table embedding, (batch, table_width), and the suits', (4, batch, suit_width).
        """
        suits = relu_(self.suit_out(relu_(self.suit_in(suits))))
        clubs, diamonds, hearts, spades = suits.unbind()
        focus_suit = (suits * focus.to(suits.dtype)).sum(0)
        merged = self.merge(torch.cat([table, spades, clubs + diamonds + hearts, focus_suit], 1))
        return self.blocks(relu_(merged)), suits
