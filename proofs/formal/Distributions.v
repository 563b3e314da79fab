(** * Distributions on a finite set, and the total variation between them

    Numbers come from any ordered field [R], so each result holds for the rationals and for the
    reals, and needs no axiom about either. *)

From mathcomp Require Import all_ssreflect all_algebra.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Distributions.

Variables (R : realFieldType) (X : finType).
Implicit Types (P Q : X -> R) (E : pred X).

Definition distribution P : Prop := (forall x, 0 <= P x) /\ \sum_x P x = 1.

(** The probability of the event [E]. *)
Definition chance P E : R := \sum_(x | E x) P x.

(** Total variation, as in Definition 2.5 of "On the Hardness of Approximating Distributions". *)
Definition tv P Q : R := (\sum_x `|P x - Q x|) / 2%:R.

(** The number of outcomes at which [E] holds. For a Boolean function that is its model count. *)
Definition model_count E : nat := #|[set x | E x]|.

(** The uniform distribution on the outcomes at which [E] holds. *)
Definition uniform_on E (x : X) : R := if E x then (model_count E)%:R^-1 else 0.

(** The number of outcomes at which two Boolean functions differ. Definition 4.2 of the same paper
    calls [g] a weak eps-approximation of [f] if this is at most eps 2^n. *)
Definition errors (f g : pred X) : nat := model_count (fun x => f x != g x).

Lemma model_count_sum E : (model_count E)%:R = \sum_x (E x)%:R :> R.
Proof.
rewrite /model_count -sum1_card natr_sum big_mkcond /=.
by apply: eq_bigr => x _; rewrite inE; case: (E x).
Qed.

Lemma uniform_distribution E : (0 < model_count E)%N -> distribution (uniform_on E).
Proof.
move=> some_model; split=> [x|]; first by rewrite /uniform_on; case: ifP; rewrite ?invr_ge0 ?ler0n.
rewrite -[RHS](@mulfV _ (model_count E)%:R) ?pnatr_eq0 -?lt0n //.
rewrite [X in X / _]model_count_sum mulr_suml.
by apply: eq_bigr => x _; rewrite /uniform_on; case: (E x); rewrite ?mul1r ?mul0r.
Qed.

Lemma tv_ge0 P Q : 0 <= tv P Q.
Proof. by rewrite divr_ge0 ?ler0n ?sumr_ge0. Qed.

Lemma tv_sym P Q : tv P Q = tv Q P.
Proof. by congr (_ / _); apply: eq_bigr => x _; rewrite distrC. Qed.

(** No event's probability changes by more than the total variation. *)
Lemma chance_gap_le_tv P Q E :
  distribution P -> distribution Q -> chance P E - chance Q E <= tv P Q.
Proof.
move=> [_ P1] [_ Q1]; rewrite ler_pdivl_mulr ?ltr0n // mulr_natr mulr2n /chance -sumrB.
have balance : \sum_(x | E x) (P x - Q x) = \sum_(x | ~~ E x) (Q x - P x).
  have /eqP : \sum_x (P x - Q x) = 0 by rewrite sumrB P1 Q1 subrr.
  rewrite (bigID E) /= addr_eq0 => /eqP ->.
  by rewrite -sumrN; apply: eq_bigr => x _; rewrite opprB.
rewrite {2}balance [X in _ <= X](bigID E) /=.
by apply: ler_add; apply: ler_sum => x _; [|rewrite distrC]; apply: ler_norm.
Qed.

End Distributions.
