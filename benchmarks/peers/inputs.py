"""Smooth d-DNNFs in the c2d format, compiled by dsharp from seeded random 3-CNFs."""

import atexit
import functools
import random
import shutil
import tempfile
from pathlib import Path

from benchmarks.peers import run_peer

# Variables, clauses and the seed, chosen for the number of edges that they give.
FORMULAS = {"60k": (40, 80, 0), "200k": (60, 180, 0), "1M": (50, 100, 0)}


@functools.cache
def _folder():
    folder = Path(tempfile.mkdtemp(prefix="circuitcheck-"))
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def ddnnf(size):
    """The path of the d-DNNF with roughly this many edges, which lasts until the process ends."""
    variables, clauses, seed = FORMULAS[size]
    rng = random.Random(seed)
    lines = [f"p cnf {variables} {clauses}"]
    for _ in range(clauses):
        chosen = rng.sample(range(1, variables + 1), 3)
        lines.append(" ".join([*(str(rng.choice([v, -v])) for v in chosen), "0"]))
    cnf, nnf = _folder() / f"{size}.cnf", _folder() / f"{size}.nnf"
    cnf.write_text("\n".join(lines) + "\n")
    run_peer("dsharp", cnf, nnf)
    return nnf
