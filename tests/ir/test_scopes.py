from hypothesis import given

from circuitcheck.ir.builder import CircuitBuilder
from tests import oracles
from tests.strategies import circuits


@given(circuits(structure="any", max_variables=7))
def test_scopes_are_the_variables_below_each_node_and_are_interned(circuit):
    expected = oracles.scopes(circuit)
    assert [node.scope for node in circuit.nodes] == expected
    scopes = circuit._scopes()
    assert len(set(scopes.of_node.tolist())) == len(set(expected))
    assert scopes.sizes[scopes.of_node].tolist() == [len(scope) for scope in expected]


def test_the_scopes_of_a_chain_need_no_bit_masks():
    b = CircuitBuilder(3000)
    top = b.constant(1)
    for name in sorted(b.variables):
        top = b.indicator(name) * top
    circuit = b.build(top)
    assert len(circuit.root.scope) == 3000
    assert not any(span.gaps for span in circuit._scopes().spans)
