"""The quantities of Appendix A.1, from their definitions, and the circuits to try them on.

A vtree node is the set U_v of its variables, and a cut is the set A.
"""

import math
from functools import cache, cached_property, reduce
from itertools import combinations, product
from random import Random

import numpy as np
from hypothesis import strategies as st

from circuitcheck import CircuitBuilder, Vtree, compile, separation_rank
from circuitcheck.strategies import circuits
from proofs.expressivity_boundary.tables import independent, node_tables, rank, rational, unfolded

DRAWN = "every cut of smooth, structured, normalised circuits over 2 to 5 variables, with signs"
SMALLEST = "every cut of each non-zero Boolean function of 3 bits, up to negating inputs, compiled"
_DOMAINS = [(2, 2), (3, 3), (2, 2, 2), (3, 2, 3), (2, 2, 2, 2), (2, 3, 3, 2), (2, 2, 2, 2, 2)]


def structured_circuits(variables=None, **changed):
    """The paper's class, with signs allowed too. Normalised, so that no node is zero."""
    options = {"structured": True, "smooth": True, "normalised": True, "signed": True} | changed
    if variables is not None:
        return circuits(variables, **options)
    return st.one_of([circuits(sizes, **options) for sizes in _DOMAINS])


@cache
def smallest_cases():
    """Three variables have one vtree, up to their names. Negating one changes no rank."""
    classes = {
        min(tuple(bits[x ^ negated] for x in range(8)) for negated in range(8))
        for bits in product([0, 1], repeat=8)
        if any(bits)
    }
    tables = (np.reshape(bits, (2, 2, 2)).tolist() for bits in sorted(classes))
    return [Spaces(compile(table, vtree=[["X1", "X2"], "X3"])) for table in tables]


def dense(sizes, nested, width):
    """A leaf for each value, and above them `width` random sums of all the products."""
    b, random, vtree = CircuitBuilder(sizes), Random(0), Vtree(nested)
    layers = {}
    for v, children in children_in(vtree).items():
        if children:
            left, right = (layers[child] for child in children)
            terms = [x * y for x in left for y in right]
            layers[v] = [
                b.sum(terms, [random.randrange(1, 10**9) for _ in terms]) for _ in range(width)
            ]
        else:
            (name,) = v
            layers[v] = [b.indicator(name, value) for value in range(b.variables[name])]
    return b.build(layers[frozenset(vtree.leaves)][0], vtree=vtree)


def children_in(vtree):
    """Each node of the vtree, children first, with its two children, or with none at a leaf."""
    children, stack = {}, []
    for name in vtree.postorder:
        below = (stack.pop(-2), stack.pop()) if name is None else ()
        stack.append(frozenset.union(*below) if below else frozenset([name]))
        children[stack[-1]] = below
    return children


def ranks_at_nodes(circuit, vtree):
    """The ranks across the nodes of any vtree. A circuit on it needs the largest as its width."""
    *nodes, _ = children_in(vtree)
    return {result.rank for result in separation_rank(circuit, cuts=nodes)}


def proper_cuts(names):
    return [frozenset(a) for size in range(1, len(names)) for a in combinations(names, size)]


def is_mixed(v, a):
    return bool(v & a and v - a)


class Spaces:
    """The spaces H_v of a structured circuit. With `constants`, each also holds the function 1."""

    def __init__(self, circuit, constants=False):
        self.circuit, self.children = circuit, children_in(circuit.vtree)
        self.root = frozenset(circuit.variables)
        self.cuts = proper_cuts(circuit.variables.names)
        self._tables = node_tables(circuit)
        self.y = self._over(self.root, self._tables[circuit.root])
        # What spans each H_v: the functions that v's subtree hands to the rest of the circuit.
        self.exports = {
            v: [self._over(v, f) for f in [*self._exported(v), *[1] * constants]]
            for v in self.children
        }
        self._bases, self._ranks = {}, {}

    def basis(self, v):
        """A basis of H_v: each exported function that is no combination of those before it."""
        if v not in self._bases:
            self._bases[v] = independent(self.exports[v])
        return self._bases[v]

    def d(self, v):
        """The local state dimension, dim H_v."""
        return len(self.basis(v))

    def width(self, v):
        """The interface width |I_v|, which counts redundant channels too."""
        return len(self.exports[v])

    def inductive_rank(self, v, a):
        """R_A(v): the dimension that all of H_v spans as functions of A, with B held fixed."""
        if (key := (v, v & a)) not in self._ranks:
            self._ranks[key] = rank(self.slices(v, a))
        return self._ranks[key]

    def slices(self, v, a):
        """A column for each function that v exports and each value of B, and a row for each of A.

        Only v's own variables count.
        """
        rows = math.prod(self.circuit.variables[name] for name in v & a)
        columns = [unfolded(f, self._axes(v & a)) for f in self.exports[v]]
        return np.hstack([np.zeros((rows, 0), object), *columns])

    def frontier(self, a):
        """C_A: the nodes inside A whose parents are mixed."""
        mixed = [v for v in self.children if is_mixed(v, a)]
        return [child for v in mixed for child in self.children[v] if child <= a]

    def frontier_product(self, a):
        """U_A."""
        return math.prod(map(self.d, self.frontier(a)))

    def frontier_bound(self, a):
        return min(self.frontier_product(a), self.frontier_product(self.root - a))

    @cached_property
    def sep(self):
        """The separation rank at each cut, from the bare table, which no bound affects."""
        return {a: rank(unfolded(self.y, self._axes(a))) for a in self.cuts}

    def transfer_rank(self, v):
        """r_v: write y as the sum of phi_i alpha_i over a basis phi of H_v, and rank the alphas."""
        phi = np.array([f.ravel() for f in self.basis(v)])
        basis, y = rational(phi), rational(unfolded(self.y, self._axes(v)))
        alpha = (basis * basis.transpose()).solve(basis * y)
        assert basis.transpose() * alpha == y, "y has no expansion over H_v"
        return alpha.rank()

    def _exported(self, v):
        """As docs/bounds.md defines it, except that the root exports all its channels."""
        scopes, root = self._scopes, self.circuit.root
        if v == self.root:
            return [f for node, f in self._tables.items() if scopes[node] == v or node == root]
        items = {(root,): None} if frozenset() < scopes[root] <= v else {}
        for node, scope in scopes.items():
            if not scope <= v:
                inside = [child for child in node.children if frozenset() < scopes[child] <= v]
                groups = [tuple(inside)] if node.type == "product" else zip(inside)
                items |= dict.fromkeys(filter(None, groups))
        return [reduce(np.multiply, map(self._tables.get, item)) for item in items]

    @cached_property
    def _scopes(self):
        return {node: node.scope for node in self._tables}

    def _axes(self, names):
        return sorted(map(self.circuit.variables.index, names))

    def _over(self, v, f):
        shape = [size if name in v else 1 for name, size in self.circuit.variables.items()]
        return np.broadcast_to(np.asarray(f, object), shape)
