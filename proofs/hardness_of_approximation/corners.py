"""Sauerhoff's function by counting, with no circuit, at sizes that no truth table reaches.

R, C and both weightings of P_n depend on a matrix only through the ends of its last row and its
last column. So it is enough to count the matrices that have each pair of ends.
"""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product
from typing import NamedTuple


class End(NamedTuple):
    """Of the rows, or of the columns: the parity that the others give, and the last one's state.

    `residue` is that line's sum modulo 3 before its last two bits.
    """

    odd: int
    residue: int
    second_last: int
    last: int

    def accepts(self):
        return self.odd ^ ((self.residue + self.second_last + self.last) % 3 == 0)

    def local_weight(self):
        """2^(n^2) times the chance of the path, if each sum shares equally among live children.

        Two bits reach every residue, so only those two can be forced, and each doubles the chance.
        """
        if not self.accepts():
            return 0
        other = self._replace(second_last=1 - self.second_last)
        forced = [
            not any(other._replace(last=bit).accepts() for bit in (0, 1)),
            not self._replace(last=1 - self.last).accepts(),
        ]
        return 2 ** sum(forced)


@cache
def corners(n):
    """How many n by n matrices have each End of the rows together with each End of the columns."""
    # The columns but the last two are interchangeable, so their residues are kept sorted.
    states = Counter({(0, (0,) * (n - 2), 0, 0, 0): 1})
    for _ in range(n - 1):
        following = Counter()
        for (odd, columns, beside, final, above), count in states.items():
            for (after, total), ways in _row_starts(columns).items():
                for x, y in product((0, 1), repeat=2):
                    row = (total + x + y) % 3 == 0
                    state = (odd ^ row, after, (beside + x) % 3, (final + above) % 3, y)
                    following[state] += count * ways
        states = following
    found = Counter()
    for (odd, columns, beside, final, above), count in states.items():
        for (after, total), ways in _row_starts(columns).items():
            for x, y in product((0, 1), repeat=2):
                odd_columns = (*after, (beside + x) % 3).count(0) % 2
                found[End(odd, total, x, y), End(odd_columns, final, above, y)] += count * ways
    return found


@cache
def _row_starts(columns):
    """For a row's first n - 2 bits: the columns' new residues with the row's, and in what ways."""
    return Counter(
        (tuple(sorted((c + x) % 3 for c, x in zip(columns, bits, strict=True))), sum(bits) % 3)
        for bits in product((0, 1), repeat=len(columns))
    )


def independent_corners():
    """The same if the parities and residues were uniform and independent, as in the limit."""
    ends = [End(*each) for each in product((0, 1), range(3), (0, 1), (0, 1))]
    return Counter((row, column) for row, column in product(ends, ends) if row.last == column.last)


def model_counts(counts):
    """Of R, C, R and C, and S."""
    tests = (lambda r, c: r, lambda r, c: c, min, max)
    return [
        sum(k * test(r.accepts(), c.accepts()) for (r, c), k in counts.items()) for test in tests
    ]


def distance_from_uniform(counts, weighting):
    """TV(U, P_n), with U uniform on the models of S."""
    weight = End.local_weight if weighting == "local" else End.accepts
    outputs = [(weight(r) + weight(c), count) for (r, c), count in counts.items()]
    mass, models = sum(x * count for x, count in outputs), model_counts(counts)[-1]
    return sum(k * abs(Fraction(x, mass) - Fraction(x > 0, models)) for x, k in outputs) / 2
