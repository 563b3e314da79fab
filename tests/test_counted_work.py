"""A subtask that may be given up counts its work, so a slow machine gives the same status."""

import itertools

import pytest

from circuitcheck import CircuitBuilder, limits, separation_rank
from circuitcheck.limits import Budget, OutOfWork
from circuitcheck.rank import generic
from circuitcheck.structure.determinism import find_nondeterminism


def test_work_counts_against_every_enclosing_allowance():
    outer = Budget().at_most_work(10)
    outer.at_most_work(8).within("a part").spend(7)
    with pytest.raises(OutOfWork):
        outer.at_most_work(8).spend(4)


def with_a_parameter():
    b = CircuitBuilder(2, parameters=["p"])
    x, y = (b.categorical(name, ["p", 1]) for name in ("X1", "X2"))
    return b.build(b.sum([x * y, b.product([x, y])], [1, "p"]))


def test_an_hour_between_any_two_steps_changes_no_answer(monkeypatch):
    def answers():
        results = [separation_rank(c, "1", seed=0) for c in (with_a_parameter(), ones)]
        return [(r.status, r.drops_where, r.ranked.kind) for r in results]

    b = CircuitBuilder(2)
    ones = b.build(b.sum(b.indicator("X1", v) * b.indicator("X2", v) for v in (0, 1)))
    expected = answers()
    assert [(status, kind) for status, _, kind in expected] == [
        ("proved", "output"),
        ("proved", "boolean"),
    ]
    monkeypatch.setattr(limits.CLOCK, "now", itertools.count(step=3600.0).__next__)
    assert answers() == expected


def test_elimination_over_parameters_is_given_up_by_its_work(monkeypatch):
    monkeypatch.setattr(generic, "_UNASKED_WORK", 10)
    assert separation_rank(with_a_parameter(), "1", seed=0).drops_where is None
    assert separation_rank(with_a_parameter(), "1", seed=0, prove=True).drops_where is not None


def test_the_solver_is_given_up_by_its_work():
    """Eleven pigeons do not fit ten holes, which takes a solver minutes to see."""
    pigeons, holes = range(11), range(10)
    b = CircuitBuilder([f"p{i}h{j}" for i in pigeons for j in holes])

    def all_of(clauses):
        def some(literals):
            (name, value), *rest = literals
            found = b.indicator(name, value)
            return b.sum([found, b.indicator(name, 1 - value) * some(rest)]) if rest else found

        return b.product(map(some, clauses))

    housed = all_of([(f"p{i}h{j}", 1) for j in holes] for i in pigeons)
    pairs = itertools.product(itertools.combinations(pigeons, 2), holes)
    apart = all_of([(f"p{i}h{j}", 0), (f"p{k}h{j}", 0)] for (i, k), j in pairs)
    with pytest.raises(OutOfWork):
        find_nondeterminism(b.build(b.sum([housed, apart])), Budget().at_most_work(200_000))
