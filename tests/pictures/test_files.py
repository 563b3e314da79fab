"""Formats, users' text in each of them, and what `draw` refuses."""

import io
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import matplotlib.image
import pytest

from circuitcheck import (
    InputError,
    MissingExtraError,
    PreconditionError,
    Vtree,
    draw,
    families,
    report,
)
from tests import models
from tests.pictures.reading import AWKWARD, awkward_circuit, texts_of


@pytest.mark.parametrize("view", ["nodes", "widths", "layers", "vtree", "profile", "cut"])
def test_names_stay_text_in_every_view(view):
    picture = draw(awkward_circuit(), view=view, cut=[AWKWARD[2]] if view == "cut" else None)
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        svg, png = picture.svg(), picture.png()
    tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(svg).iter()}
    assert not tags & {"script", "img", "style"}
    assert view == "layers" or any(AWKWARD[2] in text for text in texts_of(svg))
    assert matplotlib.image.imread(io.BytesIO(png)).std() > 0.01


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_shows_names_as_they_are():
    def shown(picture):
        done = subprocess.run(["dot", "-Tsvg"], input=picture.dot().encode(), capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return texts_of(done.stdout)

    assert set(AWKWARD) <= set(shown(draw(Vtree(AWKWARD))))
    assert {AWKWARD[0], f"{AWKWARD[2]} = 1"} <= set(shown(draw(awkward_circuit())))
    assert "Layer 0" in shown(draw(awkward_circuit(), view="layers"))


def test_the_extension_names_the_format_and_runs_agree(tmp_path):
    for name, start in [("a.svg", b"<svg"), ("a.PNG", b"\x89PNG"), ("a.gv", b"digraph")]:
        picture = draw(models.mixture(), tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert picture.svg() == (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.jpg", {}, r"must end in \.svg"),
        ("missing/a.svg", {}, "folder does not exist"),
        ("a.dot", {"cut": "x"}, "DOT cannot hold"),
        ("a.svg", {"view": "node"}, "Did you mean 'nodes'"),
        ("a.svg", {"view": "cut"}, "go together"),
        ("a.svg", {"view": "layers", "cut": "x"}, "go together"),
        ("a.svg", {"view": "vtree", "witness": "smooth"}, "in the nodes view"),
        ("a.svg", {"witness": "smoth"}, "Did you mean 'smooth'"),
        ("a.svg", {"witness": "compatible"}, "cannot be drawn"),
        ("a.svg", {"witness": "respects-vtree"}, "no vtree"),
        ("a.svg", {"cut": "z"}, "'z'"),
        ("a.svg", {"time_limit": -1}, "time limit"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        draw(models.mixture(), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_subjects_that_lack_the_view():
    with pytest.raises(InputError, match="`load` reads a file"):
        draw("model.json")
    with pytest.raises(InputError, match="no profile view"):
        draw(Vtree("x"), view="profile")
    for view in ("widths", "vtree"):
        with pytest.raises(PreconditionError, match="not structured"):
            draw(families.sauerhoff(3), view=view)


def test_without_matplotlib_there_is_dot(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert draw(models.mixture(), tmp_path / "a.dot").dot() == (tmp_path / "a.dot").read_text()
    with pytest.raises(MissingExtraError, match=r"\[plot\]"):
        draw(models.mixture(), tmp_path / "a.svg")


@pytest.mark.parametrize("function", [draw, report])
def test_ctrl_c_leaves_the_old_file(tmp_path, function):
    def stop(_):
        raise KeyboardInterrupt

    path = tmp_path / ("old.svg" if function is draw else "old.html")
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt) as caught:
        function(models.mixture(), path, progress=stop)
    assert caught.type is KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
