"""The search for the rank across one cut. docs/separation-rank.md describes it for users.

The circuit's shape gives an upper bound. A *trial* ranks the circuit's outputs modulo a random
prime, which gives a lower bound. Small primes go first, where they are quicker. The search ends
when the bounds meet, or when enough trials with large primes have agreed to make the lower bound
probable. Exact arithmetic can then prove it, on a small table.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from circuitcheck._numerals import format_short, product_of
from circuitcheck.engine.exact import Integers
from circuitcheck.engine.modular.elimination import find_pivots
from circuitcheck.engine.modular.matrix import Block, Probes
from circuitcheck.engine.modular.residues import Residues, UnluckyPrime, random_prime, small_prime
from circuitcheck.engine.tiles import EDGE, TILE, ceil_div
from circuitcheck.errors import LimitError
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.polynomials import names_in
from circuitcheck.limits import MAX_MATRIX_SIDE, MAX_TABLE_CELLS, OutOfTime
from circuitcheck.rank import parametric
from circuitcheck.rank.bounds import Bounder, Bounds
from circuitcheck.rank.conditional import ConditionalMatrix
from circuitcheck.rank.cut_matrix import CutMatrix, sides_of
from circuitcheck.rank.error_bound import round_up, trial_error
from circuitcheck.rank.factors import split
from circuitcheck.rank.integer_rank import rank_integers
from circuitcheck.rank.interval import Minor, RankInterval, product
from circuitcheck.rank.minors import PolynomialMatrix
from circuitcheck.rank.options import RankOptions
from circuitcheck.rank.probes import RandomProbes, SampledProbes, TableProbes, UniformProbes
from circuitcheck.rank.result import RankResult
from circuitcheck.rank.tables import ExactFunction, scaled_rows

_CELLS_PER_CHUNK = 1 << 20
_LEAST_SAMPLES = 256
_UNASKED_WORK = 10_000_000

# Random assignments can repeat. With 8 to choose from for each probe, about 1 probe in 16 does, so
# that many are added as spares. A side with fewer assignments is left to the sketch's probes.
_ASSIGNMENTS_PER_PROBE = 8
_PROBES_PER_SPARE = 2 * _ASSIGNMENTS_PER_PROBE


class CutRankSearch:
    """The search for the rank across one cut.

    `interval` and `result` may be read at any moment, so a `run` that the time limit or Ctrl-C
    has ended still leaves an answer.

    Args:
        function: The circuit or the table to rank.
        in_a: For each variable, whether it is on side A of the cut.
        options: What is asked for. The same seed gives the same search, on any machine.
        conditional: The variable and the value of a conditional to rank in place of the output.
        bounder: Gives the circuit's `Bounder`, if several searches share one.
    """

    def __init__(
        self,
        function: Circuit | ExactFunction,
        in_a: Bools,
        options: RankOptions,
        conditional: tuple[int, int] | None = None,
        bounder: Callable[[], Bounder] | None = None,
    ) -> None:
        self.function, self.in_a, self.options = function, in_a, options
        self.conditional, self._bounder = conditional, bounder
        self._random = Random(options.seed)
        self._small_prime_goal = 0  # the largest rank that small primes have looked for
        self.is_done = False
        self.factors: list[tuple[list[int], CutRankSearch]] = []
        """If the circuit is a product of independent factors: the nodes and the search of each."""
        self._bounds: Bounds | None = None
        self._parameters: tuple[str, ...] = ()
        self._drops: parametric.Drops | None = None
        if isinstance(function, Circuit) and function._has_parameters:
            self._parameters = function.parameters

        sizes, in_b = np.array(function.variables.sizes, np.int64), ~in_a
        if conditional is not None:
            in_b[conditional[0]] = False
        smaller_side = min(product_of(sizes[side].tolist()) for side in (in_a, in_b))
        is_output = isinstance(function, Circuit) and conditional is None
        method = "sketch" if is_output and options.method != "enumerate" else "enumerate"
        self._known = RankInterval(0, smaller_side, method=method)

    @cached_property
    def matrix(self) -> CutMatrix:
        """The matrix to rank, if the function is a circuit."""
        assert isinstance(self.function, Circuit)
        workers, budget = self.options.workers, self.options.budget
        if self.conditional is not None:
            return ConditionalMatrix(self.function, self.in_a, self.conditional, workers, budget)
        sides = sides_of(self.in_a)
        return CutMatrix(self.function, sides, workers, budget, by_scalars=self.options.certifies)

    # What is known

    @property
    def interval(self) -> RankInterval:
        if not self.factors:
            return self._known
        joint, whole = product([search.interval for _, search in self.factors]), self._known
        if whole.upper <= joint.upper:
            return replace(joint, upper=whole.upper, upper_reason=whole.upper_reason)
        return joint

    def result(self, stopped: str) -> RankResult:
        """The interval, as users see it. `stopped` is the reason to give if `run` did not end."""
        known, bounds = self.interval, self._bounds
        is_probable, obstacle = known.status == "probable", None
        if not known.is_settled or (is_probable and self.options.prove):
            obstacle = known.obstacle if self.is_done and known.obstacle else stopped
        return RankResult(
            rank=known.lower if known.is_settled else None,
            lower=known.lower,
            upper=known.upper,
            status=known.status,
            error_bound=known.error if is_probable and known.error else Fraction(0),
            method=known.method,
            frontier_bound=bounds.frontier if bounds else None,
            min_cut_bound=bounds.min_cut if bounds else None,
            cut=tuple(self.function.variables.names[v] for v in np.flatnonzero(self.in_a)),
            upper_reason=known.upper_reason,
            at_vtree_node=bounds is not None and bounds.at_vtree_node,
            obstacle=obstacle,
            seed=self.options.seed,
            parameters=self._parameters,
            drops_where=() if self._parameters and not known.upper else self._drops,
            provable=is_probable and known.is_provable,
        )

    def cap(self, upper: int, reason: str) -> None:
        """Take note of an upper bound."""
        self._known = self._known.at_most(upper, reason)

    def _note(self, **fields: Any) -> None:
        self._known = replace(self._known, **fields)

    # The search

    def run(self) -> None:
        """Go as far as the options ask. Raises `OutOfTime` if that comes first."""
        if isinstance(self.function, ExactFunction):
            self._rank_table(self.function)
        elif self._parameters:
            self._rank_at_random_point()
            self._eliminate_parameters()
        elif self.conditional is not None:
            self.cap(min(self.matrix.shape), "the smaller side of the table")
            self._rank_matrix()
        else:
            self._find_bounds()
            self._find_factors()
            if self.factors:
                self._rank_factors()
            else:
                self._rank_matrix()
        self.is_done = True

    def _find_bounds(self) -> None:
        circuit, budget = self.matrix.circuit, self.options.budget
        bounder = self._bounder() if self._bounder else Bounder(circuit, budget)
        self._bounds = bounder.across(self.in_a)
        self.cap(self._bounds.upper, self._bounds.reason)

    def _find_factors(self) -> None:
        options, merges = self.options, self.options.method != "enumerate"
        factors = list(split(self.matrix.circuit, self.in_a, merges, options.budget))
        if len(factors) == 1:
            return
        error = options.error / (2 * len(factors))  # half is kept back, for rounding the sum up
        found = []
        for number, (circuit, variables, nodes) in enumerate(factors):
            budget = options.budget.within("ranking independent factors", number, len(factors))
            share = replace(options, error=error, budget=budget, seed=self._random.getrandbits(64))
            found.append((nodes, CutRankSearch(circuit, self.in_a[variables], share)))
        self.factors = found

    def _rank_factors(self) -> None:
        """The product's lower bound is 0 until every factor has one, so each gets a quick look."""
        unfinished = []
        for _, search in self.factors:
            if search._is_quick():
                search._rank_exactly()
            else:
                search._find_bounds()
                search.trial(most_probes=search.matrix.first_size())
                unfinished.append(search)
        if self.interval.upper > 0:
            for search in unfinished:
                search._rank_by_trials()

    def _rank_matrix(self) -> None:
        if self._is_quick():
            self._rank_exactly()
        else:
            self._rank_by_trials()

    # Trials modulo a prime

    def _rank_by_trials(self) -> None:
        """Run trials until the error is small enough, and then a proof if one is asked for."""
        matrix, method = self.matrix, self._trial_method
        matrix.require_defined(self._random)
        self._note(is_provable=matrix.fits_exactly())
        self._prepare_trials()
        degree = matrix.degree if method == "sketch" else 0
        self._try_small_primes(None)
        trials = 0
        while self._known.needs_trials:
            self.trial()
            trials += 1
            if (known := self._known).needs_trials:
                factor = trial_error(known.lower, degree, matrix.height(known.lower + 1))
                self._known = known.after_trials(trials, factor, self.options.error)
        if not self.options.prove or self._known.is_proved:
            return
        if self._known.is_provable:
            self.prove()
        elif self._known.obstacle is None:
            self._note(
                obstacle="the rank is below every upper bound that is known, and the table "
                f"({format_short(matrix.cells)} entries) is too large for exact arithmetic"
            )

    @cached_property
    def _trial_method(self) -> str:
        cells = self.matrix.cells
        if self.options.method != "enumerate":
            if self.matrix.is_multilinear():
                return "sketch"
            return "enumerate" if cells <= MAX_TABLE_CELLS else "sample"
        if cells > MAX_TABLE_CELLS:
            raise LimitError(
                f"the table has {format_short(cells)} entries, and enumeration stops at "
                f"{MAX_TABLE_CELLS:,}; leave the method on auto."
            )
        return "enumerate"

    def _prepare_trials(self) -> None:
        self._note(method=self._trial_method)
        if (count := self.matrix.term_count()) is not None:
            self.cap(count, "the number of terms that cross the cut")

    def trial(self, most_probes: int | None = None) -> None:
        """Raise the lower bound with one random prime. Nearly always, it is then the rank.

        This is all that a caller needs who can do without an error bound. The circuit must have
        no parameters.

        Args:
            most_probes: Stop at this many probes a side, which is the most that is then shown.
        """
        self._prepare_trials()
        self._try_small_primes(most_probes)
        while not self._known.is_proved and self._known.lower < (most_probes or math.inf):
            with suppress(UnluckyPrime):
                self._try_prime(random_prime(self._random), most_probes)
                return

    def _try_small_primes(self, most_probes: int | None) -> None:
        """Raise the lower bound cheaply, before any trial with a large prime.

        A non-zero minor is a lower bound for any prime and any probes, so this settles most ranks
        that meet their upper bound. It gives no error bound.
        """
        goal = min(self._known.upper, most_probes or MAX_MATRIX_SIDE)
        if goal <= self._known.lower or goal <= self._small_prime_goal:
            return
        if not self.matrix.gains_by_a_small_prime(goal):
            return
        self._small_prime_goal = goal
        with suppress(UnluckyPrime):
            if self._try_assignments(goal):
                return
            if self._trial_method != "sample":
                self._try_prime(small_prime(self._random), most_probes)

    def _try_assignments(self, goal: int) -> bool:
        """Look for a rank of `goal` at random assignments, which cost an input layer only a lookup.

        Returns whether a small prime has nothing more to show, as far as can be told.
        """
        matrix = self.matrix
        if not matrix.is_layered or self._trial_method != "sketch":
            return False
        if min(matrix.shape) < _ASSIGNMENTS_PER_PROBE * goal:
            return False
        probes = UniformProbes(matrix.circuit, matrix.axes, self._random)
        spare = goal // _PROBES_PER_SPARE
        self._grow(small_prime(self._random), probes, goal + spare, is_sample=False)
        # Assignments that repeat, or that miss a sparse support, leave gaps among the pivots.
        # With no gap they have behaved as the sketch's probes do, and those would find no more.
        minor = self._known.minor
        has_no_gap = minor is not None and minor.probes is probes and minor.is_leading
        return has_no_gap or self._known.lower >= goal

    def _try_prime(self, prime: int, most_probes: int | None) -> None:
        """Rank the matrix modulo this prime, at the probes that the trial's method calls for."""
        matrix, most = self.matrix, most_probes or MAX_MATRIX_SIDE
        if self._trial_method == "sketch":
            probes = RandomProbes(prime, self._random)
            self._grow(prime, probes, min(most, self._known.upper), is_sample=False)
        elif self._trial_method == "sample":
            # Assignments repeat rows where random probes do not, so they may need more.
            kind = SampledProbes if matrix.circuit._can_lower else UniformProbes
            self._grow(prime, kind(matrix.circuit, matrix.axes, self._random), most, is_sample=True)
        else:
            self._scan(prime, most_probes)

    def _grow(self, prime: int, probes: Probes, most: int, *, is_sample: bool) -> None:
        """Enlarge a square matrix of outputs, keeping its entries, until its rank falls behind.

        A sample goes on until its rank is far behind.
        """
        most = min(most, MAX_MATRIX_SIDE)
        square, pieces = np.empty((0, 0)), list[range]()
        size = self._known.lower + 1
        if size == 1 or not self.matrix.is_layered:
            size = max(size, self.matrix.first_size())
        entries = self.matrix.entries(prime, probes, min(size, most))
        while True:
            size = ceil_div(size, EDGE) * EDGE
            size = most if 1.2 * size >= most else size
            old, square = square, np.empty((size, size))
            square[: len(old), : len(old)] = old
            pieces.append(new := range(len(old), size))
            del old
            pairs = [(new, piece) for piece in pieces] + [(piece, new) for piece in pieces[:-1]]
            blocks = [Block(i, j, square[i.start : i.stop, j.start : j.stop]) for i, j in pairs]
            entries.fill(blocks, self._known.stage(f"evaluating {size} x {size} probes"))
            rows, columns = self._pivots(square, prime, f"eliminating {size} x {size}")
            self._known = self._known.at_least(len(rows), Minor(prime, probes, rows, columns))
            if self._known.is_proved or (len(rows) < size and not is_sample):
                return
            if is_sample and size >= max(4 * len(rows), _LEAST_SAMPLES):
                self._note(
                    obstacle="the table is too large to enumerate, and more assignments stopped "
                    "raising the lower bound; only the output of a decomposable circuit can be "
                    "sketched"
                )
                return
            if size == MAX_MATRIX_SIDE:
                self._note(obstacle=f"the matrix reached its limit of {size:,} probes a side")
            if size == most:
                return
            size = math.ceil(size * (2 if size < TILE else 1.5))  # the error bound needs 1.5

    def _scan(self, prime: int, most_probes: int | None) -> None:
        """Go along the table's longer side in chunks, keeping only a basis of the lines so far."""
        matrix, probes = self.matrix, TableProbes(self.matrix.circuit, self.matrix.axes)
        entries, by_rows = matrix.entries(prime, probes), matrix.shape[0] >= matrix.shape[1]
        short, long = sorted(min(side, most_probes or side) for side in matrix.shape)
        basis, numbers, start = np.empty((0, short)), list[int](), 0
        while start < long and not self._known.is_proved:
            count = min(max(start, TILE), max(short, _CELLS_PER_CHUNK // short))
            lines, whole = range(start, min(start + count, long)), range(short)
            stack = np.concatenate([basis, np.empty((len(lines), short))])
            out = stack[len(basis) :]
            block = Block(lines, whole, out) if by_rows else Block(whole, lines, out.T)
            doing = f"enumerating, from line {start:,} of {long:,}"
            entries.fill([block], self._known.stage(doing))
            doing = f"eliminating, to line {lines.stop:,} of {long:,}"
            kept, across = self._pivots(stack, prime, doing)
            numbers = [numbers[i] if i < len(basis) else lines[i - len(basis)] for i in kept]
            basis, start = stack[kept], lines.stop
            rows, columns = (numbers, across) if by_rows else (across, numbers)
            self._known = self._known.at_least(len(rows), Minor(prime, probes, rows, columns))

    def _pivots(self, residues: Residues, prime: int, doing: str) -> tuple[list[int], list[int]]:
        workers, budget = self.options.workers, self.options.budget
        return find_pivots(residues, prime, workers, budget, self._known.stage(doing))

    # Exact arithmetic

    def prove(self) -> None:
        """Settle the rank by exact arithmetic. The matrix must be one that `fits_exactly`."""
        self._rank_integers(self.matrix.exact(), replace(self.options, prove=True))
        self._note(obstacle=None)

    def _is_quick(self) -> bool:
        return self.options.method != "sketch" and self.matrix.is_tiny()

    def _rank_exactly(self) -> None:
        self._note(method="enumerate")
        self._rank_integers(self.matrix.exact(), self.options)

    def _rank_table(self, function: ExactFunction) -> None:
        budget = self.options.budget
        entries = function.matrix(self.in_a, budget)
        if names := names_in(entries.flat):
            self._parameters = tuple(names)
            self._rank_polynomials(parametric.of_table(entries, names, budget))
        else:
            self._rank_integers(scaled_rows(entries, budget), self.options)

    def _rank_integers(self, entries: Integers, options: RankOptions) -> None:
        probes = None
        if isinstance(self.function, Circuit):
            probes = TableProbes(self.function, self.matrix.axes)
        for known in rank_integers(entries, self._known, options, self._random, probes):
            self._known = known

    # Parameters. parametric.py explains the generic rank.

    def _rank_at_random_point(self) -> None:
        circuit, is_ratio = self.matrix.circuit, self.conditional is not None
        numeric, unlucky = parametric.at_random_point(circuit, is_ratio, self.options, self._random)
        seed = self._random.getrandbits(64)
        share = replace(self.options, error=self.options.error / 2, prove=False, seed=seed)
        point = CutRankSearch(numeric, self.in_a, share, self.conditional, self._bounder)
        try:
            point.run()
        finally:
            # Bounds look only at which weights are zero, so they hold at every point.
            if (bounds := point._bounds) is not None:
                self._bounds = bounds
                self.cap(bounds.upper, bounds.reason)
            found, error = point.interval, None
            if found.is_settled:
                error = round_up(unlucky + (0 if found.is_proved else found.error or 0))
            self._note(lower=found.lower, error=error, method=found.method, obstacle=found.obstacle)

    def _eliminate_parameters(self) -> None:
        budget = self.options.budget
        if self.conditional is None:
            share = budget if self.options.prove else budget.at_most_work(_UNASKED_WORK)
            try:
                self._rank_polynomials(parametric.of_circuit(self.matrix, share))
            except OutOfTime:
                self._note(is_provable=True)
            except LimitError:
                pass
        budget.step("ranking")
        if not self._known.is_proved and self._known.obstacle is None:
            self._note(obstacle="elimination over the parameters is out of reach for this table")

    def _rank_polynomials(self, matrix: PolynomialMatrix) -> None:
        self._note(lower=matrix.rank, error=None, method="enumerate")
        self.cap(matrix.rank, "exact arithmetic")
        self._drops = parametric.drops(matrix)
