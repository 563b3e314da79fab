"""Long jobs on a real Dask cluster on this machine: two workers of one thread, against one."""

from functools import partial
from random import Random

from benchmarks.harness import Row, best_time
from circuitcheck import separation_rank
from tests import models
from tests.clusters import local_cluster


def two_against_one(job, work):
    """Each time includes connecting and sending the circuit. The first run warms the workers."""
    seconds, results = [], []
    with local_cluster(1) as cluster:
        for count in (1, 2):
            cluster.scale_up(count)
            run = partial(work, seed=0, threads=1, cluster=cluster.address)
            best, result = best_time(run, repeats=2)
            seconds.append(best)
            results.append(result)
    alone, expected = best_time(partial(work, seed=0, threads=1), repeats=1)
    assert results == [expected, expected]
    one, two = seconds
    detail = f"{one:.1f} s on one worker, {two:.1f} s on two, and {alone:.1f} s on one local thread"
    yield Row(f"two workers on {job}", one / two, "times", detail, at_least=1.6)


def tree(variables, width):
    names = [f"X{i}" for i in range(1, variables + 1)]
    return names, models.dense(models.halves(names), dict.fromkeys(names, 2), width, hadamard=True)


def one_large_cut():
    names, circuit = tree(128, 32)
    work = partial(separation_rank, circuit, names[::14])
    yield from two_against_one("the tiles of one sketch", work)


def many_cuts():
    names, circuit = tree(128, 32)
    cuts = [Random(seed).sample(names, 8) for seed in range(48)]
    yield from two_against_one("48 cuts", partial(separation_rank, circuit, cuts=cuts))


BENCHMARKS = [one_large_cut, many_cuts]
