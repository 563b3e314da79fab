"""Numbers of any length, and their text: `str` and `int` refuse more than 4,300 digits."""

import math
from collections import Counter
from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Self

LEAST_POWER = 10**12
"""A smaller rank is written with all its digits."""


def parse_integer(digits: str) -> int:
    """Read digits that the caller has already validated and bounded."""
    return int(digits) if len(digits) < 600 else int(Decimal(digits))


def format_exact(number: int | Fraction) -> str:
    """Write every digit of an integer or a fraction.

    >>> format_exact(Fraction(-3, 6))
    '-1/2'
    """
    if number.denominator != 1:
        return f"{format_exact(number.numerator)}/{format_exact(number.denominator)}"
    if number.numerator.bit_length() < 1900:
        return str(number.numerator)
    from flint import fmpz  # subquadratic, and ranks can run to millions of digits

    return str(fmpz(number.numerator))


def format_short(number: int) -> str:
    """Write a non-negative integer for a person to read: a long one is rounded, and says so.

    >>> format_short(1234567), format_short(2**100), format_short(3**100)
    ('1234567', '2^100', 'about 5.15e47')
    """
    if number < 10**24:
        return str(number)
    if number.bit_count() == 1:
        return f"2^{number.bit_length() - 1}"
    digits = format_exact(number)
    return f"about {digits[0]}.{digits[1:3]}e{len(digits) - 1}"


def format_rank(rank: int, base: int | None = None) -> str:
    """Write a rank for a person to read. A large one is nearly always a power, or close to one.

    Args:
        rank: The rank, or a bound on it.
        base: The number that it is likely to be a power of, such as the circuit's width.

    >>> format_rank(4096), format_rank(32**392, 32), format_rank(3**100)
    ('4096', '32^392 (about 1.0e590)', '3^100 (about 5.2e47)')
    >>> format_rank(6 * 32**9, 32), format_rank(10**30 + 1)
    ('6 * 32^9 (about 2.1e14)', 'about 1.0e30')
    """
    if rank < LEAST_POWER:
        return str(rank)
    tens, rest = divmod(math.log10(rank), 1)
    digits, carry = f"{10**rest:.1e}".split("e")
    about = f"about {digits}e{int(tens) + int(carry)}"
    if power := _as_power(rank, base):
        return f"{power} ({about})"
    return str(rank) if rank < 10**24 else about


def format_lower_end(lower: int, upper: int, base: int | None = None) -> str:
    """Write the lower end of an interval, which may be too near the upper for rounding to show.

    >>> format_lower_end(512**16 - 512, 512**16, 512), format_lower_end(512**8, 512**16, 512)
    ('512^16 - 512', '512^8 (about 4.7e21)')
    """
    if upper >= LEAST_POWER and 0 < upper - lower < 10**6 and (power := _as_power(upper, base)):
        return f"{power} - {upper - lower}"
    return format_rank(lower, base)


def likely_base(factors: Iterable[int]) -> int | None:
    """The one of these factors that makes up most of their product."""
    counts = Counter(factor for factor in factors if factor > 1)
    return max(counts, key=lambda factor: counts[factor] * math.log(factor), default=None)


def _as_power(number: int, base: int | None) -> str | None:
    """A small multiple of a power of `base`, or else a power of any small number."""
    if base is not None and base > 1:
        highest = math.floor(math.log(number, base) + 1e-9)
        for exponent in range(highest, max(highest - 4, 1), -1):
            factor, rest = divmod(number, base**exponent)
            if rest == 0 and factor < 10_000:
                return f"{base}^{exponent}" if factor == 1 else f"{factor} * {base}^{exponent}"
    return next(filter(None, (format_power(number, other) for other in range(2, 1000))), None)


def format_power(number: int, base: int) -> str | None:
    """Write a positive number as a square or a higher power of `base`, if it is one.

    >>> format_power(2**40, 32), format_power(2**41, 32)
    ('32^8', None)
    """
    exponent = round(logarithm := math.log(number, base))
    is_near = exponent > 1 and math.isclose(exponent, logarithm, rel_tol=1e-13)
    return f"{base}^{exponent}" if is_near and base**exponent == number else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_error(bound: Fraction) -> str:
    """Write an error bound, which has few digits and may be too small for a float.

    >>> format_error(Fraction(25, 10**401)), format_error(Fraction(0))
    ('2.5e-400', '0')
    """
    return f"{(Decimal(bound.numerator) / bound.denominator).normalize():e}" if bound else "0"


class Rounded(Fraction):
    """A bound that was rounded outwards to some decimal digits, and is written with them.

    >>> print(Rounded.of(Fraction(2, 3), 3, up=False), Rounded.of(Fraction(1, 3**99), 2, up=True))
    0.666 5.9e-48
    """

    @classmethod
    def of(cls, number: Fraction, digits: int, *, up: bool) -> Self:
        whole, tens = _leading_digits(number, digits, up)
        return cls(whole * 10 ** max(tens, 0), 10 ** max(-tens, 0))

    def __str__(self) -> str:
        whole, tens = _leading_digits(self, 60, True)
        context = Context(100, Emin=MIN_EMIN, Emax=MAX_EMAX)
        number = context.normalize(context.scaleb(whole, tens))
        return f"{number:f}" if -7 < number.adjusted() < 21 else f"{number:e}"


def _leading_digits(number: Fraction, digits: int, up: bool) -> tuple[int, int]:
    """An integer of that many digits, and its power of ten. `Decimal` would take quadratic time."""
    top, bottom = number.numerator * (-1 if up else 1), number.denominator
    tens = math.floor((top.bit_length() - bottom.bit_length() - 1) * math.log10(2)) - digits
    whole = top * 10 ** max(-tens, 0) // (bottom * 10 ** max(tens, 0))
    while abs(whole) >= 10**digits:
        whole, tens = whole // 10, tens + 1
    return -whole if up else whole, tens


def product_of(factors: Iterable[int]) -> int:
    """Multiply by powers: a million domain sizes, one at a time, would take quadratic time."""
    return math.prod(factor**count for factor, count in Counter(factors).items())
