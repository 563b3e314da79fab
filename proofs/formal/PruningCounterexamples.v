(** * Two steps about pruning that fail

    Both are in "On the Hardness of Approximating Distributions". Each counterexample is a smooth,
    decomposable, deterministic and normalised circuit, pruned at the paper's threshold, which is
    1 / 2^(n + 1) for n variables. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions Circuits Coins CoinCircuits Pruning.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** Appendix A.3.2 says that pruning removes exactly the assignments below the threshold. For two
    coins of 7/10, the assignment 00 has 9/100, which is below 1/8, and pruning changes no weight.
    No other choice of edges leaves just the heavy assignments, nor does any change of weights. *)
Theorem appendix_A_3_2_counterexample :
  let w := seven_tenths in
  let threshold : rat := 1 / 2%:R ^+ 3 in
  [/\ smooth two_coins /\ deterministic_PC w two_coins,
      output (pruned w two_coins threshold) two_coins zeros = 9%:R / 100%:R,
      9%:R / 100%:R < threshold,
      forall e, (e < 4)%N -> pruned w two_coins threshold e = w e
    & forall w' : nat -> rat,
        ~ forall x, (output w' two_coins x != 0) = (threshold <= output w two_coins x)].
Proof.
move=> w threshold; have unchanged e : (e < 4)%N -> pruned w two_coins threshold e = w e.
  by move=> small; rewrite /pruned /without two_coins_edge_bound // ifF //; case: odd; vm_compute.
have is_PC := seven_tenths_PC.
split; [by []| |by vm_compute|exact: unchanged|move=> w' just_heavy].
  by rewrite output_two_coins !ffunE !unchanged //; apply/eqP; vm_compute.
have live (a b : bool) : (w' a != 0) && (w' (b + 2)%N != 0) = a || b.
  have := just_heavy [ffun i => if i == X0 then a else b].
  by rewrite !output_two_coins !ffunE mulf_eq0 negb_or => ->; case: a b => [] []; vm_compute.
have /andP [first_false _] := live false true; have /andP [_ second_false] := live true false.
by have := live false false; rewrite first_false second_false.
Qed.

Section Proposition_4_3.

Variable R : realFieldType.

Lemma tv_from_point (X : finType) (z : X) (Q : X -> R) :
  distribution Q -> tv (uniform_on R (pred1 z)) Q = 1 - Q z.
Proof.
case=> Q_ge0; rewrite /tv (bigD1 z) //= => total.
have rest : \sum_(x | x != z) Q x = 1 - Q z by rewrite -total addrC addKr.
rewrite (bigD1 z) //= (eq_bigr Q) => [|x /negbTE other]; last first.
  by rewrite /uniform_on /= other distrC subr0 ger0_norm.
rewrite /uniform_on /= eqxx /model_count (cards1 z) invr1 -rest ger0_norm ?sumr_ge0 //.
by rewrite -mulr2n -[X in X / _]mulr_natr mulfK ?pnatr_eq0.
Qed.

Lemma lt_by_fraction (above below : nat) (a b : R) : b - a = above.+1%:R / below.+1%:R -> a < b.
Proof. by rewrite -subr_gt0 => ->; rewrite divr_gt0 ?ltr0n. Qed.

Let p : R := 1 / 29%:R.
Let Q := three_coins_and_a_zero.

Let p_gt0 : 0 < p.
Proof. by rewrite divr_gt0 ?ltr01 ?ltr0n. Qed.

Let p_lt_rest : p < 1 - p.
Proof. by apply: (@lt_by_fraction 26 28); rewrite /p; field. Qed.

Let bias_gt0 e : 0 < bias p e.
Proof. by rewrite /bias; case: odd; [apply: p_gt0|apply: lt_trans p_gt0 p_lt_rest]. Qed.

Let is_PC : deterministic_PC (bias p) Q.
Proof. by apply: three_coins_PC; rewrite (ltW p_gt0) andTb -subr_ge0 (ltW (bias_gt0 0)). Qed.

(** Each edge serves an assignment with at most one 1, which has 784/24389 or more. *)
Lemma three_coins_unpruned e : (e < 6)%N -> pruned (bias p) Q (1 / 2%:R ^+ 5) e = bias p e.
Proof.
move=> small; have [_ det _ _] := is_PC; set threshold := 1 / _.
have one_true : threshold <= p * ((1 - p) * (1 - p)).
  rewrite -subr_ge0 (_ : _ - _ = 699%:R / (32%:R * 29%:R ^+ 3)).
    by rewrite divr_ge0 ?ler0n // mulr_ge0 ?exprn_ge0 ?ler0n.
  by rewrite /threshold /p; field.
have none_true : threshold <= (1 - p) * ((1 - p) * (1 - p)).
  by apply: le_trans one_true _; rewrite ler_pmul2r ?ltW // mulr_gt0 ?(bias_gt0 0).
pose x : bits 4 := [ffun i : 'I_4 => i.*2.+1 == e].
have heavy : threshold <= output (bias p) Q x.
  rewrite output_three_coins !ffunE /bias.
  case: e small {x} => [|[|[|[|[|[|]]]]]] //= _; rewrite mulr1 //.
  - by rewrite mulrCA.
  - by rewrite mulrA mulrC.
have : output (pruned (bias p) Q threshold) Q x != 0.
  by rewrite heavy_survives // gt_eqF // (lt_le_trans _ heavy) // divr_gt0 ?ltr01 ?exprn_gt0 ?ltr0n.
rewrite output_three_coins !mulf_eq0 !negb_or !ffunE => /and4P [live0 live1 live2 _].
have : pruned (bias p) Q threshold e != 0.
  by case: e small live0 live1 live2 {x heavy} => [|[|[|[|[|[|]]]]]].
by rewrite /pruned /without; case: ifP; rewrite ?eqxx.
Qed.

Lemma seven_errors : errors (pred1 zeros) (fun x : bits 4 => ~~ x X3) = 7%N.
Proof.
have eight : model_count (fun x : bits 4 => ~~ x X3) = 8%N.
  apply/eqP; rewrite -(eqr_nat R) model_count_sum; apply/eqP.
  transitivity (\sum_x output (fun=> 1 : R) Q x); last by rewrite mass_three_coins; ring.
  by apply: eq_bigr => x _; rewrite output_three_coins !mul1r eqbF_neg.
move: eight; rewrite /model_count (cardsD1 zeros) inE ffunE => -[<-].
apply: eq_card => x; rewrite !inE.
by case: (x =P zeros) => [->|_]; rewrite ?ffunE //=; case: (x X3).
Qed.

(** The proof of Proposition 4.3 takes the support g that pruning leaves, and says that a total
    variation below eps < 1/8 gives it fewer than 4 eps 2^n errors against f. Let f have the one
    model 0000, let Q be three coins of 1/29 and a 0, and let eps be 1/10. The total variation is
    2437/24389, which is below eps. But nothing is pruned, and g has 7 errors, which is more than
    32/5. This is no counterexample to the proposition's statement. *)
Theorem proposition_4_3_proof_counterexample :
  let w := bias (1 / 29%:R : R) in
  let Q := three_coins_and_a_zero in
  let f := pred1 (zeros : bits 4) in
  let eps : R := 1 / 10%:R in
  let w' := pruned w Q (1 / 2%:R ^+ 5) in
  let g x := output w' Q x != 0 in
  [/\ smooth Q /\ deterministic_PC w Q,
      tv (uniform_on R f) (output w Q) = 2437%:R / 29%:R ^+ 3 /\ 2437%:R / 29%:R ^+ 3 < eps,
      forall e, (e < 6)%N -> w' e = w e,
      errors f g = 7%N
    & 4%:R * eps * 2%:R ^+ 4 < 7%:R].
Proof.
split; [by split; last exact: is_PC|split|exact: three_coins_unpruned| |].
- have [_ _ _ normalised] := is_PC.
  by rewrite tv_from_point // output_three_coins !ffunE /bias /=; field.
- rewrite -subr_gt0 (_ : _ - _ = 19%:R / (10%:R * 29%:R ^+ 3)); last by field.
  by rewrite divr_gt0 ?ltr0n // mulr_gt0 ?exprn_gt0 ?ltr0n.
- rewrite -[RHS]seven_errors; apply: eq_card => x; rewrite !inE; congr (_ != _).
  rewrite output_three_coins !three_coins_unpruned; try by case: (x _).
  by rewrite !mulf_eq0 !(gt_eqF (bias_gt0 _)) pnatr_eq0; case: (x X3).
- by apply: (@lt_by_fraction 2 4); field.
Qed.

End Proposition_4_3.
