"""Structure checks against klay and python-nnf, on the corpus, and at ten times the size."""

import copy
import json
import warnings
from functools import partial

from benchmarks.harness import Row, best_time, corpus_file, tenfold
from benchmarks.peers import inputs, run_peer
from circuitcheck import check, load
from circuitcheck.limits import DEFAULT_SEARCH_SECONDS
from tests import models
from tests.corpus import CIRCUIT_FORMATS


def our_time(circuit, only):
    """With numba started, and with no scopes remembered from an earlier call."""
    work = partial(check, only=only)
    work(copy.copy(circuit))
    return best_time(work, setup=partial(copy.copy, circuit), repeats=5)


def scopes():
    circuit = load(path := inputs.ddnnf("1M"))
    ours, result = our_time(circuit, "smooth,decomposable")
    theirs = run_peer("klay", path)
    assert theirs["holds"] and result.smooth and result.decomposable
    detail = f"{ours:.4f} s on {circuit!r}, against {theirs['seconds']:.3f} s for klay"
    yield Row("smooth and decomposable", theirs["seconds"] / ours, "times", detail, at_least=10)


def determinism():
    circuit = load(path := inputs.ddnnf("60k"))
    ours, result = our_time(circuit, "deterministic")
    theirs = run_peer("nnf", path)
    assert theirs["holds"] and result.deterministic
    detail = f"{ours:.4f} s on {circuit!r}, against {theirs['seconds']:.1f} s for python-nnf"
    yield Row("deterministic", theirs["seconds"] / ours, "times", detail, at_least=100)


def whole_corpus():
    seconds = {}
    for entry in json.loads(corpus_file("expected.json").read_text()):
        if entry["format"] in CIRCUIT_FORMATS and "properties" in entry:
            with warnings.catch_warnings(action="ignore"):
                circuit = load(corpus_file(entry["file"]))
            seconds[entry["file"]], result = best_time(partial(check, circuit), repeats=1)
            assert result.deterministic.holds is not None
    slowest = max(seconds, key=seconds.get)
    share = seconds[slowest] / DEFAULT_SEARCH_SECONDS
    detail = f"of {len(seconds)} circuits, the slowest is {slowest}, at {seconds[slowest]:.2f} s"
    yield Row("every check on the corpus", share, "of the default budget", detail, at_most=1)


def growth():
    small, large = (models.hmm(16, 2, length) for length in (2_000, 20_000))
    work = partial(check, only="smooth,decomposable,structured")
    yield from tenfold("scope checks", lambda circuit: work(copy.copy(circuit)), small, large)


BENCHMARKS = [scopes, determinism, whole_corpus, growth]
