"""A vtree's ranks against separate calls, the subset DP against python-flint, and local search."""

import math
from functools import cache, partial
from itertools import pairwise
from random import Random

import numpy as np
from flint import nmod_mat

from benchmarks.harness import Row, best_time, corpus_file
from circuitcheck import families, load, plan, separation_rank, transform

_PRIME = 2**61 - 1


def sweep():
    circuit = load(corpus_file("psdd/plants.psdd"), vtree=corpus_file("psdd/plants.vtree"))
    profile = partial(plan, circuit, vtree=circuit.vtree, threads=1)
    profile()
    ours, result = best_time(profile)
    cuts = [result.vtree.leaves[slice(*cut.leaves)] for cut in result.cuts[:-1]]
    theirs, ranks = best_time(
        lambda: [separation_rank(circuit, cut, threads=1).rank for cut in cuts], repeats=2
    )
    assert ranks == [cut.rank for cut in result.cuts[:-1]]
    detail = f"{ours:.2f} s for {len(cuts)} cuts, against {theirs:.1f} s"
    yield Row("plants.psdd", theirs / ours, "times", detail, at_least=5)
