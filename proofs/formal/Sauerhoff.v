(** * Sauerhoff's function, and the distribution P_n on its models

    The paper gives P_n's circuit "uniform parameters", which can be read in two ways. Both are
    defined here. Under either, each model has a chance of at least 2^-(n^2 + 1). *)

From mathcomp Require Import all_ssreflect all_algebra ring zify.
From Circuitcheck Require Import Distributions Circuits.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** ** The distribution of an OBDD whose live branches are equally likely *)

Section Stepwise.

Variables (R : realFieldType) (V : finType).
Implicit Types (f : pred (assignment V bool)) (x y : assignment V bool) (order : seq V).

(** The values of variable [i] that some model of [f] has. *)
Definition live f (i : V) : {set bool} := [set v | [exists y, f y && (y i == v)]].

(** The product, along the path of [x], of the numbers of live branches. *)
Fixpoint choices order f x : nat :=
  if order is i :: rest then #|live f i| * choices rest (fun y => f y && (y i == x i)) x else 1.

Definition stepwise order f x : R := (f x)%:R / (choices order f x)%:R.

Lemma live_le f i (allowed : pred bool) :
  (forall y, f y -> allowed (y i)) -> (#|live f i| <= allowed false + allowed true)%N.
Proof.
move=> only; rewrite addnC -(big_bool addn_comoid allowed) -card_as_sum.
by apply/subset_leq_card/subsetP=> v; rewrite !inE => /existsP [y /andP [/only + /eqP <-]].
Qed.

Lemma choices_within order f x : f x -> (0 < choices order f x <= 2 ^ size order)%N.
Proof.
elim: order f => [|i rest IH] f model //=.
have /andP [some few] := IH (fun y => f y && (y i == x i)) (introT andP (conj model (eqxx _))).
rewrite muln_gt0 some expnS leq_mul // -?card_bool ?max_card // !andbT.
by apply/card_gt0P; exists (x i); rewrite inE; apply/existsP; exists x; rewrite model /=.
Qed.

Lemma stepwise_ge0 order f x : 0 <= stepwise order f x.
Proof. by rewrite divr_ge0 ?ler0n. Qed.

Lemma stepwise_least order f x : f x -> 2%:R ^- size order <= stepwise order f x.
Proof.
move=> model; have /andP [some few] := choices_within order model.
by rewrite /stepwise model mul1r -natrX lef_pinv ?posrE ?ltr0n ?expn_gt0 ?ler_nat.
Qed.

Lemma stepwise_total order f model :
  f model -> (forall x y, f x -> f y -> {in order, x =1 y} -> x = y) ->
  \sum_x stepwise order f x = 1.
Proof.
elim: order f model => [|i rest IH] f model is_model settled.
  rewrite (bigD1 model) //= big1 => [|x]; first by rewrite /stepwise is_model divr1 addr0.
  by rewrite /stepwise; case other: (f x); rewrite ?mul0r // (settled x model) ?eqxx.
have branch v : \sum_(x : assignment V bool | x i == v) stepwise (i :: rest) f x
                = (v \in live f i)%:R / #|live f i|%:R.
  transitivity ((\sum_x stepwise rest (fun y => f y && (y i == v)) x) / #|live f i|%:R).
    rewrite mulr_suml big_mkcond; apply: eq_bigr => x _; rewrite /stepwise /=.
    by case: eqP => [->|_]; rewrite ?andbF ?mul0r // andbT mulnC natrM invfM mulrA.
  congr (_ / _); rewrite inE; case: existsP => [[y is_live]|dead]; last first.
    apply: big1 => x _; rewrite /stepwise.
    by case: andP => [/andP ?|]; [case: dead; exists x|rewrite mul0r].
  apply: (IH _ y is_live) => x z /andP [x_is /eqP xi] /andP [z_is /eqP zi] same.
  by apply: settled => // j /predU1P [->|/same //]; rewrite xi.
rewrite (partition_big (fun x : assignment V bool => x i) xpredT) //=.
under eq_bigr do rewrite branch; rewrite -mulr_suml -model_count_sum /model_count cardsE.
rewrite mulfV // pnatr_eq0 -lt0n.
by apply/card_gt0P; exists (model i); rewrite inE; apply/existsP; exists model; rewrite is_model /=.
Qed.

End Stepwise.

(** ** The function, and the two readings of P_n *)

Notation cell n := [finType of 'I_n * 'I_n].

Section Sauerhoff.

Variables (R : realFieldType) (n : nat).
Implicit Type x : assignment (cell n) bool.

Definition transposed x : assignment (cell n) bool := [ffun ij => x (ij.2, ij.1)].

(** R_n: an odd number of rows have a sum that 3 divides. *)
Definition row_test x : bool := odd (\sum_i (3 %| \sum_j x (i, j)))%N.

(** C_n: an odd number of columns have a sum that 3 divides. *)
Definition column_test x : bool := row_test (transposed x).

(** S_n, which is R_n or C_n. *)
Definition sauerhoff x : bool := row_test x || column_test x.

(** The matrix passes both R_n and C_n. *)
Definition both_tests x : bool := row_test x && column_test x.

Definition row_by_row : seq (cell n) := [seq (i, j) | i <- enum 'I_n, j <- enum 'I_n].

(** P_n under the first reading, in which it is proportional to R_n + C_n. *)
Definition proportional x : R :=
  (row_test x + column_test x)%:R / (model_count row_test + model_count column_test)%:R.

(** P_n under the second reading, in which each sum shares its weight equally among its live
    children. The root has the OBDD of R_n, which reads the rows, and its mirror image for C_n. *)
Definition locally_uniform x : R :=
  (stepwise R row_by_row row_test x + stepwise R row_by_row row_test (transposed x)) / 2%:R.

(** [P] is P_n under either reading: proportional to R_n + C_n, or with each sum's weight shared
    equally among its live children. *)
Definition is_P_n (P : assignment (cell n) bool -> R) : Prop :=
  P = proportional \/ P = locally_uniform.

Lemma transposed_twice : involutive transposed.
Proof. by move=> x; apply/ffunP=> -[i j]; rewrite !ffunE. Qed.

Lemma card_cells : #|cell n| = (n ^ 2)%N.
Proof. by rewrite card_prod card_ord. Qed.

Hypothesis n_gt0 : (0 < n)%N.

(** The first row is zero, and each other has one 1. *)
Lemma row_test_has_model : exists x, row_test x.
Proof.
pose first := Ordinal n_gt0; exists [ffun ij : cell n => (ij.1 != first) && (ij.2 == first)].
rewrite /row_test (bigD1 first) //= !big1 // => [i other|j _]; last by rewrite ffunE eqxx.
rewrite (bigD1 first) //= big1 => [|j /negbTE later]; rewrite ffunE /= other ?eqxx ?later //.
Qed.

(** Under either reading, P_n is a distribution whose support is S_n, and no model has a chance
    below 2^-(n^2 + 1). *)
Theorem P_n_support P :
  is_P_n P ->
  [/\ distribution P, possible P =1 sauerhoff
    & forall x, sauerhoff x -> 2%:R ^- (n ^ 2 + 1) <= P x].
Proof.
have [model is_model] := row_test_has_model.
suff facts : is_P_n P -> [/\ \sum_x P x = 1, forall x, ~~ sauerhoff x -> P x = 0
                           & forall x, sauerhoff x -> 2%:R ^- (n ^ 2 + 1) <= P x].
  case/facts=> total outside inside.
  have positive x : sauerhoff x -> 0 < P x.
    by move/inside; apply: lt_le_trans; rewrite invr_gt0 exprn_gt0 ?ltr0n.
  split=> // [|x].
    by split=> // x; case: (boolP (sauerhoff x)) => [/positive/ltW|/outside ->].
  by rewrite /possible; case: (boolP (sauerhoff x)) => [/positive/lt0r_neq0|/outside -> /[!eqxx]].
case=> ->.
- have some : (0 < model_count row_test + model_count column_test)%N.
    by apply/ltn_addr/card_gt0P; exists model; rewrite inE.
  split=> [|x|x]; rewrite /proportional /sauerhoff.
  + rewrite -mulr_suml; under eq_bigr do rewrite natrD.
    by rewrite big_split /= -!model_count_sum -natrD mulfV // pnatr_eq0 -lt0n.
  + by case: (row_test x) (column_test x) => [] [] //; rewrite mul0r.
  + move=> is_S; rewrite -[X in X <= _]mul1r.
    apply: ler_pmul; rewrite ?invr_ge0 ?exprn_ge0 ?ler01 ?ler0n //.
      by rewrite ler1n addn_gt0 !lt0b.
    rewrite -natrX lef_pinv ?posrE ?ltr0n ?expn_gt0 // ler_nat addn1 expnS mul2n -addnn -card_cells.
    by rewrite leq_add ?model_count_le.
- have total : \sum_x stepwise R row_by_row row_test x = 1.
    apply: (stepwise_total R is_model) => x y _ _ same; apply/ffunP=> -[i j].
    by apply/same/allpairs_f; rewrite mem_enum.
  split=> [|x|x]; rewrite /locally_uniform /sauerhoff /column_test.
  + rewrite -mulr_suml big_split /= total (reindex_inj (inv_inj transposed_twice)) /=.
    by under eq_bigr do rewrite transposed_twice; rewrite total mulfV // (pnatr_eq0 _ 2).
  + by rewrite /stepwise => /norP [/negbTE -> /negbTE ->]; rewrite !mul0r addr0 mul0r.
  + have length : size row_by_row = (n ^ 2)%N by rewrite size_allpairs size_enum_ord.
    rewrite addn1 exprSr invfM ler_pmul2r ?invr_gt0 ?ltr0n // -length.
    by case/orP=> ?; [apply: ler_paddr|apply: ler_paddl]; rewrite ?stepwise_ge0 ?stepwise_least.
Qed.

End Sauerhoff.

Example P_n_support_example : possible (@locally_uniform [realFieldType of rat] 3) =1 @sauerhoff 3.
Proof. by have [] := @P_n_support [realFieldType of rat] 3 isT _ (or_intror erefl). Qed.
