(** * Proposition 3.2: a small total variation does not bound the relative error of a marginal *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions Circuits Queries Coins Divergences.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Construction.

Variables (R : realFieldType) (X : finType) (P : X -> R) (A : pred X) (K : R).
Let delta := chance P A.

(** The Q of Appendix A.3.1. It divides P by K on the event A, and makes up for that elsewhere. *)
Definition shrunk (x : X) : R :=
  if A x then P x / K else (1 - delta / K) / (1 - delta) * P x.

(** For K >= 1 and delta < 1, Q is a distribution, positive wherever P is. It gives A the chance
    delta / K, its total variation from P is delta (1 - 1/K), and D_f is as the paper says. *)
Theorem appendix_A_3_1 : distribution P -> delta < 1 -> 1 <= K ->
  [/\ distribution shrunk, covers shrunk P, chance shrunk A = delta / K,
      tv P shrunk = delta * (1 - 1 / K)
    & forall f, divergence f P shrunk
                = delta * f K / K + (1 - delta / K) * f ((1 - delta) / (1 - delta / K))].
Proof.
move=> dP rare K_ge1; have [P_ge0 _] := dP.
have K_gt0 : 0 < K by apply: lt_le_trans K_ge1.
have shrinks (p : R) : 0 <= p -> p / K <= p by move=> ?; rewrite ler_pdivr_mulr // ler_pemulr.
pose lambda := (1 - delta / K) / (1 - delta).
have lambda_ge1 : 1 <= lambda.
  by rewrite ler_pdivl_mulr ?subr_gt0 // mul1r ler_sub // shrinks ?chance_ge0.
have lambda_gt0 : 0 < lambda by apply: lt_le_trans lambda_ge1.
have on_A x : A x -> shrunk x = P x / K by rewrite /shrunk => ->.
have off_A x : ~~ A x -> shrunk x = lambda * P x by rewrite /shrunk => /negbTE ->.
have inside : \sum_(x | A x) shrunk x = delta / K by rewrite (eq_bigr _ on_A) -mulr_suml.
have outside : \sum_(x | ~~ A x) shrunk x = 1 - delta / K.
  by rewrite (eq_bigr _ off_A) -mulr_sumr chance_complement // divfK // gt_eqF ?subr_gt0.
split=> //.
- split=> [x|]; last by rewrite (bigID A) /= inside outside addrC subrK.
  by case: (boolP (A x)) => [/on_A|/off_A] ->; rewrite mulr_ge0 ?invr_ge0 // ltW.
- by move=> x ?; case: (boolP (A x)) => [/on_A|/off_A] ->; rewrite mulr_gt0 ?invr_gt0.
- rewrite /tv (bigID A) /= (eq_bigr (fun x => P x - shrunk x)) => [|x /on_A ->]; last first.
    by rewrite ger0_norm // subr_ge0 shrinks.
  rewrite [X in _ + X](eq_bigr (fun x => shrunk x - P x)) => [|x /off_A ->]; last first.
    by rewrite distrC ger0_norm // subr_ge0 ler_pemull.
  rewrite !sumrB inside outside chance_complement // opprB [1 - _ + _]addrC subrKA.
  by rewrite -mulr2n -[X in X / 2%:R]mulr_natr mulfK ?pnatr_eq0 // mulrBr mulr1 div1r.
- move=> f; rewrite /divergence (bigID A) /= [_ / K]mulrAC -{1}outside -inside !mulr_suml.
  congr (_ + _); apply: eq_bigr => x.
  + move/on_A ->; have [->|nonzero] := eqVneq (P x) 0; first by rewrite !mul0r.
    by rewrite invf_div [P x * (K / _)]mulrC divfK.
  + move/off_A ->; have [->|nonzero] := eqVneq (P x) 0; first by rewrite mulr0 !mul0r.
    by rewrite inside invfM [P x * _]mulrC divfK // invf_div.
Qed.

End Construction.

Section Proposition.

Variable R : realFieldType.

(** For every eps and every K, on any number of bits, some P and Q within a total variation of eps
    have a marginal with P(y) / Q(y) = K. *)
Theorem proposition_3_2 n (eps K : R) : 0 < eps -> 1 <= K ->
  exists (P Q : bits n.+1 -> R) Y y,
    [/\ distribution P, distribution Q, tv P Q < eps & marginal P Y y / marginal Q Y y = K].
Proof.
move=> /small_chance [delta /andP [delta_gt0 rare] small] K_ge1.
have dP : distribution (coin n delta) by apply: coin_distribution; rewrite !ltW.
have := appendix_A_3_1 (A := pred1 ones) (K := K) dP; rewrite !chance_of_outcome coin_ones.
case=> // dQ _ shrunk_ones apart _.
exists (coin n delta), (shrunk (coin n delta) (pred1 ones) K), setT, ones; split=> //.
- apply: le_lt_trans small; rewrite apart ger_pmulr // ger_addl oppr_le0.
  by rewrite divr_ge0 // (le_trans ler01).
- by rewrite !marginal_of_all shrunk_ones coin_ones invf_div mulrC divfK ?gt_eqF.
Qed.

(** The paper lets delta tend to 0. For a convex f, its formula is at most a multiple of delta. *)
Lemma formula_le (f : R -> R) (delta K : R) :
  k_convex 0 (fun t => 0 < t) f -> f 1 = 0 -> 0 <= delta <= 1 / 2%:R -> 1 <= K ->
  delta * f K / K + (1 - delta / K) * f ((1 - delta) / (1 - delta / K))
  <= delta * (f K / K + 2%:R * (1 - 1 / K) * f (1 / 2%:R)).
Proof.
move=> convex f1 /andP [delta_ge0 delta_le] K_ge1.
have K_gt0 : 0 < K by apply: lt_le_trans ltr01 K_ge1.
have half_gt0 : 0 < 1 / 2%:R :> R by rewrite divr_gt0 ?ltr01 ?ltr0n.
rewrite ler_pdivl_mulr ?ltr0n // in delta_le.
have delta_lt : delta < K.
  rewrite -(@ltr_pmul2r _ 2%:R) ?ltr0n //; apply: le_lt_trans (le_trans delta_le K_ge1) _.
  by rewrite ltr_pmulr // ltr1n.
have rest_gt0 : 0 < 1 - delta / K by rewrite subr_gt0 ltr_pdivr_mulr // mul1r.
have [K_nonzero gap_nonzero] : K != 0 /\ K - delta != 0 by rewrite !gt_eqF ?subr_gt0.
pose t := delta * 2%:R * (K - 1) / (K - delta).
have [|_] := convex 1 (1 / 2%:R) t ltr01 half_gt0.
  rewrite ler_pdivr_mulr ?subr_gt0 // mul1r.
  rewrite !mulr_ge0 ?invr_ge0 ?subr_ge0 ?ler0n ?(ltW delta_lt) //=.
  apply: le_trans (ler_pimull _ delta_le) _; rewrite ?subr_ge0 // ler_sub //.
  by apply: le_trans delta_le; rewrite ler_pemulr // ler1n.
have -> : (1 - t) * 1 + t * (1 / 2%:R) = (1 - delta) / (1 - delta / K).
  by rewrite /t; field; rewrite K_nonzero gap_nonzero.
rewrite f1 => /(ler_wpmul2l (ltW rest_gt0)) below; apply: le_trans (ler_add (lexx _) below) _.
by rewrite le_eqVlt /t; apply/predU1P; left; field; rewrite K_nonzero gap_nonzero.
Qed.

(** The same for every f-divergence in place of the total variation. *)
Theorem proposition_3_2_for_divergences n (f : R -> R) (eps K : R) :
  k_convex 0 (fun t => 0 < t) f -> f 1 = 0 -> 0 < eps -> 1 <= K ->
  exists (P Q : bits n.+1 -> R) Y y,
    [/\ distribution P, distribution Q, covers Q P, divergence f P Q < eps
      & marginal P Y y / marginal Q Y y = K].
Proof.
move=> convex f1 eps_gt0 K_ge1; pose slope := f K / K + 2%:R * (1 - 1 / K) * f (1 / 2%:R).
have above_gt0 : 0 < `|slope| + 1 by rewrite ltr_paddl ?normr_ge0 ?ltr01.
have [|delta /andP [delta_gt0 rare]] := @small_chance R (Num.min (1 / 2%:R) (eps / (`|slope| + 1))).
  by rewrite lt_minr !divr_gt0 ?ltr01 ?ltr0n.
rewrite lt_minr [_ < eps / _]ltr_pdivl_mulr // => /andP [below_half small].
have dP : distribution (coin n delta) by apply: coin_distribution; rewrite !ltW.
have := appendix_A_3_1 (A := pred1 ones) (K := K) dP; rewrite !chance_of_outcome coin_ones.
case=> // dQ covered shrunk_ones _ formula.
exists (coin n delta), (shrunk (coin n delta) (pred1 ones) K), setT, ones; split=> //.
- rewrite formula; apply: le_lt_trans small; apply: le_trans (formula_le convex f1 _ K_ge1) _.
    by rewrite !ltW.
  by rewrite ler_pmul2l // ler_paddr ?ler01 ?ler_norm.
- by rewrite !marginal_of_all shrunk_ones coin_ones invf_div mulrC divfK ?gt_eqF.
Qed.

End Proposition.

Example appendix_A_3_1_example :
  let P : bits 1 -> rat := coin 0 (1 / 4%:R) in tv P (shrunk P (pred1 ones) 3%:R) = 1 / 6%:R.
Proof.
move=> P; have dP : distribution P by apply: coin_distribution.
have [||_ _ _ -> _] := appendix_A_3_1 (A := pred1 ones) (K := 3%:R) dP => //.
  by rewrite chance_of_outcome /P coin_ones.
by rewrite chance_of_outcome /P coin_ones; apply/eqP.
Qed.

Example proposition_3_2_example :
  exists (P Q : bits 3 -> rat) Y y,
    [/\ distribution P, distribution Q, tv P Q < 1 / 10%:R
      & marginal P Y y / marginal Q Y y = 50%:R].
Proof. exact: proposition_3_2. Qed.

Example proposition_3_2_for_divergences_example :
  exists (P Q : bits 3 -> rat) Y y,
    [/\ distribution P, distribution Q, covers Q P, divergence pearson P Q < 1 / 10%:R
      & marginal P Y y / marginal Q Y y = 50%:R].
Proof.
apply: proposition_3_2_for_divergences; [|exact/eqP|by []..].
move=> x y t /= x_gt0 y_gt0 /andP [t_ge0 t_le1]; split.
  move: t_ge0; rewrite le0r => /predU1P [->|t_gt0]; first by rewrite subr0 mul1r mul0r addr0.
  by apply: ltr_paddl (mulr_gt0 t_gt0 y_gt0); rewrite mulr_ge0 ?subr_ge0 // ltW.
rewrite !mul0r subr0 -subr_ge0 (_ : _ - _ = t * (1 - t) * (x - y) ^+ 2); last first.
  by rewrite /pearson; ring.
by rewrite mulr_ge0 ?sqr_ge0 // mulr_ge0 ?subr_ge0.
Qed.
