import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, strategies as st

from circuitcheck.errors import InputError, LimitError
from circuitcheck.formats import files, load, save
from circuitcheck.ir.builder import CircuitBuilder
from tests import oracles
from tests.formats.samples import refusal


@pytest.fixture(scope="module")
def original(folder):
    b = CircuitBuilder({"x": 2, "y": 3})
    leaves = [b.indicator("x", id="a"), b.categorical("y", ["0.1", 3**50, 0.5], id="b")]
    save(b.build(b.sum([b.product(leaves, id="c")], [7], id="d")), folder / "original.npz")
    return folder / "original.npz"


def arrays_of(path):
    with np.load(path) as archive:
        return dict(archive)


def text(data):
    return np.frombuffer(data, np.uint8)


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("kinds", 0, 4, "'kinds' must be from 0 to 3"),
        ("kinds", 1, 0, "'slot_weights' must be 0 at indicators"),
        ("leaf_variables", 0, 2, "node 'a' reads a variable beyond"),
        ("leaf_variables", 1, 0, "node 'b' has 3 weights"),
        ("leaf_variables", 2, 0, "'leaf_variables' must be -1"),
        ("offsets", 0, -1, "'offsets' must be"),
        ("offsets", 2, 0, "'offsets' must be"),
        ("offsets", 2, -(2**63), "'offsets' must be"),
        ("offsets", 4, 99, "'offsets' must be"),
        ("targets", 0, 2, "node 'a' tests for a value that does not exist"),
        ("targets", 2, 2, "'targets' must be 0, 1, 2"),
        ("targets", 4, 4, "node 'c' has child 4, which does not exist"),
        ("targets", 4, -1, "node 'c' has child -1"),
        ("targets", 4, 3, "its own descendant"),
        ("slot_weights", 1, 5, "'slot_weights' must be an entry"),
        ("slot_weights", 4, 1, "'slot_weights' must be 0 at indicators and products"),
        ("numerators", 0, 2, "the weight 1 at entry 0"),
        ("numerators", 1, -(2**63), "'numerators' must be above"),
        ("numerators", 2, 1, "'long_weights' must be complete"),
        ("denominators", 1, -1, "'denominators' must be non-negative"),
        ("twos", 1, -(2**31), "within the limit"),
        ("twos", 2, 1, "without exponents"),
        ("tens", 1, -(2**15), "within the limit"),
    ],
)
def test_every_index_that_a_kernel_trusts_is_checked(
    name, place, value, message, original, tmp_path
):
    arrays = arrays_of(original)
    arrays[name][place] = value
    np.savez(tmp_path / "bad.npz", **arrays)
    assert message in refusal(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("ids", text(b"a\nb\na\nd\n"), "two nodes have the id 'a'"),
        ("ids", text(b"a\nb\nc\n"), "one for each node"),
        ("ids", text(b"a\nb\nc\nd\ne"), "one for each node"),
        ("ids", text(b"a\n\nc\nd\n"), "non-empty"),
        ("ids", text(b"a\n\x1b\nc\nd\n"), "unprintable"),
        ("ids", text(b"a\n\xff\nc\nd\n"), "not UTF-8"),
        ("ids", text(b"a\nb\nc\n" + b"d" * 5000 + b"\n"), "longer than"),
        ("kinds", np.array([object()]), "a vector of uint8"),
        ("kinds", np.zeros((2, 2), np.uint8), "a vector of uint8"),
        ("kinds", np.zeros(0, np.uint8), "not empty"),
        ("targets", np.zeros(7), "a vector of int32"),
        ("twos", np.zeros(1, np.int32), "one entry for each weight"),
        ("twos", None, "the key 'twos' is missing"),
        ("extra", np.zeros(1), "unknown key 'extra'"),
        ("header", None, "not a circuit that circuitcheck saved"),
        ("header", text(b'{"version": 3, "new": 1}'), "has version 3"),
        ("header", text(b'{"variables": {"x": 2, "y": 3}, "long_weights": ["0"]}'), "non-zero"),
        ("header", text(b"{"), "JSON"),
    ],
)
def test_a_wrong_member_is_refused(name, array, message, original, tmp_path):
    arrays = arrays_of(original) | {name: array}
    np.savez(tmp_path / "bad.npz", **{key: a for key, a in arrays.items() if a is not None})
    assert message in refusal(tmp_path / "bad.npz")


def test_compression_byte_order_and_node_order_do_not_matter(original, tmp_path):
    arrays = arrays_of(original)
    arrays["kinds"][:2], arrays["leaf_variables"][:2], arrays["offsets"][1] = (1, 0), (1, 0), 3
    arrays["targets"][:6] = 0, 1, 2, 1, 1, 0
    arrays["slot_weights"][:4] = np.roll(arrays["slot_weights"][:4], -1)
    arrays["ids"] = text(b"b\na\nc\nd\n")
    swapped = {name: a.astype(a.dtype.newbyteorder()) for name, a in arrays.items()}
    np.savez_compressed(tmp_path / "other.npz", **swapped)
    assert load(tmp_path / "other.npz") == load(original)
    assert json.loads(arrays["header"].tobytes())["version"] == 1


def with_member(original, path, name, data, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(path, "w", method) as new:
        for member in old.namelist():
            new.writestr(member, data if member == name else old.read(member))
    return path


def test_a_header_that_promises_a_huge_array_allocates_nothing(original, tmp_path):
    header = io.BytesIO()
    fields = {"descr": "<i4", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(header, fields)
    path = with_member(original, tmp_path / "liar.npz", "targets.npy", header.getvalue())
    assert "as long as its header says" in refusal(path)


def test_zip_bombs_are_refused(original, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_EXPANDED_BYTES", 10**6)
    path, zeros = tmp_path / "bomb.npz", bytes(10**7)
    with_member(original, path, "targets.npy", zeros, zipfile.ZIP_DEFLATED)
    assert "expands" in refusal(path, LimitError)
    assert "stored or deflated" in refusal(with_member(original, path, "", b"", zipfile.ZIP_BZIP2))


@given(st.data())
def test_damage_to_the_bytes_is_refused_or_harmless(original, folder, data):
    content = bytearray(original.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    (folder / "damaged.npz").write_bytes(content[: data.draw(st.none() | st.integers(0, 3000))])
    try:
        circuit = load(folder / "damaged.npz")
    except InputError as error:
        assert error.file == str(folder / "damaged.npz")
    else:
        assert oracles.table(circuit) == oracles.table(load(original))
