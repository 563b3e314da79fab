"""Pictures read back from what is written, as a user's tools would read them."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from circuitcheck import CircuitBuilder

AWKWARD = [
    "<script>document.title='run'</script>",
    '"><img src=x onerror=alert(1)>',
    r"$\frac{$ & \N\l \\",
    "a --> b ]]> &amp; 雨",
]

_STATEMENT = re.compile(r"^  (n\d+)(?: -> (n\d+))? \[(.*)\];$", re.MULTILINE)
_ATTRIBUTE = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Graph(NamedTuple):
    nodes: dict[str, dict[str, str]]
    edges: list[tuple[str, str, dict[str, str]]]


def graph_of(picture):
    graph = Graph({}, [])
    for one, other, text in _STATEMENT.findall(picture.dot()):
        attributes = dict(_ATTRIBUTE.findall(text))
        if other:
            graph.edges.append((one, other, attributes))
        else:
            graph.nodes[one] = attributes
    return graph


def texts_of(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def awkward_circuit():
    """Markup in each place where a user's text can stand. Its root is not deterministic."""
    x, y, label, id = AWKWARD
    b = CircuitBuilder({x: [label, y], y: 2, label: 2})
    terms = [
        b.product([b.indicator(x, 0), b.indicator(y, 1), b.indicator(label, 1)], id=id),
        b.product([b.categorical(x, [1, 2]), b.indicator(y, 1), b.categorical(label, [1, 1])]),
    ]
    circuit = b.build(b.sum(terms, id=x))
    return circuit.annotated(cuts={id: [x]}, description="</p>" + " ".join(AWKWARD) + "\0\udcff")
