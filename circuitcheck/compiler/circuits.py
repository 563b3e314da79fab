"""A circuit onto another vtree: through its table, or through its formula if it is 0 or 1."""

from __future__ import annotations

import numpy as np

from circuitcheck._numerals import format_short, product_of
from circuitcheck.compiler.formulas import compile_formula
from circuitcheck.compiler.logic import of_support
from circuitcheck.compiler.sdd_process import has_pysdd
from circuitcheck.compiler.tables import compile_table
from circuitcheck.engine.exact import Integers, cell_bytes, exact_table
from circuitcheck.engine.heights import height
from circuitcheck.errors import LimitError
from circuitcheck.ir.circuit import Circuit, require_numbers
from circuitcheck.ir.vtree import Vtree
from circuitcheck.limits import MAX_EXACT_CELLS, MAX_WORKING_BYTES, Budget
from circuitcheck.structure.determinism import find_nondeterminism
from circuitcheck.structure.structured import respected_vtree
from circuitcheck.structure.weights import find_other_weight
from circuitcheck.transform.carrying import carried

_QUICK_CELLS = 1 << 12


def recompile(circuit: Circuit, vtree: Vtree | None, form: str, budget: Budget) -> Circuit:
    """The circuit in this form. Without a `vtree`, it keeps one that it respects, if it can."""
    variables = circuit.variables
    cells, is_binary = product_of(variables.sizes), set(variables.sizes) <= {2}
    is_small = cells <= _QUICK_CELLS and not circuit._has_parameters
    # The search cannot keep a vtree. Where it must stand in for pysdd, it may choose its own.
    is_free = vtree is None and not has_pysdd()
    if vtree is None and variables:
        vtree = respected_vtree(circuit, budget) or Vtree.balanced(variables)
    is_formula = is_binary and not is_small and form != "minimal"
    is_formula = is_formula and (is_free or not must_tabulate(cells))
    if is_formula and (form == "support" or _is_boolean(circuit, budget)):
        result = compile_formula(of_support(circuit, budget), None if is_free else vtree, budget)
        return carried(result, circuit, vtree=result.vtree)
    require_numbers(circuit, "compiling a circuit through its table")
    if cells > MAX_EXACT_CELLS or cells * cell_bytes(height(circuit)) > MAX_WORKING_BYTES:
        raise LimitError(
            f"this goes through the circuit's table, whose {format_short(cells)} entries are too "
            f"many; the limit is {MAX_EXACT_CELLS:,}, or fewer if they are long. Only a formula, "
            "or a support over binary variables, compiles at any size."
        )
    table = exact_table(circuit, range(len(variables)), budget=budget)
    scale = 1 if form == "support" else table.denominator
    result = compile_table(
        variables, as_form(table.numerators, form), scale, vtree, form == "minimal", budget
    )
    return carried(result, circuit, vtree=vtree)


def must_tabulate(cells: int) -> bool:
    """Whether a table of this size stands in for pysdd, on the way to a given vtree."""
    return cells <= MAX_EXACT_CELLS and not has_pysdd()


def as_form(table: Integers, form: str) -> Integers:
    return (table != 0).astype(np.int64).astype(object) if form == "support" else table


def _is_boolean(circuit: Circuit, budget: Budget) -> bool:
    """True proves that every output is 0 or 1."""
    return find_other_weight(circuit) is None and find_nondeterminism(circuit, budget) is None
