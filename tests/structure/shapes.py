"""Random circuits near the edge of each property, and a few that are hard to decide."""

import itertools

from circuitcheck.ir.builder import CircuitBuilder
from tests import oracles


def random_tree(rng, names):
    if len(names) == 1:
        return names[0]
    middle = rng.randrange(1, len(names))
    return (random_tree(rng, names[:middle]), random_tree(rng, names[middle:]))


def _builder(rng, count):
    return CircuitBuilder({f"x{i}": rng.choice([2, 2, 2, 3, 5]) for i in range(count)})


def _dealt(rng, items, piles):
    result = [[] for _ in range(piles)]
    for item in items:
        rng.choice(result).append(item)
    return result


def partitions(rng, count=5, flaws=0.04):
    """A structured circuit in which each vtree node's sums have disjoint supports, bar flaws.

    Few nodes imply a literal, products are n-ary, and some factors are left out.
    """
    b = _builder(rng, count)

    def layer(tree):
        if isinstance(tree, str):
            values = range(b.variables[tree])
            piles = _dealt(rng, values, rng.choice([2, 3]))
            return [[b.categorical(tree, [int(v in pile) for v in values])] for pile in piles]
        lefts, rights = map(layer, tree)
        products = []
        for left in lefts:
            products += [left] if rng.random() < 0.15 else [left + right for right in rights]
        if rng.random() < flaws:
            products.append(rng.choice([rng.choice(lefts), rng.choice(rights)]))
        return [
            pile[0] if len(pile) == 1 else [b.sum(map(b.product, pile))]
            for pile in _dealt(rng, products, rng.choice([2, 3, 5]))
        ]

    tops = layer(random_tree(rng, b.variables.names))
    return b.build(b.sum(map(b.product, tops)))


def decision_trees(rng, signed=False):
    """A sum of decision trees in different orders, for sets of points that may share one.

    With `signed`, each is a larger set less the surplus, so only cancellation keeps them apart.
    """
    b = _builder(rng, 3)
    points = list(oracles.assignments(b.variables))

    def tree(members, names):
        if not names or not members:
            return b.product([]) if members else b.sum([])
        name, *rest = rng.sample(names, len(names))
        return b.sum(
            b.indicator(name, value) * tree([p for p in members if p[name] == value], rest)
            for value in range(b.variables[name])
        )

    def term(members):
        if not signed:
            return tree(members, b.variables.names)
        surplus = [point for point in points if point not in members]
        return b.sum([b.product([]), tree(surplus, b.variables.names)], [1, -1])

    piles = _dealt(rng, points, 3)
    if rng.random() < 0.5 and piles[1]:
        piles[0].append(piles[1][0])
    return b, [term(pile) for pile in piles]


def parities(count, order=None):
    """The sum of "an even number of ones" and "an odd number", the latter in another `order`."""
    b = CircuitBuilder(count)

    def chain(names):
        even, odd = b.product([]), b.sum([])
        for name in names:
            off, on = b.indicator(name, 0), b.indicator(name, 1)
            even, odd = b.sum([off * even, on * odd]), b.sum([off * odd, on * even])
        return even, odd

    return b.build(b.sum([chain(b.variables)[0], chain(order or b.variables)[1]]))


def pigeonhole(b, holes):
    """Two nodes, over `holes * (holes + 1)` bits, that take a SAT solver ages to tell apart."""
    names = iter(b.variables)
    grid = [[next(names) for _ in range(holes)] for _ in range(holes + 1)]

    def clause(names, value):
        rest = b.sum([])
        for name in names:
            rest = b.sum([b.indicator(name, value), b.indicator(name, 1 - value) * rest])
        return rest

    pairs = [pair for hole in zip(*grid, strict=True) for pair in itertools.combinations(hole, 2)]
    housed = b.product(clause(pigeon, 1) for pigeon in grid)
    return [housed, b.product(clause(pair, 0) for pair in pairs)]
