"""Entropy. In a deterministic circuit an assignment fixes every choice made in drawing it."""

from __future__ import annotations

import math

import numpy as np

from circuitcheck.engine.floating.single import FloatPass
from circuitcheck.ir.arrays import Floats, Int64s
from circuitcheck.ir.circuit import Circuit, require_numbers
from circuitcheck.ir.evidence import Evidence
from circuitcheck.limits import Listener
from circuitcheck.queries.enumeration import float_distribution
from circuitcheck.queries.marginals import leaf_flows
from circuitcheck.queries.problem import Problem, posed
from circuitcheck.queries.results import EntropyResult, Method


def entropy(
    circuit: Circuit,
    *,
    given: Evidence = None,
    time_limit: float | None = None,
    progress: Listener = None,
) -> EntropyResult:
    """The entropy of the normalised circuit, conditioned on `given`, as a float.

    Two passes if the circuit is decomposable, deterministic and non-negative; otherwise by
    enumeration.

    >>> from circuitcheck import CircuitBuilder
    >>> b = CircuitBuilder(["x", "unread"])
    >>> entropy(b.build(b.categorical("x", [3, 3]))).bits
    2.0
    """
    with posed(circuit, given, True, time_limit, progress) as problem:
        nats, method = entropy_of(problem)
    return EntropyResult(entropy=nats, bits=nats / math.log(2), method=method)


def entropy_of(problem: Problem) -> tuple[float, Method]:
    """The entropy in nats, and how it was found."""
    require_numbers(problem.original, "the entropy")
    problem.variables._require_count("the entropy")
    if not (obstacle := problem.negative or problem.overlap or problem.collision):
        return _by_flows(problem), "circuit"
    shares = float_distribution(problem, "the entropy", obstacle)
    nats = math.fsum(shares * _surprisals(shares, np.array([0, len(shares)])))
    return nats + math.log(problem.size({*problem.free} - {*problem.axes})), "enumeration"


def _by_flows(problem: Problem) -> float:
    up = FloatPass(problem.circuit, budget=problem.budget)
    if up.root().sign() == 0:
        raise problem.impossible()
    flows = up.flows(problem.varies)
    uniform = leaf_flows(problem, flows)[1] * np.log(problem.variables.sizes)
    choices = flows * _surprisals(up.shares, problem.graph.offsets)
    return float(choices.sum() + uniform[problem.free].sum())


def _surprisals(shares: Floats, offsets: Int64s) -> Floats:
    """Minus the logarithm of each share. One near 1 is taken as 1 less its siblings."""
    nodes = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    is_large = shares > 0.75
    others = np.bincount(nodes, np.where(is_large, 0, shares), len(offsets))[nodes]
    small = np.where(is_large | (shares <= 0), 1, shares)
    surprisals: Floats = -np.log(small) - np.log1p(np.where(is_large, -others, 0))
    return surprisals
