(** * Theorem 5.5: a small total variation does not keep conditionals close

    The theorem as we repair it, and a bound that does hold. MovedMass.v has the paper's proof. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Bound.

Variable R : realFieldType.

Lemma tv_given_le (X : finType) (P Q : X -> R) (A : pred X) :
  distribution P -> distribution Q -> 0 < chance Q A <= chance P A ->
  tv (given P A) (given Q A) <= tv P Q / chance P A.
Proof.
move=> dP dQ; set p := chance P A; set q := chance Q A; case/andP=> q_gt0 q_le_p.
have p_gt0 : 0 < p by apply: lt_le_trans q_le_p.
rewrite ler_pdivl_mulr // mulrAC ler_pmul2r ?invr_gt0 ?ltr0n // mulr_suml.
have inside x : `|given P A x - given Q A x| * p
    <= if A x then `|P x - Q x| + Q x / q * (p - q) else 0.
  rewrite /given -/p -/q; case: (A x); last by rewrite subrr normr0 mul0r.
  rewrite -{2}(gtr0_norm p_gt0) -normrM mulrBl divfK ?gt_eqF //.
  apply: le_trans (ler_dist_add (Q x) _ _) _; rewrite ler_add2l distrC.
  rewrite -{2}[Q x](@divfK _ q) ?gt_eqF // -mulrBr ger0_norm //.
  by rewrite mulr_ge0 ?subr_ge0 // divr_ge0 ?dQ.1 // ltW.
apply: le_trans (ler_sum _ (fun x _ => inside x)) _.
rewrite -big_mkcond big_split [X in _ <= X](bigID A) /= ler_add2l.
rewrite -!mulr_suml mulfV ?gt_eqF // mul1r.
have -> : p - q = \sum_(x | ~~ A x) (Q x - P x).
  by rewrite sumrB !chance_complement // opprB [RHS]addrC subrKA.
by apply: ler_sum => x _; rewrite distrC ler_norm.
Qed.

(** A large error takes rare evidence. The total variation between P and Q, both given e, is at most
    TV(P, Q) / max(P(e), Q(e)). So is the error of each conditional, and of the conditional MAP. *)
Theorem conditional_bound (V D : finType) (P Q : assignment V D -> R) E e :
  distribution P -> distribution Q -> 0 < marginal P E e -> 0 < marginal Q E e ->
  let bound := tv P Q / Num.max (marginal P E e) (marginal Q E e) in
  [/\ tv (given P (agrees E e)) (given Q (agrees E e)) <= bound,
      forall Y y, `|conditional P Y y E e - conditional Q Y y E e| <= bound
    & `|conditional_map P E e - conditional_map Q E e| <= bound].
Proof.
move=> dP dQ P_allows Q_allows bound.
have close : tv (given P (agrees E e)) (given Q (agrees E e)) <= bound.
  rewrite /bound; case: (leP (marginal P E e)) => [|/ltW] order.
  - by rewrite tv_sym (tv_sym P) tv_given_le ?P_allows.
  - by rewrite tv_given_le ?Q_allows.
have [dPe dQe] := (given_distribution dP P_allows, given_distribution dQ Q_allows).
split=> // [Y y|]; apply: le_trans close; last exact: peak_error_le_tv.
by rewrite !conditional_given; apply: chance_error_le_tv.
Qed.

End Bound.

Section Repair.

Variable R : realFieldType.

Lemma branch_given_new_bit (V : finType) (p : R) P1 P0 (best : assignment V bool) :
  0 < p <= 1 -> distribution P1 -> distribution P0 -> (forall x, P1 x <= P1 best) ->
  conditional (branch p P1 P0) setT (with_bit best true) [set None] ones = P1 best /\
  conditional_map (branch p P1 P0) [set None] ones = P1 best.
Proof.
case/andP=> p_gt0 p_le1 dP1 dP0 likeliest.
have fits : agrees [set None] ones (with_bit best true) by rewrite agrees_new_bit new_with_bit.
rewrite conditional_of_all // (conditional_map_at _ fits).
- by rewrite branch_marginal // branch_at mulrC mulKf ?gt_eqF.
- by apply: branch_distribution; rewrite ?(ltW p_gt0).
- by move=> xz; rewrite agrees_new_bit branch_at /branch => ->; rewrite ler_pmul2l.
Qed.

(** For every eps and n, some P and Q on n + 1 bits and one more are within a total variation of
    eps, and yet a conditional and a conditional MAP value are both off by 1 - 2^-(n+1). Given the
    rare evidence that the last bit is 1, P makes the others fair, and Q makes them all 1. *)
Theorem theorem_5_5 n (eps : R) : 0 < eps ->
  let error := 1 - (2%:R ^+ n.+1)^-1 in
  exists (P Q : assignment (option 'I_n.+1) bool -> R) Y y E e,
    [/\ distribution P /\ distribution Q, tv P Q < eps, 0 < marginal P E e /\ 0 < marginal Q E e,
        conditional Q Y y E e - conditional P Y y E e = error
      & conditional_map Q E e - conditional_map P E e = error].
Proof.
move=> /small_chance [p /andP [p_gt0 /ltW p_le1] small] error.
pose fair : bits n.+1 -> R := fair_bits n.+1; pose sure : bits n.+1 -> R := coin n 1.
have d_fair : distribution fair by apply: fair_bits_distribution.
have d_sure : distribution sure by apply: coin_distribution; rewrite ler01 lexx.
exists (branch p fair fair), (branch p sure fair), setT, (with_bit ones true), [set None], ones.
have within : 0 < p <= 1 by rewrite p_gt0.
have [|-> ->] := branch_given_new_bit (best := ones) within d_fair d_fair; first by [].
have [|-> ->] := branch_given_new_bit (best := ones) within d_sure d_fair.
  by move=> x; rewrite /sure coin_ones /coin /either subrr if_same; case: ifP; rewrite ?ler01.
rewrite !branch_marginal // [sure ones]coin_ones; split=> //.
  by split; apply: branch_distribution; rewrite ?(ltW p_gt0).
apply: le_lt_trans small; rewrite branch_tv ?(ltW p_gt0) //.
by rewrite ger_pmulr // tv_le1.
Qed.

End Repair.

(** In the rationals, the reals or any other Archimedean field, that error passes any number below
    1. *)
Theorem theorem_5_5_near_one (R : archiFieldType) (eps target : R) : 0 < eps -> target < 1 ->
  exists (V : finType) (P Q : assignment V bool -> R) Y y E e,
    [/\ distribution P /\ distribution Q, tv P Q < eps, 0 < marginal P E e /\ 0 < marginal Q E e,
        target < conditional Q Y y E e - conditional P Y y E e
      & target < conditional_map Q E e - conditional_map P E e].
Proof.
rewrite -[target < 1]subr_gt0 => eps_gt0 room; pose n := Num.bound (1 - target)^-1.
have passes : target < 1 - (2%:R ^+ n.+1)^-1.
  rewrite ltr_subr_addl -ltr_subr_addr -[1 - target]invrK.
  rewrite ltf_pinv ?posrE ?invr_gt0 ?exprn_gt0 ?ltr0n //.
  exact: upper_nthrootP.
have [P [Q [Y [y [E [e [? ? ? first second]]]]]]] := theorem_5_5 n eps_gt0.
by eexists; exists P, Q, Y, y, E, e; rewrite first second.
Qed.

Example conditional_bound_example :
  let P : _ -> rat := branch (1 / 2%:R) (coin 0 (1 / 2%:R)) (fair_bits 1) in
  let Q : _ -> rat := branch (1 / 2%:R) (coin 0 (1 / 3%:R)) (fair_bits 1) in
  is_true (`|conditional_map P [set None] ones - conditional_map Q [set None] ones| <= 1 / 6%:R).
Proof.
move=> P Q; have d_fair := fair_bits_distribution [realFieldType of rat] 1.
have d_half : distribution (coin 0 (1 / 2%:R : rat)) by apply: coin_distribution.
have d_third : distribution (coin 0 (1 / 3%:R : rat)) by apply: coin_distribution.
have dP : distribution P by apply: branch_distribution d_half d_fair.
have dQ : distribution Q by apply: branch_distribution d_third d_fair.
have := conditional_bound (E := [set None]) (e := ones) dP dQ.
rewrite (branch_marginal _ _ d_half) (branch_marginal _ _ d_third) => /(_ isT isT) [_ _].
by move/le_trans; apply; rewrite branch_tv ?coin_tv.
Qed.

Example theorem_5_5_example :
  exists (P Q : assignment (option 'I_3) bool -> rat) E e,
    tv P Q < 1 / 100%:R /\ conditional_map Q E e - conditional_map P E e = 7%:R / 8%:R.
Proof.
have [//|P [Q [Y [y [E [e [_ close _ _ far]]]]]]] := theorem_5_5 2 (eps := 1 / 100%:R : rat).
by exists P, Q, E, e; rewrite far; split=> //; apply/eqP.
Qed.

Example theorem_5_5_near_one_example :
  exists (V : finType) (P Q : assignment V bool -> rat) E e,
    tv P Q < 1 / 10%:R /\ 9%:R / 10%:R < conditional_map Q E e - conditional_map P E e.
Proof.
have [V [P [Q [Y [y [E [e [_ close _ _ far]]]]]]]] :=
  @theorem_5_5_near_one _ (1 / 10%:R : rat) (9%:R / 10%:R) isT isT.
by exists V, P, Q, E, e.
Qed.
