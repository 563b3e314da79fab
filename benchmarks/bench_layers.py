"""Large layered models: against the release 408c06d, cirkit, and the rate of BLAS."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, Skipped, best_time, corpus_file, in_turns, whole_process
from benchmarks.peers import run_peer
from circuitcheck import save, separation_rank, spectrum
from circuitcheck.engine.modular.matrix import Block, ProbeMatrix
from circuitcheck.engine.modular.residues import small_prime
from circuitcheck.rank.cut_matrix import CutMatrix, sides_of
from circuitcheck.rank.probes import UniformProbes
from tests.layered import grid_of_pixels, pixels

HERE = str(Path(__file__).parents[1])

_ELIMINATION = """
import random, sys, timeit, numpy
from circuitcheck.engine.modular import elimination, residues
size, prime = int(sys.argv[1]), getattr(residues, sys.argv[2])(random.Random(0))
matrix = residues.residues_of(numpy.random.default_rng(0).integers(prime, size=(size, size)), prime)
assert len(elimination.find_pivots(matrix, prime).rows) == size
print(min(timeit.repeat(lambda: elimination.find_pivots(matrix, prime), number=1, repeat=2)))
"""


def release():
    """A folder with the source of the release: `git worktree add ../release 408c06d`."""
    if not os.environ.get("CIRCUITCHECK_RELEASE"):
        raise Skipped("CIRCUITCHECK_RELEASE is not set")
    return os.environ["CIRCUITCHECK_RELEASE"]


def using(source):
    return mock.patch.dict(os.environ, PYTHONPATH=source)


def python(source, *arguments):
    """What Python prints, with this folder's circuitcheck. A go-between resets the peak memory."""
    command = [sys.executable, *map(str, arguments)]
    fresh = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
    with using(source):
        return json.loads(
            subprocess.check_output([sys.executable, "-c", fresh, *command], cwd=source)
        )


def importing():
    found = []
    for source in (HERE, release()):
        with using(source):
            runs = [run_peer("cirkit_import") for _ in range(2)]  # the first may compile kernels
        found.append(min(runs, key=lambda run: run["seconds"]))
    (ours, theirs), job = found, "import, check and rank a quad-tree of width 128"
    detail = f"{ours['seconds']:.2f} s, against {theirs['seconds']:.1f} s for the release"
    yield Row(job, theirs["seconds"] / ours["seconds"], "times", detail, at_least=5)
    detail = f"{ours['bytes'] / 1e9:.2f} GB, against {theirs['bytes'] / 1e9:.1f} GB, with the model"
    yield Row(job, ours["bytes"] / theirs["bytes"], "of the memory", detail, at_most=0.25)


def memory():
    for name in ("quad-tree", "quad-graph", "hmm"):
        found = python(HERE, "-m", "benchmarks.large_models", name)
        peak, held = found["peak_bytes"] / 1e9, found["tensor_bytes"] / 1e9
        stages = ", ".join(f"{stage} {time:.1f} s" for stage, time in found["seconds"].items())
        detail = f"{held:.2f} GB of tensors; {stages}"
        yield Row(f"a large {name}", peak, "GB at the peak", detail, at_most=2 * held + 0.5)


def large_likelihood():
    for name, rows in (("quad-tree-2", 256), ("quad-graph", 256), ("hmm", 64)):
        with using(HERE):
            found = run_peer("cirkit_large", name, rows)
        for dtype, goal in (("float64", {"at_least": 1}), ("float32", {})):
            detail = f"{found['ours']:.2f} s in float64, against {found[dtype]:.2f} s"
            job = f"{rows} rows of a large {name}, against cirkit in {dtype}"
            yield Row(job, found[dtype] / found["ours"], "times", detail, **goal)


def sketch_rate():
    """As the search runs it: a new prime each time, and as many probes as units."""
    import numba  # noqa: F401 (once it has started, a kernel does the reductions)

    for side, width in ((28, 128), (12, 512)):
        circuit, in_a = grid_of_pixels(side, width), pixels(side, 8, 8).ravel()
        matrix, random = CutMatrix(circuit, sides_of(in_a)), Random(0)
        block = Block(range(width), range(width), np.empty((width, width)))
        square, count = np.ones((width, width)), 2 * side**2 - 2

        def sketch(matrix=matrix, random=random, block=block):
            probes = UniformProbes(matrix.circuit, matrix.axes, random)
            ProbeMatrix(matrix.plan, small_prime(random), probes).fill([block])

        def products(square=square, count=count):
            for _ in range(count):
                square @ square

        with threadpool_limits(1):
            ours, theirs = in_turns(sketch, products, repeats=3)
        rate = count * width**3 / ours
        detail = f"{rate:.2g} multiply-adds a second: {ours:.2f} s, against {theirs:.2f} s"
        yield Row(f"the sketch at width {width}", theirs / ours, "of dgemm", detail, at_least=0.5)


def small_prime_elimination():
    for size in (2048, 4096):
        ours = python(HERE, "-c", _ELIMINATION, size, "small_prime")
        theirs = python(release(), "-c", _ELIMINATION, size, "random_prime")
        detail = f"{ours:.2f} s, against {theirs:.2f} s for the release"
        yield Row(f"modular rank of {size} x {size}", theirs / ours, "times", detail, at_least=2.5)


def spectrum_at_a_node():
    circuit, cut = grid_of_pixels(28, 32), pixels(28, 16, 16)
    with tempfile.TemporaryDirectory() as folder:
        save(circuit, path := Path(folder) / "model.npz")
        listed = ",".join(map(str, np.flatnonzero(cut) + 1))
        commands = [
            ("-m", "circuitcheck", name, path, "--cut", listed) for name in ("spectrum", "sep-rank")
        ]
        ours, rank = (min(whole_process(*command)[0] for _ in range(3)) for command in commands)
    detail = f"{ours:.2f} s, against {rank:.2f} s for sep-rank"
    yield Row("spectrum, as a command", ours / rank, "times the time", detail, at_most=3)
    ours, rank = (best_time(partial(work, circuit, cut))[0] for work in (spectrum, separation_rank))
    detail = f"{ours:.2f} s, against {rank:.2f} s for separation_rank"
    yield Row("spectrum, as a call", ours / rank, "times the time", detail)


def first_run():
    command = "-m", "circuitcheck", "sep-rank", corpus_file("psdd/plants.psdd"), "--cut", "1-8"
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        times = [whole_process(*command)[0] for _ in range(6)]
    detail = f"six runs from an empty cache take {', '.join(f'{time:.1f}' for time in times)} s"
    yield Row(
        "a first rank of plants.psdd", times[0] / min(times), "times the time", detail, at_most=3
    )


BENCHMARKS = [
    importing,
    memory,
    large_likelihood,
    sketch_rate,
    small_prime_elimination,
    spectrum_at_a_node,
    first_run,
]
