"""PyTorch as a backend of `circuitcheck.likelihood`."""

from __future__ import annotations

import torch

from circuitcheck.ir.arrays import Floats, Int32s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.learn.circuit_module import CircuitModule
from circuitcheck.learn.devices import find_device, on_threads
from circuitcheck.learn.memory import within_memory
from circuitcheck.learn.model import rows_at_once
from circuitcheck.limits import Budget
from circuitcheck.queries.likelihoods import Backend


def torch_backend(device: str, threads: int | None) -> Backend:
    where = find_device(device)

    @within_memory()
    def log_sums(circuit: Circuit, rows: Int32s, budget: Budget) -> Floats:
        module, parts = CircuitModule(circuit, form="log", device=where), []
        step = rows_at_once(module, rows.shape[1])
        with torch.no_grad(), on_threads(threads):
            for start in range(0, len(rows), step):
                budget.step("evaluating rows", start, len(rows))
                parts.append(module(rows[start : start + step]).cpu())
        return torch.cat(parts).numpy()

    return log_sums
