(** * A k-convex f-divergence bounds the total variation

    Definitions 2.4 and 2.7, the bound that Section 2.2 quotes, and Theorems 5.1 and 5.3. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions Circuits Queries Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Divergences.

Variable R : realFieldType.
Implicit Types (f : R -> R) (K : pred R) (k eps : R).

(** Definition 2.4: D_f(P || Q). An outcome with Q(x) = 0 adds nothing. *)
Definition divergence (X : finType) f (P Q : X -> R) : R := \sum_x Q x * f (P x / Q x).

(** The condition in Definition 2.4: Q is positive wherever P is. *)
Definition covers (X : finType) (Q P : X -> R) : Prop := forall x, 0 < P x -> 0 < Q x.

(** Definition 2.7: K is a convex set, and f is k-convex on it. *)
Definition k_convex k K f : Prop :=
  forall x y t, K x -> K y -> 0 <= t <= 1 ->
    K ((1 - t) * x + t * y) /\
    f ((1 - t) * x + t * y) <= (1 - t) * f x + t * f y - k * t * (1 - t) * (x - y) ^+ 2 / 2%:R.

(** D_f(P || Q) is defined, and f is k-convex on a set that holds every ratio P(x) / Q(x). Where
    P(x) = 0 < Q(x) that ratio is 0, so f needs a value there, as in 0 log 0 = 0. *)
Definition k_convex_divergence (X : finType) k f (P Q : X -> R) : Prop :=
  [/\ f 1 = 0, covers Q P & exists2 K, k_convex k K f & forall x, 0 < Q x -> K (P x / Q x)].

(** Jensen's inequality, with what k-convexity adds: k/2 times the variance. *)
Lemma jensen (X : finType) k K f (Q r : X -> R) :
  k_convex k K f -> distribution Q -> (forall x, 0 < Q x -> K (r x)) ->
  let g t := f t - k / 2%:R * t ^+ 2 in
  is_true (g (\sum_x Q x * r x) <= \sum_x Q x * g (r x)).
Proof.
move=> convex [Q_ge0 Q1] inside g.
pose holds (mass moment total : R) :=
  [/\ mass = 0, moment = 0 & total = 0] \/
  exists mean, [/\ 0 < mass, K mean, moment = mass * mean & mass * g mean <= total].
suff : holds (\sum_x Q x) (\sum_x Q x * r x) (\sum_x Q x * g (r x)).
  by rewrite Q1 => -[[/eqP]|[mean [_ _ ->]]]; rewrite ?oner_eq0 ?mul1r.
apply: (big_ind3 holds) => [|u ? ? v ? ?|x _]; first by left.
- case=> [[-> -> ->]|[a [u_gt0 Ka -> below_a]]]; first by rewrite !add0r.
  case=> [[-> -> ->]|[b [v_gt0 Kb -> below_b]]]; first by rewrite !addr0; right; exists a.
  have mass_gt0 := addr_gt0 u_gt0 v_gt0; have nonzero : u + v != 0 by rewrite gt_eqF.
  have [|Kmean below] := convex a b (v / (u + v)) Ka Kb.
    by rewrite ler_pdivr_mulr // mul1r ler_addr divr_ge0 ?ltW.
  right; eexists; split; [by []|exact: Kmean|by field|].
  apply: le_trans (ler_add below_a below_b); rewrite -ler_pdivl_mull // ler_subl_addr.
  by apply: le_trans below _; rewrite le_eqVlt /g; apply/predU1P; left; field.
- have := Q_ge0 x; rewrite le0r => /predU1P [->|Q_gt0]; first by left; rewrite !mul0r.
  by right; exists (r x); split=> //; apply: inside.
Qed.

(** TV^2 <= D_f / 2k. The paper quotes this with D_f / k, which is twice as much. *)
Theorem tv_bound_by_divergence (X : finType) k f (P Q : X -> R) :
  distribution P -> distribution Q -> 0 < k -> k_convex_divergence k f P Q ->
  tv P Q ^+ 2 <= divergence f P Q / (2%:R * k).
Proof.
move=> [P_ge0 P1] dQ k_gt0 [f1 covered [K convex inside]]; have [Q_ge0 Q1] := dQ.
pose r x := P x / Q x; pose gap := \sum_x `|P x - Q x|.
have cancels x : Q x * r x = P x.
  have := P_ge0 x; rewrite le0r /r => /predU1P [->|/covered ?]; first by rewrite mul0r mulr0.
  by rewrite mulrC divfK ?gt_eqF.
pose pearson := \sum_x Q x * r x ^+ 2 - 1.
have gap_le_pearson : gap ^+ 2 <= pearson.
  have square x : Q x * (`|r x - 1| - gap) ^+ 2
      = Q x * r x ^+ 2 - 2%:R * P x + (1 + gap ^+ 2) * Q x - 2%:R * gap * `|P x - Q x|.
    have -> : `|P x - Q x| = Q x * `|r x - 1|.
      by rewrite -{2}(ger0_norm (Q_ge0 x)) -normrM mulrBr cancels mulr1.
    by rewrite sqrrB real_normK ?num_real // -(cancels x); move: (r x) `|_| => ? ?; ring.
  have : 0 <= \sum_x Q x * (`|r x - 1| - gap) ^+ 2.
    by apply: sumr_ge0 => x _; rewrite mulr_ge0 ?sqr_ge0.
  rewrite (eq_bigr _ (fun x _ => square x)) sumrB big_split sumrB /= -!mulr_sumr P1 Q1 -/gap.
  by rewrite -[_ <= pearson]subr_ge0 /pearson; move: (\sum_x _) => ?; congr (0 <= _); ring.
have pearson_le : k / 2%:R * pearson <= divergence f P Q.
  have /= := jensen (r := r) convex dQ inside.
  rewrite (eq_bigr _ (fun x _ => cancels x)) P1 f1 expr1n sub0r.
  under eq_bigr do rewrite mulrBr mulrCA.
  by rewrite sumrB -mulr_sumr ler_subr_addl -mulrBr.
rewrite ler_pdivl_mulr ?mulr_gt0 ?ltr0n //; apply: le_trans pearson_le.
have -> : tv P Q ^+ 2 * (2%:R * k) = k / 2%:R * gap ^+ 2 by rewrite /tv -/gap; field.
by rewrite ler_pmul2l // divr_gt0 ?ltr0n.
Qed.

Lemma tv_lt_of_divergence (X : finType) k eps f (P Q : X -> R) :
  distribution P -> distribution Q -> 0 < k -> k_convex_divergence k f P Q -> 0 <= eps ->
  divergence f P Q < k * eps ^+ 2 -> tv P Q < eps.
Proof.
move=> dP dQ k_gt0 convex eps_ge0 small; rewrite -(@ltr_pexpn2r _ 2) ?nnegrE ?tv_ge0 //.
apply: le_lt_trans (tv_bound_by_divergence dP dQ k_gt0 convex) _.
rewrite ltr_pdivr_mulr ?mulr_gt0 ?ltr0n //; apply: lt_le_trans small _.
by rewrite mulrC ler_wpmul2l ?sqr_ge0 // ler_pmull // ler1n.
Qed.

(** If D_f < k eps^2, every marginal is within eps. *)
Theorem theorem_5_1 (V D : finType) k eps f (P Q : assignment V D -> R) :
  distribution P -> distribution Q -> 0 < k -> k_convex_divergence k f P Q -> 0 <= eps ->
  divergence f P Q < k * eps ^+ 2 ->
  forall Y y, `|marginal P Y y - marginal Q Y y| < eps.
Proof.
move=> dP dQ k_gt0 convex eps_ge0 small Y y.
exact: le_lt_trans (chance_error_le_tv _ dP dQ) (tv_lt_of_divergence dP dQ k_gt0 convex _ small).
Qed.

(** If D_f < k eps^2, the MAP value for every evidence is within eps. *)
Theorem theorem_5_3 (V D : finType) k eps f (P Q : assignment V D -> R) :
  distribution P -> distribution Q -> 0 < k -> k_convex_divergence k f P Q -> 0 <= eps ->
  divergence f P Q < k * eps ^+ 2 ->
  forall E e, `|map_value P E e - map_value Q E e| < eps.
Proof.
move=> dP dQ k_gt0 convex eps_ge0 small E e.
exact: le_lt_trans (peak_error_le_tv _ dP dQ) (tv_lt_of_divergence dP dQ k_gt0 convex _ small).
Qed.

(** The f of Pearson's divergence, which has k = 2 everywhere. *)
Definition pearson (t : R) : R := (t - 1) ^+ 2.

Lemma pearson_convex (X : finType) (P Q : X -> R) :
  covers Q P -> k_convex_divergence 2%:R pearson P Q.
Proof.
split=> //; first by rewrite /pearson subrr expr0n.
exists predT => // x y t _ _ _; split=> //.
by rewrite le_eqVlt /pearson; apply/predU1P; left; field.
Qed.

Lemma either_covers (X : finType) (a b : X) (p q : R) :
  0 < q < 1 -> covers (either a b q) (either a b p).
Proof. by case/andP=> ? ? x; rewrite /either; do 2?case: ifP => //; rewrite !subr_gt0. Qed.

Lemma either_divergence (X : finType) (a b : X) f (p q : R) : a != b ->
  divergence f (either a b p) (either a b q) = q * f (p / q) + (1 - q) * f ((1 - p) / (1 - q)).
Proof.
move=> differ; rewrite /divergence (sum_of_two differ) ?either_first ?either_second // => x.
by rewrite /either => -> ->; rewrite mul0r.
Qed.

End Divergences.

Arguments pearson {R} t.

Section Examples.

Let P : bits 2 -> rat := coin 1 (1 / 3%:R).
Let Q : bits 2 -> rat := coin 1 (1 / 2%:R).
Let dP : distribution P. Proof. exact: coin_distribution. Qed.
Let dQ : distribution Q. Proof. exact: coin_distribution. Qed.
Let convex : k_convex_divergence 2%:R pearson P Q. Proof. exact/pearson_convex/either_covers. Qed.
Let value : divergence pearson P Q = 1 / 9%:R.
Proof. by rewrite either_divergence ?ones_not_zeros //; apply/eqP. Qed.

(** This pair attains the bound, so its factor of 2 cannot be raised. *)
Example tv_bound_by_divergence_example :
  tv P Q ^+ 2 <= divergence pearson P Q / (2%:R * 2%:R) <= tv P Q ^+ 2.
Proof. by rewrite (tv_bound_by_divergence dP dQ _ convex) // value coin_tv. Qed.

Example theorem_5_1_example Y y : `|marginal P Y y - marginal Q Y y| < 1 / 4%:R.
Proof. by apply: (theorem_5_1 dP dQ _ convex); rewrite ?value. Qed.

Example theorem_5_3_example E e : `|map_value P E e - map_value Q E e| < 1 / 4%:R.
Proof. by apply: (theorem_5_3 dP dQ _ convex); rewrite ?value. Qed.

End Examples.
