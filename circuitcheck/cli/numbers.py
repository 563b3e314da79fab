"""Fractions and bounds for a person to read."""

from __future__ import annotations

import math
from fractions import Fraction

from circuitcheck._numerals import Rounded
from circuitcheck.queries.results import brief


def number(value: Fraction | float) -> str:
    """A short fraction with its decimal, and a long one rounded.

    >>> number(Fraction(1, 8)), number(Fraction(3)), number(math.inf)
    ('1/8 (0.125)', '3', 'infinite')
    """
    if not isinstance(value, Fraction):
        return "infinite"
    short = brief(value)
    return f"{short} ({float(value):.10g})" if "/" in short else short


def end(value: Fraction | float, *, up: bool, digits: int = 6) -> str:
    """One end of an interval, rounded outwards."""
    return "infinity" if value == math.inf else str(Rounded.of(Fraction(value), digits, up=up))


def interval(lower: Fraction | float, upper: Fraction | float, digits: int = 6) -> str:
    return f"{end(lower, up=False, digits=digits)} to {end(upper, up=True, digits=digits)}"
