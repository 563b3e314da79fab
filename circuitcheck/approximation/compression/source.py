"""What the search needs of a circuit, in either of its forms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from circuitcheck.approximation.compression.quotient import Quotient, Spaces
from circuitcheck.approximation.latent.model import LatentModel
from circuitcheck.ir.arrays import Floats
from circuitcheck.ir.circuit import Circuit


class Written(NamedTuple):
    """A quotient with its weights. `circuit` makes the circuit, which only a few trials need."""

    model: LatentModel
    circuit: Callable[[], Circuit]


class Source(ABC):
    model: LatentModel
    spaces: Spaces
    capped: Collection[int]
    """The spaces whose units count towards the width."""
    can_remove: bool
    """Whether a product with `picks` may go while its factors stay."""

    @abstractmethod
    def written(self, quotient: Quotient, flows: Sequence[Floats]) -> Written:
        """The quotient, whose merged units are made of their members according to these flows."""
