(** * Distributions on a finite set, and the total variation between them

    Numbers come from any ordered field [R], so each result holds for the rationals and for the
    reals, and needs no axiom about either. *)

From mathcomp Require Import all_ssreflect all_algebra.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Lemma card_as_sum (X : finType) (E : pred X) : #|[set x | E x]| = (\sum_x E x)%N.
Proof. by rewrite -sum1_card big_mkcond; apply: eq_bigr => x _; rewrite inE; case: (E x). Qed.

Section Distributions.

Variables (R : realFieldType) (X : finType).
Implicit Types (P Q : X -> R) (E : pred X).

(** No entry of [P] is negative, and they add up to 1. *)
Definition distribution P : Prop := (forall x, 0 <= P x) /\ \sum_x P x = 1.

(** The probability of the event [E]. *)
Definition chance P E : R := \sum_(x | E x) P x.

(** Total variation, as in Definition 2.5 of "On the Hardness of Approximating Distributions". *)
Definition tv P Q : R := (\sum_x `|P x - Q x|) / 2%:R.

(** The outcomes at which [P] is not 0: its support. *)
Definition possible P : pred X := fun x => P x != 0.

(** The number of outcomes at which [E] holds. For a Boolean function that is its model count. *)
Definition model_count E : nat := #|[set x | E x]|.

(** The uniform distribution on the outcomes at which [E] holds. *)
Definition uniform_on E (x : X) : R := if E x then (model_count E)%:R^-1 else 0.

(** The number of outcomes at which two Boolean functions differ. Definition 4.2 calls [g] a weak
    eps-approximation of [f] if this is at most eps 2^n. *)
Definition errors (f g : pred X) : nat := model_count (fun x => f x != g x).

Lemma model_count_sum E : (model_count E)%:R = \sum_x (E x)%:R :> R.
Proof. by rewrite /model_count card_as_sum natr_sum. Qed.

Lemma uniform_distribution E : (0 < model_count E)%N -> distribution (uniform_on E).
Proof.
move=> some_model; split=> [x|]; first by rewrite /uniform_on; case: ifP; rewrite ?invr_ge0 ?ler0n.
rewrite -[RHS](@mulfV _ (model_count E)%:R) ?pnatr_eq0 -?lt0n //.
rewrite [X in X / _]model_count_sum mulr_suml.
by apply: eq_bigr => x _; rewrite /uniform_on; case: (E x); rewrite ?mul1r ?mul0r.
Qed.

Lemma possible_uniform E : (0 < model_count E)%N -> possible (uniform_on E) =1 E.
Proof.
by move=> + x; rewrite lt0n /possible /uniform_on; case: (E x); rewrite ?eqxx // invr_eq0 pnatr_eq0.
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

Lemma chance_ge0 P E : distribution P -> 0 <= chance P E.
Proof. by move=> [P_ge0 _]; apply: sumr_ge0. Qed.

Lemma chance_complement P E : distribution P -> \sum_(x | ~~ E x) P x = 1 - chance P E.
Proof. by move=> [_ <-]; rewrite [X in X - _](bigID E) /= addrC addKr. Qed.

Lemma chance_of_outcome P x : chance P (pred1 x) = P x.
Proof. exact: big_pred1_eq. Qed.

Lemma tv_le1 P Q : distribution P -> distribution Q -> tv P Q <= 1.
Proof.
move=> [P_ge0 P1] [Q_ge0 Q1]; rewrite ler_pdivr_mulr ?ltr0n // mul1r mulr2n -{1}P1 -Q1 -big_split.
by apply: ler_sum => x _; apply: le_trans (ler_norm_sub _ _) _; rewrite !ger0_norm.
Qed.

Lemma chance_error_le_tv P Q E :
  distribution P -> distribution Q -> `|chance P E - chance Q E| <= tv P Q.
Proof.
by move=> dP dQ; rewrite ler_norml ler_oppl opprB {1}tv_sym !chance_gap_le_tv.
Qed.

End Distributions.

Lemma model_count_le (V : finType) (f : pred {ffun V -> bool}) : (model_count f <= 2 ^ #|V|)%N.
Proof. by rewrite -card_bool -card_ffun max_card. Qed.
