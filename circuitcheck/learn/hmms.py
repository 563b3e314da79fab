"""The HMM and the Logit-HMM of "The Expressivity Boundary", Section 4."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from circuitcheck.families.arguments import require_count
from circuitcheck.families.sequences import hmm
from circuitcheck.formats.data import MISSING
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.variables import Variables
from circuitcheck.learn.autoregressive import Autoregressive
from circuitcheck.learn.devices import PreciseProduct
from circuitcheck.learn.logspace import ZERO, floor
from circuitcheck.learn.memory import within_memory
from circuitcheck.learn.model import Rows, TractableModel, require_parameters, seeded
from circuitcheck.learn.simplices import Simplices, matrices


class HMM(TractableModel):
    """A hidden Markov model of rows of `length` tokens. It has d^2 + Vd + d parameters."""

    @within_memory()
    def __init__(self, length: int, states: int, symbols: int, *, seed: int | None = None) -> None:
        super().__init__()
        for name, count in (("the length", length), ("states", states), ("symbols", symbols)):
            require_count(name, count)
        require_parameters(states * (states + symbols))
        self.states, self.symbols = states, symbols
        self._variables = Variables([symbols] * len(Variables(length)))
        with seeded(seed):
            self.tables = Simplices([(1, states), (states, states), (states, symbols)])

    def _filter(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Logarithms: of the state given the tokens so far, and of each token given the earlier.

        The first of the states is the start, so that entry t has seen only the tokens before t.
        """
        start, moves, outputs = matrices(self.tables(), self.tables.shapes)
        # Unlike indexing, this adds up its gradient in the same order each time.
        seen = embedding(rows.clamp(min=0), outputs.T).masked_fill((rows == MISSING)[..., None], 0)
        # A state's chance is at least the least move, so a plain product then loses nothing.
        plain = moves.exp() if moves.min() > floor(moves) else None
        beliefs, logs = [prior := start.expand(len(rows), -1)], []
        for emitted in seen.unbind(1):
            joint = prior + emitted
            beliefs.append(belief := joint.log_softmax(1))
            logs.append(joint)
            if plain is None:
                prior = (belief[..., None] + moves).logsumexp(1)
            else:
                prior = PreciseProduct.apply(belief.exp(), plain).log()  # type: ignore[no-untyped-call]
        return torch.stack(beliefs[:-1], 1), torch.stack(logs, 1).logsumexp(2)

    def token_logs(self, rows: Rows) -> Tensor:
        rows = self._rows(rows)
        logs = self._filter(rows)[1]
        return logs.masked_fill(logs < ZERO / 2, -torch.inf)

    def forward(self, rows: Rows) -> Tensor:
        """The logarithm of each row's probability. Tokens that are -1 are summed out."""
        return self.token_logs(rows).sum(1)

    def log_prob(self, rows: Rows, first: Rows | None = None) -> Tensor:
        rows = self._rows(rows)
        return self.token_logs(rows).masked_fill(~self._is_target(rows, first), 0).sum(1)

    @within_memory()
    def to_circuit(self) -> Circuit:
        """The chain unrolled, with each probability at the exact value of a float64."""
        tables = matrices(self.tables.exported().exp(), self.tables.shapes)
        (start,), moves, outputs = (table.numpy() for table in tables)
        return hmm(len(self._sizes), start=start, transitions=moves, emissions=outputs)

    def _require_joint(self) -> None:
        pass

    def _floats_per_row(self, length: int) -> int:
        return length * self.states * (8 + self.states)

    def _identity(self) -> dict[str, Any]:
        return {"model": "hmm", "states": self.states, "symbols": self.symbols}


class LogitHMM(Autoregressive):
    """An HMM whose log-posterior over states goes through a linear layer and a softmax.

    It has d^2 + 2Vd + V + d parameters, and is no circuit.
    """

    @within_memory()
    def __init__(self, length: int, states: int, symbols: int, *, seed: int | None = None) -> None:
        super().__init__(length, symbols)
        with seeded(seed):
            self.encoder = HMM(length, states, symbols)
            self.output = nn.Linear(states, symbols)

    def _encode(self, rows: Tensor) -> Tensor:
        return self.encoder._filter(rows)[0]

    def _predict(self, features: Tensor) -> Tensor:
        return torch.log_softmax(self.output(features), 1)

    def _floats_per_row(self, length: int) -> int:
        return self.encoder._floats_per_row(length) + 2 * length * self.symbols

    def _identity(self) -> dict[str, Any]:
        return self.encoder._identity() | {"model": "logit-hmm"}
