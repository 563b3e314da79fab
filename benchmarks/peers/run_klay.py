"""Time klay's check of smoothness and decomposability on a c2d file. Loading is not timed."""

import json
import sys
import time
from pathlib import Path

import klay

circuit, nodes = klay.Circuit(), []
for kind, *fields in map(str.split, Path(sys.argv[1]).read_text().splitlines()[1:]):
    if kind == "L":
        nodes.append(circuit.literal_node(int(fields[0])))
    elif kind == "A":
        nodes.append(circuit.and_node([nodes[int(child)] for child in fields[1:]]))
    else:
        nodes.append(circuit.or_node([nodes[int(child)] for child in fields[2:]]))
circuit.set_root(nodes[-1])

times = []
for _ in range(3):
    start = time.perf_counter()
    result = klay.check_sdnnf(circuit)
    times.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(times), "holds": result.is_smooth and result.is_decomposable}))
