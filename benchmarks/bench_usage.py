"""What a quad-tree uses, and its compression, against the likelihood of 10,000 rows."""

import functools

import numpy as np

from benchmarks.harness import Row, best_time, traced
from benchmarks.image_models import SIDE, VALUES, as_circuit, quad_tree, randomised
from circuitcheck import compress, likelihood
from circuitcheck.approximation.spectra.nodes import from_draws
from circuitcheck.limits import UNLIMITED
from circuitcheck.parallel import Workers
from circuitcheck.structure.structured import respected_vtree

ROWS, WIDTH = 10_000, 64


@functools.cache
def _model_and_baseline():
    circuit = as_circuit(randomised(quad_tree(), WIDTH))
    rows = np.random.default_rng(0).integers(VALUES, size=(ROWS, SIDE**2), dtype=np.int32)
    return circuit, best_time(lambda: likelihood(circuit, rows, threads=1))[0]


def sweep():
    circuit, baseline = _model_and_baseline()
    vtree, random = respected_vtree(circuit, UNLIMITED), np.random.default_rng(0)
    nodes = range(len(vtree.postorder))
    seconds, found = best_time(
        lambda: from_draws(circuit, vtree, nodes, ROWS, 0.01, random, Workers(1), UNLIMITED),
        repeats=2,
    )
    assert all(one.correlations is not None for one in found.values())
    job = f"Information and correlations at {len(found):,} nodes, with {ROWS:,} draws"
    detail = f"{seconds:.2f} s, and {baseline:.2f} s for the likelihood"
    yield Row(job, seconds / baseline, "times the likelihood", detail, at_most=5)


def compression():
    circuit, baseline = _model_and_baseline()
    narrowed = functools.partial(compress, circuit, width=16, threads=1)
    seconds, result = best_time(narrowed, repeats=2)
    assert result.width == 16
    job = f"Compress width {WIDTH} to 16"
    detail = f"{seconds:.2f} s, and {baseline:.2f} s for the likelihood"
    yield Row(job, seconds / baseline, "times the likelihood", detail, at_most=10)
    tensors, peak = sum(x.values.nbytes for x in circuit._layers.tensors), traced(narrowed)[1]
    detail = f"{peak / 1e6:.0f} MB at the peak, on top of {tensors / 1e6:.0f} MB of tensors"
    yield Row(job, 1 + peak / tensors, "times its tensors, with them", detail, at_most=3)


BENCHMARKS = [sweep, compression]
