"""Time python-nnf's check of determinism on a c2d file. Loading is not timed."""

import json
import sys
import time
from pathlib import Path

import nnf
from nnf import dsharp

sentence = dsharp.loads(Path(sys.argv[1]).read_text())
with nnf.config(sat_backend="pysat"):
    start = time.perf_counter()
    holds = sentence.deterministic()
print(json.dumps({"seconds": time.perf_counter() - start, "holds": holds}))
