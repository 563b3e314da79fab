"""The state of one search for a rank, and the chance that it has stopped too low."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from random import Random
from typing import NamedTuple, TypeAlias

from circuitcheck._numerals import format_short
from circuitcheck.engine.modular.matrix import Probes
from circuitcheck.engine.modular.residues import PRIME_BITS, PRIME_COUNT
from circuitcheck.errors import InputError, quoted
from circuitcheck.ir.weights import exact
from circuitcheck.limits import Budget
from circuitcheck.parallel import Workers

_LEAST_ERROR = Fraction(1, 10**1000)

Search: TypeAlias = Iterator[None]
"""A search improves an `Estimate` in place. It yields whenever it has a new lower bound."""


@dataclass(frozen=True)
class Job:
    """What the user asked for, and the means to do it."""

    method: str
    prove: bool
    error: Fraction
    random: Random
    workers: Workers
    budget: Budget


class Minor(NamedTuple):
    """Evidence for a lower bound: the outputs at these probes have a non-zero determinant."""

    prime: int
    probes: Probes
    rows: list[int]
    columns: list[int]


@dataclass
class Estimate:
    """A certain interval. Once `error` is set, the rank is `lower` but for that chance."""

    upper: int
    upper_reason: str
    method: str
    lower: int = 0
    error: Fraction | None = None
    minor: Minor | None = None
    obstacle: str | None = None
    is_provable: bool = False  # whether exact arithmetic can follow, if a proof is asked for

    @property
    def is_proved(self) -> bool:
        return self.lower == self.upper

    def cap(self, upper: int, reason: str) -> None:
        if upper < self.upper:
            self.upper, self.upper_reason = upper, reason

    def record(self, minor: Minor) -> None:
        if len(minor.rows) > self.lower:
            self.lower, self.minor, self.error = len(minor.rows), minor, None

    def stage(self, doing: str) -> str:
        return f"rank {format_short(self.lower)} to {format_short(self.upper)}: {doing}"


def allowed_error(error: float | str | Fraction) -> Fraction:
    try:
        allowed = exact(error)
    except InputError:
        allowed = Fraction(-1)
    if not _LEAST_ERROR <= allowed < 1:
        raise InputError(
            f"the error must be a chance from 1e-1000 to below 1, not {quoted(error)}."
            f"{' For certainty, ask for a proof.' if allowed == 0 else ''}"
        )
    return allowed


def trial_error(rank: int, degree: int, height: float) -> float:
    """The factor by which each trial that finds no more than `rank` shrinks the error bound.

    `degree` bounds an entry's degree in the random probes, and 2^`height` its size as an integer.
    docs/separation-rank.md derives this.
    """
    size = rank + 1
    unlucky_probes = size * degree / (1 << PRIME_BITS)
    unlucky_prime = size * (height + size.bit_length()) / PRIME_BITS / PRIME_COUNT
    # 4 covers the smaller matrices of a trial's growth, and 2 the choice of when to stop.
    return 8 * (unlucky_probes + unlucky_prime)


def error_after(trials: int, factor: float) -> Fraction:
    return round_up(min(Fraction(factor), Fraction(1)) ** trials)


def round_up(chance: Fraction) -> Fraction:
    """The least number of two significant digits that is no smaller.

    >>> round_up(Fraction(1, 3)), round_up(Fraction(1, 4))
    (Fraction(17, 50), Fraction(1, 4))
    """
    return Fraction(Context(2, ROUND_CEILING).divide(chance.numerator, chance.denominator))
