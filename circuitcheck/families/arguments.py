"""Checks on the arguments of families, and the seeded weights that several share."""

from __future__ import annotations

from itertools import pairwise
from random import Random

from circuitcheck.errors import InputError, LimitError, quoted
from circuitcheck.ir.variables import is_integer
from circuitcheck.limits import MAX_BUILT_EDGES

_DIGITS = 9


def require_count(name: str, value: int, least: int = 1) -> None:
    if not is_integer(value) or value < least:
        raise InputError(f"{name} must be a whole number from {least}, not {quoted(value)}.")


def require_edges(edges: int) -> None:
    if edges > MAX_BUILT_EDGES:
        raise LimitError(
            f"building this would take more room than {MAX_BUILT_EDGES:,} edges do; ask for less."
        )


def random_distribution(random: Random, size: int) -> list[str]:
    """Positive decimals that add to exactly 1, and have enough digits to be generic."""
    marks = [0, *sorted(random.sample(range(1, 10**_DIGITS), size - 1)), 10**_DIGITS]
    return [f"{high - low}e-{_DIGITS}" for low, high in pairwise(marks)]
