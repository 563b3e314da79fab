(** * The construction in the paper's proof of Theorem 5.5, and the range in which it works *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Construction.

Variables (R : realFieldType) (V D : finType) (P : assignment V D -> R).
Variables (E : {set V}) (e best other : assignment V D) (k eps : R).

(** What the proof of Theorem 5.5 asks for: P is a distribution, k and eps are positive, and 0 <
    P(e) < 1/k. [best] is its (y*, e), where y* is the likeliest y given e, and [other] is its (y1,
    e), for another y1. *)
Definition setting : Prop :=
  [/\ distribution P, 0 < k /\ 0 < eps, 0 < marginal P E e < 1 / k,
      [/\ agrees E e best, agrees E e other & best != other]
    & forall x, agrees E e x -> P x <= P best].

(** The paper's Q, which moves k eps P(e) from [other] to [best]. *)
Definition moved (x : assignment V D) : R :=
  if x == best then P x + k * eps * marginal P E e
  else if x == other then P x - k * eps * marginal P E e else P x.

(** Q is a distribution just while k eps <= P(y1 | e). Then it is within eps of P, and the
    conditional of y* and the conditional MAP value are both off by k eps, which is at most 1/2. *)
Theorem theorem_5_5_construction : setting ->
  (distribution moved <-> k * eps <= conditional P setT other E e) /\
  (distribution moved ->
   [/\ tv P moved = k * eps * marginal P E e, tv P moved < eps,
       conditional moved setT best E e - conditional P setT best E e = k * eps,
       conditional_map moved E e - conditional_map P E e = k * eps
     & k * eps <= 1 / 2%:R]).
Proof.
move=> [dP [k_gt0 eps_gt0] /andP [possible rare] [best_fits other_fits differ] likeliest].
have [P_ge0 P1] := dP; set mass := k * eps * marginal P E e.
have mass_ge0 : 0 <= mass by rewrite !mulr_ge0 ?ltW.
have at_best : moved best = P best + mass by rewrite /moved eqxx.
have at_other : moved other = P other - mass by rewrite /moved eq_sym (negbTE differ) eqxx.
have elsewhere x : x == best = false -> x == other = false -> moved x = P x.
  by rewrite /moved => -> ->.
have same_chance (A : pred _) : A best -> A other -> chance moved A = chance P A.
  move=> A_best A_other; apply/eqP; rewrite -subr_eq0 -sumrB big_mkcond (sum_of_two differ) /=.
    by rewrite A_best A_other at_best at_other ![P _ + _ - _]addrC !addKr subrr.
  by move=> x ? ?; rewrite elsewhere // subrr if_same.
have same_evidence : marginal moved E e = marginal P E e by apply: same_chance.
have valid : distribution moved <-> mass <= P other.
  split=> [[/(_ other)]|enough]; first by rewrite at_other subr_ge0.
  split=> [x|]; last by rewrite -P1; apply: (same_chance xpredT).
  rewrite /moved; case: ifP => _; first exact: addr_ge0.
  by case: eqP => [->|//]; rewrite subr_ge0.
split=> [|dQ]; first by rewrite conditional_of_all // ler_pdivl_mulr.
have apart : tv P moved = mass.
  rewrite /tv (sum_of_two differ) => [|x ? ?]; last by rewrite elsewhere // subrr normr0.
  rewrite at_best at_other !opprD !addNKr !normrN ger0_norm //.
  by rewrite -mulr2n -[X in X / _]mulr_natr mulfK ?pnatr_eq0.
have error : moved best / marginal moved E e - P best / marginal P E e = k * eps.
  by rewrite same_evidence -mulrBl at_best addrC addKr mulfK ?gt_eqF.
split=> //.
- by rewrite apart /mass mulrAC gtr_pmull // mulrC -ltr_pdivl_mulr.
- by rewrite !conditional_of_all.
- rewrite !(conditional_map_at _ best_fits) // => x /likeliest below; rewrite at_best /moved.
  case: ifP => _; first by rewrite ler_add2r.
  by case: ifP => _; rewrite ler_paddr // ler_naddr // oppr_le0.
- rewrite ler_pdivl_mulr ?ltr0n // -(ger_pmull _ possible) mulrAC -/mass mulr_natr mulr2n.
  have enough : mass <= P other by apply/valid.
  rewrite [marginal _ _ _](bigD1 best) // (bigD1 other) /= ?other_fits 1?eq_sym //.
  by rewrite ler_add ?ler_paddr ?sumr_ge0 // (le_trans enough) ?likeliest.
Qed.

End Construction.

Section FairBit.

(** The evidence is that a bit is 1, which has probability 1/7. The other bit, Y, is fair. *)
Let P : assignment (option 'I_1) bool -> rat := branch (1 / 7%:R) (fair_bits 1) (fair_bits 1).
Let best : assignment (option 'I_1) bool := with_bit ones true.
Let other : assignment (option 'I_1) bool := with_bit zeros true.

Let evidence : marginal P [set None] ones = 1 / 7%:R.
Proof. exact/branch_marginal/fair_bits_distribution. Qed.

Let differ : best != other.
Proof. by rewrite eq_with_bit old_with_bit negb_and ones_not_zeros orbT. Qed.

Let allowed eps : 0 < eps -> setting P [set None] ones best other 6%:R eps.
Proof.
move=> eps_gt0; split.
- exact: branch_distribution (fair_bits_distribution _ _) (fair_bits_distribution _ _).
- by split.
- by rewrite evidence.
- by rewrite !agrees_new_bit !new_with_bit differ.
- by move=> x; rewrite agrees_new_bit /P branch_at /branch => ->.
Qed.

(** With k = 6 and eps = 1/10, all that the paper asks for holds, and Q has a negative entry. *)
Theorem theorem_5_5_counterexample :
  setting P [set None] ones best other 6%:R (1 / 10%:R) /\
  moved P [set None] ones best other 6%:R (1 / 10%:R) other = - 1 / 70%:R.
Proof.
split; first exact: allowed.
by rewrite /moved eq_sym (negbTE differ) eqxx evidence /P branch_at; apply/eqP.
Qed.

(** With eps = 1/12 it works, and reaches the largest error that it can. *)
Example theorem_5_5_construction_example :
  let Q := moved P [set None] ones best other 6%:R (1 / 12%:R) in
  distribution Q /\
  conditional_map Q [set None] ones - conditional_map P [set None] ones = 1 / 2%:R.
Proof.
move=> Q; have [valid errors] := theorem_5_5_construction (@allowed (1 / 12%:R) isT).
have dQ : distribution Q.
  by apply/valid; rewrite conditional_of_all ?agrees_new_bit ?new_with_bit // evidence /P branch_at.
by split=> //; have [_ _ _ -> _] := errors dQ; apply/eqP.
Qed.

End FairBit.
