(** * The reduction from SAT in Theorem 3.4 and Corollary 3.5

    A formula is any Boolean function [F] of the variables [V]. The paper's auxiliary variable Y is
    the new bit of Coins.v. Nothing here is about running times. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries Coins Divergences.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Gadget.

Variables (R : realFieldType) (V : finType).
Implicit Types (F : pred (assignment V bool)) (Q : assignment (option V) bool -> R).

(** Some assignment makes [F] true. *)
Definition satisfiable F : Prop := exists x, F x.

(** (Y and F) or (not Y and X1 and ... and Xn). *)
Definition gadget F (xy : assignment (option V) bool) : bool :=
  let (x, y) := (old_bits xy, new_bit xy) in (y && F x) || (~~ y && [forall i, x i]).

(** The paper's P: the uniform distribution on the gadget's models. *)
Definition gadget_distribution F : assignment (option V) bool -> R := uniform_on R (gadget F).

(** Q(Y = 1). *)
Definition chance_of_Y Q : R := marginal Q [set None] ones.

Lemma gadget_at F x y : gadget F (with_bit x y) = if y then F x else x == ones.
Proof.
rewrite /gadget new_with_bit old_with_bit; case: y; rewrite /= ?orbF //.
by apply/forallP/eqP => [all_set|-> i]; [apply/ffunP => i|]; rewrite ffunE ?all_set.
Qed.

Lemma satisfiable_count F : satisfiable F <-> (0 < model_count F)%N.
Proof.
by split=> [[x model]|/card_gt0P [x]]; [apply/card_gt0P|rewrite inE]; exists x; rewrite ?inE.
Qed.

(** The gadget has one more model than the formula, and P(Y = 1) = MC / (MC + 1). *)
Theorem gadget_models F :
  model_count (gadget F) = (model_count F + 1)%N /\
  chance_of_Y (gadget_distribution F) = (model_count F)%:R / (model_count F + 1)%:R.
Proof.
have one_more : model_count (gadget F) = (model_count F + 1)%N.
  apply/eqP; rewrite -(eqr_nat R) natrD !model_count_sum sum_by_new_bit; apply/eqP.
  congr (_ + _); first by apply: eq_bigr => x _; rewrite gadget_at.
  rewrite (bigD1 ones) //= gadget_at eqxx big1 ?addr0 // => x.
  by rewrite gadget_at => /negbTE ->.
split=> //; rewrite /chance_of_Y marginal_new_bit model_count_sum mulr_suml.
apply: eq_bigr => x _; rewrite /gadget_distribution /uniform_on gadget_at one_more.
by case: (F x); rewrite ?mul1r ?mul0r.
Qed.

Lemma gadget_is_distribution F : distribution (gadget_distribution F).
Proof. by apply: uniform_distribution; rewrite (gadget_models F).1 addn1. Qed.

Lemma two_quarters : 1 / 4%:R + 1 / 4%:R = 1 / 2%:R :> R.
Proof. by rewrite -mulrDl (natrM _ 2 2) invfM mulrA (@mulfV _ 2%:R) ?pnatr_eq0. Qed.

(** Any number within 1/4 of P(Y = 1) is at least 1/4 just if the formula is satisfiable. *)
Theorem marginal_decides_sat F (estimate : R) :
  `|chance_of_Y (gadget_distribution F) - estimate| < 1 / 4%:R ->
  satisfiable F <-> 1 / 4%:R <= estimate.
Proof.
rewrite (gadget_models F).2 => close; apply: iff_trans (satisfiable_count F) _.
case: (model_count F) close => [|m].
  by rewrite mul0r sub0r normrN => /(le_lt_trans (ler_norm _)) /lt_geF ->.
move=> /(le_lt_trans (ler_norm _)) /ltW close; split=> // _.
rewrite -(ler_add2l (1 / 4%:R)) two_quarters.
rewrite ler_subl_addr in close; apply: le_trans close.
rewrite ler_pdivl_mulr ?ltr0n // div1r ler_pdivr_mull ?ltr0n // -natrM ler_nat.
by rewrite mul2n -addnn leq_add2l.
Qed.

(** For any Q within a total variation of 1/4 of P, Q(Y = 1) >= 1/4 just if F is satisfiable. *)
Theorem corollary_3_5 F Q :
  distribution Q -> tv (gadget_distribution F) Q < 1 / 4%:R ->
  satisfiable F <-> 1 / 4%:R <= chance_of_Y Q.
Proof.
move=> dQ close; apply: marginal_decides_sat; apply: le_lt_trans close.
exact: chance_error_le_tv (gadget_is_distribution F) dQ.
Qed.

(** The same for any Q with D_f(P || Q) < k eps^2, where eps < 1/4. *)
Theorem theorem_3_4 F Q (k eps : R) f :
  distribution Q -> 0 < k -> k_convex_divergence k f (gadget_distribution F) Q ->
  0 < eps < 1 / 4%:R -> divergence f (gadget_distribution F) Q < k * eps ^+ 2 ->
  satisfiable F <-> 1 / 4%:R <= chance_of_Y Q.
Proof.
move=> dQ k_gt0 convex /andP [/ltW eps_ge0 below] small; apply: corollary_3_5 => //.
exact: lt_trans (tv_lt_of_divergence (gadget_is_distribution F) dQ k_gt0 convex _ small) below.
Qed.

(** ** The formulas with no model and with one, which are the hardest to tell apart *)

(** Every X is 1, and Y is 1 with probability [p]. *)
Definition only_Y_varies (p : R) : assignment (option V) bool -> R :=
  either (with_bit ones true) (with_bit ones false) p.

Lemma Y_differs : with_bit ones true != with_bit (ones : assignment V bool) false.
Proof. by rewrite eq_with_bit new_with_bit. Qed.

Lemma only_Y_varies_at p x y :
  only_Y_varies p (with_bit x y) = if x == ones then (if y then p else 1 - p) else 0.
Proof.
by rewrite /only_Y_varies /either !eq_with_bit new_with_bit old_with_bit; case: y; case: (x == _).
Qed.

Lemma gadget_of_no_model : gadget_distribution pred0 =1 only_Y_varies 0.
Proof.
move=> xy; rewrite -[xy]with_own_bit only_Y_varies_at /gadget_distribution /uniform_on.
rewrite gadget_at (gadget_models _).1 /model_count cardsE card0 invr1 subr0.
by case: (new_bit _); case: (_ == _).
Qed.

Lemma gadget_of_one_model : gadget_distribution (pred1 ones) =1 only_Y_varies (1 / 2%:R).
Proof.
move=> xy; rewrite -[xy]with_own_bit only_Y_varies_at /gadget_distribution /uniform_on.
rewrite gadget_at (gadget_models _).1 /model_count cardsE card1 /= !if_same.
have -> : 1 - 1 / 2%:R = 1 / 2%:R :> R.
  by apply/eqP; rewrite subr_eq -mulrDl (@mulfV _ 2%:R) ?pnatr_eq0.
by rewrite if_same div1r.
Qed.

Lemma tv_to_only_Y_varies P p q : P =1 only_Y_varies p -> tv P (only_Y_varies q) = `|p - q|.
Proof.
by move=> same; rewrite -(either_tv Y_differs); congr (_ / _); apply: eq_bigr => x _; rewrite same.
Qed.

(** At a total variation of exactly 1/4, no rule that sees only Q can tell whether F is satisfiable.
    One Q is that far from the gadgets of both "false" and "X1 and ... and Xn". *)
Theorem no_rule_at_a_quarter (rule : (assignment (option V) bool -> R) -> bool) :
  exists F Q,
    [/\ distribution Q, tv (gadget_distribution F) Q = 1 / 4%:R & ~ (satisfiable F <-> rule Q)].
Proof.
pose Q := only_Y_varies (1 / 4%:R).
have quarter_ge0 : 0 <= 1 / 4%:R :> R by rewrite divr_ge0 ?ler01 ?ler0n.
have dQ : distribution Q.
  apply: (either_distribution Y_differs).
  by rewrite quarter_ge0 ler_pdivr_mulr ?mul1r ?ler1n ?ltr0n.
case answer : (rule Q); [exists pred0, Q|exists (pred1 ones), Q]; rewrite answer; split=> //.
- by rewrite (tv_to_only_Y_varies _ gadget_of_no_model) sub0r normrN ger0_norm.
- by case=> _ [].
- by rewrite (tv_to_only_Y_varies _ gadget_of_one_model) -two_quarters addrK ger0_norm.
- by case=> wrong _; suff : false by []; apply: wrong; exists ones; apply: eqxx.
Qed.

End Gadget.

Section Examples.

(** The formula X1 and X2 and X3. *)
Let F : pred (bits 3) := pred1 ones.
Let Q : assignment (option 'I_3) bool -> rat := only_Y_varies (1 / 3%:R).
Let satisfied : satisfiable F. Proof. by exists ones; apply: eqxx. Qed.
Let dQ : distribution Q. Proof. exact: (either_distribution (Y_differs _)). Qed.

Example gadget_models_example :
  model_count (gadget F) = 2%N /\ chance_of_Y (gadget_distribution _ F) = 1 / 2%:R :> rat.
Proof.
by have [-> ->] := gadget_models [realFieldType of rat] F; rewrite /model_count cardsE card1.
Qed.

Example marginal_decides_sat_example : satisfiable F <-> 1 / 4%:R <= 1 / 3%:R :> rat.
Proof. by apply: marginal_decides_sat; rewrite gadget_models_example.2. Qed.

Example corollary_3_5_example : 1 / 4%:R <= chance_of_Y Q.
Proof.
apply/(corollary_3_5 (F := F) dQ) => //.
by rewrite (tv_to_only_Y_varies _ (@gadget_of_one_model _ _)).
Qed.

(** Pearson's divergence from this Q is 1/24, which is below k eps^2 for k = 2 and eps = 1/5. *)
Example theorem_3_4_example :
  (1 / 4%:R : rat) <= chance_of_Y (only_Y_varies (V := [finType of 'I_3]) (2%:R / 5%:R)).
Proof.
apply/(theorem_3_4 (F := F) (k := 2%:R) (eps := 1 / 5%:R) (f := pearson)) => //.
- exact: (either_distribution (Y_differs _)).
- by apply: pearson_convex => x; rewrite gadget_of_one_model; apply: either_covers.
- rewrite /divergence; under eq_bigr do rewrite gadget_of_one_model.
  by rewrite -/(divergence _ _ _) either_divergence ?Y_differs.
Qed.

(** The paper's own rule is among those that fail. *)
Example no_rule_at_a_quarter_example :
  exists (G : pred (bits 3)) (Q' : _ -> rat),
    [/\ distribution Q', tv (gadget_distribution _ G) Q' = 1 / 4%:R
      & ~ (satisfiable G <-> 1 / 4%:R <= chance_of_Y Q')].
Proof. exact: (no_rule_at_a_quarter (fun Q' => 1 / 4%:R <= chance_of_Y Q')). Qed.

End Examples.
