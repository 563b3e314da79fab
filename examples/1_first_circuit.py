# %% [markdown]
# # 1. A first circuit
#
# A table of probabilities over n bits has 2^n rows. A *circuit* holds the same function as a
# formula whose parts may be shared. It has three kinds of node:
#
# - a **leaf** reads one variable;
# - a **product** multiplies its children, as with independent events;
# - a **sum** adds its children with weights, as in a mixture.
#
# The variables that a node reads are its *scope*. Weights are written as text, so `"0.1"` is
# exactly one tenth.

# %%
from fractions import Fraction

import circuitcheck as cc

b = cc.CircuitBuilder({"Rain": ["no", "yes"], "Late": ["no", "yes"]})
dry = b.product([b.indicator("Rain", "no"), b.bernoulli("Late", "0.1")], id="dry")
wet = b.product([b.indicator("Rain", "yes"), b.bernoulli("Late", "0.6")], id="wet")
commute = b.build(b.sum([dry, wet], ["0.7", "0.3"], id="day"))

posterior = cc.probability(commute, "Rain=yes", given="Late=yes").value
print("P(rain | late) =", posterior)
assert posterior == Fraction(18, 25)  # 0.3 * 0.6 over 0.3 * 0.6 + 0.7 * 0.1

# %%
picture = cc.draw(commute, "lesson-1.svg")
picture

# %% [markdown]
# That answer took one pass over the nodes for each of two sums, however many rows the table has.
# Four properties of a circuit's shape decide which questions are so cheap. We break each in turn.
#
# ## Decomposable: a product's children read different variables
#
# To sum a variable out, put in each of its leaves the total of that leaf's weights. This works
# because a sum over x and y of g(x) h(y) splits into two sums. It fails for g(x) h(x).

# %%
b = cc.CircuitBuilder(["x", "y", "z"])
prior, evidence = b.bernoulli("x", "1/4", id="prior"), b.bernoulli("x", "2/3", id="evidence")
broken = b.build(b.product([prior, evidence], id="both"))
print("decomposable?", cc.check(broken).decomposable)

# Mend it by multiplying the two leaves out, value by value.
mended = b.build(b.categorical("x", [Fraction(3, 4) / 3, Fraction(1, 4) * 2 / 3]))
assert cc.check(mended).decomposable and cc.equal(broken, mended).equal

# %% [markdown]
# Each "no" comes with a *witness*: the nodes and the variable to blame.
#
# ## Smooth: a sum's children read the same variables
#
# A term that skips y stands for both values of y, so the one pass would count it only once.
# circuitcheck allows for that, but many tools need the gap filled with (y = 0) + (y = 1).

# %%
x, y, z = (b.indicator(name, 1, id=name) for name in "xyz")
not_x = b.indicator("x", 0)
broken = b.build(b.sum([x, b.product([not_x, y], id="only y")], id="x or y"))
print("smooth?", cc.check(broken).smooth)

mended = cc.transform.smooth(broken)
assert cc.check(mended).smooth and cc.equal(broken, mended).equal

# %% [markdown]
# ## Deterministic: at most one child of a sum is non-zero at a time
#
# Then a sum is also a maximum, so one pass finds the likeliest assignment. It also counts the
# assignments with a non-zero output, since none is counted twice.

# %%
broken = b.build(b.sum([x, y], id="x + y"))
print("deterministic?", cc.check(broken).deterministic)

# Mend it by splitting on x: the function is 1 + y where x is 1, and y where it is 0.
mended = b.build(x * b.categorical("y", [1, 2]) + not_x * y)
assert cc.check(mended).deterministic and cc.equal(broken, mended).equal

# %% [markdown]
# ## Structured: all products split the variables in the same way
#
# The way is a binary tree over the variables, called a *vtree*. Two circuits on one vtree can be
# multiplied, which is how distances between them are found.

# %%
not_y, not_z = b.indicator("y", 0), b.indicator("z", 0)
broken = b.build(x * (y * z) + (not_x * not_y) * not_z)  # x against yz, then xy against z
print("structured?", cc.check(broken).structured)

mended = b.build(x * (y * z) + not_x * (not_y * not_z))
assert cc.check(mended).structured and cc.equal(broken, mended).equal
print("its vtree:", cc.check(mended).vtree)

# %% [markdown]
# These repairs were cheap because the circuits are tiny. Smoothing always is, but each of the
# other three can make a circuit exponentially larger.
#
# ## Exercise
#
# Build "at least two of x, y and z are 1" as a circuit of zeros and ones with all four properties.


# %%
def is_right(circuit):
    result = cc.check(circuit)
    properties = result.smooth, result.decomposable, result.deterministic, result.structured
    return all(properties) and cc.equal(circuit, cc.compile(formula="x + y + z >= 2")).equal


answer = b.build(x * y + x * z + y * z)  # change this
print("Right." if is_right(answer) else "Not yet.")

# %% [markdown]
# ## Solution
#
# Decide x first and y second, so that no two terms overlap, and read z in every term.

# %%
solution = b.build(x * (y * (z + not_z) + not_y * z) + not_x * (y * z))
assert is_right(solution)
