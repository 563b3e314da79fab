"""The .npz format: a circuit's own arrays, and a JSON header for all the rest.

Kernels check no index, so nothing in the archive is trusted. Nothing is ever unpickled.
"""

from __future__ import annotations

import gzip
import io
import json
import math
import textwrap
import zipfile
import zlib
from collections.abc import Collection
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from circuitcheck._numerals import format_exact
from circuitcheck.errors import CircuitCheckError, InputError, quoted
from circuitcheck.formats import envelope
from circuitcheck.formats.files import check_expansion, decode, size_of
from circuitcheck.formats.json_text import check_keys, parse_json
from circuitcheck.ir.circuit import Circuit
from circuitcheck.ir.graph import CATEGORICAL, INNER, SUM, Graph
from circuitcheck.ir.graph_builder import finish
from circuitcheck.ir.names import NodeIds
from circuitcheck.ir.polynomial_text import read_weight
from circuitcheck.ir.polynomials import Polynomial
from circuitcheck.ir.weights import ONE, WeightTable
from circuitcheck.limits import MAX_WEIGHT_BITS, Budget

_GRAPH = {
    "kinds": "u1",
    "leaf_variables": "i4",
    "offsets": "i8",
    "targets": "i4",
    "slot_weights": "i4",
}
_TABLE = {"numerators": "i8", "denominators": "i8", "twos": "i4", "tens": "i2"}
_DTYPES = {"header": "u1", **_GRAPH, **_TABLE, "ids": "u1"}
_CHUNK = 1 << 20


def write(circuit: Circuit, stream: BinaryIO, budget: Budget) -> None:
    graph = circuit._scalars()
    before, after = envelope.describe(circuit)
    long = [str(w) if isinstance(w, Polynomial) else format_exact(w) for w in graph.weights.objects]
    header = before | after | {"long_weights": long}
    arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    arrays |= {name: getattr(graph, name) for name in _GRAPH}
    arrays |= {name: getattr(graph.weights, name) for name in _TABLE}
    if circuit._ids is not None:
        arrays["ids"] = np.frombuffer(circuit._ids.text, np.uint8)
    budget.step("writing arrays")
    if isinstance(stream, gzip.GzipFile):  # a zip is written with seeks backwards
        np.savez(archive := io.BytesIO(), **arrays)
        stream.write(archive.getbuffer())
    else:
        np.savez(stream, **arrays)


def read(stream: BinaryIO, budget: Budget) -> Circuit:
    try:
        header, arrays = _unpack(stream, budget)
    except CircuitCheckError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        reason = textwrap.shorten(str(error), 120)  # zipfile may quote any amount of the file
        raise InputError(f"this is not a whole, readable .npz archive ({reason}).") from None
    variables = envelope.read_variables(header)
    budget.step("checking arrays")
    table = _table(arrays, header.get("long_weights", []), envelope.read_parameters(header))
    graph = Graph(**{name: arrays[name] for name in _GRAPH}, weights=table)
    _check_layout(graph)
    ids = NodeIds(arrays.pop("ids").tobytes()) if "ids" in arrays else None
    if ids is not None:
        _require(ids.text.endswith(b"\n") and len(ids) == len(graph), "ids", "one for each node")
        ids.validate(budget)
    return envelope.annotate(finish(graph, graph.root, variables, ids), header)


def _unpack(stream: BinaryIO, budget: Budget) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    size = size_of(stream)
    with zipfile.ZipFile(stream) as archive:
        members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
        if "header" not in members:
            raise InputError(_foreign(list(members)))
        check_expansion(sum(info.file_size for info in members.values()), size)
        text = _array(archive, members.pop("header"), budget).tobytes()
        try:
            header = envelope.check_version(parse_json(decode(text)))
            check_keys(header, ["variables"], [*envelope.OPTIONAL_KEYS, "long_weights"])
            check_keys(members, [*_GRAPH, *_TABLE], ["ids"])
        except InputError as error:
            raise type(error)(error.message) from None  # a line of the header is none of the file
        return header, {name: _array(archive, info, budget) for name, info in members.items()}


def _foreign(members: list[str]) -> str:
    if any(member.endswith(".pkl") for member in members):
        return "this is a PyTorch checkpoint. It holds a pickle, which is never opened."
    return f"this archive holds {quoted(members[:4])}, not a circuit that circuitcheck saved."


def _array(archive: zipfile.ZipFile, info: zipfile.ZipInfo, budget: Budget) -> NDArray[Any]:
    """Read one member, allocating only once its header agrees with its size."""
    name = info.filename.removesuffix(".npy")
    expected = np.dtype(_DTYPES[name])
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others expand without a bound
    _require(info.compress_type in methods, name, "stored or deflated")
    with archive.open(info) as member:
        _require(np.lib.format.read_magic(member) == (1, 0), name, "in .npy version 1.0")
        shape, dtype = _array_header(member, name)
        is_right = len(shape) == 1 and dtype in (expected, expected.newbyteorder())
        _require(is_right, name, f"a vector of {expected.name}")
        size = info.file_size - member.tell()
        _require(shape[0] * dtype.itemsize == size, name, "as long as its header says")
        raw = np.empty(size, np.uint8)
        for start in range(0, size, _CHUNK):
            budget.step(f"reading {name}", start, size)
            chunk = member.read(_CHUNK)
            _require(len(chunk) == min(_CHUNK, size - start), name, "as long as its header says")
            raw[start : start + _CHUNK] = np.frombuffer(chunk, np.uint8)
    return raw.view(dtype).astype(expected, copy=False)


def _array_header(member: Any, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    try:
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    except Exception:  # NumPy lets out whatever Python's own tokeniser and parser raise
        raise InputError(f"the archive is damaged: {quoted(name)} has a bad header.") from None
    return shape, dtype


def _require(holds: bool | np.bool_, name: str, rule: str) -> None:
    if not holds:
        raise InputError(f"the archive is damaged: {quoted(name)} must be {rule}.")


def _within(array: NDArray[Any], low: float, high: float) -> bool:
    return not len(array) or bool(low <= array.min().item() and array.max().item() <= high)


def _table(
    arrays: dict[str, NDArray[Any]], long_weights: Any, parameters: Collection[str]
) -> WeightTable:
    _require(isinstance(long_weights, list), "long_weights", "a list")
    objects = tuple(read_weight(weight, parameters) for weight in long_weights)
    _require(all(objects), "long_weights", "non-zero")
    numerators, denominators, twos, tens = (arrays[name] for name in _TABLE)
    for name, one in zip(_TABLE, (1, 1, 0, 0), strict=True):
        _require(len(arrays[name]) == len(numerators) > 0, name, "one entry for each weight")
        _require(arrays[name][ONE] == one, name, "those of the weight 1 at entry 0")
    _require(_within(numerators, 1 - 2**63, 2**63), "numerators", "above -2^63")
    _require(_within(denominators, 0, 2**63), "denominators", "non-negative")
    boxed = denominators == 0
    _require(_within(numerators[boxed], 0, len(objects) - 1), "long_weights", "complete")
    _require(not (twos[boxed].any() or tens[boxed].any()), "long_weights", "without exponents")
    for start in range(0, len(twos), _CHUNK):
        part = slice(start, start + _CHUNK)
        bits = np.abs(twos[part].astype(float)) + np.abs(tens[part] * math.log2(10))
        _require(_within(bits, 0, MAX_WEIGHT_BITS), "twos", "within the limit, as must 'tens'")
    return WeightTable(numerators, denominators, twos, tens, objects)


def _check_layout(graph: Graph) -> None:
    """Check what a `GraphBuilder` guarantees by construction. `finish` checks the rest."""
    kinds, offsets, slots = graph.kinds, graph.offsets, len(graph.targets)
    _require(len(kinds) > 0 and _within(kinds, 0, SUM), "kinds", "from 0 to 3, and not empty")
    _require(len(graph.leaf_variables) == len(kinds), "leaf_variables", "one for each node")
    is_set = (graph.leaf_variables != -1) & np.isin(kinds, INNER)
    _require(not is_set.any(), "leaf_variables", "-1 at sums and products")
    _require(
        len(offsets) == len(kinds) + 1
        and (offsets[0], offsets[-1]) == (0, slots)
        and (offsets[:-1] <= offsets[1:]).all(),
        "offsets",
        "one more than the nodes, rising from 0 to the number of targets",
    )
    _require(
        len(graph.slot_weights) == slots and _within(graph.slot_weights, 0, len(graph.weights) - 1),
        "slot_weights",
        "an entry of the weight table for each target",
    )
    counts = np.diff(offsets)
    is_weighted = np.repeat((kinds == SUM) | (kinds == CATEGORICAL), counts)
    is_weighted |= graph.slot_weights == ONE
    _require(is_weighted.all(), "slot_weights", "0 at indicators and products")
    del is_weighted
    # Each categorical starts at 0 and goes up by 1.
    values = graph.targets[np.repeat(kinds == CATEGORICAL, counts)]
    sizes = counts[(kinds == CATEGORICAL) & (counts > 0)]
    starts = np.cumsum(sizes) - sizes
    in_order = np.diff(values, prepend=np.int32(0)) == 1
    in_order[starts] = values[starts] == 0
    _require(in_order.all(), "targets", "0, 1, 2 and so on at a categorical")
