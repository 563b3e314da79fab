"""PyTorch as a backend of `circuitcheck.likelihood`."""

from __future__ import annotations

import math

import numpy as np
import torch

from circuitcheck.engine.floating.layers import STAGE, row_program
from circuitcheck.engine.lifting import row_layers
from circuitcheck.ir.arrays import Floats, Int32s, Int64s
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.layers import Layers
from circuitcheck.learn.circuit_module import CircuitModule
from circuitcheck.learn.devices import on_threads
from circuitcheck.learn.layer_logs import LayerLogs
from circuitcheck.learn.logspace import ZERO
from circuitcheck.learn.memory import within_memory
from circuitcheck.learn.model import floats_at_once, rows_at_once
from circuitcheck.limits import Budget
from circuitcheck.parallel.devices import find_device
from circuitcheck.queries.likelihoods import Backend


def torch_backend(device: str, threads: int | None) -> Backend:
    where = find_device(device)

    @within_memory()
    def log_sums(circuit: Circuit, rows: Int32s, budget: Budget) -> Floats:
        if layers := row_layers(circuit):
            with on_threads(threads):
                return _on_layers(layers, np.array(circuit.variables.sizes), rows, where, budget)
        module, parts = CircuitModule(circuit, form="log", device=where), []
        step = rows_at_once(module, rows.shape[1])
        with torch.no_grad(), on_threads(threads):
            for start in range(0, len(rows), step):
                budget.step(STAGE, start, len(rows))
                parts.append(module(rows[start : start + step]).cpu())
        return torch.cat(parts).numpy()

    return log_sums


def _on_layers(
    layers: Layers, sizes: Int64s, rows: Int32s, device: torch.device, budget: Budget
) -> Floats:
    program, arithmetic = row_program(layers, len(sizes)), LayerLogs(layers, device)
    step, logs = program.tape.lanes(floats_at_once(device, torch.float64)), np.empty(len(rows))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        columns = part.T[program.tape.input_variables]
        root = program.run(arithmetic, columns, budget.within(STAGE, start, len(rows))).signed()
        found = root.sizes.masked_fill(root.signs < 0, math.nan)
        found = found.masked_fill(root.sizes < ZERO / 2, -math.inf)
        logs[start : start + step] = found.cpu().numpy()[0] + (part < 0) @ np.log(sizes)
    return logs
