from pathlib import Path

from circuitcheck import CircuitBuilder, load, load_vtree


def test_a_chain_of_conversions_loses_nothing(run, ask, example):
    assert "Wrote a.npz" in run("convert", example, "a.npz").text
    sizes = ask("convert", "a.npz", "b.json.gz")
    circuit = load(example)
    assert load("b.json.gz") == circuit
    assert (sizes["nodes"], sizes["edges"]) == (len(circuit.nodes), circuit.edge_count)


def test_a_vtree_is_written_or_its_absence_explained(run, saved, example):
    run("convert", example, "a.vtree")
    circuit = load(example)
    assert load_vtree("a.vtree", circuit.variables) == circuit.vtree
    b = CircuitBuilder(1)
    square = saved(b.build(b.indicator("X1") * b.indicator("X1")))
    assert "not structured" in run("convert", square, "b.vtree", exit=2).text


def test_a_failed_write_leaves_the_old_file_whole(run, example):
    Path("old.nnf").write_text("precious")
    run("convert", example, "old.nnf", exit=2)  # weights do not fit the format
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.nnf", "precious")]
