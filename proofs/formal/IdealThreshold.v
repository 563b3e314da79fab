(** * Appendix A.3.3: the assignments with Q(x) >= 2^-(n+1) are a weak approximation

    This is about that exact set, which is not the set that the paper's pruning leaves. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** Let Q be within a total variation of eps of the uniform distribution on the models of [f]. Then
    {Q >= 2^-(n+1)} differs from [f] at fewer than 4 eps 2^n assignments. *)
Theorem appendix_A_3_3 (R : realFieldType) n (f : pred (bits n)) (Q : bits n -> R) (eps : R) :
  tv (uniform_on R f) Q < eps ->
  (errors f (fun x => (2%:R ^+ n.+1)^-1 <= Q x))%:R < 4%:R * eps * 2%:R ^+ n.
Proof.
set threshold := _^-1 => close; have power_gt0 k : 0 < 2%:R ^+ k :> R by rewrite exprn_gt0 ?ltr0n.
have cost x : (f x != (threshold <= Q x))%:R * threshold <= `|uniform_on R f x - Q x|.
  rewrite /uniform_on; case: (boolP (f x)) => [model|_]; case: (leP threshold (Q x)) => side;
    rewrite /= ?mul0r ?normr_ge0 // mul1r; last by rewrite sub0r normrN (le_trans side) ?ler_norm.
  apply: le_trans (ler_norm _); rewrite ler_subr_addl.
  apply: le_trans (ler_add (ltW side) (lexx _)) _.
  rewrite -mulr2n -[threshold *+ 2]mulr_natl /threshold exprS invfM mulVKf ?pnatr_eq0 //.
  have some_model : (0 < model_count f)%N by apply/card_gt0P; exists x; rewrite inE.
  by rewrite lef_pinv ?posrE ?ltr0n // -natrX ler_nat -card_bits max_card.
have := ler_sum (index_enum _) (fun x (_ : true) => cost x).
rewrite -mulr_suml -model_count_sum ler_pdivr_mulr // => /le_lt_trans; apply.
rewrite exprS mulrA ltr_pmul2r // (natrM _ 2 2) mulrAC ltr_pmul2r ?ltr0n //.
by rewrite -ltr_pdivr_mull ?ltr0n // mulrC.
Qed.

(** On 2 bits, Q gives 1/4 to the assignment 00, which is not a model of X1 and X2. *)
Example appendix_A_3_3_example :
  (errors (pred1 ones) (fun x => (2%:R ^+ 3)^-1 <= coin 1 (3%:R / 4%:R : rat) x))%:R
  < 4%:R * (1 / 3%:R) * 2%:R ^+ 2 :> rat.
Proof.
apply: appendix_A_3_3; rewrite /tv (eq_bigr (fun x => `|coin 1 1 x - coin 1 (3%:R / 4%:R) x|)).
  by rewrite -/(tv _ _) coin_tv.
by move=> x _; rewrite /uniform_on /model_count cardsE card1 invr1 /coin /either subrr if_same.
Qed.
