"""The walk and its refusals, on stand-ins that need neither library nor torch."""

import math
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from circuitcheck import InputError, LimitError
from circuitcheck.interop import from_cirkit, from_spflow
from tests import oracles


class Tensor:
    def __init__(self, values):
        self.values = np.asarray(values)
        self.dtype = f"torch.{self.values.dtype}"

    def __call__(self):  # a parameter of cirkit is called for its tensor
        return self

    detach = cpu = __call__

    def numpy(self):
        return self.values


def class_of(package, name):
    return type(name, (SimpleNamespace,), {"__module__": f"{package}.layers"})


def layer(name, folds, units, **parts):
    semiring = class_of("cirkit", "LSESumSemiring")
    return class_of("cirkit", name)(
        **{"semiring": semiring, **parts}, num_folds=folds, num_output_units=units
    )


def entry(module, sources=None, index=None):
    return SimpleNamespace(module=module, in_module_ids=[sources], in_fold_idx=[index])


def cirkit_model(weights=((0.1, 0.0, 0.0, 2.0),), leaf="TorchEmbeddingLayer", **parts):
    """A Tucker layer on columns 4 and 1, in that order. Unit i of each leaf is 1 at value i."""
    weights = np.array([weights])
    outputs = weights.shape[1]
    leaves = layer(leaf, 2, 2, scope_idx=Tensor([[1], [4]]), weight=Tensor([np.eye(2)] * 2))
    vars(leaves).update(parts)
    top = layer("TorchTuckerLayer", 1, outputs, arity=2, num_input_units=2, weight=Tensor(weights))
    book = [entry(leaves), entry(top, [0], Tensor([[1, 0]])), entry(None, [1], Tensor([0]))]
    return class_of("cirkit", "TorchCircuit")(address_book=book)


def spflow_leaf(name, columns, channels, **parts):
    return class_of("spflow", name)(
        parameter_fn=None,
        scope=SimpleNamespace(query=columns),
        out_shape=SimpleNamespace(features=len(columns), channels=channels, repetitions=1),
        **parts,
    )


def node(name, **parts):
    return class_of("spn", name)(**parts)


def test_folds_are_undone_and_floats_are_exact():
    circuit = from_cirkit(cirkit_model(np.float32([[0.1, -3, 5, 7]])))
    assert dict(circuit.variables) == {"X2": 2, "X5": 2}
    assert oracles.table(circuit) == [Fraction(13421773, 2**27), 5, -3, 7]


def test_an_import_keeps_its_layers_and_has_a_vtree():
    circuit = from_cirkit(cirkit_model())
    assert (circuit.root.id, circuit.root.weights) == ("layer1.0[0]", (Fraction(0.1), 0, 0, 2))
    product = circuit.root.children[1]
    assert product.id == "layer1.0.product[1]"
    assert [leaf.id for leaf in product.children] == ["layer0.1[0]", "layer0.0[1]"]
    assert set(circuit.vtree.leaves) == {"X2", "X5"}
    assert len(circuit._layers.tensors) == 2  # the two leaves have equal weights


def test_an_input_whose_weights_are_all_zero_is_left_out_unless_all_are():
    leaves = [node("Bernoulli", p=0.25, scope=[column]) for column in (0, 1)]
    assert from_spflow(node("Sum", children=leaves, weights=[0, 2])).root.scope == {"X2"}
    assert from_spflow(node("Sum", children=leaves, weights=[0, 0])).root.scope == {"X1", "X2"}


def test_a_model_that_is_changed_afterwards_does_not_change_the_circuit():
    model = cirkit_model()
    circuit = from_cirkit(model)
    model.address_book[1].module.weight.values[:] = 7
    assert oracles.table(circuit) == [Fraction(0.1), 0, 0, 2]


def test_logits_are_not_normalised_and_do_not_underflow():
    logits = Tensor([[[-math.inf, 0.0], [0.0, -2000.0]]] * 2)
    model = cirkit_model([[0.0, 0, 0, 1]], "TorchCategoricalLayer", logits=logits)
    logs = list(map(oracles.log, oracles.table(from_cirkit(model))))
    assert logs == pytest.approx([0, -2000, -2000, -4000])


def test_names_and_labels():
    assert from_cirkit(cirkit_model(), variables=["a", "b"]).variables.names == ("a", "b")
    labelled = from_cirkit(cirkit_model(), variables={"a": 2, "b": ["no", "yes"]})
    assert labelled.variables.labels("b") == ("no", "yes")


def test_an_output_has_only_the_variables_that_it_reads():
    logits, trials = Tensor([[[0.0]], [[math.log(3)]]]), Tensor([[[1]], [[2]]])
    model = spflow_leaf("Binomial", (3, 0), 1, logits=logits, total_count=trials)
    circuit = from_spflow(model, variables=["a", "d"], output=1)
    assert dict(circuit.variables) == {"a": 3}
    assert oracles.table(circuit) == pytest.approx([1 / 16, 6 / 16, 9 / 16])


def test_a_short_leaf_is_zero_at_the_values_that_it_lacks():
    logits, trials = Tensor([[[0.0], [math.inf]]]), Tensor([[[2], [1]]])
    long = spflow_leaf("Binomial", (0,), 2, logits=logits, total_count=trials)
    short = spflow_leaf("Categorical", (0,), 1, probs=Tensor([[[[0.25, 0.75]]]]))
    both = type("ModuleList", (list,), {})([long, short])
    model = class_of("spflow", "Cat")(inputs=both, dim=2)
    assert oracles.table(from_spflow(model, output=1)) == [0, 1, 0]
    assert oracles.table(from_spflow(model, output=2)) == [0.25, 0.75, 0]


def test_the_constants_that_pad_a_chow_liu_tree_are_not_outputs():
    tables = np.log([[[0.25, 0.25], [0.75, 0.75]], [[0.5, 0.125], [0.5, 0.875]]])
    order = {"parents": Tensor([-1, 0]), "post_order": Tensor([1, 0])}
    tree = spflow_leaf("CLTree", (0, 1), 1, K=2, log_cpt=Tensor(tables[:, None, None]), **order)
    assert oracles.table(from_spflow(tree)) == pytest.approx([1 / 8, 1 / 8, 3 / 32, 21 / 32])
    with pytest.raises(InputError, match=r"place 1 only pads .* The output is 0"):
        from_spflow(tree, output=1)


def test_a_deep_and_shared_model_is_walked_once():
    model = node("Bernoulli", p=0.25, scope=[0])
    total = class_of("spn", "Sum")
    for _ in range(1100):
        model = total(children=[model, model], weights=[0.5, 0.5])
    circuit = from_spflow(model)
    assert (circuit.edge_count, oracles.table(circuit)) == (2200, [0.75, 0.25])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (None, {}, "NoneType: it is not a TorchCircuit"),
        (cirkit_model(leaf="TorchWaveletLayer"), {}, "TorchWaveletLayer: it is not a supported"),
        (cirkit_model(semiring=class_of("mine", "LSESumSemiring")), {}, "its semiring"),
        (cirkit_model([[1j, 0, 0, 0]]), {}, "TorchTuckerLayer: its weights are complex"),
        (cirkit_model([[math.nan, 0, 0, 0]]), {}, "TorchTuckerLayer: .* infinite or NaN"),
        (cirkit_model(np.ones((1, 4), np.float16)), {}, "float16. Convert"),
        (cirkit_model([[1.0]]), {}, "TorchTuckerLayer: its parts do not fit .* cirkit 0.3.1"),
        (cirkit_model(np.eye(4)), {}, "4 outputs.* from 0 to 3"),
        (cirkit_model(np.eye(4)), {"output": 4}, "from 0 to 3, not 4"),
        (cirkit_model(), {"output": False}, "not False"),
        (cirkit_model(), {"variables": "ab"}, "a list of names"),
        (cirkit_model(), {"variables": ["a"]}, "reads 2 variables"),
        (cirkit_model(), {"variables": ["a", "a"]}, "declared twice"),
        (cirkit_model(), {"variables": {"a": 2, "b": 3}}, "'b' has 2 values in the model, not 3"),
    ],
)
def test_what_from_cirkit_refuses(model, options, message):
    with pytest.raises(InputError, match=message):
        from_cirkit(model, **options)


def test_what_from_spflow_refuses():
    with pytest.raises(InputError, match=r"mine\.layers\.Sum: it is not a supported"):
        from_spflow(class_of("spflow", "Product")(inputs=class_of("mine", "Sum")()))
    leaves = [node("Bernoulli", p=0.5, scope=[0]), node("Categorical", p=[0, 0, 1], scope=[0])]
    with pytest.raises(InputError, match="another leaf gives it"):
        from_spflow(node("Sum", children=leaves, weights=[0.5, 0.5]))
    with pytest.raises(InputError, match="Sum: its parts do not fit"):
        from_spflow(node("Sum", children=leaves[:1], weights=[0.5, 0.5]))


def test_limits_come_before_the_work():
    leaves = spflow_leaf("Bernoulli", range(40), 2, logits=Tensor(np.zeros((40, 2, 1))))
    split = class_of("spflow", "SplitInterleaved")(inputs=leaves, dim=1, num_splits=40)
    with pytest.raises(LimitError, match=r"OuterProduct: .* the limit is 16,777,216"):
        from_spflow(class_of("spflow", "OuterProduct")(inputs=split))
    huge = spflow_leaf("Binomial", (0,), 1, logits=Tensor([[[0.0]]]), total_count=Tensor(10**12))
    with pytest.raises(LimitError, match="the limit is 1,000,000"):
        from_spflow(huge)
    masked = cirkit_model(leaf="TorchCategoricalLayer", logits=Tensor(np.full((2, 2, 2), -1e9)))
    with pytest.raises(LimitError, match="use -inf"):
        from_cirkit(masked)
