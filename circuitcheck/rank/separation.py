"""`separation_rank`: check the arguments, run an inquiry for each cut, and report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from random import Random
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from circuitcheck.errors import InputError, Interrupted, quoted, require_choice
from circuitcheck.formats import certificate_file
from circuitcheck.formats.files import PathLike
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.selection import Selection, parse_setting, select
from circuitcheck.ir.variables import Variables, VariableSpec
from circuitcheck.limits import DEFAULT_ERROR, Budget, Listener
from circuitcheck.parallel import Workers
from circuitcheck.rank.certificate import claim_of
from circuitcheck.rank.cuts import CircuitCuts, Cuts
from circuitcheck.rank.estimate import Job, allowed_error
from circuitcheck.rank.inquiry import TableInquiry
from circuitcheck.rank.result import RankResult
from circuitcheck.rank.subject import OUTPUT, conditional_subject, subject_of
from circuitcheck.rank.tables import ExactFunction
from circuitcheck.seeds import chosen_seed
from circuitcheck.structure.decomposability import require_decomposable

Function: TypeAlias = Circuit | Sequence[Any] | NDArray[Any] | Callable[..., Any]
Method: TypeAlias = Literal["auto", "enumerate", "sketch"]
Setting: TypeAlias = str | tuple[str, int | str]

METHODS = ("auto", "enumerate", "sketch")


class _Options(TypedDict, total=False):
    method: Method
    prove: bool
    error: float | str | Fraction
    seed: int | None
    conditional: Setting | None
    variables: VariableSpec | None
    certificate: PathLike | None
    time_limit: float | None
    threads: int | None
    cluster: str | None
    progress: Listener


@overload
def separation_rank(
    circuit: Function, names: Selection, **options: Unpack[_Options]
) -> RankResult: ...
@overload
def separation_rank(
    circuit: Function, *, cuts: Iterable[Selection], **options: Unpack[_Options]
) -> list[RankResult]: ...
def separation_rank(
    circuit: Function,
    names: Selection | None = None,
    *,
    cuts: Iterable[Selection] | None = None,
    method: Method = "auto",
    prove: bool = False,
    error: float | str | Fraction = DEFAULT_ERROR,
    seed: int | None = None,
    conditional: Setting | None = None,
    variables: VariableSpec | None = None,
    certificate: PathLike | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    cluster: str | None = None,
    progress: Listener = None,
) -> RankResult | list[RankResult]:
    """The rank, over the rationals, of the table with the variables in `names` as its rows.

    `names` takes names, named cuts, positions from 1 and ranges. With `cuts` in its place, one
    call serves several cuts and returns a list. `circuit` may also be an exact table with an axis
    for each variable, or a callable with an argument for each of `variables`.

    A `probable` answer is wrong with a chance below `error`; `prove` goes on to a proof where the
    table is small enough. `conditional`, such as `"X=v"`, ranks p(X = v given all the rest).
    When `time_limit` seconds pass, the result is `bounded`. Ctrl-C raises `Interrupted`.
    With parameters, the rank is the generic one; `transform.substitute` picks a point.
    `certificate` names a file to write for `verify`; the circuit must have come from `load`.
    `cluster` is the address of a Dask scheduler, whose workers then share a circuit's long work.

    >>> separation_rank([["0.03", "0.27"], ["0.07", "0.63"]], "X1")
    <RankResult: 1, proved>
    >>> separation_rank(lambda x, y: x > y, "x", variables={"x": 8, "y": 8}).rank
    7
    """
    selections = _selections(names, cuts)
    require_choice("method", method, METHODS)
    seed = chosen_seed(seed)
    if certificate is not None:
        certificate_file.require_certifiable(circuit, certificate)

    with Workers(threads, cluster) as workers:
        budget, allowed = Budget(time_limit, progress), allowed_error(error)
        job = Job(method, prove, allowed, Random(seed), workers, budget)
        if isinstance(circuit, Circuit):
            if variables is not None:
                raise InputError("a circuit has its own variables; leave `variables` out.")
            certifies = certificate is not None
            work = _about_circuit(circuit, selections, conditional, job, seed, certifies)
        else:
            function = ExactFunction(circuit, variables)
            work = _about_table(function, selections, conditional, job, seed)
        ranked = OUTPUT  # true of every function, so it serves until more is known
        if isinstance(work, CircuitCuts) and work.setting is not None:
            ranked = conditional_subject(work.circuit.variables, *work.setting)

        def results(stopped: str) -> RankResult | list[RankResult]:
            found = [replace(result, ranked=ranked) for result in work.results(stopped)]
            return found if names is None else found[0]

        try:
            if isinstance(circuit, Circuit) and conditional is None:
                ranked = subject_of(circuit, budget)
            work.run()
            if certificate is not None and isinstance(circuit, Circuit):
                claims = {"ranks": list(map(claim_of, work.inquiries))}
                certificate_file.write(certificate, circuit, claims)
        except KeyboardInterrupt:
            raise Interrupted(results("Ctrl-C stopped it")) from None
    return results("the time limit ran out")


def ranks_across(circuit: Circuit, masks: list[Bools], job: Job, seed: int) -> list[RankResult]:
    """For callers that have a job already. Ctrl-C raises `Interrupted` with the list so far."""
    cuts: list[Selection] = [(np.flatnonzero(in_a) + 1).tolist() for in_a in masks]
    work = _about_circuit(circuit, cuts, None, job, seed, certifies=False)
    try:
        work.run()
    except KeyboardInterrupt:
        raise Interrupted(work.results("Ctrl-C stopped it")) from None
    return work.results("the time limit ran out")


def _selections(names: Selection | None, cuts: Iterable[Selection] | None) -> list[Selection]:
    if names is not None and cuts is None:
        return [names]
    if names is None and isinstance(cuts, Iterable) and not isinstance(cuts, str):
        return list(cuts)
    raise InputError("give either the variables on one side of the cut, or a list as `cuts`.")


def _mask(count: int, chosen: list[int]) -> Bools:
    in_a = np.zeros(count, np.bool_)
    in_a[chosen] = True
    return in_a


def _about_circuit(
    circuit: Circuit,
    selections: list[Selection],
    conditional: Setting | None,
    job: Job,
    seed: int,
    certifies: bool,
) -> Cuts:
    variables = circuit.variables
    masks = [_mask(len(variables), select(variables, cut, circuit.cuts)) for cut in selections]
    setting = None if conditional is None else _setting(variables, conditional, masks, job)
    if job.method == "sketch":
        require_decomposable(circuit, "the sketch")
    return CircuitCuts(circuit, masks, setting, job, seed, keeps_evidence=certifies)


def _setting(
    variables: Variables, conditional: Setting, masks: list[Bools], job: Job
) -> tuple[int, int]:
    if isinstance(conditional, str):
        setting = parse_setting(variables, conditional)
    elif isinstance(conditional, tuple | list) and len(conditional) == 2:
        setting = variables.index(conditional[0]), variables.value_index(*conditional)
    else:
        raise InputError(f'`conditional` is "NAME=VALUE" or a pair, not {quoted(conditional)}.')
    if any(in_a[setting[0]] for in_a in masks):
        raise InputError(
            f"{quoted(variables.names[setting[0]])} is the variable being predicted, so it is on "
            "neither side; leave it out of the cut."
        )
    if job.method == "sketch":
        raise InputError("a conditional is a ratio, which cannot be sketched; use method auto.")
    return setting


def _about_table(
    function: ExactFunction,
    selections: list[Selection],
    conditional: Setting | None,
    job: Job,
    seed: int,
) -> Cuts:
    if conditional is not None or job.method == "sketch":
        raise InputError("the sketch and conditionals need a circuit, not a table or a callable.")
    variables = function.variables
    masks = [_mask(len(variables), select(variables, cut)) for cut in selections]
    return Cuts([TableInquiry(function, in_a, job) for in_a in masks], job, seed)
