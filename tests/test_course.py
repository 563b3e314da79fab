"""Each lesson runs as a notebook does, draws its picture, and has an exercise one can fail."""

from pathlib import Path
from xml.etree import ElementTree

import jupytext
import pytest
from matplotlib import pyplot

COURSE = Path(__file__).parents[1] / "examples"
LESSONS = sorted(COURSE.glob("*.py"))


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_lesson(lesson, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    cells, names = jupytext.read(lesson).cells, {}
    number = lesson.stem.partition("_")[0]
    assert cells[0].source.startswith(f"# {number}. ")
    assert cells[-2].source.startswith("## Solution")
    for cell in cells:
        if cell.cell_type == "code":
            exec(compile(cell.source, lesson, "exec"), names)
    pyplot.close("all")
    assert capsys.readouterr().out.endswith("Not yet.\n")
    assert names["is_right"](names["solution"])
    assert ElementTree.parse(f"lesson-{number}.svg").getroot().tag.endswith("svg")


def test_the_contents_list_every_lesson():
    contents = (COURSE / "README.md").read_text()
    assert len(LESSONS) >= 9
    assert all(f"]({lesson.name})" in contents for lesson in LESSONS)
