import gzip
import os
import pickle
import subprocess
import sys
import zipfile

import pytest

from circuitcheck.errors import InputError, LimitError
from circuitcheck.formats import files, load, save
from circuitcheck.ir.builder import CircuitBuilder
from circuitcheck.limits import Budget, OutOfTime
from tests.formats.samples import refusal

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and devices")


@pytest.fixture
def circuit():
    b = CircuitBuilder(1)
    return b.build(b.indicator("X1"))


def test_what_cannot_be_opened_is_said_plainly(put, tmp_path):
    assert refusal(put("model.json", "")) == "the file is empty."
    assert refusal(tmp_path / "modle.json") == "there is no such file. Did you mean 'model.json'?"
    assert refusal(tmp_path).startswith("it cannot be read")
    assert refusal(tmp_path / ("x" * 5000)).startswith(("it cannot be read", "there is no such"))
    assert refusal(put("latin.psdd", b"psdd 1\nc n\xe9e\n")).startswith("line 2: this is not UTF-8")
    for path in (None, 3, "", "a\0b"):
        with pytest.raises(InputError, match="expected the path of a file"):
            load(path)


def test_other_programs_files_are_named(put, tmp_path):
    assert "pickle, such as PyJuice" in refusal(put("model.jpc", pickle.dumps([{"a": 1}])))
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("model/data.pkl", b"")
    assert "PyTorch checkpoint" in refusal(tmp_path / "model.pt")
    put("spac.m", "")
    assert "Libra" in refusal(tmp_path)


def test_a_format_can_be_named(circuit, tmp_path):
    save(circuit, tmp_path / "model", format="NPZ")
    assert load(tmp_path / "model", format="npz") == circuit
    assert "zip archive" in refusal(tmp_path / "model", format="json")
    with pytest.raises(InputError, match=r"'jsn' cannot be read.* Did you mean 'json'"):
        load(tmp_path / "model", format="jsn")
    with pytest.raises(InputError, match="'spn' cannot be written; choose one of json, npz, ps"):
        save(circuit, tmp_path / "model.spn")
    with pytest.raises(InputError, match="no format is named"):
        save(circuit, tmp_path / "model")


def test_damaged_gzip_is_refused(put):
    packed = gzip.compress(b"nnf 1 0 1\nL 1\n")
    for damaged in (packed[:-5], packed[:12], packed[:10] + b"\xff" * 20, packed[:-8] + bytes(8)):
        assert "damaged or cut short" in refusal(put("a.nnf.gz", damaged))


def test_a_gzip_bomb_is_refused(put):
    assert "expands" in refusal(put("bomb.json.gz", gzip.compress(bytes(2**20)) * 5000), LimitError)


def test_what_we_compress_is_never_taken_for_a_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_EXPANDED_BYTES", 0)
    with files.atomic_write(tmp_path / "zeros.gz") as stream:
        stream.write(bytes(10**7))
    assert files.read_bytes(tmp_path / "zeros.gz") == bytes(10**7)


def test_text_past_the_limit_is_neither_read_nor_written(circuit, put, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 12)
    assert "past the limit" in refusal(put("a.nnf", "nnf 1 0 1 / L 1"), LimitError)
    with pytest.raises(LimitError):
        save(circuit, tmp_path / "model.json")


@pytest.mark.parametrize("name", ["old.json", "old.json.gz"])
@pytest.mark.parametrize(
    ("fault", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError(28, "full"), InputError)]
)
def test_a_failed_write_leaves_the_old_file_whole(name, fault, seen, put, tmp_path):
    path = put(name, b"old")
    with pytest.raises(seen), files.atomic_write(path) as stream:
        stream.write(b"new" * 10**5)
        raise fault
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_a_place_that_cannot_be_written_is_named(circuit, tmp_path):
    with pytest.raises(InputError, match=r"model\.json: it cannot be written: its folder"):
        save(circuit, tmp_path / "missing" / "model.json")
    with pytest.raises(InputError, match="it cannot be written"):
        save(circuit, tmp_path, format="json")


@posix_only
def test_a_write_keeps_links_and_permissions(circuit, put, tmp_path):
    target, link = put("private.json", b"old"), tmp_path / "link.json"
    target.chmod(0o600)
    link.symlink_to(target)
    save(circuit, link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, load(target)) == (
        True,
        0o600,
        circuit,
    )


@posix_only
def test_pipes_work_and_a_small_model_loads_nothing_heavy(circuit, tmp_path):
    save(circuit, tmp_path / "model.json")
    script = (
        "import sys; from circuitcheck.formats import load, save;"
        "save(load('/dev/stdin'), '/dev/stdout', format='json');"
        "assert not {'numba', 'flint', 'circuitcheck.formats.words'} & {*sys.modules}"
    )
    text = (tmp_path / "model.json").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", script], input=text) == text


@pytest.mark.parametrize("format", ["json", "npz", "nnf"])
def test_reading_and_writing_keep_to_a_budget(format, circuit, tmp_path):
    path, stages = tmp_path / f"model.{format}", []
    with pytest.raises(OutOfTime):
        save(circuit, path, budget=Budget(0))
    assert not path.exists()
    save(circuit, path)
    with pytest.raises(OutOfTime):
        load(path, budget=Budget(0))
    assert load(path, budget=Budget(progress=stages.append)) == circuit
    assert stages
