"""From a CSV file of labels to a plan, a trained tree and a likelihood, with names throughout."""

import math

import numpy as np
import pytest
import torch

import circuitcheck as cc
from circuitcheck import learn

# The rows of TRAIN, with the columns and the labels' first appearances in other orders.
TRAIN = "A,Sky,Count\n" + "yes,sun,0\n" * 5 + "no,rain,1\n" * 2 + "no,snow,1\n"
SHUFFLED = "Sky,Count,A\n" + "snow,1,no\n" + "rain,1,no\n" * 2 + "sun,0,yes\n" * 5
ENTROPY = -sum(count / 8 * math.log(count / 8) for count in (5, 2, 1))


@pytest.fixture
def samples(tmp_path):
    def samples(text):
        (path := tmp_path / "rows.csv").write_text(text)
        return cc.load_samples(path)

    return samples


@pytest.mark.parametrize("anchored", [False, True])
def test_a_tree_learns_labelled_rows_in_any_order(samples, anchored):
    rows, shuffled = samples(TRAIN), samples(SHUFFLED)
    vtree = cc.plan(rows).vtree
    model = learn.TreeCircuit(rows.variables, 6, layout=vtree, anchored=anchored, seed=0)
    learn.train(model, rows, shuffled, recipe=learn.Recipe(learn.EM(1, 1e-6), epochs=40))
    assert 3 * learn.evaluate(model, shuffled) == pytest.approx(ENTROPY, abs=1e-3)

    circuit = model.to_circuit()
    assert circuit.variables == rows.variables
    assert float(cc.probability(circuit, "Sky=rain").value) == pytest.approx(1 / 4, abs=1e-3)
    assert cc.likelihood(circuit, shuffled).mean_log_likelihood == pytest.approx(-ENTROPY, abs=1e-3)


def test_samples_without_names_go_by_position():
    circuit = cc.compile(formula="a & ~b")
    assert cc.likelihood(circuit, cc.Samples([[1, 0]])).mean_log_likelihood == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRAIN.replace("snow", "hail"), "no value 'hail'"),
        (TRAIN.replace("Sky", "Skye"), "unknown variable 'Skye'"),
        (TRAIN.replace("snow,1", "snow,2"), "no value 2"),
    ],
)
def test_rows_that_do_not_fit_are_named(samples, text, message):
    model = learn.TreeCircuit(samples(TRAIN).variables, 2, layout="left-chain")
    with pytest.raises(cc.InputError, match=message):
        learn.evaluate(model, samples(text))


def test_a_model_without_names_takes_only_indices(samples):
    model, rows = learn.LogitHMM(3, 2, 3, seed=0), [[0, 1, 2]]
    assert learn.evaluate(model, cc.Samples(rows)) == learn.evaluate(model, rows)
    with pytest.raises(cc.InputError, match="have labels"):
        learn.evaluate(model, samples(TRAIN))


@pytest.mark.parametrize("arguments", [(4, 2), (cc.Variables(4), 2, 2)])
def test_symbols_go_with_a_length(arguments):
    with pytest.raises(cc.InputError, match="a length and `symbols`"):
        learn.TreeCircuit(*arguments)


class Frame:
    """What is used of a pandas data frame."""

    def __init__(self, **columns):
        self.columns, self._columns = list(columns), columns

    def to_dict(self, _):
        return {"columns": self.columns, "data": self.to_numpy().tolist()}

    def to_numpy(self):
        return np.array(list(self._columns.values())).T


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 1]],
        [[True, False]],
        [[True, 1]],
        [["TRUE", "no"]],
        [{"b": "no", "a": True}],
        np.array([[True, False]]),
        torch.tensor([[True, False]]),
        Frame(b=["no"], a=["TRUE"]),
        Frame(first=[0], second=[1]),
        cc.Samples([[0, 1]], {"b": ["no", "yes"], "a": ["FALSE", "TRUE"]}),
    ],
)
def test_rows_reach_a_model_by_name_label_and_truth(rows):
    variables = {"a": ["TRUE", "FALSE"], "b": ["yes", "no"]}
    model = learn.CircuitModule(cc.compile([[1, 2], [3, 4]], variables=variables), form="log")
    assert model(rows).exp().item() == pytest.approx(2)
    assert learn.evaluate(model, rows) == pytest.approx(-math.log(2 / 10) / 2)
    assert model.next_token([[True]]).exp().tolist() == [pytest.approx([1 / 3, 2 / 3])]


def test_a_model_without_names_refuses_splits_in_different_orders():
    rows, valid = (cc.Samples([[0, 1]], dict.fromkeys(names, 2)) for names in ("ab", "ba"))
    with pytest.raises(cc.InputError, match="another order"):
        learn.train(learn.LogitHMM(2, 2, 2), rows, valid)
