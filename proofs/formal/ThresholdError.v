(** * Some threshold on an approximator recovers the support, with few errors

    Draw the threshold uniformly from an interval. Each assignment is then misjudged with a chance
    in proportion to what it adds to the total variation, and the best threshold is no worse than
    the mean. The number of errors is a step function, so its integral is a finite sum. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Averaging.

Variables (R : realFieldType) (X : finType) (f : pred X) (q : X -> R).
Implicit Types low middle high t : R.

Definition clipped low high t : R := if t <= low then low else if t < high then t else high.

(** The length of the set of thresholds in the interval that misjudge [x]. *)
Definition misjudging low high x : R :=
  if f x then high - clipped low high (q x) else clipped low high (q x) - low.

Lemma misjudging_adds low middle high x :
  low < middle -> middle < high ->
  misjudging low high x = misjudging low middle x + misjudging middle high x.
Proof.
move=> lower upper.
suff parts t : clipped low high t = clipped low middle t + clipped middle high t - middle.
  by rewrite /misjudging parts; case: (f x); ring.
rewrite /clipped; case: (lerP t low) => [below|_]; first by rewrite (le_trans below) ?ltW ?addrK.
case: (ltgtP t middle) => [below|above|->]; first by rewrite (lt_trans below) ?addrK.
  by rewrite addrC addKr.
by rewrite upper addrK.
Qed.

Lemma best_threshold low high :
  low < high ->
  exists2 t, low < t <= high &
    (errors f (fun x => t <= q x))%:R * (high - low) <= \sum_x misjudging low high x.
Proof.
have [n] := ubnP #|[set x | low < q x < high]|; elim: n low high => // n IH low high steps ordered.
case: (pickP (fun x => low < q x < high)) => [y /andP [lower upper]|no_step]; last first.
  exists high; first by rewrite ordered lexx.
  rewrite model_count_sum mulr_suml; apply: ler_sum => x _; move: (no_step x).
  rewrite /misjudging /clipped; case: (lerP (q x) low) => [below _|_ /= not_below].
    by rewrite (lt_geF (le_lt_trans below ordered)); case: (f x); rewrite ?mul1r ?mul0r ?subrr.
  by rewrite (leNgt high) not_below; case: (f x); rewrite ?mul1r ?mul0r ?subrr.
have fewer l h : low <= l -> h <= high -> ~~ (l < q y < h) -> (#|[set x | (l < q x < h)%R]| < n)%N.
  move=> from to outside; rewrite -ltnS; apply: leq_trans steps; apply/proper_card/properP.
  split; last by exists y; rewrite inE ?lower.
  by apply/subsetP=> x /[!inE] /andP [/(le_lt_trans from) -> /lt_le_trans ->].
have [|s /andP [s_low s_high] s_good] := IH low (q y) _ lower.
  by apply: fewer; rewrite ?(ltW upper) ?ltxx ?andbF.
have [|t /andP [t_low t_high] t_good] := IH (q y) high _ upper.
  by apply: fewer; rewrite ?(ltW lower) ?ltxx.
under eq_bigr do rewrite (misjudging_adds _ lower upper); rewrite big_split /=.
have -> : high - low = (q y - low) + (high - q y) by ring.
case: (leqP (errors f (fun x => s <= q x)) (errors f (fun x => t <= q x))) => [|/ltnW] better.
- exists s; first by rewrite s_low (le_trans s_high) ?ltW.
  by rewrite mulrDr ler_add // (le_trans _ t_good) // ler_pmul2r ?subr_gt0 ?ler_nat.
- exists t; first by rewrite t_high (lt_trans lower).
  by rewrite mulrDr ler_add // (le_trans _ s_good) // ler_pmul2r ?subr_gt0 ?ler_nat.
Qed.

End Averaging.

Section Error.

Variables (R : realFieldType) (X : finType).

(** Let no possible outcome of [P] have a chance below [p], and let [rounded] be [Q] rounded down by
    a factor of at most 1 + delta. Then at some threshold [t] near p / (1 + delta), the set where
    [rounded] reaches [t] differs little from the support of [P]. *)
Theorem rounded_threshold_error (P Q rounded : X -> R) (p delta gamma : R) :
  distribution P -> distribution Q ->
  0 < p -> (forall x, possible P x -> p <= P x) ->
  0 <= delta -> (forall x, rounded x <= Q x <= (1 + delta) * rounded x) ->
  0 <= gamma < 1 ->
  let t0 := p / (1 + delta) in
  exists2 t, gamma * t0 < t <= t0 &
    (errors (possible P) (fun x => t <= rounded x))%:R
    <= (2%:R + delta) * tv P Q / ((1 - gamma) * p).
Proof.
move=> P_is Q_is p_gt0 least delta_ge0 near /andP [gamma_ge0 gamma_lt1] t0.
have factor_gt0 : 0 < 1 + delta by rewrite ltr_paddr ?ltr01.
have t0_gt0 : 0 < t0 by rewrite divr_gt0.
have ordered : gamma * t0 < t0 by rewrite gtr_pmull.
have [t within few] := best_threshold (possible P) rounded ordered; exists t => //.
have left_out x : possible P x ->
    t0 - clipped (gamma * t0) t0 (rounded x) <= (if Q x < P x then P x - Q x else 0) / (1 + delta).
  move=> /least heavy; have /andP [_ close] := near x; rewrite /clipped.
  have short : rounded x < t0 ->
      t0 - rounded x <= (if Q x < P x then P x - Q x else 0) / (1 + delta).
    move=> _; rewrite ler_pdivl_mulr // mulrBl divfK ?gt_eqF // mulrC.
    by apply: le_trans (ler_sub heavy close) _; case: ltrP; rewrite ?subr_le0.
  case: ifP => [below|_]; first by rewrite (le_trans _ (short (le_lt_trans below _))) ?ler_sub.
  case: ifP => [/short //|_]; rewrite subrr divr_ge0 ?(ltW factor_gt0) //.
  by case: ifP => // /ltW; rewrite subr_ge0.
have let_in x : clipped (gamma * t0) t0 (rounded x) - gamma * t0 <= Q x.
  have /andP [down _] := near x; rewrite /clipped; case: ifP => _; first by rewrite subrr Q_is.1.
  rewrite ler_subl_addr; apply: ler_paddr; first by rewrite mulr_ge0 // ltW.
  by case: ltrP => // /le_trans; apply.
have total : \sum_x misjudging (possible P) rounded (gamma * t0) t0 x
             <= tv P Q / (1 + delta) + tv P Q.
  rewrite (bigID (possible P)) /=; apply: ler_add.
  - apply: le_trans (_ : (\sum_(x | Q x < P x) (P x - Q x)) / (1 + delta) <= _); last first.
      by rewrite ler_pmul2r ?invr_gt0 // sumrB chance_gap_le_tv.
    rewrite big_mkcond [X in X / _]big_mkcond mulr_suml; apply: ler_sum => x _.
    rewrite /misjudging; case: (possible P x) (@left_out x) => [-> //|_].
    rewrite divr_ge0 ?(ltW factor_gt0) //.
    by case: ifP => // /ltW; rewrite subr_ge0.
  - rewrite tv_sym; apply: le_trans (chance_gap_le_tv (predC (possible P)) Q_is P_is).
    rewrite /chance -sumrB; apply: ler_sum => x impossible.
    by rewrite /misjudging (negbTE impossible) (eqP (negbNE impossible)) subr0.
move: (le_trans few total); rewrite -ler_pdivl_mulr ?subr_gt0 //; congr (_ <= _).
have -> : t0 - gamma * t0 = (1 - gamma) * t0 by ring.
by rewrite /t0; field; rewrite !gt_eqF ?subr_gt0.
Qed.

End Error.

(** A coin that always shows heads, against one that does so with a chance of 3/4. *)
Example rounded_threshold_error_example :
  let P (heads : bool) : rat := heads%:R in
  let Q (heads : bool) : rat := if heads then 3%:R / 4%:R else 4%:R^-1 in
  exists t, (errors (possible P) (fun x => t <= Q x))%:R <= 2%:R^-1 :> rat.
Proof.
move=> P Q; have [||||||| t _ few] := @rounded_threshold_error _ _ P Q Q 1 0 0 => //; try by case.
- by split; [case|rewrite big_bool; apply/eqP].
- by split; [case|rewrite big_bool; apply/eqP].
- by exists t; apply: le_trans few _; rewrite /tv big_bool.
Qed.
