"""Projected CNFs: Tseitin encodings of circuits, and formulas whose hidden variables are free."""

from random import Random

from circuitcheck import CNF


class Netlist:
    """Gates over the inputs 1 to n, with a variable and its defining clauses for each gate."""

    def __init__(self, inputs):
        self.inputs, self.count, self.clauses = list(range(1, inputs + 1)), inputs, []

    def both(self, a, b):
        self.count = gate = self.count + 1
        self.clauses += [[-gate, a], [-gate, b], [gate, -a, -b]]
        return gate

    def either(self, a, b):
        return -self.both(-a, -b)

    def differ(self, a, b):
        self.count = gate = self.count + 1
        self.clauses += [[-gate, a, b], [-gate, -a, -b], [gate, -a, b], [gate, a, -b]]
        return gate

    def add(self, xs, ys):
        """The bits of the sum, lowest first, without the last carry."""
        bits, carry = [self.differ(xs[0], ys[0])], self.both(xs[0], ys[0])
        for x, y in zip(xs[1:], ys[1:], strict=True):
            half = self.differ(x, y)
            bits.append(self.differ(half, carry))
            carry = self.either(self.both(x, y), self.both(half, carry))
        return bits

    def cnf(self, required, shown=None):
        clauses = self.clauses + [list(clause) for clause in required]
        return CNF(clauses, self.count, projection=shown or self.inputs)


def adder(bits):
    """x + y has no two neighbouring ones."""
    net = Netlist(2 * bits)
    total = net.add(net.inputs[::2], net.inputs[1::2])
    return net.cnf([-total[i], -total[i + 1]] for i in range(bits - 1))


def multiplier(bits, hide=0):
    """The middle bit of x y is 1. The last `hide` inputs are hidden too."""
    net = Netlist(2 * bits)
    xs, ys = net.inputs[:bits], net.inputs[bits:]
    total = [net.both(x, ys[0]) for x in xs]
    for shift in range(1, bits):
        row = [net.both(x, ys[shift]) for x in xs[: bits - shift]]
        total[shift:] = net.add(total[shift:], row)
    return net.cnf([[total[-1]]], net.inputs[: 2 * bits - hide])


def local_gates(inputs, gates_each, window, hide_every=None):
    """Random gates that read recent wires, as in an unrolled sequential circuit."""
    random, net, wires, required = Random(0), Netlist(inputs), [1, 2], []
    for new in net.inputs[2:]:
        wires.append(new)
        for _ in range(gates_each):
            a, b = (random.choice([x, -x]) for x in random.sample(wires[-window:], 2))
            wires.append(random.choice([net.both, net.differ, net.differ])(a, b))
        required.append([new, *random.sample(wires[-window:], 2)])
    return net.cnf(required, [x for x in net.inputs if not hide_every or x % hide_every])


def random_clauses(variables, clauses, shown):
    random, everything = Random(0), range(1, variables + 1)
    rows = [[random.choice([v, -v]) for v in random.sample(everything, 3)] for _ in range(clauses)]
    return CNF(rows, variables, projection=list(range(1, shown + 1)))
