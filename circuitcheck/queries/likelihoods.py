"""The log-likelihood of rows of data, with missing values summed out."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from circuitcheck.engine.floating.batch import float_outputs
from circuitcheck.engine.floating.weights import TOLERANCE, relative_error
from circuitcheck.engine.rationals import Rationals
from circuitcheck.engine.rows import exact_outputs
from circuitcheck.errors import PreconditionError
from circuitcheck.formats.data import MISSING, Data, as_data
from circuitcheck.formats.data_csv import read_data
from circuitcheck.formats.files import PathLike
from circuitcheck.ir.arrays import Floats, Int32s
from circuitcheck.ir.circuit import Circuit, require_numbers
from circuitcheck.ir.samples import Samples
from circuitcheck.limits import Budget, Listener
from circuitcheck.parallel import Workers
from circuitcheck.queries.masses import total_mass
from circuitcheck.queries.problem import Problem, posed
from circuitcheck.queries.results import LikelihoodResult, Method

Arithmetic = Literal["exact", "bounded", "float"]
Backend = Callable[[Circuit, Int32s, Budget], Floats]
"""The logarithm of each row's sum over its completions, and NaN where that is negative."""

_QUICK_WORK = 1 << 28  # rows times slots times bits: about a second


def mean_log(
    circuit: Circuit,
    data: PathLike | Samples | Sequence[Any] | NDArray[Any],
    backend: Backend | None,
    exact: bool,
    threads: int | None,
    time_limit: float | None,
    progress: Listener,
) -> LikelihoodResult:
    """`circuitcheck.likelihood`, which may hand in a backend from a higher layer."""
    with posed(circuit, None, exact, time_limit, progress) as problem, Workers(threads) as workers:
        require_numbers(circuit, "a likelihood")
        if backend and exact and problem.negative:
            raise PreconditionError(
                f"terms may cancel, which floats can get wrong, as {problem.negative}. "
                "Use the numpy backend, or accept that with --float."
            )
        if isinstance(data, str | os.PathLike):
            table = read_data(data, circuit.variables, problem.budget)
        else:
            table = as_data(data, circuit.variables)
        arithmetic = "float" if backend else _arithmetic(problem, len(table.rows))
        logs, method = _logs(problem, table, backend or partial(_log_sums, arithmetic, workers))
    for row in np.flatnonzero(np.isnan(logs))[:1].tolist():
        message = f"the output is negative, so it has no logarithm: {problem.negative}."
        raise table.locate(PreconditionError(message), row)
    error = None
    if backend is None and (arithmetic == "exact" or problem.negative is None):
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


def _logs(problem: Problem, data: Data, backend: Backend) -> tuple[Floats, Method]:
    """NaN stands for a negative output."""
    incomplete = np.flatnonzero((data.rows == MISSING).any(axis=1))
    if not len(incomplete) or problem.overlap is None:
        return backend(problem.circuit, data.rows, problem.budget), "circuit"
    logs = backend(problem.circuit, np.maximum(data.rows, 0), problem.budget)
    known: dict[bytes, float | None] = {}
    for done, row in enumerate(incomplete.tolist()):
        if (key := data.rows[row].tobytes()) not in known:
            problem.budget.step("summing out missing values", done, len(incomplete))
            seen = {i: value for i, value in enumerate(data.rows[row].tolist()) if value != MISSING}
            try:
                known[key] = total_mass(problem.given(seen), "a missing value")[0].log()
            except PreconditionError as error:
                raise data.locate(error, row) from None
        logs[row] = math.nan if (log := known[key]) is None else log
    return logs, "enumeration"


def _log_sums(
    arithmetic: Arithmetic, workers: Workers, circuit: Circuit, rows: Int32s, budget: Budget
) -> Floats:
    logs: Floats
    if arithmetic == "exact":
        distinct, which = np.unique(rows, axis=0, return_inverse=True)
        exact = [output.log() for output in exact_outputs(circuit, distinct, budget)]
        logs = np.array(exact, np.float64)[which.reshape(-1)]
    else:
        outputs = float_outputs(circuit, rows, workers, budget)
        logs = np.where(outputs.mantissas < 0, np.nan, outputs.logs())
    # Those are means over the completions.
    is_missing, sizes = rows == MISSING, np.log(circuit.variables.sizes)
    incomplete = np.flatnonzero(is_missing.any(axis=1))
    logs[incomplete] += [sizes[is_missing[row]].sum() for row in incomplete]
    return logs
