"""Real public files with independent answers, found through CIRCUITCHECK_CORPUS."""

import functools
import json
import os
import warnings
from pathlib import Path

import pytest

from circuitcheck import CircuitCheckWarning, load

FOLDER = Path(os.environ["CIRCUITCHECK_CORPUS"]) if os.environ.get("CIRCUITCHECK_CORPUS") else None
ENTRIES = json.loads((FOLDER / "expected.json").read_text()) if FOLDER else []
CIRCUIT_FORMATS = {"psdd", "jpc", "spn", "ac", "sdd", "nnf-c2d", "nnf-d4"}
BY_NAME = {entry["file"]: entry for entry in ENTRIES}

needs_corpus = pytest.mark.skipif(FOLDER is None, reason="CIRCUITCHECK_CORPUS is not set")


def each_circuit(*keys, formats=CIRCUIT_FORMATS, slow=()):
    """Run a test on every `entry` of expected.json that is a circuit and has all the keys."""
    entries = [
        entry
        for entry in ENTRIES
        if entry["format"] in formats and all(key in entry for key in keys)
    ]
    cases = [
        pytest.param(entry, id=entry["file"], marks=[pytest.mark.slow] * (entry["file"] in slow))
        for entry in entries
    ]
    return pytest.mark.parametrize("entry", cases or [pytest.param(None, marks=needs_corpus)])


@functools.cache
def circuit_of(name):
    entry = BY_NAME[name]
    vtree = FOLDER / entry["vtree"] if entry["format"] == "psdd" and "vtree" in entry else None
    count = entry["variables"] if entry["format"] == "nnf-d4" else None
    with warnings.catch_warnings():
        if "expect" in entry:
            warnings.simplefilter("ignore", CircuitCheckWarning)
        return load(FOLDER / name, vtree=vtree, variables=count)
