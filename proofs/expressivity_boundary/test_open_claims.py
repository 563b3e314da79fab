"""Claims that have no tests yet. They are declared so that the ledger does not pass over them."""

from proofs.claims import Claim, Verdict

LEAST_RANKS = Claim(
    "Least ranks over all vtrees",
    "values",
    Verdict.NOT_TESTED,
    "The least, over all vtrees, of the largest rank at a node, for Sauerhoff's R, C and S and the "
    "selector of Theorem A.4.",
    finding="Finding them takes a search over vtrees. Theorem A.4's entry has a lower bound.",
)
