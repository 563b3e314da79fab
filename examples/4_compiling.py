# %% [markdown]
# # 4. From a formula or a network to exact, symbolic answers
#
# Circuits are seldom written by hand. *Compiling* turns a formula or a Bayesian network into a
# circuit with all four properties. That can take exponential time, but it is paid once, and each
# later question is a pass over the result.
#
# ## A formula
#
# These are the rules for configuring a bicycle. The circuit is 1 where they hold and 0 elsewhere,
# so counting its *models* counts the bicycles.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

import sympy

import circuitcheck as cc

bicycles = cc.compile(
    formula="""
    exactly(1, road, city, cargo)
    cargo -> motor
    motor -> lights
    road -> ~basket
    """
)
print("bicycles:", cc.count(bicycles).value)
print("the share with lights:", cc.probability(bicycles, "lights=1").value)
assert cc.count(bicycles).value == 3 + 6 + 2  # road, city, cargo

# %% [markdown]
# ## A network
#
# A disease, and a test for it that is sometimes wrong. Networks are read from `.bif` files.

# %%
NETWORK = """
network screening { }
variable Ill { type discrete [ 2 ] { no, yes }; }
variable Test { type discrete [ 2 ] { negative, positive }; }
probability ( Ill ) { table 0.99, 0.01; }
probability ( Test | Ill ) { (no) 0.95, 0.05; (yes) 0.1, 0.9; }
"""
with TemporaryDirectory() as folder:
    path = Path(folder, "screening.bif")
    path.write_text(NETWORK)
    screening = cc.compile(path)

posterior = cc.probability(screening, "Ill=yes", given="Test=positive").value
print("P(ill | positive) =", posterior)

# %%
picture = cc.draw(screening, "lesson-4.svg")
picture

# %% [markdown]
# ## Symbols in place of numbers
#
# A pass over a circuit only adds and multiplies, so it works as well on polynomials. We let the
# disease have any prevalence p, and take the test twice.

# %%
p = sympy.Symbol("p")
b = cc.CircuitBuilder(["Ill", "First", "Second"], parameters=["p"])
well = b.indicator("Ill", 0) * (b.bernoulli("First", "0.05") * b.bernoulli("Second", "0.05"))
ill = b.indicator("Ill", 1) * (b.bernoulli("First", "0.9") * b.bernoulli("Second", "0.9"))
twice = b.build(b.sum([well, ill], [1 - p, p]))

after_one = cc.probability(twice, "Ill=1", given="First=1").value
print("P(ill | positive) =", after_one)
assert after_one.subs(p, sympy.Rational(1, 100)) == posterior

# %% [markdown]
# Ranks can be symbolic too. With the disease summed out, the two results depend on each other,
# except at the values of p that are listed.

# %%
result = cc.separation_rank(cc.transform.marginalise(twice, "Ill"), "First")
print("rank", result.rank, "except where one of these is zero:", result.drops_where)

# %% [markdown]
# ## Exercise
#
# At which prevalence do two positive results make the disease exactly as likely as not?


# %%
def is_right(prevalence):
    known = cc.transform.substitute(twice, {"p": prevalence})
    return 2 * cc.probability(known, "Ill=1", given="First=1,Second=1").value == 1


answer = "1/100"  # change this
print("Right." if is_right(answer) else "Not yet.")

# %% [markdown]
# ## Solution
#
# Ask for the answer as a function of p, and let sympy solve it. It is 1/325.

# %%
after_two = cc.probability(twice, "Ill=1", given="First=1,Second=1").value
(solution,) = sympy.solve(2 * after_two - 1, p)
assert is_right(solution) and solution == sympy.Rational(1, 325)
