(** * Distributions on bits, for examples and counterexamples *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** A value for each of [n] Boolean variables. *)
Notation bits n := (assignment 'I_n bool).

(** Every bit is 1. *)
Definition ones {V : finType} : assignment V bool := [ffun=> true].

(** Every bit is 0. *)
Definition zeros {V : finType} : assignment V bool := [ffun=> false].

Lemma card_bits n : #|{: bits n}| = (2 ^ n)%N.
Proof. by rewrite card_ffun card_bool card_ord. Qed.

Section TwoOutcomes.

Variables (R : realFieldType) (X : finType) (a b : X).
Hypothesis differ : a != b.

(** The outcome is [a] with probability [p], and otherwise [b]. *)
Definition either (p : R) (x : X) : R := if x == a then p else if x == b then 1 - p else 0.

Lemma either_first p : either p a = p.
Proof. by rewrite /either eqxx. Qed.

Lemma either_second p : either p b = 1 - p.
Proof. by rewrite /either eq_sym (negbTE differ) eqxx. Qed.

Lemma sum_of_two (F : X -> R) :
  (forall x, x == a = false -> x == b = false -> F x = 0) -> \sum_x F x = F a + F b.
Proof.
move=> elsewhere; rewrite (bigD1 a) // (bigD1 b) 1?eq_sym //= big1 ?addr0 // => x.
by case/andP=> /negbTE ? /negbTE ?; apply: elsewhere.
Qed.

Lemma either_distribution p : 0 <= p <= 1 -> distribution (either p).
Proof.
case/andP=> p_ge0 p_le1; split=> [x|].
  by rewrite /either; do 2?case: ifP => //; rewrite subr_ge0.
rewrite sum_of_two ?either_first ?either_second 1?addrC ?subrK // => x.
by rewrite /either => -> ->.
Qed.

Lemma either_tv p q : tv (either p) (either q) = `|p - q|.
Proof.
rewrite /tv sum_of_two => [|x]; last by rewrite /either => -> ->; rewrite subrr normr0.
rewrite !either_first !either_second opprB [1 - p + _]addrC subrKA (distrC q).
by rewrite -mulr2n -[X in X / _]mulr_natr mulfK ?pnatr_eq0.
Qed.

End TwoOutcomes.

Section Coins.

Variables (R : realFieldType) (n : nat).

(** One coin sets all of n + 1 bits: to 1 with probability [p], and otherwise to 0. *)
Definition coin (p : R) : bits n.+1 -> R := either ones zeros p.

(** n independent fair bits. *)
Definition fair_bits (x : bits n) : R := (2%:R ^+ n)^-1.

Lemma small_chance (eps : R) : 0 < eps -> exists2 p, 0 < p < 1 & p < eps.
Proof.
move=> eps_gt0; have /midf_lt [] : 0 < Num.min eps 1 by rewrite lt_minr eps_gt0 ltr01.
by move: (_ / _) => p p_gt0; rewrite lt_minr => /andP [? ?]; exists p; rewrite ?p_gt0.
Qed.

Lemma ones_not_zeros : ones != zeros :> bits n.+1.
Proof. by apply/eqP => /ffunP /(_ ord0); rewrite !ffunE. Qed.

Lemma coin_distribution p : 0 <= p <= 1 -> distribution (coin p).
Proof. exact/either_distribution/ones_not_zeros. Qed.

Lemma coin_tv p q : tv (coin p) (coin q) = `|p - q|.
Proof. exact/either_tv/ones_not_zeros. Qed.

Lemma coin_ones p : coin p ones = p.
Proof. exact: either_first. Qed.

Lemma fair_bits_distribution : distribution fair_bits.
Proof.
split=> [x|]; first by rewrite invr_ge0 exprn_ge0 ?ler0n.
by rewrite sumr_const card_bits -[LHS]mulr_natr natrX mulVf // expf_neq0 ?pnatr_eq0.
Qed.

End Coins.

Arguments coin {R} n p x.
Arguments fair_bits {R} n x.

(** ** One more variable

    The variables [option V] are those of [V], each written [Some i], and a new one, [None]. *)
Section NewBit.

Variable V : finType.
Implicit Types (x : assignment V bool) (xz : assignment (option V) bool).

(** The value of the one variable that was added. *)
Definition new_bit xz : bool := xz None.

(** The values of the variables that were there before one was added. *)
Definition old_bits xz : assignment V bool := [ffun i => xz (Some i)].

(** The assignment [x], with the value [z] for one more variable. *)
Definition with_bit x (z : bool) : assignment (option V) bool :=
  [ffun i => if i is Some j then x j else z].

Lemma new_with_bit x z : new_bit (with_bit x z) = z.
Proof. exact: ffunE. Qed.

Lemma old_with_bit x z : old_bits (with_bit x z) = x.
Proof. by apply/ffunP => i; rewrite !ffunE. Qed.

Lemma with_own_bit xz : with_bit (old_bits xz) (new_bit xz) = xz.
Proof. by apply/ffunP => -[i|]; rewrite !ffunE. Qed.

Lemma eq_with_bit xz x z : (xz == with_bit x z) = (new_bit xz == z) && (old_bits xz == x).
Proof.
apply/eqP/andP => [->|[/eqP <- /eqP <-]]; last by rewrite with_own_bit.
by rewrite new_with_bit old_with_bit.
Qed.

(** The assignment [[set None] ones] says that the new bit is 1. *)
Lemma agrees_new_bit xz : agrees [set None] ones xz = new_bit xz.
Proof. by rewrite agrees_at ffunE eqb_id. Qed.

Lemma sum_by_new_bit (M : zmodType) (F : assignment (option V) bool -> M) :
  \sum_xz F xz = \sum_x F (with_bit x true) + \sum_x F (with_bit x false).
Proof.
rewrite -(big_bool _ (fun z => \sum_x F (with_bit x z))) pair_bigA /=.
apply: (reindex (fun zx => with_bit zx.2 zx.1)).
exists (fun xz => (new_bit xz, old_bits xz)) => [[z x] _|xz _] /=; last exact: with_own_bit.
by rewrite new_with_bit old_with_bit.
Qed.

Variable R : realFieldType.
Implicit Types (P : assignment V bool -> R).

(** The new bit is 1 with probability [p]. The old bits then follow [P1], and otherwise [P0]. *)
Definition branch (p : R) P1 P0 xz : R :=
  if new_bit xz then p * P1 (old_bits xz) else (1 - p) * P0 (old_bits xz).

Lemma branch_at p P1 P0 x z :
  branch p P1 P0 (with_bit x z) = if z then p * P1 x else (1 - p) * P0 x.
Proof. by rewrite /branch new_with_bit old_with_bit. Qed.

Lemma branch_distribution p P1 P0 :
  0 <= p <= 1 -> distribution P1 -> distribution P0 -> distribution (branch p P1 P0).
Proof.
case/andP=> p_ge0 p_le1 [P1_ge0 total1] [P0_ge0 total0]; split=> [xz|].
  by rewrite /branch; case: ifP; rewrite mulr_ge0 ?subr_ge0.
rewrite sum_by_new_bit !(eq_bigr _ (fun x _ => branch_at _ _ _ x _)) -!mulr_sumr.
by rewrite total1 total0 !mulr1 addrC subrK.
Qed.

Lemma branch_tv p P1 Q1 P0 : 0 <= p -> tv (branch p P1 P0) (branch p Q1 P0) = p * tv P1 Q1.
Proof.
move=> p_ge0; rewrite /tv sum_by_new_bit [X in _ + X]big1 => [|x _]; last first.
  by rewrite !branch_at subrr normr0.
rewrite addr0 mulrA mulr_sumr; congr (_ / _); apply: eq_bigr => x _.
by rewrite !branch_at -mulrBr normrM ger0_norm.
Qed.

Lemma marginal_new_bit (P : assignment (option V) bool -> R) :
  marginal P [set None] ones = \sum_x P (with_bit x true).
Proof.
rewrite /marginal /chance big_mkcond sum_by_new_bit [X in _ + X]big1 ?addr0 => [|x _].
  by apply: eq_bigr => x _; rewrite agrees_new_bit new_with_bit.
by rewrite agrees_new_bit new_with_bit.
Qed.

Lemma branch_marginal p P1 P0 : distribution P1 -> marginal (branch p P1 P0) [set None] ones = p.
Proof.
move=> [_ total]; rewrite marginal_new_bit (eq_bigr _ (fun x _ => branch_at _ _ _ x _)).
by rewrite -mulr_sumr total mulr1.
Qed.

End NewBit.
