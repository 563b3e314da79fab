(** * Theorem 4.1: a deterministic circuit that is close to P_n is large

    The rounded threshold circuit goes from P_n straight to a weak approximation of S_n, with no
    step through a uniform distribution. Sauerhoff's lower bound on rectangles is not proved here.
    It is a premise of each theorem. *)

From mathcomp Require Import all_ssreflect all_algebra ring zify.
From Circuitcheck Require Import Distributions Circuits Splitting WeakApproximation.
From Circuitcheck Require Import Rectangles Sauerhoff Tables UniformStep.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section ExponentialGap.

Variables (R : archiFieldType) (n : nat).
Hypothesis n_ge2 : (2 <= n)%N.

(** [g] is a weak eps-approximation of S_n: they differ at no more than eps 2^(n^2) matrices. *)
Definition near_sauerhoff (eps : R) (g : pred (assignment (cell n) bool)) : Prop :=
  (errors (@sauerhoff n) g)%:R <= eps * 2%:R ^+ (n ^ 2).

(** Every weak eps-approximation of S_n takes [least] disjoint balanced rectangles, or more. The
    paper cites this from Sauerhoff, with eps = 1/4 - 1/poly(n) and [least] = 2^Omega(n). *)
Definition sauerhoff_bound (eps : R) (least : nat) : Prop :=
  forall g parts,
    near_sauerhoff eps g -> balanced_rectangle_partition g parts -> (least <= parts)%N.

(** Sauerhoff's bound on rectangles is a bound on the size of a d-DNNF. *)
Theorem proposition_4_4 eps least (g : circuit (cell n) bool_finType) :
  sauerhoff_bound eps least -> dDNNF g -> near_sauerhoff eps (accepts g) -> (least <= size_of g)%N.
Proof.
move=> bound is_dDNNF near; have [|parts few partition] := appendix_A_2 _ is_dDNNF.
  by rewrite card_cells; nia.
exact: leq_trans (bound _ _ near partition) few.
Qed.

Lemma weak_error_of_margin (s d : R) :
  0 <= s < 1 -> d <= 16%:R^-1 - s -> 2%:R * ((2%:R + s) * d / (1 - s)) <= 4%:R^-1 - 2%:R * s.
Proof.
move=> /andP [s_ge0 s_lt1] close; rewrite mulrA ler_pdivr_mulr ?subr_gt0 // mulrA.
apply: le_trans (ler_wpmul2l _ close) _; first by rewrite mulr_ge0 ?addr_ge0 ?ler0n ?ler01.
have -> : (4%:R^-1 - 2%:R * s) * (1 - s)
          = 2%:R * (2%:R + s) * (16%:R^-1 - s) + (13%:R / 8%:R * s + 4%:R * s * s) by field.
by rewrite ler_addl; apply: addr_ge0; do !apply: mulr_ge0; rewrite ?invr_ge0 ?ler0n.
Qed.

(** Let a deterministic, decomposable circuit of size s be within 1/16 - 1/k of P_n, under either
    reading. Then Sauerhoff's bound at the error 1/4 - 2/k is at most a polynomial in s, n and k,
    of degree 3 in s. So where k is polynomial in n and that bound is 2^Omega(n), so is s. *)
Theorem theorem_4_1 (P : assignment (cell n) bool -> R) (k least : nat) w c :
  let s := size_of c in
  is_P_n P -> (2 <= k)%N -> sauerhoff_bound (4%:R^-1 - 2%:R / k%:R) least ->
  deterministic_PC w c -> tv P (output w c) <= 16%:R^-1 - k%:R^-1 ->
  (least <= split_size s (s * (k + 1) * (n ^ 2 + 1 + k)))%N.
Proof.
move=> s is_P k_ge2 bound is_PC close; have k_gt0 := ltnW k_ge2.
have [P_is support heavy] := P_n_support (ltnW n_ge2) is_P.
have margin : 0 <= (k%:R^-1 : R) < 1 by rewrite invr_ge0 ler0n invf_lt1 ?ltr0n ?ltr1n.
have p_gt0 : 0 < 2%:R ^- (n ^ 2 + 1) :> R by rewrite invr_gt0 exprn_gt0 ?ltr0n.
have [||g [is_dDNNF small few]] :=
  dDNNF_for_support (L := n ^ 2 + 1 + k) P_is p_gt0 _ is_PC k_gt0 margin.
- by move=> x; rewrite support; apply: heavy.
- rewrite exprD !exprVn mulrCA ler_pmul2l // -invfM mulrDr mulr1 mulfV ?pnatr_eq0 -?lt0n //.
  by rewrite -(natrD _ k 1) -natrX lef_pinv ?posrE ?ltr0n ?expn_gt0 ?addn1 // ler_nat ltn_expl.
rewrite [(k + 1)%N]addn1; apply: leq_trans small; apply: proposition_4_4 bound is_dDNNF _.
rewrite /near_sauerhoff.
have -> : errors (@sauerhoff n) (accepts g) = errors (possible P) (accepts g).
  by apply: eq_card => x; rewrite !inE support.
apply: le_trans few _; move: (tv _ _) close => d close.
rewrite invfM invrK addn1 exprS !mulrA ler_pmul2r ?exprn_gt0 ?ltr0n //.
by rewrite mulrC weak_error_of_margin.
Qed.

End ExponentialGap.

(** At n = 2, an error of 1/8 is 2 of the 16 matrices. S_2 has 8 models, so it takes a rectangle. *)
Lemma sauerhoff_bound_at_two : sauerhoff_bound 2 (4%:R^-1 - 2%:R / 16%:R : rat) 1.
Proof.
move=> g [|//] + [r [_ union _]]; have [_ _ _ models] := counts_two; rewrite /near_sauerhoff.
have -> : errors (@sauerhoff 2) g = model_count (@sauerhoff 2).
  apply: eq_card => x; rewrite !inE union.
  by case: existsP => [[[]] //|_]; case: (sauerhoff x).
by rewrite models.
Qed.

Example proposition_4_4_example (g : circuit (cell 2) bool_finType) :
  dDNNF g -> accepts g =1 @sauerhoff 2 -> (1 <= size_of g)%N.
Proof.
move=> is_dDNNF same; apply: (proposition_4_4 _ sauerhoff_bound_at_two is_dDNNF) => //.
rewrite /near_sauerhoff /errors /model_count eq_card0 // => x.
by rewrite !inE same eqxx.
Qed.

(** The premises hold together at n = 2 and k = 16, for the table of P_2 itself. *)
Example theorem_4_1_example :
  let s := size_of (table_circuit bool_finType ((ord0, ord0) : cell 2)) in
  (1 <= split_size s (s * (16 + 1) * (2 ^ 2 + 1 + 16)))%N.
Proof.
have is_P : is_P_n (@proportional [archiFieldType of rat] 2) by left.
have [P_is _ _] := P_n_support (isT : (0 < 2)%N) is_P.
apply: (theorem_4_1 _ is_P _ sauerhoff_bound_at_two (table_PC _ P_is)); [by []|by []|].
by rewrite tv_table subrr.
Qed.
