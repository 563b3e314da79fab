"""Parameters that are distributions. Gradient descent moves their logits, and EM sets them."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def matrices(flat: Tensor, shapes: Sequence[tuple[int, int]]) -> list[Tensor]:
    """Views of a vector, as matrices that follow one another."""
    parts = flat.split([height * width for height, width in shapes])
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


class Simplices(nn.Module):
    """A vector of logits, in which each row of each matrix stands for a distribution."""

    def __init__(self, shapes: Sequence[tuple[int, int]], logits: Tensor | None = None) -> None:
        super().__init__()
        self.shapes = list(shapes)
        count = sum(height * width for height, width in shapes)
        self.logits = nn.Parameter(torch.randn(count) if logits is None else logits)

    def forward(self) -> Tensor:
        """The logarithms of the probabilities."""
        return self.normalised(self.logits)

    def normalised(self, logits: Tensor) -> Tensor:
        parts = [part.log_softmax(1).flatten() for part in matrices(logits, self.shapes)]
        return torch.cat(parts) if parts else logits

    def exported(self) -> Tensor:
        """Like `forward`, in float64 on the CPU, so that each row adds to 1 within 1e-15."""
        return self.normalised(self.logits.detach().cpu().double())
