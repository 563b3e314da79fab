"""Pruning against a mass pass and on ever longer chains, float TV against NumPy, and exact KL."""

import copy
import math
import tempfile
from fractions import Fraction
from functools import partial
from pathlib import Path
from random import Random

from benchmarks import baselines
from benchmarks.harness import Row, best_time, corpus_file, in_turns, traced, whole_process
from circuitcheck import CircuitBuilder, Vtree, distance, load, mass, prune, save, transform
from tests import models


def pruning():
    circuit = load(corpus_file("psdd/plants.psdd"))
    prune(circuit, "1e-9")
    one_pass, _ = best_time(lambda: mass(circuit))
    ours, result = best_time(lambda fresh: prune(fresh, "1e-9"), setup=lambda: _uncached(circuit))
    share = 1 - result.edges / circuit.edge_count
    assert share >= 0.1
    detail = (
        f"{ours:.2f} s to remove {share:.0%} of the edges, against {one_pass:.2f} s for the mass"
    )
    yield Row("plants.psdd", ours / one_pass, "times a mass pass", detail, at_most=15)


def _chain(length, weight):
    """A Markov chain of bits, each of whose weights is `weight(random)`."""
    random, b = Random(0), CircuitBuilder(length)
    below = [b.product([])] * 2
    for name in reversed(b.variables.names):
        terms = [b.product([b.indicator(name, value), below[value]]) for value in (0, 1)]
        below = [b.sum(terms, [weight(random), weight(random)]) for _ in range(2)]
    return b.build(below[0])


def _floats(random):
    return random.uniform(0.3, 0.7)


def _decimals(random):
    return f"0.{random.randint(300, 700)}"


def _some_rare(random):
    return _floats(random) * (1e-9 if random.random() < 0.02 else 1)


def _thirds(_):
    return "1/3"


def _chain_growth(job, length, weight, settings):
    """`settings` gives the arguments of `prune` for a chain."""
    runs = []
    for chain in (_chain(length, weight), _chain(10 * length, weight)):
        arguments = settings(chain)
        runs.append(lambda chain=chain, arguments=arguments: prune(_uncached(chain), **arguments))
    removed = runs[1]().edges_removed
    ten_short, long = in_turns(lambda: [runs[0]() for _ in range(10)], runs[1], repeats=3)
    detail = (
        f"{ten_short / 10:.3f} s at {length:,} variables, and {long:.2f} s at ten times that, "
        f"to remove {removed:,} edges"
    )
    return Row(job, 10 * long / ten_short, "times the time", detail, at_most=15)


def chain_pruning():
    def at_a_bound(chain):
        return {"threshold": prune(chain, max_tv="0.01").threshold}

    def at_every_bound(chain):
        return {"threshold": Fraction(1, 2 ** len(chain.variables))}

    yield _chain_growth("floats", 1_000, _floats, lambda _: {})
    yield _chain_growth("decimals", 1_000, _decimals, lambda _: {})
    yield _chain_growth("uniform, with every edge tied", 1_000, _thirds, at_every_bound)
    yield _chain_growth("some rare edges", 1_000, _some_rare, at_a_bound)
    yield _chain_growth("the same by max_tv", 1_000, _some_rare, lambda _: {"max_tv": "0.01"})

    times = []
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "chain.npz"), Path(folder, "pruned.npz")
        command = "-m", "circuitcheck", "prune", source, "-o", out
        for length in (1_000, 10_000):
            save(_chain(length, _floats), source)
            times.append(min(whole_process(*command)[0] for _ in range(3)))
    detail = f"{times[0]:.2f} s at 1,000 variables, and {times[1]:.2f} s at 10,000"
    yield Row("floats, as a command", times[1] / times[0], "times the time", detail, at_most=15)


def longest_chains():
    yield _chain_growth("floats", 10_000, _floats, lambda _: {})
    yield _chain_growth("decimals", 10_000, _decimals, lambda _: {})
    yield _chain_growth("floats, by max_tv", 10_000, _some_rare, lambda _: {"max_tv": "0.01"})


def _uncached(circuit):
    fresh = copy.copy(circuit)
    fresh._known_scopes = None
    return fresh


def _pairs(count):
    names = [f"X{i}" for i in range(1, count + 1)]
    shuffled = dict(zip(names, Random(0).sample(names, count), strict=True))
    chain, other = models.hmm(4, 2, count), models.hmm(4, 2, count, seed=1)
    tree = models.dense(models.halves(names), dict.fromkeys(names, 2), 4)
    yield "two chains", chain, other
    yield "a chain and a tree", chain, tree
    # Mixing with zero times the first declares the variables in its order.
    moved = transform.simplify(transform.mix([chain, transform.rename(other, shuffled)], [0, 1]))
    yield "two chains in unrelated orders", chain, moved


def _variation(p, q):
    return distance(p, q, method="float-enumeration", threads=1)


def variation():
    for job, *pair in _pairs(24):
        p, q = (transform.normalise(circuit, local=False) for circuit in pair)
        _variation(p, q)
        ours, result = best_time(partial(_variation, p, q))
        lists = baselines.as_lists(p), baselines.as_lists(q)
        theirs, value = best_time(partial(baselines.float_variation, *lists, [2] * 24), repeats=1)
        assert math.isclose(value, result.float, rel_tol=1e-9)
        detail = f"{ours:.3f} s, against {theirs:.1f} s node by node"
        yield Row(job, theirs / ours, "times", detail, at_least=10)

    small, large = (traced(partial(_variation, *next(_pairs(n))[1:]))[1] for n in (24, 28))
    detail = f"{small / 1e6:.1f} MB at 24 variables, and {large / 1e6:.1f} MB at 28"
    yield Row("16 times the table", large / small, "times the memory", detail, at_most=1.5)


def _diagram(width, seed):
    """A decision diagram with random wiring, so that nearly every pair of nodes meets."""
    random, b = Random(seed), CircuitBuilder(32)
    below = [b.product([])]
    for name in reversed(b.variables.names):
        literals = [b.indicator(name, value) for value in (0, 1)]
        below = [
            b.sum(
                [x * random.choice(below) for x in literals], [random.randint(1, 9) for _ in "01"]
            )
            for _ in range(width)
        ]
    return b.build(below[0], vtree=Vtree.right_linear(b.variables))


def divergence():
    def kl(p, q):
        return distance(_uncached(p), _uncached(q), "kl", method="circuit")

    costs = []
    for width in (16, 64):
        p, q = _diagram(width, 0), _diagram(width, 1)
        kl(p, q)
        costs.append((best_time(partial(kl, p, q))[0], p.edge_count * q.edge_count))
    (one, pairs), (more, more_pairs) = costs
    detail = f"{one:.2f} s at a product of {pairs:.2g}, and {more:.2f} s at {more_pairs:.2g}"
    growth = (more / one) / (more_pairs / pairs)
    yield Row("random diagrams", growth, "times the growth of the product", detail, at_most=1)

    for names in (("nltcs", "nltcs.10split"), ("plants", "plants")):
        p, q = (load(corpus_file(f"psdd/{name}.psdd")) for name in names)
        q = transform.square(q) if names[0] == names[1] else q
        ours, _ = best_time(partial(kl, p, q), repeats=1)
        per_edge = best_time(partial(mass, p))[0] / p.edge_count
        allowed = per_edge * p.edge_count * q.edge_count
        detail = f"{ours:.2f} s, for {p.edge_count:,} and {q.edge_count:,} edges"
        yield Row(names[0], ours / allowed, "of a mass pass over the product", detail, at_most=1)


BENCHMARKS = [pruning, chain_pruning, longest_chains, variation, divergence]
