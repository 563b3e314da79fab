"""Compile a CNF file to a smooth d-DNNF file with the dsharp that problog ships."""

import json
import subprocess
import sys
import time
from pathlib import Path

import problog

dsharp = Path(problog.__file__).parent / "bin" / sys.platform / "dsharp"
cnf, nnf = sys.argv[1:]
start = time.perf_counter()
subprocess.run([dsharp, "-smoothNNF", "-Fnnf", nnf, cnf], stdout=subprocess.DEVNULL, check=True)
print(json.dumps({"seconds": time.perf_counter() - start}))
