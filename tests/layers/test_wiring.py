from unittest import mock

import numpy as np
import pytest
from hypothesis import given

from circuitcheck import LayerBuilder, LimitError
from circuitcheck.ir import wiring
from tests.layered import layered, never_lowered


def walk(layers, number, unit, found):
    """Each unit after its children, the first time that it is met, with the numbers of those."""
    layer = layers[number]
    if layer.id(unit) not in found:
        targets = list(range(layer.fan_in))
        if layer.inputs:
            which, units = layers.children(layer, np.array(unit), np.array(targets))
            below = zip(which.tolist(), units.tolist(), strict=True)
            targets = [walk(layers, layer.inputs[i], own, found) for i, own in below]
        found[layer.id(unit)] = len(found), targets
    return found[layer.id(unit)][0]


@given(layered())
def test_units_are_numbered_depth_first_as_checkpoints_expect(circuit):
    with never_lowered(circuit) as twin, mock.patch.object(wiring, "_SLOTS_PER_PIECE", 3):
        walk(layers := twin._layers, len(layers) - 1, 0, expected := {})
        assert list(layers.ids) == list(expected)
        targets = np.hstack(list(layers.wiring.targets_in_pieces())).tolist()
    assert targets == [target for _, own in expected.values() for target in own]


def test_too_many_units_to_number_are_refused():
    b, weights = LayerBuilder(2), np.ones((2048, 2048), np.float32)
    layer = b.kronecker([b.input(name, np.ones((2048, 2))) for name in b.variables], id="pairs")
    for _ in range(8):
        layer = b.sum([layer], weights, groups=2048, tied=True)
    circuit = b.build(b.sum([layer], weights.ravel()))
    with pytest.raises(LimitError, match=r"limit is 33,554,432\. Use fewer .* such as pairs"):
        circuit.node("pairs[0]")
