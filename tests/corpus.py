"""Real public files with independent answers, found through CIRCUITCHECK_CORPUS."""

import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ["CIRCUITCHECK_CORPUS"]) if os.environ.get("CIRCUITCHECK_CORPUS") else None
ENTRIES = json.loads((FOLDER / "expected.json").read_text()) if FOLDER else []
CIRCUIT_FORMATS = {"psdd", "jpc", "spn", "ac"}

needs_corpus = pytest.mark.skipif(FOLDER is None, reason="CIRCUITCHECK_CORPUS is not set")


def each_circuit(*keys):
    """Run a test on every `entry` of expected.json that is a circuit and has all the keys."""
    entries = [
        entry
        for entry in ENTRIES
        if entry["format"] in CIRCUIT_FORMATS and all(key in entry for key in keys)
    ]
    cases = [pytest.param(entry, id=entry["file"]) for entry in entries]
    return pytest.mark.parametrize("entry", cases or [pytest.param(None, marks=needs_corpus)])
