"""What spans the layers below: files to circuits and back, as users call them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from circuitcheck import formats
from circuitcheck.errors import InputError, PreconditionError, needing, quoted, require_choice
from circuitcheck.formats import Content, certificate_file
from circuitcheck.formats.csv_options import Marks, SimilarLabels, csv_options
from circuitcheck.formats.files import PathLike, digest_of_file, extension, naming
from circuitcheck.formats.overwriting import protect_inputs
from circuitcheck.formats.registry import FORMATS, writable
from circuitcheck.formats.vtrees import given_vtree, save_vtree
from circuitcheck.ir.alignment import renamed
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.cnf import CNF
from circuitcheck.ir.variables import Variables, VariableSpec
from circuitcheck.ir.vtree import SHAPES, Nested, Vtree
from circuitcheck.ir.weights import WeightLike
from circuitcheck.limits import DEFAULT_SEARCH_SECONDS, Budget, Listener, file_budget, timed
from circuitcheck.structure.structured import infer_vtree

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from circuitcheck.certificates import Verification
    from circuitcheck.ir.samples import Samples
    from circuitcheck.queries.results import LikelihoodResult

Form: TypeAlias = Literal["deterministic", "minimal", "support"]
Values: TypeAlias = "str | Mapping[Any, WeightLike]"

FORMS = ("deterministic", "minimal", "support")
_NAMED_BY_COMMENTS = ("jpc", "psdd", "sdd")
_OTHER = "it was made for another file, or the file has changed since."


def load(
    path: PathLike,
    *,
    format: str | None = None,
    vtree: PathLike | Vtree | None = None,
    variables: int | None = None,
    parameters: Values | None = None,
    evidence: PathLike | None = None,
    project: bool = True,
    weighted: bool = True,
    normalise_rows: bool = False,
    table_order: str | None = None,
    lmap: PathLike | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    missing: Marks = None,
    similar_labels: SimilarLabels = None,
    decimal: str | None = None,
    time_limit: float | None = DEFAULT_SEARCH_SECONDS,
    progress: Listener = None,
) -> Circuit:
    """Read a circuit. Unless `format` names it, the content tells it, and then the extension.

    `vtree` replaces the file's own, and may be `balanced`, `right-linear` or `left-linear`.
    `variables` is their number, for files that do not state it.
    A formula, a network or a table is compiled, within `time_limit`; `compile` explains the other
    options. Raises `InputError`, which names the file and the line or node.
    """
    is_shape = isinstance(vtree, str) and vtree in SHAPES
    with naming(path), file_budget(progress) as reading:
        content = formats.load(
            path,
            format=format,
            vtree=None if is_shape else vtree,
            variables=variables,
            normalise_rows=normalise_rows,
            table_order=table_order,
            lmap=lmap,
            project=project,
            weighted=weighted,
            csv=csv_options(header, delimiter, missing, similar_labels, decimal),
            budget=reading,
        )
    with naming(path), timed(time_limit, progress) as budget:
        content = _as_asked(content, parameters, project, weighted)
        if isinstance(content, Circuit) and is_shape:
            content = content.annotated(vtree=_vtree_for(content, vtree))
        if isinstance(content, Circuit) and evidence is None:
            return content
        if not isinstance(content, Circuit):
            return _compile(content, vtree, "deterministic", evidence, budget)
        from circuitcheck.transform.restriction import pinned

        return pinned(content, _evidence(evidence, content), budget)


def load_cnf(path: PathLike, *, progress: Listener = None) -> CNF:
    """Read a DIMACS file as it is, without compiling it."""
    with naming(path), file_budget(progress) as budget:
        return formats.load_cnf(path, budget)


def compile(
    source: Any = None,
    *,
    formula: Any = None,
    vtree: PathLike | Vtree | Nested | None = None,
    form: Form = "deterministic",
    format: str | None = None,
    variables: VariableSpec | None = None,
    parameters: Values | None = None,
    evidence: PathLike | None = None,
    project: bool = True,
    weighted: bool = True,
    normalise_rows: bool = False,
    table_order: str | None = None,
    lmap: PathLike | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    missing: Marks = None,
    similar_labels: SimilarLabels = None,
    decimal: str | None = None,
    time_limit: float | None = DEFAULT_SEARCH_SECONDS,
    progress: Listener = None,
) -> Circuit:
    """A smooth, structured circuit for `source` or `formula`, with its vtree.

    `source` is a file, a `CNF`, a `Circuit`, a sympy Boolean expression, a table with an axis for
    each variable, or a callable. `formula` is text. `variables` declares those of a formula, a
    table or a callable; for a file, only their number is used. `vtree` may also be a file, or
    `balanced`, `right-linear` or `left-linear`.

    The `form` is `deterministic`; `minimal`, whose width at each vtree node is the rank there; or
    `support`, which is deterministic, and 1 wherever the source is not 0.

    `parameters` gives a circuit's parameters values, as `transform.substitute` does.
    `evidence` is a .evid file, outside which the function becomes zero. `project` and `weighted`
    honour a CNF's projection and weights. `normalise_rows` rescales a Bayesian network's rows.
    `table_order` is that of a UAI file: `standard`, `agrum` or `pgmpy`. `lmap` is an Ace circuit's
    literal map. `header`, `delimiter`, `missing` and `similar_labels` describe a CSV table, as they
    do for `load_samples`, and `decimal` is its decimal mark: `point` or `comma`.
    Raises `BudgetError` if the time or the memory runs out.

    >>> from circuitcheck import count
    >>> count(compile(formula="a & (b | ~c) -> d")).value
    13
    """
    from circuitcheck.compiler.sources import content_of

    if (source is None) == (formula is None):
        raise InputError("give either something to compile, or a formula.")
    require_choice("form", form, FORMS)
    if not isinstance(source, str | os.PathLike):
        with timed(time_limit, progress) as budget:
            content = content_of(source if formula is None else formula, variables, form, budget)
            return _compile(
                _as_asked(content, parameters, project, weighted), vtree, form, evidence, budget
            )
    if any(sign in str(source) for sign in "&|") and not Path(source).exists():
        raise InputError(
            f"there is no file {quoted(source)}; give a formula as --formula, or formula=."
        )
    # A vtree also tells the number of variables, to a file that does not state it.
    counting = vtree if isinstance(vtree, Vtree) else None
    is_file = isinstance(vtree, str | os.PathLike) and vtree not in SHAPES and Path(vtree).is_file()
    with naming(source), file_budget(progress) as reading:
        content = formats.load(
            source,
            format=format,
            vtree=str(vtree) if is_file else counting,
            variables=variables if variables is None else len(Variables(variables)),
            normalise_rows=normalise_rows,
            table_order=table_order,
            lmap=lmap,
            project=project,
            weighted=weighted,
            csv=csv_options(header, delimiter, missing, similar_labels, decimal),
            budget=reading,
        )
    with naming(source), timed(time_limit, progress) as budget:
        return _compile(
            _as_asked(content, parameters, project, weighted), vtree, form, evidence, budget
        )


def _as_asked(
    content: Content, parameters: Values | None, project: bool, weighted: bool
) -> Content:
    if parameters is not None:
        from circuitcheck.transform.reweighting import substitute

        if not isinstance(content, Circuit):
            raise InputError("only a circuit has parameters to set.")
        return substitute(content, parameters)
    if not isinstance(content, CNF):
        return content
    return CNF._of_arrays(
        content._offsets,
        content._literals,
        content.variables,
        content.weights if weighted else None,
        content.projection if project else None,
    )


def _compile(
    content: Content,
    vtree: PathLike | Vtree | Nested | None,
    form: str,
    evidence: PathLike | None,
    budget: Budget,
) -> Circuit:
    from circuitcheck.compiler.sources import compiled

    return compiled(content, _vtree_for(content, vtree), form, _evidence(evidence, content), budget)


def _evidence(path: PathLike | None, content: Content) -> Mapping[int, int]:
    return {} if path is None else formats.load_evidence(path, _shown(content))


def _shown(content: Content) -> Variables:
    if isinstance(content, CNF) and content._shown is not None:
        return content.variables.subset(content._shown)
    return content.variables


def _vtree_for(content: Content, given: PathLike | Vtree | Nested | None) -> Vtree | None:
    """It holds all the variables, or else those that a projection leaves."""
    if given is None or not content.variables:
        return None
    return given_vtree(given, content.variables, _shown(content))


def save(
    circuit: Circuit | CNF,
    path: PathLike,
    *,
    format: str | None = None,
    time_limit: float | None = DEFAULT_SEARCH_SECONDS,
    progress: Listener = None,
) -> None:
    """Write a circuit in `format`, or in the one that the extension names. `.gz` compresses.

    The file is replaced only once the new one is whole. `json` and `npz` read back `==`. Other
    formats refuse a circuit that does not fit, and warn of what they change. `time_limit` bounds
    the work of fitting it. `sdd` and `psdd` get a .vtree file beside them.
    """
    format = writable(path, format)
    if isinstance(circuit, Circuit):
        circuit.variables._require_count(f"a .{format} file")
    if isinstance(circuit, CNF) and format == "cnf":
        formats.save_cnf(circuit, path)
    elif not isinstance(circuit, Circuit) or FORMATS[format].writer:
        formats.save(circuit, path, format=format, budget=Budget(progress=progress))
    else:
        from circuitcheck.exports import export

        with timed(time_limit, progress) as budget:
            export(circuit, path, format, budget)


def convert(
    source: PathLike, destination: PathLike, *, to: str | None = None, **options: Any
) -> Circuit | CNF:
    """Load `source` with `load`'s options, save it as `destination`, and return it.

    `to` names the new format where the extension does not. `vtree` as a format writes the
    circuit's own vtree, or else one that it respects. A CNF that stays a CNF is not compiled.
    The destination may be the source only if both are circuits.
    """
    is_vtree = (to or extension(destination)).lower() == "vtree"
    companions = (options.get(name) for name in ("vtree", "evidence", "lmap"))
    protect_inputs(
        destination,
        None if is_vtree else writable(destination, to),
        [source],
        [path for path in companions if isinstance(path, str | os.PathLike)],
    )
    work = {name: options[name] for name in ("time_limit", "progress") if name in options}
    if is_vtree:
        circuit = load(source, **options)
        vtree = _some_vtree(circuit, source, options.get("progress"))
        save_vtree(vtree, destination, circuit.variables)
        return circuit
    result: Circuit | CNF
    is_cnf = writable(destination, to) == "cnf" and not options.get("evidence")
    if is_cnf and formats.format_of(source, options.get("format")) == "cnf":
        project, weighted = options.get("project", True), options.get("weighted", True)
        with naming(source), file_budget(options.get("progress")) as budget:
            cnf = formats.load_cnf(source, budget, project, weighted)
        asked = _as_asked(cnf, options.get("parameters"), project, weighted)
        assert isinstance(asked, CNF)
        result = asked
    else:
        result = load(source, **options)
    save(result, destination, format=to, **work)
    return result


def likelihood(
    circuit: Circuit,
    data: PathLike | Samples | Sequence[Any] | NDArray[Any],
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    missing: Marks = None,
    exact: bool = True,
    backend: Literal["numpy", "torch"] = "numpy",
    device: str = "cpu",
    threads: int | None = None,
    time_limit: float | None = None,
    progress: Listener = None,
) -> LikelihoodResult:
    """The mean log-likelihood of rows of data under the normalised circuit.

    Missing values are summed out. That takes one pass if the circuit is decomposable, and
    otherwise an enumeration for each such row.

    Args:
        circuit: The model, which need not be normalised.
        data: A CSV file, `Samples`, a data frame, rows of labels or indices in the variables'
            order, or rows that map names to values. In rows, None, NaN and -1 are missing values.
        header: Whether a file has a header. By default its content tells, or it is refused.
        delimiter: The character between a file's cells, or `tab` or `space`. Likewise.
        missing: The marks of a missing value, in place of the usual ones.
        exact: False uses floating point throughout.
        backend: `torch` runs on `device` in float64, and states no error bound. It takes negative
            weights only if `exact` is false.
        device: `cpu`, `cuda` or `cuda:N`.
        threads: How many to use; by default, one for each core.
        time_limit: In seconds. `BudgetError` is raised when it passes.
        progress: A function that is told how far the work has come.

    >>> import numpy as np
    >>> from circuitcheck import CircuitBuilder
    >>> b = CircuitBuilder(["x", "y"])
    >>> circuit = b.build(b.bernoulli("x", "1/4") * b.bernoulli("y", "1/2"))
    >>> np.exp(likelihood(circuit, [[1, 0], [1, None]]).log_likelihoods)
    array([0.125, 0.25 ])
    """
    from circuitcheck.queries.likelihoods import mean_log

    require_choice("backend", backend, ("numpy", "torch"))
    chosen = None
    if backend == "torch":
        with needing("torch"):
            from circuitcheck.learn.backend import torch_backend
        chosen = torch_backend(device, threads)
    elif str(device).lower() != "cpu":
        raise InputError(f"the device {quoted(device)} needs the torch backend (--backend torch).")
    options = csv_options(header, delimiter, missing)
    return mean_log(circuit, data, options, chosen, exact, threads, time_limit, progress)


def verify(
    certificate: PathLike,
    path: PathLike,
    *,
    time_limit: float | None = None,
    progress: Listener = None,
) -> Verification:
    """Check a certificate against the circuit's file, without the code that made it.

    A wrong claim gives a result that is not `valid`. A file that is no certificate raises
    `InputError`, and the end of `time_limit` seconds raises `BudgetError`.
    """
    from circuitcheck.certificates import Verification, confirm

    with timed(time_limit, progress) as budget:
        origin, claims = certificate_file.read(certificate, budget)
        try:
            circuit = formats.load(
                path, format=origin.format, variables=origin.variables, budget=budget
            )
        except InputError as error:
            if digest_of_file(path) is None:
                raise
            reason = f"the file cannot be read as the certificate says: {error.message}"
            return Verification(False, reason if digest_of_file(path) == origin.sha256 else _OTHER)
        if not isinstance(circuit, Circuit) or circuit._origin != origin:
            return Verification(False, _OTHER)
        if circuit._graph.weights.has_parameters:
            return Verification(False, "certificates do not cover circuits with parameters.")
        verdict = confirm(claims, circuit, budget)
        numbers = Variables(len(circuit.variables)).names
        if verdict or origin.format not in _NAMED_BY_COMMENTS or circuit.variables.names == numbers:
            return verdict
        # A stored certificate may call variable n of such a file Xn, whatever its comments say.
        if by_number := confirm(claims, renamed(circuit, numbers), budget):
            reason = "every claim that it makes holds, where Xn is the file's variable n."
            return replace(by_number, reason=reason)
        return verdict


def _some_vtree(circuit: Circuit, source: PathLike, progress: Listener) -> Vtree:
    with file_budget(progress) as budget:
        vtree = circuit.vtree or infer_vtree(circuit, budget)
    if vtree is None:
        with naming(source):
            raise PreconditionError("the circuit is not structured, so it has no vtree to write.")
    return vtree
