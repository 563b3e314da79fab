"""The rounded threshold circuits that `prune` builds, and a slow account of what they must hold.

Let r = (1 + delta)^(-1/m), where a certificate has at most m weights other than 1. A weight's cost
is the least c with r^c at or below it, and an assignment's rounded probability is r to the sum of
its costs. r is irrational, so every comparison here is made between m-th powers.
"""

import math
from fractions import Fraction
from functools import cache

import numpy as np

from circuitcheck import CircuitBuilder, PreconditionError, prune, table, transform
from proofs.hardness_of_approximation.certificates import certificates


class Rounded:
    """The rounding of a smooth, decomposable circuit of mass 1, one certificate at a time."""

    def __init__(self, circuit, delta, m=None):
        self.circuit, self.delta = circuit, Fraction(delta)
        self.cost = cache(self._cost)
        paths = [
            (dict(each.values), [circuit.node(node).weights[place] for node, place in each.edges])
            for each in certificates(circuit)
        ]
        self.m = m or max(1, *(sum(weight != 1 for weight in weights) for _, weights in paths))
        self.costs = {
            tuple(map(values.get, circuit.variables)): sum(map(self.cost, weights))
            for values, weights in paths
        }

    def _cost(self, weight):
        # Floats make the guess, and exact arithmetic settles it.
        cost = math.floor(-self.m * math.log(weight) / math.log1p(self.delta)) - 1
        while self.power(cost) > weight**self.m:
            cost += 1
        return cost

    def power(self, cost):
        """The m-th power of the rounded probability that has this cost."""
        return (1 + self.delta) ** -cost

    def powers(self):
        """The m-th power of rounded Q at each assignment."""
        powers = np.zeros(self.circuit.variables.sizes, object)
        for assignment, cost in self.costs.items():
            powers[assignment] = self.power(cost)
        return powers

    def budget(self, threshold):
        """The largest cost whose rounded probability is the threshold or more."""
        cost = self.cost(threshold)
        return cost - (self.power(cost) < threshold**self.m)

    def thresholds(self, least_mass, gamma):
        """A t for each set {rounded Q >= t} with gamma t0 < t <= t0 = p / (1 + delta)."""
        t0 = least_mass / (1 + self.delta)
        yield t0
        for cost in sorted(set(self.costs.values())):
            if self.budget(t0) < cost < self.cost(gamma * t0):
                # The t with this budget end at r^cost, and this one is a hair below that.
                t = Fraction(math.exp(-cost * math.log1p(self.delta) / self.m) * (1 - 1e-12))
                t = max(t, gamma * t0 * (1 + Fraction(1, 10**12)))
                assert self.budget(t) == cost and gamma * t0 < t <= t0
                yield t

    def candidates(self, least_mass, gamma):
        """The d-DNNF that `prune` gives for each of those thresholds."""
        return (d_dnnf(self.circuit, self.delta, t) for t in self.thresholds(least_mass, gamma))


def d_dnnf(q, delta, threshold):
    """The support of `prune --rounded`. That refuses to keep nothing, which here is false."""
    try:
        return transform.support(prune(q, threshold, rounded=delta).circuit)
    except PreconditionError as refusal:
        assert "remove everything" in str(refusal)
        b = CircuitBuilder(q.variables)
        return b.build(b.sum([]))


def errors_of_the_candidates(p, q, delta, gamma):
    """For each candidate of the circuit Q, where its models and the table P's support differ."""
    candidates = Rounded(q, delta).candidates(p[p > 0].min(), gamma)
    return [int((table(g) != (p > 0)).sum()) for g in candidates]


def allowed_errors(distance, least_mass, delta, gamma):
    """The best of the candidates differs from P's support at no more assignments than this."""
    return (2 + delta) * distance / ((1 - gamma) * least_mass)
