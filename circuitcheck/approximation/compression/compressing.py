"""`compress`: check the arguments, take what is free, and search for the rest."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from circuitcheck._notebook import Shown
from circuitcheck._numerals import Rounded
from circuitcheck.approximation.compression.layered import LayeredSource
from circuitcheck.approximation.compression.quotient import Style
from circuitcheck.approximation.compression.repeats import without_repeats
from circuitcheck.approximation.compression.scalar import ScalarSource
from circuitcheck.approximation.compression.search import QuotientSearch, Trial
from circuitcheck.approximation.compression.source import Source
from circuitcheck.approximation.operands import require_distribution
from circuitcheck.engine.floating.batch import float_mean, float_outputs
from circuitcheck.engine.lifting import dense_layers
from circuitcheck.errors import InputError, quoted, refusals_about
from circuitcheck.formats.csv_options import Marks, csv_options
from circuitcheck.formats.data_sources import as_data
from circuitcheck.formats.files import PathLike
from circuitcheck.ir.arrays import Floats, Int32s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, PRODUCT, SUM
from circuitcheck.ir.scope_unions import EMPTY
from circuitcheck.ir.variables import is_integer
from circuitcheck.ir.vtree import Vtree
from circuitcheck.ir.weights import WeightLike, exact
from circuitcheck.limits import Budget, Listener, timed
from circuitcheck.parallel import Workers
from circuitcheck.queries.problem import Problem
from circuitcheck.queries.samples import drawn_rows
from circuitcheck.structure.decomposability import StructureError, find_overlap
from circuitcheck.structure.layout import Layout
from circuitcheck.structure.structured import respected_vtree
from circuitcheck.structure.widths import widths
from circuitcheck.transform.carrying import carried
from circuitcheck.transform.cleaning import simplified

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from circuitcheck.ir.samples import Samples

# What the circuit's own flows count for, beside those of rows. For a width they only break ties.
# A budget is spent on the circuit's own distribution, so there they count as much.
_OWN_SHARE_FOR_WIDTH, _OWN_SHARE_FOR_BUDGET = 1e-6, 0.5
_ANCHORING_GAIN, _REMOVAL_GAIN = 1.1, 2
_DRAWS, _TOO_NEAR_FOR_DRAWS, _CLEARLY_NEARER = 1000, 0.05, 0.02


@dataclass(frozen=True, repr=False, kw_only=True)
class CompressResult(Shown):
    """A smaller `circuit`. The `original_` figures are those of the circuit that was given."""

    tv_bound: float
    """The total variation between the two, each normalised, is certainly at most this."""
    width: int
    """The largest on its vtree. Without one, the most units in a layer or factors in a scope."""
    nodes: int
    edges: int
    weights: int
    """Those of sums and of leaves. Tied ones count once."""
    original_width: int
    original_edges: int
    original_weights: int
    layered: bool
    keeps_support: bool
    """True if every assignment that was possible still is. Otherwise some may not be."""
    mean_log_likelihood: float | None = None
    original_log_likelihood: float | None = None
    """Of the rows of `data` that the original does not rule out, if any."""
    impossible_rows: int | None = None
    """How many of the rows the original rules out."""
    _circuit: Circuit

    @property
    def circuit(self) -> Circuit:
        return self._circuit

    def __repr__(self) -> str:
        bound = Rounded.of(Fraction(self.tv_bound), 3, up=True)
        return f"<CompressResult: width {self.width}, {self.edges} edges, TV at most {bound}>"


class _Found(NamedTuple):
    circuit: Circuit
    bound: float = 0.0
    removes: bool = False


def compress(
    circuit: Circuit,
    *,
    width: int | None = None,
    max_tv: WeightLike | None = None,
    data: PathLike | Samples | Sequence[Any] | NDArray[Any] | None = None,
    keep_support: bool = False,
    header: bool | None = None,
    delimiter: str | None = None,
    missing: Marks = None,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: Listener = None,
) -> CompressResult:
    """A smaller circuit, made by merging and removing units, with a certain bound on how far it is.

    It keeps the variables and the vtree, and a layered circuit keeps its layers and its ties.

    Args:
        circuit: A decomposable circuit with no negative weight.
        width: The largest width that the result may have.
        max_tv: Instead of that, the largest total variation, such as 0.01 or "1/20".
        data: Rows, as for `likelihood`. Units are then chosen by the flows of these rows, and no
            row that was possible becomes impossible.
        keep_support: With `max_tv`, only merge units, so that nothing becomes impossible.
        header: Whether a file of data has a header. By default its content tells.
        delimiter: The character between the cells of a file of data. Likewise.
        missing: The marks of a missing value, in place of the usual ones.
        time_limit: In seconds. `BudgetError` is raised when it passes.
        threads: How many to use; by default, one for each core.
        progress: A function that is told how far the work has come.

    >>> from circuitcheck import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> parts = [b.bernoulli("x", p) * b.bernoulli("y", p) for p in (0.1, 0.5, 0.9)]
    >>> compress(b.build(b.sum(parts, [0.6, 0.01, 0.39])), width=2)
    <CompressResult: width 2, 6 edges, TV at most 0.00601>
    """
    require_distribution(circuit, "compression")
    if (width is None) == (max_tv is None):
        raise InputError("give either a width (--width) or a largest total variation (--max-tv).")
    if width is not None and not (is_integer(width) and width >= 1):
        raise InputError(f"the width must be a whole number from 1, not {quoted(width)}.")
    with refusals_about("the largest total variation"):
        most = None if max_tv is None else exact(max_tv)
    if most is not None and not 0 <= most <= 1:
        raise InputError(f"the largest total variation must be from 0 to 1, not {quoted(max_tv)}.")
    with (
        timed(time_limit, progress) as budget,
        Workers(threads) as workers,
        workers.threaded_blas(),
    ):
        if (overlap := find_overlap(circuit, budget)) is not None:
            raise StructureError(
                f"compression needs a decomposable circuit, but {overlap}.", overlap
            )
        rows = None
        if data is not None:
            options = csv_options(header, delimiter, missing)
            rows = as_data(data, circuit.variables, options, budget).rows
        compressor = _Compressor(circuit, rows, workers, budget)
        found = (
            compressor.at_width(int(width or 1))
            if most is None
            else compressor.within(most, keep_support)
        )
        return compressor.result(found)


class _Compressor:
    def __init__(
        self, circuit: Circuit, rows: Int32s | None, workers: Workers, budget: Budget
    ) -> None:
        self._original, self._workers, self._budget = circuit, workers, budget
        self._vtree = respected_vtree(circuit, budget) if circuit.variables else None
        self._rows, self._impossible = rows, None
        if rows is not None:
            is_possible = np.isfinite(_log_likelihoods(circuit, rows, workers, budget))
            self._impossible = int((~is_possible).sum())
            self._rows = rows[is_possible] if is_possible.any() else None
        self._layers = layers = circuit._layers or dense_layers(circuit)
        if layers:
            self._layers = without_repeats(layers, budget)
            same = circuit if self._layers is layers else Circuit(self._layers, circuit.variables)
        else:
            same = simplified(circuit, budget)
        is_smaller = same._slot_count < circuit._slot_count
        self._lossless = same if is_smaller else circuit

    def _sources(self, cap: float) -> list[Callable[[], Source]]:
        """Layers serve unless more of them share a node of the vtree than the width allows."""
        variables, budget, layers = self._original.variables, self._budget, self._layers
        sources: list[Callable[[], Source]] = [
            lambda: ScalarSource(self._lossless._lowered(), self._vtree, budget)
        ]
        if layers:
            sources.insert(0, lambda: LayeredSource(layers, variables, cap, budget))
        return sources

    def at_width(self, width: int) -> _Found:
        if self._width(self._lossless) <= width:
            return _Found(self._lossless)
        for source in self._sources(width):
            search = QuotientSearch(source(), self._rows, _OWN_SHARE_FOR_WIDTH, self._budget)
            if trials := search.at_width(width, self._width):
                best = self._better(*trials) if len(trials) > 1 else trials[0]
                return _Found(best.circuit, best.bound, best.removes)
        raise AssertionError("scalars can be merged to any width")

    def _better(self, averaged: Trial, anchored: Trial) -> Trial:
        """Averages often have the looser bound and yet lie nearer, so some rows decide."""
        if self._rows is not None:
            return max(averaged, anchored, key=lambda trial: self._likelihood(trial.circuit) or 0.0)
        if min(averaged.bound, anchored.bound) < _TOO_NEAR_FOR_DRAWS:
            return min(averaged, anchored, key=lambda trial: trial.bound)
        problem = Problem.plain(self._original, self._budget)
        draws = drawn_rows(problem, _DRAWS, np.random.default_rng(0))
        old, *new = (
            _log_likelihoods(circuit, draws, self._workers, self._budget)
            for circuit in (self._original, averaged.circuit, anchored.circuit)
        )
        # The overlap, 1 - TV, is the mean of min(1, q / p) over draws from p.
        of_averaged, of_anchored = (np.exp(np.minimum(logs - old, 0)).mean() for logs in new)
        return anchored if of_anchored > of_averaged + _CLEARLY_NEARER else averaged

    def within(self, most: Fraction, keep_support: bool) -> _Found:
        if most == 0:
            return _Found(self._lossless)
        source = self._sources(math.inf)[0]()
        search = QuotientSearch(source, self._rows, _OWN_SHARE_FOR_BUDGET, self._budget)

        def saving(found: _Found) -> int:
            return self._lossless._slot_count - found.circuit._slot_count

        def tried(style: Style, *, may_remove: bool = False) -> _Found:
            trial = search.within(most, style, may_remove=may_remove)
            found = trial and _Found(trial.circuit, trial.bound, trial.removes)
            return found if found and saving(found) > 0 else _Found(self._lossless)

        # Each way is harder on the likelihood than the one before, and so has to save more.
        best = tried(Style.AVERAGED)
        if saving(other := tried(Style.ANCHORED)) > _ANCHORING_GAIN * saving(best):
            best = other
        if source.can_remove and not keep_support:
            other = tried(Style.ANCHORED, may_remove=True)
            best = other if saving(other) > _REMOVAL_GAIN * saving(best) else best
        return best

    def _width(self, circuit: Circuit) -> int:
        return _width_of(circuit, self._vtree, self._budget)

    def _likelihood(self, circuit: Circuit) -> float | None:
        if self._rows is None:
            return None
        return float(_log_likelihoods(circuit, self._rows, self._workers, self._budget).mean())

    def result(self, found: _Found) -> CompressResult:
        original, circuit = self._original, found.circuit
        if circuit is not original:
            circuit = carried(circuit, original, vtree=original.vtree or self._vtree)
        return CompressResult(
            tv_bound=found.bound,
            width=self._width(circuit),
            nodes=circuit._node_count,
            edges=circuit.edge_count,
            weights=_weight_count(circuit),
            original_width=self._width(original),
            original_edges=original.edge_count,
            original_weights=_weight_count(original),
            layered=circuit._layers is not None,
            keeps_support=not found.removes,
            mean_log_likelihood=self._likelihood(circuit),
            original_log_likelihood=self._likelihood(original),
            impossible_rows=self._impossible,
            _circuit=circuit,
        )


def _width_of(circuit: Circuit, vtree: Vtree | None, budget: Budget) -> int:
    if vtree is not None:
        return int(widths(Layout.outlined(circuit, vtree, budget)).max())
    if layers := circuit._layers:
        return max(layer.units for layer in layers if layer.operation != "kronecker")
    graph = circuit._scalars()
    factors = np.unique(graph.targets[graph.kinds[graph.owners()] == PRODUCT])
    scopes = circuit._scopes(budget).of_node[factors]
    return int(np.bincount(scopes[scopes != EMPTY]).max(initial=1))


def _weight_count(circuit: Circuit) -> int:
    if layers := circuit._layers:
        return sum(tensor.values.size for tensor in layers.tensors)
    graph = circuit._scalars()
    return int(np.diff(graph.offsets)[np.isin(graph.kinds, (SUM, CATEGORICAL))].sum())


def _log_likelihoods(circuit: Circuit, rows: Int32s, workers: Workers, budget: Budget) -> Floats:
    """Outputs are means over what is missing, and the mass is a mean over everything."""
    logs = float_outputs(circuit, rows, workers, budget).logs()
    observed = (rows >= 0) @ np.log(circuit.variables.sizes)
    found: Floats = logs - (float_mean(circuit, budget).log() or 0.0) - observed
    return found
