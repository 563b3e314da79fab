"""Time sparc's likelihood on a normalised model.json and an .npy of rows. Loading is not timed."""

import json
import sys
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
from sparc import CategoricalInputNode, ProductNode, SumNode

model, rows = json.loads(Path(sys.argv[1]).read_text()), np.load(sys.argv[2])
places, nodes = {name: place for place, name in enumerate(model["variables"])}, {}
for node in model["nodes"]:
    children = [nodes[child] for child in node.get("children", ())]
    weights = [float(Fraction(weight)) for weight in node.get("weights", [1] * len(children))]
    if node["type"] == "product":
        made = ProductNode(children=children)
    elif node["type"] == "sum":
        made = SumNode(children=children, parameters=weights)
    else:
        chances = weights or [float(value == node["value"]) for value in range(2)]
        made = CategoricalInputNode(scope_var=places[node["variable"]], probabilities=chances)
    nodes[node["id"]] = made

compiled, times = nodes[model["root"]].compile(), []
for _ in range(3):
    start = time.perf_counter()
    logs = compiled.log_likelihood(rows)
    times.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(times), "mean": float(np.mean(logs))}))
