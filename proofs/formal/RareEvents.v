(** * Proposition 3.2: a small total variation does not bound the relative error of a marginal *)

From mathcomp Require Import all_ssreflect all_algebra.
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
have [|dQ _] := appendix_A_3_1 (A := pred1 ones) dP _ K_ge1; rewrite !chance_of_outcome coin_ones //.
move=> shrunk_ones apart _; exists (coin n delta), (shrunk (coin n delta) (pred1 ones) K).
exists setT, ones; split=> //.
- apply: le_lt_trans small; rewrite apart ger_pmulr // ger_addl oppr_le0.
  by rewrite divr_ge0 // (le_trans ler01).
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
