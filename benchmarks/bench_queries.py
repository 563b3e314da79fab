"""Counts against ddnnife, likelihoods against cirkit and sparc, and ten times the size."""

import copy
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, best_time, corpus_file, tenfold
from benchmarks.peers import inputs, run_peer
from circuitcheck import count, likelihood, load, marginals, sample, save
from tests import models
from tests.squares import born_machine, random_cores

BATCH = 1024


def load_and_count():
    path = inputs.ddnnf("1M")
    circuit = load(path)
    count(circuit)
    ours, result = best_time(lambda: count(load(path)), repeats=5)
    theirs = run_peer("ddnnife", path)
    assert result.value == theirs["count"]
    detail = f"{ours:.3f} s on {circuit!r}, against {theirs['seconds']:.3f} s for ddnnife"
    yield Row("load, check and count", theirs["seconds"] / ours, "times", detail, at_least=1)


def our_likelihood(circuit, rows):
    work = partial(likelihood, circuit, rows, exact=False, threads=1)
    work()
    return best_time(work, repeats=7)


def dense_likelihood():
    names = [f"X{i}" for i in range(1, 65)]
    rows = np.random.default_rng(0).integers(2, size=(BATCH, len(names)))
    for width in (32, 128):
        circuit = models.dense(models.halves(names), dict.fromkeys(names, 2), width, hadamard=True)
        ours, _ = our_likelihood(circuit, rows)
        theirs = run_peer("cirkit", len(names), width, BATCH)
        sums = (node for node in circuit.nodes if node.type == "sum")
        assert theirs["sum_edges"] == sum(len(node.children) for node in sums)
        detail = f"{ours:.4f} s on {circuit!r}, against {theirs['seconds']:.4f} s for cirkit"
        yield Row(f"a tree of width {width}", theirs["seconds"] / ours, "times", detail, at_least=1)


def sparse_likelihood():
    for name in ("nltcs.psdd", "plants.psdd"):
        circuit = load(corpus_file(f"psdd/{name}"))
        rows = sample(circuit, BATCH, seed=0).samples
        ours, result = our_likelihood(circuit, rows)
        with tempfile.TemporaryDirectory() as folder:
            save(circuit, model := Path(folder) / "model.json")
            np.save(data := Path(folder) / "rows.npy", rows)
            theirs = run_peer("sparc", model, data)
        assert math.isclose(theirs["mean"], result.mean_log_output, rel_tol=1e-6)
        detail = f"{ours:.4f} s on {circuit!r}, against {theirs['seconds']:.3f} s for sparc"
        yield Row(name, theirs["seconds"] / ours, "times", detail, at_least=5)


def growth():
    def all_marginals(circuit):
        return marginals(copy.copy(circuit), exact=False)

    def batch(circuit):
        rows = np.zeros((BATCH, len(circuit.variables)), np.int32)
        return likelihood(circuit, rows, exact=False, threads=1)

    small, large = (models.hmm(16, 2, length) for length in (2_000, 20_000))
    yield from tenfold("float marginals", all_marginals, small, large)
    yield from tenfold("float likelihood", batch, small, large)


def signed_draws():
    def draws(circuit):
        return sample(circuit, 256, seed=0)

    for bond in (8, 32):
        born = born_machine(random_cores(200, bond, dtype=np.float32))
        ours, result = best_time(partial(draws, born))
        base, _ = best_time(partial(likelihood, born, result.samples, exact=False, threads=1))
        detail = f"256 draws in {ours:.2f} s on {born!r}, against {base:.2f} s for their likelihood"
        yield Row(f"draws from a square of bond {bond}", ours / base, "times", detail, at_most=3)
    small, large = (born_machine(random_cores(length, 8)) for length in (100, 1_000))
    yield from tenfold("draws from a square", draws, small, large)


BENCHMARKS = [load_and_count, dense_likelihood, sparse_likelihood, growth, signed_draws]
