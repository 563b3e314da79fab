import json
import re
from fractions import Fraction
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given, settings

from circuitcheck.errors import LimitError
from circuitcheck.formats import load, save
from tests import oracles
from tests.formats.samples import refusal
from tests.strategies import circuits

SCHEMA = json.loads((files("circuitcheck.formats") / "model.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)

MODEL = """{
"$schema": "model.schema.json", "format": "circuitcheck", "version": 1, "parameters": ["p"],
"variables": {"Coin": ["tails", "heads"], "Die": 3},
"nodes": [
{"id": "top", "type": "sum", "children": ["both", "tails"], "weights": [0.1, "2/3"]},
{"id": "both", "type": "product", "children": ["heads", "die"], "description": "a note"},
{"id": "tails", "type": "indicator", "variable": "Coin", "value": "tails"},
{"id": "heads", "type": "indicator", "variable": "Coin", "value": 1},
{"id": "die", "type": "categorical", "variable": "Die", "weights": [1e-400, -2, "0.5"]}
],
"vtree": ["Die", "Coin"], "cuts": {"A": ["Die"]}, "metadata": {"rate": 0.1}
}"""


def edited(old, new):
    assert old in MODEL
    return MODEL.replace(old, new, 1)


def test_a_typed_model_is_exact_and_its_root_is_found(put):
    circuit = load(put("model.json", MODEL))
    heads = [Fraction(1, 10**401), Fraction(-1, 5), Fraction(1, 20)]
    assert oracles.table(circuit) == [Fraction(2, 3)] * 3 + heads
    assert (circuit.root.id, circuit.vtree.leaves) == ("top", ("Die", "Coin"))
    assert (circuit.cuts, circuit.metadata) == ({"A": ("Die",)}, {"rate": 0.1})
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    VALIDATOR.validate(json.loads(MODEL))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_text_reads_alike(encoding, put):
    resaved = MODEL.replace("\n", "\r\n").encode(encoding)
    assert load(put("windows.txt", resaved)) == load(put("model.json", MODEL))


def test_defaults_whole_number_ids_and_unreachable_nodes(put):
    nodes = [
        {"id": 1, "type": "product", "children": []},
        {"id": 2, "type": "sum", "children": []},
        {"id": 3, "type": "sum", "children": [1, "1", 2]},
        {"id": "spare", "type": "product", "children": [3]},
    ]
    document = {"variables": {}, "nodes": nodes, "root": 3}
    VALIDATOR.validate(document)
    circuit = load(put("model.json", json.dumps(document)))
    assert (oracles.table(circuit), [node.id for node in circuit.nodes]) == ([2], ["1", "2", "3"])


def test_an_integer_may_pass_pythons_limit_on_digits(put):
    circuit = load(put("model.json", edited("-2", "1" + "0" * 5000)))
    assert circuit.node("die").weights[1] == 10**5000


@settings(max_examples=25)
@given(circuits(structure="structured", max_variables=3))
def test_what_is_written_fits_the_schema(folder, circuit):
    save(circuit, folder / "model.json")
    VALIDATOR.validate(json.loads((folder / "model.json").read_text()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cuts"', '"cut"', "unknown key 'cut'. Did you mean 'cuts'"),
        ('"weights": [0.1', '"weigths": [0.1', "node 'top': unknown key .* mean 'weights'"),
        ('"id": "top"', '"ID": "top"', "entry 1 of \"nodes\": unknown key 'ID'. .* mean 'id'"),
        ('"id": "top", ', "", "entry 1 of \"nodes\": the key 'id' is missing"),
        ('"id": "top"', '"id": 1.5', "id must be a non-empty string, not 1.5"),
        ('"type": "sum", ', "", "node 'top': the key 'type' is missing"),
        ('"sum"', '"Sum"', "node 'top': unknown type 'Sum'. Did you mean 'sum'"),
        ('"sum"', '["sum"]', "node 'top': unknown type"),
        ('"categorical"', '"gaussian"', "node 'die': 'gaussian' is a continuous leaf"),
        ('"description"', '"weights"', "node 'both': unknown key 'weights'"),
        ('["heads", "die"]', '"heads"', "node 'both': \"children\" must be a list"),
        ('["heads", "die"]', '[["heads"]]', "node 'both': its child must be the id of a node"),
        ('"version": 1', '"version": 2, "new": 1', "has version 2, .* reads up to version 1"),
        ('"version": 1', '"version": true', '"version" must be a whole number'),
        ('"circuitcheck"', '"other"', '"format" must be "circuitcheck"'),
        ('"Die": 3', '"Die": 2.5', "variable 'Die' needs a whole number .* not 2.5"),
        ('"Die": 3', '"Die": 0', "at least one value"),
        ('{"Coin": ["tails", "heads"], "Die": 3}', "2", '"variables" must map'),
        ('"value": 1', '"value": true', "node 'heads': variable 'Coin' has no value True"),
        ("[0.1,", "[true,", "node 'top': a weight must be a number"),
        ("[0.1,", "[null,", "node 'top': a weight must be a number"),
        ('["p"]', '["p", "p"]', "twice"),
        ('["Die", "Coin"]', '{"preorder": []}', '"vtree" must be nested lists'),
        ('["Die"]', '"Die"', "cut 'A' must be a list"),
        ('"nodes": [', '"nodes": [3, ', 'entry 1 of "nodes": a node must be an object'),
    ],
)
def test_the_reader_and_the_schema_refuse_the_same_shapes(old, new, message, put):
    assert re.search(message, refusal(put("model.json", edited(old, new))))
    assert not VALIDATOR.is_valid(json.loads(edited(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"heads", "die"]', '"heads", "dye"]', "node 'both': its child 'dye' .* mean 'die'"),
        ('"heads", "die"]', '"heads", "die", "top"]', r"own descendant \('top' -> 'both' -> 'top'"),
        ('"heads", "die"]', '"heads"]', r"2 nodes have no parent \('top', 'die'\)"),
        ('"vtree"', '"root": "Top", "vtree"', "the root 'Top' does not exist. Did you mean 'top'"),
        ('"id": "heads"', '"id": "tails"', "entry 4 of .* the id 'tails' is taken by entry 3"),
        ('"id": "top"', '"id": "\\ud800"', "unprintable"),
        ('"value": 1', '"value": 1, "value": 0', "line 8: the key 'value' appears twice"),
        ('"Die": 3', '"Die": 3, "\\u0044ie": 2', "line 3: the key 'Die' appears twice"),
        ("[0.1, ", "[", "node 'top': .* 2 children and 1 weight"),
        ("-2, ", "", "node 'die' has 2 weights, .* 'Die' has 3 values"),
        ("-2", "NaN", "line 9: NaN is not allowed"),
        ("-2", "-Infinity", "line 9: -Infinity is not allowed"),
        ("-2", '"nan"', "node 'die': the weight 'nan' is not a finite number"),
        ("-2", '"1/0"', "node 'die': .* divides by zero"),
        ("-2", '"1 - q"', "node 'die': the weight '1 - q': column 5: the parameter 'q' is not"),
        ("-2", "\"__import__('os')\"", "node 'die': .* '__import__' is not declared"),
        ("-2", "1/3", "line 9: this is not valid JSON .* goes in quotes"),
        ('"0.5"]', '"0.5",]', "line 9: .* Remove the comma"),
        ('"nodes": [', '"nodes": [ // all', "line 4: .* no comments"),
        ('"variable": "Die"', '"variable": "die"', "node 'die': unknown variable .* mean 'Die'"),
        ('"value": "tails"', '"value": "tail"', "node 'tails': .* Did you mean 'tails'"),
        ('"value": 1', '"value": 2', "node 'heads': variable 'Coin' has no value 2"),
        ('["Die", "Coin"]', '["Die"]', "the vtree lacks variable 'Coin'"),
        ('"A": ["Die"]', '"A": ["Dice"]', "cut 'A': unknown variable 'Dice'. Did you mean 'Die'"),
        ('"A":', '"Die":', "cut 'Die' has the name of a variable"),
        ('"rate": 0.1', '"rate": 1e999', "too large for a float"),
    ],
)
def test_a_fault_is_named_with_its_line_or_node(old, new, message, put):
    assert re.search(message, refusal(put("model.json", edited(old, new))))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("-2", "1e999999999"),
        ("-2", '"1e-999999999"'),
        ("-2", "1e" + "9" * 30),
        ("-2", "9" * 10**6),
        ('"Die": 3', '"Die": 1000000000000'),
        ('{"rate": 0.1}', "[" * 500 + "]" * 500),
        ('["Die", "Coin"]', "[" * 10**6 + "]" * 10**6),
    ],
    ids=lambda text: text[:20],
)
def test_bombs_are_refused(old, new, put):
    assert refusal(put("model.json", edited(old, new)), LimitError)


def test_every_truncation_is_refused(put):
    for length in range(len(MODEL)):
        assert refusal(put("model.json", MODEL[:length]))
    assert "cut short" in refusal(put("model.json", MODEL[:200]))
    assert "expected a JSON object" in refusal(put("model.json", "[1]"))
