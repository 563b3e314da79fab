(** * Total variation bounds the absolute errors of marginals and of MAP values, and not conversely

    Definition 2.5, Corollaries 5.2 and 5.4, and Counterexample 1. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries Coins.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section AbsoluteErrors.

Variable R : realFieldType.

(** The two forms in Definition 2.5 agree: half the sum of the absolute differences is the maximum,
    over all sets S, of |P(S) - Q(S)|. *)
Theorem definition_2_5 (X : finType) (P Q : X -> R) :
  distribution P -> distribution Q ->
  tv P Q = \big[Num.max/0]_(S : {set X}) `|chance P (mem S) - chance Q (mem S)|.
Proof.
move=> dP dQ; pose S := [set x | Q x <= P x].
have attained : tv P Q = chance P (mem S) - chance Q (mem S).
  rewrite /tv (bigID (mem S)) /= (eq_bigr (fun x => P x - Q x)) => [|x]; last first.
    by rewrite inE -subr_ge0 => /ger0_norm.
  rewrite [X in _ + X](eq_bigr (fun x => Q x - P x)) => [|x]; last first.
    by rewrite inE -ltNge distrC -subr_gt0 => /gtr0_norm.
  rewrite !sumrB !(chance_complement (mem S)) // opprB [1 - _ + _]addrC subrKA.
  by rewrite -mulr2n -[X in X / _]mulr_natr mulfK ?pnatr_eq0.
apply/eqP; rewrite eq_le; apply/andP; split.
- by rewrite attained; apply: le_trans (le_peak _ (x := S) _) => //; apply: ler_norm.
- by apply: peak_le (tv_ge0 _ _) _ => A _; apply: chance_error_le_tv.
Qed.

(** Within a total variation of eps, every marginal is within eps. *)
Theorem corollary_5_2 (V D : finType) (eps : R) (P Q : assignment V D -> R) :
  distribution P -> distribution Q -> tv P Q < eps ->
  forall Y y, `|marginal P Y y - marginal Q Y y| < eps.
Proof. by move=> dP dQ close Y y; apply: le_lt_trans close; apply: chance_error_le_tv. Qed.

(** Within a total variation of eps, the MAP value for every evidence is within eps. *)
Theorem corollary_5_4 (V D : finType) (eps : R) (P Q : assignment V D -> R) :
  distribution P -> distribution Q -> tv P Q < eps ->
  forall E e, `|map_value P E e - map_value Q E e| < eps.
Proof. by move=> dP dQ close E e; apply: le_lt_trans close; apply: peak_error_le_tv. Qed.

(** Take any P whose probabilities are all below eps, and add a bit Z. It is always 1 under P', and
    always 0 under Q. Then every MAP value is within eps, and yet the total variation is 1. *)
Theorem counterexample_1 (V : finType) (eps : R) (P : assignment V bool -> R) :
  distribution P -> (forall x, P x < eps) ->
  let P' xz := if new_bit xz then P (old_bits xz) else 0 in
  let Q xz := if new_bit xz then 0 else P (old_bits xz) in
  [/\ distribution P', distribution Q,
      forall E e, `|map_value P' E e - map_value Q E e| < eps
    & tv P' Q = 1].
Proof.
move=> [P_ge0 P1] small P' Q.
have eps_gt0 : 0 < eps by apply: le_lt_trans (small ones).
have P'_at x z : P' (with_bit x z) = if z then P x else 0 by rewrite /P' new_with_bit old_with_bit.
have Q_at x z : Q (with_bit x z) = if z then 0 else P x by rewrite /Q new_with_bit old_with_bit.
split.
- split=> [xz|]; first by rewrite /P'; case: ifP.
  by rewrite sum_by_new_bit !(eq_bigr _ (fun x _ => P'_at x _)) P1 big1 ?addr0.
- split=> [xz|]; first by rewrite /Q; case: ifP.
  by rewrite sum_by_new_bit !(eq_bigr _ (fun x _ => Q_at x _)) P1 big1 ?add0r.
- move=> E e; have below F G : (forall xz, F xz < eps) -> map_value F E e - map_value G E e < eps.
    move=> all_small; rewrite ltr_subl_addr ltr_paddr ?peak_ge0 //.
    by apply: (big_ind (fun m => m < eps)) => // a b; rewrite lt_maxl => -> ->.
  by rewrite ltr_norml ltr_oppl opprB !below // => xz; rewrite /P' /Q; case: ifP.
- rewrite /tv sum_by_new_bit (eq_bigr P) => [|x _]; last by rewrite P'_at Q_at subr0 ger0_norm.
  rewrite P1 (eq_bigr P) => [|x _]; last by rewrite P'_at Q_at sub0r normrN ger0_norm.
  by rewrite P1 (@mulfV _ 2%:R) ?pnatr_eq0.
Qed.

End AbsoluteErrors.

Section Examples.

Let P : bits 2 -> rat := coin 1 (1 / 2%:R).
Let Q : bits 2 -> rat := coin 1 (1 / 3%:R).
Let dP : distribution P. Proof. exact: coin_distribution. Qed.
Let dQ : distribution Q. Proof. exact: coin_distribution. Qed.

Example definition_2_5_example :
  \big[Num.max/0]_(S : {set bits 2}) `|chance P (mem S) - chance Q (mem S)| = 1 / 6%:R.
Proof. by rewrite -(definition_2_5 dP dQ) coin_tv; apply/eqP. Qed.

Example corollary_5_2_example Y y : `|marginal P Y y - marginal Q Y y| < 1 / 5%:R.
Proof. by apply: (corollary_5_2 dP dQ); rewrite coin_tv. Qed.

Example corollary_5_4_example E e : `|map_value P E e - map_value Q E e| < 1 / 5%:R.
Proof. by apply: (corollary_5_4 dP dQ); rewrite coin_tv. Qed.

End Examples.

(** On n + 1 fair bits and Z, the MAP errors are below 2^-n. *)
Example counterexample_1_example n :
  exists P' Q : assignment (option 'I_n.+1) bool -> rat,
    [/\ distribution P', distribution Q,
        forall E e, `|map_value P' E e - map_value Q E e| < (2%:R ^+ n)^-1
      & tv P' Q = 1].
Proof.
do 2!eexists; apply: (counterexample_1 (fair_bits_distribution _ n.+1)) => x.
by rewrite ltf_pinv ?posrE ?exprn_gt0 // ltr_eexpn2l.
Qed.
