"""The check of the formal proofs refuses whatever is not proved. `pytest -m coq` runs these."""

import pytest

from proofs import coq

pytestmark = pytest.mark.coq

SOUND = "Theorem sound : forall n : nat, n = n.\nProof. reflexivity. Qed.\n"


def folder_with(folder, text):
    (folder / "Sound.v").write_text(SOUND)
    (folder / "Other.v").write_text(f"From Circuitcheck Require Import Sound.\n{text}\n")
    return folder


def test_sound_proofs_pass_and_leave_nothing_behind(tmp_path):
    assert coq.check(folder_with(tmp_path, "Lemma one : 1 = 1. Proof. apply sound. Qed.")) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["Other.v", "Sound.v"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Lemma wrong : 0 = 1. Proof. reflexivity. Qed.", "Unable to unify"),
        ("Lemma skipped : 0 = 1. Proof. Admitted.", "skipped"),
        ("Axiom unused : 0 = 1.", "unused"),
        ("Local Axiom hidden : False. Lemma wrong : False. Proof. exact hidden. Qed.", "hidden"),
        ("Require Classical. Definition middle := Classical_Prop.classic.", "classic"),
        ("Unset Guard Checking. Fixpoint loop (n : nat) : False := loop n.", "guarded"),
        ("(*\nTheorem unread : False.\nProof. Qed. *)", "unread"),
    ],
)
def test_what_is_not_proved_is_refused(tmp_path, text, named):
    with pytest.raises(coq.ProofError, match=named):
        coq.check(folder_with(tmp_path, text))
