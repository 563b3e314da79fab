"""Float32 passes forward and backward: dense against cirkit and PyJuice, sparse against klay."""

import math
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, Skipped, best_time
from benchmarks.peers import inputs, run_peer
from circuitcheck import MissingExtraError, learn, load, sample
from tests import models

BATCH = 1024


def our_passes(circuit, rows, device):
    try:
        make = learn.CircuitModule
    except MissingExtraError as error:
        raise Skipped(str(error)) from None
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise Skipped("there is no CUDA device")
    torch.set_num_threads(1)
    module = make(circuit, form="log", dtype=torch.float32, device=device)
    rows = torch.tensor(rows, device=device)

    def work():
        module.zero_grad()
        (mean := module(rows).mean()).backward()
        return mean.item()  # which waits for a GPU

    return best_time(work, repeats=7)


def dense(device="cpu"):
    names = [f"X{i}" for i in range(1, 65)]
    rows = np.random.default_rng(0).integers(2, size=(BATCH, len(names)))
    for width in (32, 128):
        circuit = models.dense(models.halves(names), dict.fromkeys(names, 2), width, hadamard=True)
        ours, _ = our_passes(circuit, rows, device)
        for peer in ["cirkit"] + ["pyjuice"] * (device == "cuda"):
            if (theirs := run_peer(peer, len(names), width, BATCH, device)["seconds"]) is None:
                print(f"{peer} is not installed, so it is left out")
                continue
            detail = f"{ours:.4f} s on {circuit!r}, against {theirs:.4f} s for {peer}"
            target = 1 if peer == "cirkit" else -math.inf
            yield Row(f"a tree of width {width}", theirs / ours, "times", detail, at_least=target)


def sparse(device="cpu"):
    circuit = load(path := inputs.ddnnf("60k"))
    rows = np.array(sample(circuit, BATCH, seed=0).samples)
    rows[np.random.default_rng(0).random(rows.shape) < 0.5] = -1
    ours, mean = our_passes(circuit, rows, device)
    with tempfile.TemporaryDirectory() as folder:
        np.save(data := Path(folder) / "rows.npy", rows)
        theirs = run_peer("klay", path, data, device)
    assert math.isclose(theirs["mean"], mean, rel_tol=1e-4)
    detail = f"{ours:.3f} s on {circuit!r}, against {theirs['seconds']:.3f} s for klay"
    yield Row(
        "a d-DNNF, half its values missing", theirs["seconds"] / ours, "times", detail, at_least=3
    )


def dense_cuda():
    return dense("cuda")


def sparse_cuda():
    return sparse("cuda")


BENCHMARKS = [dense, sparse, dense_cuda, sparse_cuda]
