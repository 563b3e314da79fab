from pathlib import Path

from circuitcheck import Vtree, save_vtree
from tests import models


def test_draw_marks_the_first_property_that_fails(run, ask, saved):
    file = saved(models.mixture())
    assert "Not deterministic" in run("draw", file, "-o", "out.svg").text
    assert "Children 'one' and" in Path("out.svg").read_text()
    answer = ask("draw", file, "--witness", "none", "-o", "out.dot")
    assert (answer["view"], answer["notes"], answer["summarised"]) == ("nodes", [], False)


def test_draw_ranks_on_a_shape_of_vtree(ask, example):
    answer = ask("draw", example, "--view", "vtree", "--vtree", "balanced", "-o", "out.dot")
    assert "does not respect this vtree" in answer["notes"][-1]
    ask("draw", example, "--view", "vtree", "--time-limit", 0, "-o", "out.dot", exit=3)
    assert "largest rank from" in Path("out.dot").read_text()


def test_draw_takes_a_vtree_file(run, ask):
    save_vtree(Vtree(["X1", "X2", "X3"]), "shape.vtree")
    assert ask("draw", "shape.vtree", "-o", "out.dot")["title"] == "Vtree of 3 variables"
    assert "only a circuit" in run("draw", "shape.vtree", "--cut", 1, "-o", "a.svg", exit=2).text


def test_a_bad_destination_is_refused_before_the_file_is_read(run):
    assert "out.pdf: a picture's name" in run("draw", "none.json", "-o", "out.pdf", exit=2).text
    assert "out.svg: a report's name" in run("report", "none.json", "-o", "out.svg", exit=2).text


def test_report(run, ask, saved):
    file = saved(models.mixture(), "two terms.json")
    answer = ask("report", file, "-o", "out.html")
    assert answer["ranks"]["max_rank"] == "2" and answer["obstacle"] is None
    assert answer["properties"]["deterministic"]["holds"] is False
    assert "<h1>two terms.json</h1>" in Path("out.html").read_text()
    assert "unknown" in run("report", file, "--time-limit", 0, "-o", "out.html", exit=3).text
