"""`separation_rank`: check the arguments, run a search for each cut, and report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from circuitcheck.engine.modular.device import named_device, on_device
from circuitcheck.errors import InputError, Interrupted, quoted, require_choice
from circuitcheck.formats import certificate_file
from circuitcheck.formats.files import PathLike
from circuitcheck.ir.arrays import Bools
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.selection import Selection, parse_setting, select
from circuitcheck.ir.variables import Variables, VariableSpec
from circuitcheck.limits import DEFAULT_ERROR, Budget, Listener, OutOfTime
from circuitcheck.parallel import Workers
from circuitcheck.rank.certificate import claim_of
from circuitcheck.rank.cuts import CutBatch
from circuitcheck.rank.error_bound import allowed_error
from circuitcheck.rank.options import Method, RankOptions
from circuitcheck.rank.result import RankResult
from circuitcheck.rank.subject import OUTPUT, conditional_subject, subject_of
from circuitcheck.rank.tables import ExactFunction
from circuitcheck.seeds import chosen_seed
from circuitcheck.structure.decomposability import require_decomposable

Function: TypeAlias = Circuit | Sequence[Any] | NDArray[Any] | Callable[..., Any]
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
    device: str | None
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
    device: str | None = None,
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
    `device`, which is cpu, cuda or cuda:N, moves large matrix products and eliminations from NumPy
    to PyTorch on that device. It changes no answer, and cannot be given with `cluster`.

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

    workers = Workers(threads, cluster)
    with on_device(named_device(device, cluster), workers.threads), workers:
        budget, allowed = Budget(time_limit, progress), allowed_error(error)
        options = RankOptions(
            method=method,
            prove=prove,
            certifies=certificate is not None,
            error=allowed,
            seed=seed,
            workers=workers,
            budget=budget,
        )
        ranked = OUTPUT  # true of every function, so it serves until more is known
        if isinstance(circuit, Circuit):
            if variables is not None:
                raise InputError("a circuit has its own variables; leave `variables` out.")
            masks = [_mask(circuit.variables, cut, circuit.cuts) for cut in selections]
            setting = None
            if conditional is not None:
                setting = _setting(circuit.variables, conditional, masks, method)
                ranked = conditional_subject(circuit.variables, *setting)
            if method == "sketch":
                require_decomposable(circuit, "the sketch")
            batch = CutBatch(
                circuit._lowered() if options.certifies else circuit, masks, options, setting
            )
        else:
            table = ExactFunction(circuit, variables)
            if conditional is not None or method == "sketch":
                raise InputError(
                    "the sketch and conditionals need a circuit, not a table or a callable."
                )
            batch = CutBatch(
                table, [_mask(table.variables, cut, {}) for cut in selections], options
            )

        def results(stopped: str) -> RankResult | list[RankResult]:
            found = [replace(result, ranked=ranked) for result in batch.results(stopped)]
            return found if names is None else found[0]

        try:
            if isinstance(circuit, Circuit) and conditional is None:
                ranked = subject_of(circuit, budget)
            with suppress(OutOfTime):
                batch.run()
            if certificate is not None and isinstance(circuit, Circuit):
                claims = {"ranks": list(map(claim_of, batch.searches))}
                certificate_file.write(certificate, circuit, claims)
        except KeyboardInterrupt:
            raise Interrupted(results("Ctrl-C stopped it")) from None
    return results("the time limit ran out")


def _selections(names: Selection | None, cuts: Iterable[Selection] | None) -> list[Selection]:
    if names is not None and cuts is None:
        return [names]
    if names is None and isinstance(cuts, Iterable) and not isinstance(cuts, str):
        return list(cuts)
    raise InputError("give either the variables on one side of the cut, or a list as `cuts`.")


def _mask(variables: Variables, cut: Selection, named: Mapping[str, Sequence[str]]) -> Bools:
    in_a = np.zeros(len(variables), np.bool_)
    in_a[select(variables, cut, named)] = True
    return in_a


def _setting(
    variables: Variables, conditional: Setting, masks: list[Bools], method: Method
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
    if method == "sketch":
        raise InputError("a conditional is a ratio, which cannot be sketched; use method auto.")
    return setting
