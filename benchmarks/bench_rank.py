"""Separation rank: whole jobs against NumPy, and the two kernels against their natural limits."""

import copy
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from random import Random

import numba
import numpy as np
from flint import nmod_mat
from threadpoolctl import threadpool_limits

from benchmarks import baselines as baselines
from benchmarks.harness import Row, best_time, corpus_file, in_turns, whole_process
from circuitcheck import load, save, separation_rank
from circuitcheck.engine import vectors
from circuitcheck.engine.modular import kernels
from circuitcheck.engine.modular.elimination import find_pivots
from circuitcheck.engine.modular.matrix import Block, ProbeMatrix
from circuitcheck.engine.modular.residues import random_prime, residues_of
from circuitcheck.engine.program.plan import Plan
from circuitcheck.engine.program.program import MIXED
from circuitcheck.engine.tiles import aligned_zeros
from circuitcheck.parallel import Workers
from circuitcheck.rank.cut_matrix import sides_of
from circuitcheck.rank.probes import RandomProbes
from tests import models

PRIME = random_prime(Random(0))


def our_time(circuit, cut, repeats=5, **options):
    """With numba started, and with nothing remembered about the circuit from an earlier call."""
    work = partial(separation_rank, names=cut, **options)
    work(copy.copy(circuit))
    return best_time(work, setup=partial(copy.copy, circuit), repeats=repeats)


def plants():
    circuit = load(corpus_file("psdd/plants.psdd"))
    nodes, sizes = baselines.as_lists(circuit), circuit.variables.sizes
    theirs, rank = best_time(partial(baselines.sketch_rank, nodes, sizes, range(8), 256), repeats=1)
    for threads, target in ((1, {}), (2, {"at_least": 20})):
        ours, result = our_time(circuit, "1-8", threads=threads)
        assert result.rank == rank == 256
        detail = f"{ours:.2f} s, against {theirs:.1f} s for a NumPy sketch that is told the rank"
        yield Row(f"plants.psdd, 1-8, {threads} threads", theirs / ours, "times", detail, **target)


def against_floats(job, circuit, target, threads):
    nodes, sizes = baselines.as_lists(circuit), circuit.variables.sizes
    half = len(sizes) // 2
    ours, result = our_time(circuit, f"1-{half}", threads=threads)
    for baseline, how, goal in (
        (baselines.float_rank, "every node at every assignment", {"at_least": target}),
        (baselines.broadcast_float_rank, "every node on its own scope", {}),
    ):
        with threadpool_limits(threads):
            work = partial(baseline, nodes, sizes, 2**half)
            theirs, rank = best_time(work, repeats=3 if len(sizes) < 20 else 1)
        detail = f"{ours:.4f} s for {result!r}, against {theirs:.3f} s for a float rank of {rank}"
        yield Row(f"{job}, against floats at {how}", theirs / ours, "times", detail, **goal)


def sixteen_variables():
    yield from against_floats("nltcs.psdd", load(corpus_file("psdd/nltcs.psdd")), 1, threads=1)


def twenty_four_variables():
    names = [f"X{i}" for i in range(1, 25)]
    circuit = models.dense(models.halves(names), dict.fromkeys(names, 2), 32, hadamard=True)
    yield from against_floats("a tree of width 32", circuit, 100, threads=1)


def elimination():
    matrix = np.random.default_rng(0).integers(PRIME, size=(2048, 2048))
    work = partial(find_pivots, residues_of(matrix, PRIME), PRIME)
    work()
    ours, pivots = best_time(work)
    theirs, rank = best_time(nmod_mat(matrix.tolist(), PRIME).rank)
    assert len(pivots.rows) == rank
    detail = f"{ours:.2f} s, against {theirs:.2f} s for python-flint without its loading"
    yield Row("modular rank of 2048 x 2048", theirs / ours, "times", detail, at_least=1.5)


@numba.njit
def _bare_loop(rounds, prime, values):
    """The kernel's modular multiply-add and nothing else, on one tile that stays in the cache."""
    p, reciprocal, total = vectors.fill(prime), vectors.fill(1 / prime), vectors.fill(0.0)
    address = values.ctypes.data
    for _ in range(rounds // 12):
        for term in range(12):
            x, y = vectors.load_scalar(address, term), vectors.load(address, 64 * term)
            total = kernels._add_product(total, x, y, p, reciprocal)
        total = kernels._reduce(total, p, reciprocal)
        vectors.store(address, 64 * 12, total)


def sketch_kernel():
    values = aligned_zeros(13 * 64)
    values[:] = np.random.default_rng(0).integers(PRIME // 2, size=len(values))
    _bare_loop(12, float(PRIME), values)

    names = [f"X{i}" for i in range(1, 33)]
    tree = models.dense(models.halves(names), dict.fromkeys(names, 2), 32, hadamard=True)
    for job, circuit, in_a, size in (
        ("a tree cut at every other variable", tree, np.arange(32) % 2 == 0, 512),
        ("plants.psdd", load(corpus_file("psdd/plants.psdd")), np.arange(69) < 8, 256),
    ):
        plan = Plan(circuit, sides_of(in_a))
        blocks = [Block(range(size), range(size), np.empty((size, size)))]
        count = len(plan.tapes[MIXED].steps) * size**2
        with Workers(1) as one, Workers(2) as two:
            fills = []
            for workers in (one, two):
                matrix = ProbeMatrix(plan, PRIME, RandomProbes(PRIME, Random(0)), workers)
                matrix.fill(blocks)  # the sides' work is kept, which leaves the mixed kernel
                fills.append(partial(matrix.fill, blocks))
            *times, least = in_turns(*fills, partial(_bare_loop, count // 64, float(PRIME), values))
        rate, bare = count / times[0], count / least
        detail = f"{rate:.2g} multiply-adds a second, against {bare:.2g} for a bare loop"
        yield Row(f"sketch kernel on {job}", rate / bare, "of the bare rate", detail, at_least=0.5)
        detail = f"{times[0]:.2f} s on one thread, and {times[1]:.2f} s on two"
        yield Row(f"two threads on {job}", times[0] / times[1], "times", detail, at_least=1.7)


def long_hmm():
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for length in (100, 1000):
            circuit, cut = models.hmm(64, 2, length), f"1-{length // 2}"
            seconds[length], result = our_time(circuit, cut, repeats=3)
            assert (result.rank, result.status) == (64, "proved")
        save(circuit, path := Path(folder) / "hmm.npz")
        whole, peak = whole_process("-m", "circuitcheck", "sep-rank", path, "--cut", cut)
    detail = f"{seconds[100]:.3f} s at 100 positions, and {seconds[1000]:.2f} s at 1,000"
    ratio = seconds[1000] / seconds[100]
    yield Row("an HMM of 64 states, ten times as long", ratio, "times the time", detail, at_most=12)
    detail = f"the whole command takes {whole:.1f} s on {circuit!r}"
    yield Row("the same at 1,000 positions", peak / 1e9, "GB at the peak", detail, at_most=2)


def start_up():
    example = Path(__file__).parents[1] / "examples" / "model.json"
    command = [Path(sys.executable).with_name("circuitcheck"), "sep-rank", example, "--cut", "A"]
    ours, theirs = (
        best_time(partial(subprocess.run, each, check=True, capture_output=True), repeats=15)[0]
        for each in (command, [sys.executable, "-c", "import numpy"])
    )
    detail = f"{ours:.3f} s, against {theirs:.3f} s to import NumPy"
    yield Row("sep-rank on the example, whole process", ours / theirs, "times", detail, at_most=3)


BENCHMARKS = [
    plants,
    sixteen_variables,
    twenty_four_variables,
    elimination,
    sketch_kernel,
    long_hmm,
    start_up,
]
