"""Features are stored as int8 columns, and thermometer-encoded when the network reads them."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FeatureColumns:
    """Integer features from −128 to 127, each with the range that its encoding covers."""

    def __init__(self) -> None:
        self.values: list[Tensor] = []
        self.ranges: list[range] = []
        self.groups: list[str] = []

    def add_column(
        self, values: Tensor, low: int = 0, high: int = 1, step: int = 1, group: str = "base"
    ) -> None:
        """Append a column of shape (..., batch). Its encoding saturates outside [low, high].

        Networks for one table size have either all the columns of a `group`, or none.
        """
        self.groups.append(group)
        self.values.append(values)
        self.ranges.append(range(low, high, step))

    def stack_batch_first(self) -> Tensor:
        """Return all columns as int8, with shape (batch, ..., column_count)."""
        stacked = torch.stack(self.values, -2).to(torch.int8)
        return stacked.movedim(stacked.dim() - 1, 0).contiguous()  # ONNX has no negative axes here.


class ThermometerEncoding(nn.Module):
    """Encodes a column as one output per step of its range, rising from 0 to 1 across that step.

    A network learns thresholds from this much faster than from the number or its one-hot code.

    Attributes:
        size: The number of outputs, of which the last few are zero.
        keys: Identifies each other output across networks: its group, column in that, and step.
    """

    slopes: Tensor
    offsets: Tensor

    def __init__(self, columns: FeatureColumns) -> None:
        super().__init__()
        segments = [
            (column, start, value_range.step)
            for column, value_range in enumerate(columns.ranges)
            for start in value_range
        ]
        groups = columns.groups
        self.keys = [
            (groups[column], groups[:column].count(groups[column]), start)
            for column, start, _ in segments
        ]
        self.size = -(-len(segments) // 16) * 16  # Matrix kernels are fastest on multiples of 16.
        slopes, offsets = torch.zeros(self.size, len(columns.ranges)), torch.zeros(self.size)
        for row, (column, start, step) in enumerate(segments):
            slopes[row, column], offsets[row] = 1 / step, -start / step
        self.register_buffer("slopes", slopes, persistent=False)
        self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, columns: Tensor) -> Tensor:
        """Map shape (..., column_count) to (..., size)."""
        return functional.linear(columns.float(), self.slopes, self.offsets).clamp_(0, 1)
