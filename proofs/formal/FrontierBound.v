(** * The frontier bound

    Lemmas A.1 and A.2, Theorem 1 and Proposition 1 of "The Expressivity Boundary of Probabilistic
    Circuits". The paper's B is [~: A]. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank SideRank Vtrees.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Section Frontiers.

Variable V : finType.
Implicit Types (A : {set V}) (t u v l r : vtree V).

(** Every variable of the vtree node [v] is in [A]. *)
Definition pure A v : bool := variables v \subset A.

(** The vtree node [v] has a variable in [A], and one outside it. *)
Definition mixed A v : bool := ~~ pure A v && ~~ pure (~: A) v.

Definition children v : seq (vtree V) := if v is Node l r then [:: l; r] else [::].

(** The paper's C_A: the A-pure nodes of [t] whose parent is mixed. *)
Definition frontier A t : seq (vtree V) :=
  [seq u <- flatten [seq children v | v <- subtrees t & mixed A v] | pure A u].

Lemma leaf_not_mixed A i : ~~ mixed A (Leaf i).
Proof. by rewrite /mixed /pure /= !sub1set inE andbN. Qed.

Lemma below_not_mixed A t v : ~~ mixed A t -> v \in subtrees t -> ~~ mixed A v.
Proof.
rewrite !negb_and !negbK /pure => /orP [] inside /subtree_variables /subset_trans /(_ inside) -> //.
exact: orbT.
Qed.

Lemma frontier_not_mixed A t : ~~ mixed A t -> frontier A t = [::].
Proof.
move=> one_side; rewrite /frontier (@eq_in_filter _ (mixed A) pred0) ?filter_pred0 //.
by move=> v /(below_not_mixed one_side) /negbTE.
Qed.

(** What the subtree [v] adds to the product of [d] over the frontier. *)
Definition share (d : vtree V -> nat) A v : nat :=
  if pure A v then d v else \prod_(u <- frontier A v) d u.

Lemma share_mixed d A l r :
  mixed A (Node l r) -> share d A (Node l r) = share d A l * share d A r.
Proof.
move=> both; have own v :
  share d A v = (if pure A v then d v else 1) * \prod_(u <- frontier A v) d u.
  rewrite /share; case: ifP => [inside|_]; last by rewrite mul1n.
  by rewrite frontier_not_mixed ?big_nil ?muln1 // /mixed inside.
rewrite !own (negbTE (andP both).1) mul1n mulnACA /frontier !big_filter [subtrees _]/=.
rewrite [filter _ (_ :: _)]/= both filter_cat map_cons map_cat /= flatten_cat !big_cons big_cat /=.
by case: ifP; case: ifP; rewrite ?mul1n ?muln1 ?mulnA.
Qed.

End Frontiers.

Section FrontierBound.

Variables (F : fieldType) (V D : finType) (w : nat -> F) (c : circuit V D).
Implicit Types (A : {set V}) (u v l r : vtree V).

Notation d := (state_dimension w c).
Notation y := (output w c).

(** [R A v] is the paper's R_A(v), as [R_is_least] shows. *)
Definition R A v : nat := side_rank A (exported w c v).

(** R_A(v) is the least number of functions phi_i of the variables of v in A, such that each f in
    H_v is the sum of each phi_i times some function of the other variables of v. *)
Theorem R_is_least A v :
  let enough n :=
    exists2 phi : 'I_n -> assignment V D -> F,
      forall i, reads (variables v :&: A) (phi i)
      & forall f, in_span (exported w c v) f -> expands (variables v :\: A) phi f in
  enough (R A v) /\ forall n, enough n -> R A v <= n.
Proof.
split=> [|n [phi phi_reads spans]].
  have [phi phi_reads spans] := side_basis A (@exported_reads _ _ _ w c v).
  by exists phi => // f /expands_span; apply.
rewrite -[n]card_ord; apply: (side_rank_le (B := variables v :\: A) (phi := phi)) => [|i|k].
- by rewrite setDE subsetIr.
- exact: reads_subset (subsetIr _ _) (phi_reads i).
- exact/spans/span_member.
Qed.

Lemma R_pure A v : pure A v -> R A v = d v.
Proof.
by move=> inside; apply: side_rank_inside => k; apply/(reads_subset inside)/exported_reads.
Qed.

Lemma R_other_side A v : pure (~: A) v -> R A v <= 1.
Proof.
by move=> inside; apply: side_rank_outside => k; apply/(reads_subset inside)/exported_reads.
Qed.

Variable t : vtree V.
Hypothesis c_structured : structured t c.

Lemma R_children A l r : Node l r \in subtrees t -> R A (Node l r) <= R A l * R A r.
Proof.
move=> in_t; apply: leq_trans (side_rank_products _ _ _).
by apply: side_rank_span => k; apply: (exported_by_children _ c_structured).
Qed.

Lemma sep_le_R A : sep y A <= R A t.
Proof. exact/sep_le_side_rank/output_exported. Qed.

(** The paper's three cases. The first is an equality, and the third holds at every inner node.
    In the second, R_A(v) is 0 if H_v holds only the zero function. *)
Theorem lemma_A_1 A v :
  v \in subtrees t ->
  [/\ pure A v -> R A v = d v,
      pure (~: A) v -> 0 < d v -> R A v = 1
    & forall l r, v = Node l r -> R A v <= R A l * R A r].
Proof.
move=> in_t; split=> [|outside nonzero|l r v_is]; first exact: R_pure.
  by apply/eqP; rewrite eqn_leq R_other_side // side_rank_gt0.
by rewrite v_is R_children -?v_is.
Qed.

Lemma share_not_mixed A v :
  ~~ mixed A v -> R A v <= share d A v /\ (0 < R A v -> R A v = share d A v).
Proof.
move=> one_side; rewrite /share frontier_not_mixed // big_nil.
case: ifP => [/R_pure -> //|not_inside].
have small : R A v <= 1 by apply: R_other_side; rewrite /mixed not_inside negbK in one_side.
by split=> // nonzero; apply/eqP; rewrite eqn_leq small.
Qed.

Lemma R_le_share A v : v \in subtrees t -> R A v <= share d A v.
Proof.
elim: v => [i|l IHl r IHr] in_t; first exact: (share_not_mixed (leaf_not_mixed A i)).1.
have [both|/share_not_mixed [] //] := boolP (mixed A (Node l r)).
have [/IHl on_l /IHr on_r] := children_in_subtrees in_t.
by rewrite share_mixed // (leq_trans (R_children A in_t)) ?leq_mul.
Qed.

Lemma sep_le_frontier A : sep y A <= \prod_(v <- frontier A t) d v.
Proof.
have := leq_trans (sep_le_R A) (R_le_share A (root_in_subtrees t)).
rewrite /share; case: ifP => // inside _; rewrite frontier_not_mixed ?big_nil /mixed ?inside //.
by rewrite -sep_complement (leq_trans (sep_le_R _)) // R_other_side ?setCK.
Qed.

(** The rank across any cut is at most the product of the d_v over either side's frontier. *)
Theorem lemma_A_2 A :
  sep y A <= minn (\prod_(v <- frontier A t) d v) (\prod_(u <- frontier (~: A) t) d u).
Proof. by rewrite leq_min sep_le_frontier -sep_complement sep_le_frontier. Qed.

(** If no d_v is above [width], then no cut of the T variables has a rank above width^(T/2), with
    the exponent rounded down. *)
Theorem theorem_1 (width : nat) A :
  0 < width -> {in subtrees t, forall v, d v <= width} -> sep y A <= width ^ #|V|./2.
Proof.
move=> positive narrow; have [distinct _ _ _] := c_structured.
have by_leaves B v : v \in subtrees t -> R B v <= width ^ #|variables v :&: B|.
  elim: v => [i|l IHl r IHr] in_t /=.
    have [in_B|not_in_B] := boolP (i \in B).
      by rewrite R_pure ?(setIidPl _) /pure ?sub1set // cards1 narrow.
    by rewrite (leq_trans (R_other_side _)) ?expn_gt0 ?positive // /pure sub1set inE.
  have [/IHl on_l /IHr on_r] := children_in_subtrees in_t.
  have /and3P [apart _ _] := subtree_distinct in_t distinct.
  rewrite setIUl cardsU setIACA (disjoint_setI0 apart) set0I cards0 subn0 expnD.
  by rewrite (leq_trans (R_children B in_t)) ?leq_mul.
wlog smaller : A / #|A| <= #|~: A|.
  move=> by_symmetry; have /orP [/by_symmetry //|larger] := leq_total #|A| #|~: A|.
  by rewrite -sep_complement by_symmetry ?setCK.
apply: leq_trans (sep_le_R A) (leq_trans (by_leaves A t (root_in_subtrees t)) _).
rewrite leq_pexp2l // (leq_trans (subset_leq_card (subsetIr _ A))) //.
by rewrite -[#|A|]doubleK half_leq // -addnn -(cardsC A) leq_add2l.
Qed.

(** Condition 2 of Proposition 1: [v] is mixed, and R_A(v) is below the product of its
    children's. *)
Definition lacks_growth A v : bool :=
  if v is Node l r then mixed A v && (R A v < R A l * R A r) else false.

Lemma R_lt_share A v :
  v \in subtrees t -> 0 < R A v -> (R A v < share d A v) = has (lacks_growth A) (subtrees v).
Proof.
have one_side u : ~~ mixed A u -> 0 < R A u ->
    (R A u < share d A u) = has (lacks_growth A) (subtrees u).
  move=> not_mixed /(share_not_mixed not_mixed).2 <-; rewrite ltnn; apply/esym/hasPn.
  by case=> // l r /(below_not_mixed not_mixed) /negbTE /= ->.
elim: v => [i|l IHl r IHr] in_t; first exact/one_side/leaf_not_mixed.
have [both nonzero|/one_side //] := boolP (mixed A (Node l r)).
have [l_in_t r_in_t] := children_in_subtrees in_t.
have grown := R_children A in_t.
have := leq_trans nonzero grown; rewrite muln_gt0 => /andP [l_nonzero r_nonzero].
rewrite /= has_cat both -IHl // -IHr // share_mixed //=.
have shares := leqif_mul (leqif_geq (R_le_share A l_in_t)) (leqif_geq (R_le_share A r_in_t)).
rewrite (ltn_leqif (leqif_trans (leqif_geq grown) shares)) muln_eq0 !eqn0Ngt.
rewrite (leq_trans l_nonzero (R_le_share A _)) // (leq_trans r_nonzero (R_le_share A _)) //=.
by rewrite !negb_and -!ltnNge.
Qed.

(** For an output other than zero, and a cut with a variable on each side, the rank is below the
    frontier product just if one of the paper's three conditions holds. The first never does. *)
Theorem proposition_1 A :
  mixed A t -> (exists x, y x != 0%R) ->
  let condition_1 := has (fun v => R A v < d v) (frontier A t) in
  let condition_2 := has (lacks_growth A) (subtrees t) in
  let condition_3 := sep y A < R A t in
  (sep y A < \prod_(v <- frontier A t) d v) = [|| condition_1, condition_2 | condition_3]
  /\ ~~ condition_1.
Proof.
move=> /andP [/negbTE not_inside _] /(sep_gt0 _ A) nonzero /=.
have /negbTE -> : ~~ has (fun v => R A v < d v) (frontier A t).
  by apply/hasPn => v; rewrite mem_filter => /andP [/R_pure -> _]; rewrite ltnn.
rewrite -R_lt_share ?root_in_subtrees ?(leq_trans nonzero (sep_le_R A)) //.
have := leqif_trans (leqif_geq (sep_le_R A)) (leqif_geq (R_le_share A (root_in_subtrees t))).
by rewrite /share not_inside => /ltn_leqif ->; rewrite negb_and -!ltnNge orbC.
Qed.

End FrontierBound.

(** ** Examples: two equal bits, with the first as side A *)

Section Examples.

Let A := [set true].
Let d := state_dimension unit_weights equal_bits.
Let R := R unit_weights equal_bits A.

Lemma two_bits_sides :
  (pure A (Leaf true) = true) * (pure A (Leaf false) = false) * (mixed A two_bits = true).
Proof. by rewrite /mixed /pure /= !subUset !sub1set !inE. Qed.

Lemma two_bits_frontier : frontier A two_bits = [:: Leaf true].
Proof.
by rewrite /frontier /= -/two_bits two_bits_sides !(negbTE (leaf_not_mixed _ _)) /= !two_bits_sides.
Qed.

Example R_is_least_example :
  exists phi : 'I_(R two_bits) -> _,
    expands (variables two_bits :\: A) phi (output unit_weights equal_bits).
Proof.
have [[phi _ spans] _] := R_is_least unit_weights equal_bits A two_bits.
by exists phi; apply/spans/output_exported/equal_bits_structured.
Qed.

Example lemma_A_1_example : R two_bits <= R (Leaf true) * R (Leaf false).
Proof.
by have [_ _] := lemma_A_1 unit_weights equal_bits_structured A (root_in_subtrees _); apply.
Qed.

(** The bound is met: the rank is 2, and so the first bit must export 2 dimensions. *)
Example lemma_A_2_example : d (Leaf true) = 2.
Proof.
have := lemma_A_2 unit_weights equal_bits_structured A.
rewrite leq_min two_bits_frontier big_seq1 => /andP [bound _].
by apply/eqP; rewrite eqn_leq equal_bits_dimension (leq_trans equal_bits_rank).
Qed.

Example theorem_1_example : sep (output unit_weights equal_bits) A <= 4.
Proof.
have := @theorem_1 _ _ _ unit_weights _ _ equal_bits_structured 4 A; rewrite card_bool; apply=> //.
move=> v /[dup] in_t; rewrite !inE => /or3P [] /eqP v_is; rewrite v_is in in_t *.
- apply: leq_trans (dimension_le_children _ equal_bits_structured in_t) _.
  exact: (leq_mul (equal_bits_dimension _) (equal_bits_dimension _)).
- exact: leq_trans (equal_bits_dimension _) _.
- exact: leq_trans (equal_bits_dimension _) _.
Qed.

(** As the bound is met, the root's rank is the full product of its children's. *)
Example proposition_1_example : ~~ has (lacks_growth unit_weights equal_bits A) (subtrees two_bits).
Proof.
have [||+ _] := @proposition_1 _ _ _ unit_weights _ _ equal_bits_structured A.
- by rewrite two_bits_sides.
- exact/(sep_gt0 _ A)/ltnW/equal_bits_rank.
- rewrite two_bits_frontier big_seq1 -/d lemma_A_2_example ltnNge equal_bits_rank.
  by move/esym/norP => [_ /norP []].
Qed.

End Examples.

(** Smoothness is needed. The sum of two bits has no product, and one node at each leaf, so the
    frontier product would be 1. Its rank is 2, and so R_A is at least 2 at the root. *)
Theorem lemma_A_1_smoothness_counterexample :
  let c := Plus (Indicator true true) (Indicator false true) in
  [/\ decomposable c, forall i, size (nodes_at c (Leaf i)) = 1
    & sep (output unit_weights c) [set true] = 2].
Proof.
split=> [//|i|].
  have two_scopes : ([set true] :|: [set false] == [set i]) = false.
    by apply/eqP => /setP/(_ (~~ i)); rewrite !inE; case: i.
  rewrite /nodes_at undup_id; first by rewrite /= two_scopes !(inj_eq set1_inj); case: (i).
  by rewrite /= !inE !negb_or andbT -andbA; apply/and3P; split; apply/eqP.
apply/eqP; rewrite eqn_leq (eq_sep _ (g := sum_of_two_bits)) => [|x]; last by rewrite /= !eqb_id.
rewrite rank_of_sum_of_products_example -card_bool.
rewrite -(@rank_of_identity [fieldType of rat] _ (fun a b : bool => (a == b)%:R%R)) //.
apply: leq_trans (sep_ge_subtable _ (fun a => [ffun=> a]) (fun b => [ffun=> b]) _).
apply: rank_of_span => a; exists (fun a' => if a then (~~ a')%:R else if a' then 1 else - 2%:R)%R.
by move=> b; rewrite big_bool /sum_of_two_bits !ffunE !inE /= ?ffunE; case: a; case: b; apply/eqP.
Qed.
