"""Parameters that are distributions. Gradient descent moves their logits, and EM sets them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from circuitcheck.learn.logspace import ZERO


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
        self._counted: Tensor | None = None

    def forward(self) -> Tensor:
        """The logarithms of the probabilities."""
        return self.normalised(self.logits) if self._counted is None else self._counted

    @contextmanager
    def counting(self) -> Iterator[Tensor]:
        """Inside, a log-likelihood's `backward` leaves expected counts in this tensor's `grad`."""
        self._counted = self.normalised(self.logits.detach()).requires_grad_()
        try:
            yield self._counted
        finally:
            self._counted = None

    @torch.no_grad()
    def maximise(self, logs: Tensor, step_size: float, pseudocount: float) -> None:
        """EM's step, from what `counting` gave. A zero stays zero, and an unused row stays put."""
        assert logs.grad is not None
        parts = (matrices(flat, self.shapes) for flat in (self.logits, logs, logs.grad))
        for logits, old, counts in zip(*parts, strict=True):
            counts = counts.add_(pseudocount / old.shape[1]).masked_fill_(old < ZERO / 2, 0)
            totals = counts.sum(1, keepdim=True)
            new = torch.where(totals == 0, old, counts.div_(totals).log_())
            if step_size < 1:
                new = torch.logaddexp(old + math.log1p(-step_size), new.add_(math.log(step_size)))
            logits.copy_(new.clamp_(min=ZERO))

    def normalised(self, logits: Tensor) -> Tensor:
        parts = [part.log_softmax(1).flatten() for part in matrices(logits, self.shapes)]
        return torch.cat(parts) if parts else logits

    def exported(self) -> Tensor:
        """Like `forward`, in float64 on the CPU, so that each row adds to 1 within 1e-15."""
        return self.normalised(self.logits.detach().cpu().double())
