"""Time PyJuice forward and backward on a balanced tree, on a GPU. Compiling is not timed."""

import json
import sys
import time

import torch

try:
    import pyjuice as juice
except ModuleNotFoundError:
    print(json.dumps({"seconds": None}))
    sys.exit()

variables, width, batch = map(int, sys.argv[1:4])
with juice.set_block_size(width):
    leaf = juice.distributions.Categorical
    layer = [juice.inputs(v, num_node_blocks=1, dist=leaf(num_cats=2)) for v in range(variables)]
    while len(layer) > 2:
        products = map(juice.multiply, layer[::2], layer[1::2])
        layer = [juice.summate(product, num_node_blocks=1) for product in products]
    root = juice.summate(juice.multiply(*layer), num_node_blocks=1, block_size=1)
root.init_parameters()
circuit = juice.compile(root).to(torch.device("cuda:0"))
rows, times = torch.randint(2, (batch, variables), device="cuda:0"), []
for _ in range(7):
    start = time.perf_counter()
    circuit(rows).mean().backward()
    torch.cuda.synchronize()
    times.append(time.perf_counter() - start)
print(json.dumps({"seconds": min(times)}))
