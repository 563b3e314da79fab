"""`spectrum`: over independent factors, singular values multiply and mutual information adds."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from circuitcheck._notebook import Shown
from circuitcheck._numerals import format_short, product_of
from circuitcheck.approximation import float_tables
from circuitcheck.approximation.confidence import (
    DEFAULT_CONFIDENCE,
    affordable_draws,
    require_settings,
)
from circuitcheck.approximation.draws import Distribution
from circuitcheck.approximation.operands import require_distribution
from circuitcheck.approximation.spectra import grams, information
from circuitcheck.approximation.spectra.information import Information
from circuitcheck.approximation.spectra.layer_grams import layer_grams
from circuitcheck.approximation.tables import cell_count
from circuitcheck.engine.floating.batch import float_mean
from circuitcheck.engine.floating.decompositions import singular_values
from circuitcheck.engine.floating.tables import FloatTable
from circuitcheck.engine.program.program import A, B
from circuitcheck.errors import InputError, LimitError, PreconditionError, quoted, require_choice
from circuitcheck.ir.arrays import Bools, Floats
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.pieces import over_read_variables
from circuitcheck.ir.selection import Selection, select
from circuitcheck.ir.variables import is_integer
from circuitcheck.ir.vtree import restricted
from circuitcheck.limits import MAX_SPECTRUM_CELLS, Budget, Listener, OutOfTime, timed
from circuitcheck.parallel import Workers
from circuitcheck.rank.factors import split
from circuitcheck.rank.subject import OUTPUT, RankSubject, subject_of
from circuitcheck.seeds import chosen_seed

METHODS = ("auto", "enumeration", "gram")
MOST_LISTED = 4096

_QUICK_CELLS = 1 << 22
_INFORMATION_WORK = 1 << 34
_EPSILON = 2.0**-52


@dataclass(frozen=True, repr=False, kw_only=True)
class SpectrumResult(Shown):
    """Of the normalised table across a cut, in floating point. Logarithms are natural."""

    cut: tuple[str, ...]
    singular_values: tuple[float, ...]
    """Those that stand above rounding, falling, and at most 4,096. They may underflow to 0."""
    relative_values: tuple[float, ...]
    """The same over the largest, whose logarithm is `log_largest`."""
    log_largest: float
    numerical_rank: int
    """How many stand above rounding. The exact rank, from `separation_rank`, may be higher."""
    tolerance: float
    """Rounding could make a relative value this large in one of the independent factors."""
    mutual_information: float | None
    information_lower: float
    information_upper: float
    model_rank: int
    kl_floor: float
    tv_floor: float
    """No distribution of rank `model_rank` across the cut comes closer than these."""
    method: Literal["enumeration", "gram"]
    """`gram` if any factor needed Gram matrices."""
    status: Literal["numerical", "estimated"]
    """`estimated` if the mutual information, and so `kl_floor`, comes from samples."""
    confidence: float | None
    samples: int | None
    seed: int | None
    obstacle: str | None
    """Why sampling stopped. Only the bounds on the mutual information are known then."""
    ranked: RankSubject = OUTPUT
    """The function whose table this is."""

    def __repr__(self) -> str:
        return f"<SpectrumResult: numerical rank {format_short(self.numerical_rank)}>"


class _Values(NamedTuple):
    """One factor's singular values over the largest, and the least that each could be."""

    values: Floats
    least: Floats
    tolerance: float
    log_largest: float


def spectrum(
    circuit: Circuit,
    names: Selection,
    *,
    rank: int = 1,
    method: Literal["auto", "enumeration", "gram"] = "auto",
    samples: int | None = None,
    confidence: float = DEFAULT_CONFIDENCE,
    seed: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: Listener = None,
) -> SpectrumResult:
    """Singular values and mutual information across the cut with `names` on one side.

    They give floors on the KL divergence and the total variation from this distribution to any
    whose separation rank there is at most `rank`. Each independent factor must be small, or else
    structured with the cut at a node of a vtree; its mutual information is then sampled.

    >>> from circuitcheck import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> same = b.build(b.sum(b.indicator("x", v) * b.indicator("y", v) for v in (0, 1)))
    >>> result = spectrum(same, "x")
    >>> result.numerical_rank, round(result.kl_floor, 6), round(result.tv_floor, 6)
    (2, 0.693147, 0.25)
    """
    require_distribution(circuit, "a spectrum")
    circuit.variables._require_count("a spectrum")
    require_choice("method", method, METHODS)
    require_settings(samples, confidence)
    if not (is_integer(rank) and rank >= 1):
        raise InputError(f"the rank must be a whole number from 1, not {quoted(rank)}.")
    variables, seed = circuit.variables, chosen_seed(seed)
    chosen = select(variables, names, circuit.cuts)
    in_a = np.isin(np.arange(len(variables)), chosen)
    with timed(time_limit, progress) as budget, Workers(threads) as workers:
        ranked = subject_of(circuit, budget)
        factors = [
            _Factor(*part, method, workers, budget) for part in _parts(circuit, in_a, budget)
        ]
        sampled = [factor for factor in factors if factor.information is None]
        random, obstacle = np.random.default_rng(seed), None
        for factor in sampled:
            factor.information = Information(math.nan, 0.0, math.log(factor.width))
        try:
            for factor in sampled:
                factor.sample(samples, (1 - confidence) / len(sampled), random)
        except OutOfTime:
            obstacle = "the time limit ran out"

    spectra = [factor.values for factor in factors]
    unread = cell_count(circuit) // math.prod(cell_count(factor.circuit) for factor in factors)
    log_largest = math.fsum(part.log_largest for part in spectra) - math.log(unread) / 2
    relative = _largest_products([part.values for part in spectra], MOST_LISTED)
    parts = np.reshape([factor.information for factor in factors], (-1, 4))
    estimate, lower, upper, draws = parts.sum(axis=0).tolist()
    return SpectrumResult(
        cut=tuple(variables.names[index] for index in chosen),
        singular_values=tuple((relative * math.exp(log_largest)).tolist()),
        relative_values=tuple(relative.tolist()),
        log_largest=log_largest,
        numerical_rank=product_of(len(part.values) for part in spectra),
        tolerance=max((part.tolerance for part in spectra), default=0.0),
        mutual_information=None if obstacle else estimate,
        information_lower=lower,
        information_upper=upper,
        model_rank=int(rank),
        kl_floor=max(lower - math.log(rank), 0.0),
        tv_floor=_tail(spectra, log_largest, rank) / 2,
        method="gram" if any(factor.is_gram for factor in factors) else "enumeration",
        status="estimated" if sampled else "numerical",
        obstacle=obstacle,
        ranked=ranked,
        confidence=confidence if sampled else None,
        samples=int(draws) if sampled else None,
        seed=seed if sampled else None,
    )


def _parts(circuit: Circuit, in_a: Bools, budget: Budget) -> list[tuple[Circuit, Bools]]:
    """The factors that read some variable, each with the circuit's vtree if it has one."""
    found = []
    for factor in split(circuit, in_a, False, budget):
        part, read = over_read_variables(factor.circuit)
        if len(read):
            found.append((part, in_a[factor.variables[read]]))
    if circuit.vtree is None:
        return found
    return [
        (part.annotated(vtree=restricted(circuit.vtree, part.variables)), side)
        if cell_count(part) > _QUICK_CELLS or len(found) == 1
        else (part, side)
        for part, side in found
    ]


def _largest_products(factors: list[Floats], count: int) -> Floats:
    products = np.ones(1)
    for values in factors:
        # The i-th largest of one list meets only the first count / i of the other.
        rows = [value * products[: count // i] for i, value in enumerate(values[:count], 1)]
        products = np.sort(np.concatenate(rows))[::-1][:count]
    return products


def _tail(spectra: list[_Values], log_largest: float, rank: int) -> float:
    """At most the sum of the singular values after the first `rank`."""
    least = [part.least for part in spectra]
    if rank >= math.prod(map(len, least)) or not all(values.any() for values in least):
        return 0.0
    whole = math.exp(log_largest + math.fsum(math.log(values.sum()) for values in least))
    head = _largest_products(least, min(rank, 1 << 16))
    # Past those that were listed, none is larger than the last.
    first = float(head.sum()) * math.exp(log_largest)
    if rank > len(head) and head[-1]:
        first += math.exp(min(math.log(rank - len(head)) + math.log(head[-1]) + log_largest, 0))
    return max(whole * (1 - 64 * _EPSILON * (len(least) + abs(log_largest))) - first, 0.0)


class _Factor:
    def __init__(
        self, circuit: Circuit, in_a: Bools, method: str, workers: Workers, budget: Budget
    ) -> None:
        self.circuit, self._in_a, self._workers, self._budget = circuit, in_a, workers, budget
        self.information: Information | None = None
        cells, sides = cell_count(circuit), None
        if method == "gram" or (method == "auto" and cells > _QUICK_CELLS):
            sides = layer_grams(circuit, in_a, budget) or grams.node_grams(circuit, in_a, budget)
        self.is_gram = sides is not None
        if sides is not None:
            self._by_grams(*grams.squared_values(*sides, len(in_a), budget))
        elif method == "gram":
            raise PreconditionError(
                "Gram matrices need a structured circuit, and a cut at a node of a vtree that it "
                "respects."
            )
        elif cells <= MAX_SPECTRUM_CELLS:
            self._by_table()
        else:
            raise LimitError(
                f"a spectrum enumerates up to {MAX_SPECTRUM_CELLS:,} assignments, and here are "
                f"{format_short(cells)}. Beyond that it needs a structured circuit, and a cut at "
                "a node of a vtree that it respects. `sep-rank` takes any cut."
            )
        if in_a.all() or not in_a.any():
            self.information = Information()

    def _table(self) -> FloatTable:
        table = FloatTable(self.circuit, self._in_a, self._budget)
        float_tables.normalise([table], [self.circuit], self._workers, self._budget)
        return table

    def _by_table(self) -> None:
        table = self._table()
        matrix = np.empty((table.shape[A], table.shape[B]))
        self.information = information.by_table(table, matrix, self._workers, self._budget)
        values = singular_values(matrix, self._budget)
        # The first term is NumPy's tolerance. The second holds since no entry is negative.
        tolerance = max(min(matrix.shape), 64) * _EPSILON + table.error
        relative = values[values > tolerance * values[0]] / values[0]
        self.values = _Values(relative, relative - tolerance, tolerance, math.log(values[0]))

    def _by_grams(self, squares: Floats, error: float, log_unit: float) -> None:
        circuit, self.width = self.circuit, len(squares)
        cells, noise = cell_count(circuit), error / squares[0]
        log_mass = float_mean(circuit, self._budget).times(cells).log() or 0.0
        log_largest = (math.log(squares[0]) + log_unit) / 2 - log_mass
        relative = squares[squares > error] / squares[0]
        self.values = _Values(
            np.sqrt(relative),
            np.sqrt(np.maximum(relative - noise, 0)),
            math.sqrt(noise),
            log_largest,
        )
        if cells <= _INFORMATION_WORK // 64 and circuit._can_lower:
            table = self._table()
            if table.work <= _INFORMATION_WORK and max(table.shape.values()) <= MAX_SPECTRUM_CELLS:
                self.information = information.by_table(table, None, self._workers, self._budget)

    def sample(self, draws: int | None, chance: float, random: np.random.Generator) -> None:
        self.information = information.by_sampling(
            Distribution(self.circuit, self._budget),
            self._in_a,
            self.width,
            draws or affordable_draws(*[self.circuit] * 3),
            chance,
            random,
            self._workers,
            self._budget,
        )
