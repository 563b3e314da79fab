"""What a search for a rank is asked to do, and what it may use."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from circuitcheck.limits import DEFAULT_ERROR, Budget
from circuitcheck.parallel import SERIAL, Workers

Method: TypeAlias = Literal["auto", "enumerate", "sketch"]


@dataclass(frozen=True, kw_only=True)
class RankOptions:
    """The checked arguments of `separation_rank`, which documents them."""

    seed: int
    budget: Budget
    workers: Workers = SERIAL
    method: Method = "auto"
    prove: bool = False
    certifies: bool = False
    """Keep what a certificate needs. It speaks of scalars, so layers are lowered."""
    error: Fraction = Fraction(DEFAULT_ERROR)
