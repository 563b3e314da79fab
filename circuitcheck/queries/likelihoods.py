"""The log-likelihood of rows of data, with missing values summed out."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from circuitcheck.engine.floating.batch import float_outputs
from circuitcheck.engine.floating.weights import TOLERANCE, relative_error
from circuitcheck.engine.rationals import Rationals
from circuitcheck.engine.rows import exact_outputs
from circuitcheck.errors import PreconditionError
from circuitcheck.formats.data import MISSING, Data, as_data, read_data
from circuitcheck.formats.files import PathLike
from circuitcheck.ir.arrays import Floats, Int32s
from circuitcheck.ir.circuit import Circuit, require_numbers
from circuitcheck.limits import Listener
from circuitcheck.parallel import Workers
from circuitcheck.queries.masses import total_mass
from circuitcheck.queries.problem import Problem, posed
from circuitcheck.queries.results import LikelihoodResult, Method

Arithmetic = Literal["exact", "bounded", "float"]

_QUICK_WORK = 1 << 28  # rows times slots times bits: about a second


def likelihood(
    circuit: Circuit,
    data: PathLike | Sequence[Any] | NDArray[Any],
    *,
    exact: bool = True,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: Listener = None,
) -> LikelihoodResult:
    """The mean logarithm of the circuit's output at rows of data, not normalised.

    `data` is a CSV file, or rows of labels or indices in the variables' order, or rows that map
    names to values. None, NaN and -1 are missing values. Summing them out takes one pass if the
    circuit is decomposable, and otherwise an enumeration for each such row.

    >>> from circuitcheck.ir.builder import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> circuit = b.build(b.bernoulli("x", "1/4") * b.bernoulli("y", "1/2"))
    >>> np.exp(likelihood(circuit, [[1, 0], [1, None]]).log_likelihoods)
    array([0.125, 0.25 ])
    """
    with posed(circuit, None, exact, time_limit, progress) as problem, Workers(threads) as workers:
        require_numbers(circuit, "a likelihood")
        if isinstance(data, str | os.PathLike):
            table = read_data(data, circuit.variables, problem.budget)
        else:
            table = as_data(data, circuit.variables)
        arithmetic = _arithmetic(problem, len(table.rows))
        logs, method = _logs(problem, table, arithmetic, workers)
    for row in np.flatnonzero(np.isnan(logs))[:1].tolist():
        message = f"the output is negative, so it has no logarithm: {problem.negative}."
        raise table.locate(PreconditionError(message), row)
    error = None
    if arithmetic == "exact" or problem.negative is None:
        largest = np.abs(logs[np.isfinite(logs)]).max(initial=0)
        whole_domain = np.log(circuit.variables.sizes).sum()
        error = float((largest + whole_domain + 1) * 2.0**-49)  # from taking and adding logarithms
        error += 0 if arithmetic == "exact" else 1.01 * relative_error(problem.graph)
    return LikelihoodResult(
        rows=len(logs),
        mean_log_likelihood=math.fsum(logs.tolist()) / len(logs),
        impossible_rows=int(np.isinf(logs).sum()),
        method=method,
        arithmetic=arithmetic,
        error_bound=error,
        _logs=logs,
    )


def _arithmetic(problem: Problem, rows: int) -> Arithmetic:
    if not problem.exact:
        return "float"
    if problem.negative is None and relative_error(problem.graph) <= TOLERANCE:
        bits = Rationals(problem.circuit, use_flint=False).bits[-1] + 64
        if (rows + 64) * len(problem.graph.targets) * bits > _QUICK_WORK:
            return "bounded"
    return "exact"


def _logs(
    problem: Problem, data: Data, arithmetic: Arithmetic, workers: Workers
) -> tuple[Floats, Method]:
    """NaN stands for a negative output."""
    is_missing = data.rows == MISSING
    partial = np.flatnonzero(is_missing.any(axis=1))
    if not len(partial) or problem.overlap is None:
        logs = _log_means(problem, data.rows, arithmetic, workers)
        sizes = np.log(problem.variables.sizes)
        logs[partial] += [sizes[is_missing[row]].sum() for row in partial]
        return logs, "circuit"
    logs = _log_means(problem, np.maximum(data.rows, 0), arithmetic, workers)
    known: dict[bytes, float | None] = {}
    for done, row in enumerate(partial.tolist()):
        if (key := data.rows[row].tobytes()) not in known:
            problem.budget.step("summing out missing values", done, len(partial))
            seen = {i: value for i, value in enumerate(data.rows[row].tolist()) if value != MISSING}
            try:
                known[key] = total_mass(problem.given(seen), "a missing value")[0].log()
            except PreconditionError as error:
                raise data.locate(error, row) from None
        logs[row] = math.nan if (log := known[key]) is None else log
    return logs, "enumeration"


def _log_means(problem: Problem, rows: Int32s, arithmetic: Arithmetic, workers: Workers) -> Floats:
    if arithmetic != "exact":
        outputs = float_outputs(problem.circuit, rows, workers, problem.budget)
        return np.where(outputs.mantissas < 0, np.nan, outputs.logs())
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    logs = [output.log() for output in exact_outputs(problem.circuit, distinct, problem.budget)]
    found: Floats = np.array(logs, np.float64)[which.reshape(-1)]
    return found
