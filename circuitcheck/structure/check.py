"""Check every structural property of a circuit at once, under one time limit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from circuitcheck.errors import CircuitCheckError, InputError, quoted
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.vtree import Nested, Vtree
from circuitcheck.limits import DEFAULT_CHECK_SECONDS, Budget, OutOfTime, Progress
from circuitcheck.structure.compatibility import Incompatibility, common_vtree_or_witness
from circuitcheck.structure.decomposability import Overlap, find_overlap
from circuitcheck.structure.determinism import Collision, find_nondeterminism
from circuitcheck.structure.layout import Crossing, find_crossing
from circuitcheck.structure.smoothness import Gap, find_gap
from circuitcheck.structure.structured import Tangle, vtree_or_witness
from circuitcheck.structure.weights import (
    NegativeWeight,
    WrongTotal,
    find_negative_weight,
    find_wrong_total,
)

W = TypeVar("W")


class UndecidedError(CircuitCheckError):
    """An unknown verdict was used as if it were a yes or a no."""


@dataclass(frozen=True)
class Verdict(Generic[W]):
    """`holds` is True, False with a `witness`, or None if the budget ran out first.

    A verdict can stand in an `if`, but an unknown one raises `UndecidedError` there.
    """

    holds: bool | None
    witness: W | None = None

    def __bool__(self) -> bool:
        if self.holds is None:
            raise UndecidedError(
                "this property is unknown, as the budget ran out; "
                "test `.holds is None`, or allow more time."
            )
        return self.holds

    def __str__(self) -> str:
        return {True: "yes", False: f"no: {self.witness}", None: "unknown"}[self.holds]


@dataclass(frozen=True)
class CheckResult:
    """The circuit's size, and a verdict on each property. docs/structure.md defines them.

    `respects_vtree` and `compatible` are None where there was no vtree or second circuit to check.
    `vtree` is one that a structured circuit respects, and `common_vtree` one that two compatible
    circuits do.
    """

    variables: int
    nodes: int
    edges: int
    smooth: Verdict[Gap]
    decomposable: Verdict[Overlap]
    deterministic: Verdict[Collision]
    structured: Verdict[Overlap | Tangle]
    non_negative: Verdict[NegativeWeight]
    normalised: Verdict[WrongTotal]
    respects_vtree: Verdict[Overlap | Crossing] | None
    compatible: Verdict[Incompatibility] | None
    vtree: Vtree | None
    common_vtree: Vtree | None


def check(
    circuit: Circuit,
    *,
    vtree: Vtree | Nested | None = None,
    compatible_with: Circuit | None = None,
    time_limit: float | None = DEFAULT_CHECK_SECONDS,
    progress: Callable[[Progress], None] | None = None,
) -> CheckResult:
    """Decide the circuit's structural properties, with a witness for each that fails.

    `vtree` is checked in place of the circuit's own. What is undecided after `time_limit`
    seconds is unknown; None sets no limit.

    >>> from circuitcheck.ir.builder import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> result = check(b.build(b.indicator("x", id="x") + b.indicator("y", id="y")))
    >>> bool(result.decomposable)
    True
    >>> print(result.deterministic)
    no: children 'x' and 'y' of sum '2' are both non-zero at x=1, y=1
    """
    for given in [circuit] if compatible_with is None else [circuit, compatible_with]:
        if not isinstance(given, Circuit):
            raise InputError(f"expected a circuit, not {quoted(given)}; `load` reads a file.")
    own = circuit.annotated(vtree=vtree).vtree
    budget = Budget(time_limit, progress)
    # Cheap checks come first, so that a hard one cannot use up their time.
    non_negative, _ = _decide(find_negative_weight, circuit)
    smooth, _ = _decide(find_gap, circuit, budget)
    decomposable, _ = _decide(find_overlap, circuit, budget)
    respects = None if own is None else _decide(find_crossing, circuit, own, budget)[0]
    if respects is not None and respects.holds:
        structured, respected = Verdict[Any](True), own
    else:
        structured, respected = _decide(vtree_or_witness, circuit, budget)
    compatible = common = None
    if compatible_with is not None:
        compatible, common = _decide(common_vtree_or_witness, circuit, compatible_with, budget)
    normalised, _ = _decide(find_wrong_total, circuit, budget)
    deterministic, _ = _decide(find_nondeterminism, circuit, budget)
    return CheckResult(
        variables=len(circuit.variables),
        nodes=len(circuit.nodes),
        edges=circuit.edge_count,
        smooth=smooth,
        decomposable=decomposable,
        deterministic=deterministic,
        structured=structured,
        non_negative=non_negative,
        normalised=normalised,
        respects_vtree=respects,
        compatible=compatible,
        vtree=respected,
        common_vtree=common,
    )


def _decide(search: Callable[..., object], *arguments: object) -> tuple[Verdict[Any], Vtree | None]:
    """Run a search that returns a witness for "no", and None or a vtree for "yes"."""
    try:
        found = search(*arguments)
    except OutOfTime:
        return Verdict(None), None
    if found is None or isinstance(found, Vtree):
        return Verdict(True), found
    return Verdict(False, found), None
