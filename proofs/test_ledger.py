"""The ledger is current, and each verdict has the tests that it calls for."""

from dataclasses import replace

import pytest

from proofs import ledger
from proofs.claims import Claim, Verdict
from proofs.statements import declarations

CLAIM = Claim("Lemma 1", "2", Verdict.HOLDS, "|x| is not negative.", argued="It is a norm.")


def test_the_ledger_is_current():
    page = ledger.render(ledger.papers(), declarations())
    is_current = ledger.README.read_text(encoding="utf-8") == page
    assert is_current, "run `python -m proofs.ledger`"


def test_every_verdict_has_its_evidence():
    assert [gap for paper in ledger.papers() for gap in ledger.gaps(paper)] == []


def test_every_theorem_has_its_claim_and_its_example():
    assert list(ledger.formal_gaps(ledger.papers(), declarations())) == []


def paper_of(claim, *kinds, **others):
    def test():
        pass

    for kind in kinds:
        getattr(claim, kind)("x < 9")(test)
    tests = {"test_it": test} if kinds else {}
    return ledger.read_paper("A paper.", {"test_it.py": {"CLAIM": claim, **tests, **others}})


@pytest.mark.parametrize(
    ("verdict", "kinds", "gap"),
    [
        (Verdict.HOLDS, [], "marked property or"),
        (Verdict.HOLDS, ["property", "reach"], "marked teeth"),
        (Verdict.REPAIRED, ["sympy", "teeth"], "marked counterexample"),
        (Verdict.FALSE, ["counterexample"], "marked property or"),
        (Verdict.NOT_TESTED, ["sat"], "no verdict"),
        (Verdict.HOLDS, ["counterexample", "sat", "teeth"], "verdict finds no fault"),
        (Verdict.HOLDS, ["remark", "sat", "teeth"], "no note"),
    ],
)
def test_missing_evidence_is_noticed(verdict, kinds, gap):
    assert gap in next(ledger.gaps(paper_of(replace(CLAIM, verdict=verdict), *kinds)))


def test_a_remark_cannot_carry_a_negative_verdict():
    claim = replace(CLAIM, verdict=Verdict.FALSE, note="It fails for NaN.")
    (gap,) = ledger.gaps(paper_of(claim, "remark", "property"))
    assert "needs a test marked counterexample" in gap


def test_a_stray_test_and_a_repeated_number_are_noticed():
    paper = paper_of(CLAIM, "sat", "teeth", test_stray=lambda: None, TWIN=replace(CLAIM, argued=""))
    stray, repeated, *_ = ledger.gaps(paper)
    assert "test_stray is marked with no claim" in stray
    assert "shares its number" in repeated


def test_an_entry_shows_its_markers():
    page = ledger.render([paper_of(CLAIM, "exhaustive", "teeth")], [])
    assert "| [Lemma 1](test_it.py) | &#124;x&#124; is not negative. | holds | No. It is" in page
    assert "- [exhaustive](test_it.py): x < 9" in page
    assert "*Model-derived, and not reviewed:* It is a norm." in page


def test_what_is_ours_is_labelled():
    page = ledger.render([paper_of(replace(CLAIM, reading="x is real.", note="NaN is not."))], [])
    assert "*Our reading:* x is real." in page
    assert "*Our own remark, and no fault of the paper:* NaN is not." in page


PROVED = replace(CLAIM, theorems=("norm",), proved="For whole numbers.")
THEOREM = "Theorem norm x :\n  0 <= x.+1.\nProof. by []. Qed.\n"
EXAMPLE = "Example norm_example : 0 <= 2.\nProof.\nexact: norm.\nQed.\n"


def results_of(folder, text):
    (folder / "Norms.v").write_text(text)
    return declarations(folder)


def test_a_proved_claim_shows_its_theorem(tmp_path):
    papers, results = [paper_of(PROVED)], results_of(tmp_path, THEOREM + EXAMPLE)
    assert list(ledger.formal_gaps(papers, results)) == []
    page = ledger.render(papers, results)
    assert "| holds | For whole numbers. [`norm`](formal/Norms.v) |" in page
    assert "```coq\nTheorem norm x :\n  0 <= x.+1.\n```" in page


SECTIONS = """Section Outer.
Variables x y : nat.
Section Closed.
Hypothesis gone : x = 0.
End Closed.
Let double := 2 * x.
Let spare := 3.
Let fact : double = double.
Proof. by []. Qed.
Notation next := double.+1.
Hypothesis ordered :
  x <= y.
(** How far [k] is from 0. *)
Definition length k := k.
(** Not used. *)
Definition width k := k.
(** It is not negative. *)
Theorem norm : 0 <= length next.
Proof. by []. Qed.
Hypothesis later : y = 0.
End Outer.
"""


def test_a_theorem_is_shown_with_its_premises_and_its_terms(tmp_path):
    page = ledger.render([paper_of(PROVED)], results_of(tmp_path, SECTIONS))
    assert (
        "```coq\n(** It is not negative. *)\nVariables x y : nat.\nLet double := 2 * x.\n"
        "Notation next := double.+1.\nHypothesis ordered :\n  x <= y.\n"
        "Theorem norm : 0 <= length next.\n```"
    ) in page
    assert "| [`length`](formal/Norms.v) | How far `k` is from 0. |" in page
    assert "`width`" not in page


@pytest.mark.parametrize(
    ("claim", "text", "gap"),
    [
        (PROVED, "", "0 have that name"),
        (PROVED, THEOREM + THEOREM + EXAMPLE, "2 have that name"),
        (PROVED, THEOREM, "needs an example"),
        (PROVED, THEOREM + EXAMPLE.replace("exact: norm", "by []"), "that applies it"),
        (replace(PROVED, proved=""), THEOREM + EXAMPLE, "what they cover"),
        (CLAIM, THEOREM + EXAMPLE, "No claim links"),
        (PROVED, "Definition x := 1.\n" + THEOREM + EXAMPLE, "needs a comment"),
    ],
)
def test_a_mismatch_with_the_theorems_is_noticed(tmp_path, claim, text, gap):
    (found,) = ledger.formal_gaps([paper_of(claim)], results_of(tmp_path, text))
    assert gap in found
