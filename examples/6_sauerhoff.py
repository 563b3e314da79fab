# %% [markdown]
# # 6. Sauerhoff's function and the price of determinism
#
# Take an n by n matrix of bits. R says that an odd number of its *rows* have a sum divisible by 3.
# C says the same of its *columns*. Sauerhoff's function is S = R or C.
#
# R is easy: read the bits row by row, and remember the sum modulo 3 and one parity. So is C, column
# by column. The sum R + C is non-zero just where S holds, and is a decomposable circuit of size
# O(n^2). Its only flaw is at the root, where both terms can hold at once.

# %%
from fractions import Fraction

import matplotlib.pyplot as plt

import circuitcheck as cc
from circuitcheck.families import sauerhoff

result = cc.check(sauerhoff(3, "sum"))
print("decomposable?", result.decomposable)
print("deterministic?", result.deterministic)
assert result.decomposable and not result.deterministic

# %% [markdown]
# The obvious repair is to read the bits once, in one order, and follow R and C together. But
# halfway down the rows, C needs the sum so far of every column, and there are 3^n such states. The
# rank shows that no circuit that reads the rows in order can do with fewer.

# %%
for n in (4, 5):
    rows, columns = (cc.separation_rank(sauerhoff(n, part), "A") for part in ("rows", "columns"))
    print(f"n = {n}: across the upper rows, R has rank {rows.rank} and C has {columns.rank}")
    assert (rows.rank, columns.rank) == (2, 3**n)

# %%
sizes = range(2, 7)
figure, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for part, label in (("sum", "R + C, decomposable"), ("function", "S, deterministic too")):
    axes.semilogy(sizes, [sauerhoff(n, part).edge_count for n in sizes], "o-", label=label)
axes.set(xlabel="n", ylabel="Edges", xticks=sizes)
axes.legend()
figure.savefig("lesson-6.svg")

# %% [markdown]
# That is one order of the bits, and a picture is no proof. The proof for all deterministic,
# decomposable circuits goes through *rectangles*. Such a circuit splits its models into disjoint
# sets of the form (some assignments to one side) x (some assignments to the other), with at most
# one for each gate. S is known to need exponentially many.

# %%
partition = cc.rectangles(sauerhoff(3, "function"))
print(partition.count, "rectangles from", partition.gates, "gates")
assert sum(rectangle.models for rectangle in partition.rectangles) == 320  # the models of S

# %% [markdown]
# ## Does approximating help?
#
# Theorem 4.1 of "On the Hardness of Approximating Distributions" gives that decomposable circuit
# uniform weights, and calls its distribution P_n. We read this as R + C, normalised. The theorem
# states that a deterministic, decomposable circuit within a TV of about 1/16 of P_n is still
# exponentially large. Dropping C gives a small circuit, but misses by far more than that.

# %%
target = sauerhoff(4, weighting="proportional")
print("TV from P_4 to R alone:", round(cc.distance(target, sauerhoff(4, "rows")).float, 3))

# %% [markdown]
# One step of the proof has P_n exponentially close to the uniform distribution on the models of S.
# They are that close at each matrix. But P_n counts twice the matrices on which both R and C hold,
# and there are so many of those that the gaps add up.

# %%
gap = cc.distance(target, sauerhoff(4, "uniform"))
print("TV from P_4 to the uniform distribution on S:", round(gap.float, 3))
assert gap.value > Fraction(1, 16)

# %% [markdown]
# So that step fails, which does not make the theorem false. The ledger of claims, in
# `proofs/README.md`, tests the other reading of the weights too, and proposes a repair.
#
# ## Exercise
#
# For n = 3, on how many matrices do R and C both hold? Use only `cc.mass` and `cc.count`, on the
# parts `sum` and `function`.


# %%
def is_right(number):
    def test(lines):
        return sum(sum(line) % 3 == 0 for line in lines) % 2

    matrices = [[[k >> 3 * i + j & 1 for j in range(3)] for i in range(3)] for k in range(512)]
    return number == sum(test(m) and test(zip(*m, strict=True)) for m in matrices)


answer = cc.count(sauerhoff(3, "function")).value  # change this
print("Right." if is_right(answer) else "Not yet.")

# %% [markdown]
# ## Solution
#
# The mass of R + C counts those matrices twice, and the count of S once. This difference is exactly
# the error of a model counter that takes determinism on trust.

# %%
solution = cc.mass(sauerhoff(3, "sum")).value - cc.count(sauerhoff(3, "function")).value
assert is_right(solution)
