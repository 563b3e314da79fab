(** * How many functions of x_A a whole space of functions needs

    Appendix A.1 of "The Expressivity Boundary of Probabilistic Circuits" calls this number R_A(v)
    for the space H_v. Here it is defined for the span of any functions [H k]. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Section SideRank.

Variables (F : fieldType) (V D : finType).
Notation function := (assignment V D -> F).
Implicit Types (A B U : {set V}) (x y : assignment V D) (f : function) (I J K : finType).

(** [f] is the sum of each [phi i] times a function of the variables [B]. *)
Definition expands B I (phi : I -> function) f : Prop :=
  exists2 alpha : I -> function,
    forall i, reads B (alpha i) & forall x, f x = \sum_i phi i x * alpha i x.

(** The dimension of the span of all functions of x_A that come from fixing x_B in some [H k]. *)
Definition side_rank A K (H : K -> function) : nat :=
  rank_of (fun (p : K * assignment V D) x => H p.1 (splice A x p.2)).

Lemma expands_span B I K (phi : I -> function) (H : K -> function) f :
  in_span H f -> (forall k, expands B phi (H k)) -> expands B phi f.
Proof.
move=> [c f_is] /fin_all_exists2 [alpha only H_is].
exists (fun i x => \sum_k c k * alpha k i x) => [i|x].
  by apply: (reads_span (phi := alpha^~ i)) => //; exists c.
under eq_bigr do rewrite mulr_sumr.
rewrite f_is exchange_big; apply: eq_bigr => k _ /=.
by rewrite H_is mulr_sumr; apply: eq_bigr => i _; rewrite mulrCA.
Qed.

Lemma expands_mul B I (phi : I -> function) f g h :
  expands B phi f -> reads B g -> (forall x, h x = f x * g x) -> expands B phi h.
Proof.
move=> [alpha only f_is] g_reads h_is; exists (fun i x => alpha i x * g x) => [i|x].
  exact: reads_mul.
by rewrite h_is f_is mulr_suml; apply: eq_bigr => i _; rewrite mulrA.
Qed.

Lemma span_expands B I (phi : I -> function) f : in_span phi f -> expands B phi f.
Proof.
by move=> [c f_is]; exists (fun i _ => c i) => // x; rewrite f_is; apply: eq_bigr => i _;
  rewrite mulrC.
Qed.

Lemma side_rank_le A B I K (phi : I -> function) (H : K -> function) :
  B \subset ~: A -> (forall i, reads A (phi i)) -> (forall k, expands B phi (H k)) ->
  (side_rank A H <= #|I|)%N.
Proof.
move=> outside phi_reads /fin_all_exists2 [alpha only H_is].
apply: (rank_of_terms (g := fun i p => alpha p.1 i p.2) (h := phi)) => p x.
rewrite H_is; apply: eq_bigr => i _; rewrite mulrC (reads_left _ _ (phi_reads i)) reads_right //.
exact: reads_subset outside _.
Qed.

Lemma side_basis A U K (H : K -> function) :
  (forall k, reads U (H k)) ->
  exists2 phi : 'I_(side_rank A H) -> function,
    forall i, reads (U :&: A) (phi i) & forall k, expands (U :\: A) phi (H k).
Proof.
move=> H_reads.
have [phi [/fin_all_exists [c H_is] from_H]] :=
  span_basis (fun (p : K * assignment V D) x => H p.1 (splice A x p.2)).
exists phi => [i|k].
  apply: reads_span (from_H i) _ => p x y same; apply: H_reads => j own; rewrite !ffunE.
  by case: ifP => // in_A; rewrite same // inE own.
have [x0 _|none] := pickP (@predT (assignment V D)); last by exists phi => [i x|x]; have := none x.
exists (fun i y => c (k, splice (U :\: A) y x0) i) => [i x y same|x].
  by congr (c (k, _) i); apply/ffunP => j; rewrite !ffunE; case: ifP => // /same.
under eq_bigr do rewrite mulrC.
by rewrite -H_is; apply: H_reads => j own; rewrite !ffunE inE own; case: (j \in A).
Qed.

Lemma side_rank_span A J K (G : J -> function) (H : K -> function) :
  (forall k, in_span G (H k)) -> (side_rank A H <= side_rank A G)%N.
Proof.
move=> inside; apply: rank_of_span => -[k y]; have [c H_is] := inside k.
apply: (span_trans (g := fun j x => G j (splice A x y))); first by exists c.
by move=> j; apply: (span_member (i := (j, y))).
Qed.

Lemma sep_le_side_rank A K (H : K -> function) f : in_span H f -> (sep f A <= side_rank A H)%N.
Proof.
move=> inside; apply: leq_trans (side_rank_span A (H := fun _ : unit => f) (fun=> inside)).
by rewrite sep_splice -rank_of_transpose; apply: (rank_of_subtable (p := pair tt) (q := id)).
Qed.

Lemma side_rank_products A J K (G : J -> function) (H : K -> function) :
  (side_rank A (fun p x => G p.1 x * H p.2 x)%R <= side_rank A G * side_rank A H)%N.
Proof.
apply: leq_trans (rank_of_products _ _).
exact: (rank_of_subtable (p := fun p => ((p.1.1, p.2), (p.1.2, p.2))) (q := id)).
Qed.

Lemma side_rank_gt0 A K (H : K -> function) : (0 < side_rank A H)%N = (0 < rank_of H)%N.
Proof.
apply/rank_of_gt0/rank_of_gt0 => [[[k y] [x]]|[k [x]]]; first by exists k, (splice A x y).
by exists (k, x), x; rewrite splice_same.
Qed.

Lemma side_rank_inside A K (H : K -> function) :
  (forall k, reads A (H k)) -> side_rank A H = rank_of H.
Proof.
move=> H_reads; apply/eqP; rewrite eqn_leq; apply/andP; split.
  by apply: (rank_of_subtable (p := fst) (q := id)) => p x; rewrite reads_left.
have [->|/rank_of_gt0 [_ [y _]]] := posnP (rank_of H); first by [].
by apply: (rank_of_subtable (p := fun k => (k, y)) (q := id)) => k x; rewrite reads_left.
Qed.

Lemma side_rank_outside A K (H : K -> function) :
  (forall k, reads (~: A) (H k)) -> (side_rank A H <= 1)%N.
Proof.
move=> H_reads; rewrite -card_unit; apply: (side_rank_le (phi := fun _ _ => 1) (subxx _)) => // k.
by exists (fun=> H k) => // x; rewrite sumr_const card_unit mul1r.
Qed.

(** Side A can do with side B's functions, once for each dimension of the space. *)
Lemma side_rank_switch A K (H : K -> function) :
  (side_rank A H <= rank_of H * side_rank (~: A) H)%N.
Proof.
have [G [spans from_H]] := span_basis H.
apply: leq_trans (side_rank_span A spans) _.
apply: leq_trans (leq_mul (leqnn _) (side_rank_span (~: A) from_H)).
have [|psi psi_reads /fin_all_exists2 [alpha alpha_reads G_is]] := @side_basis (~: A) setT _ G.
  by move=> k x y same; congr (G k); apply/ffunP => i; rewrite same ?inE.
rewrite setTI setTD setCK in psi_reads alpha_reads.
rewrite -[X in (_ <= X * _)%N]card_ord -[X in (_ <= _ * X)%N]card_ord -card_prod.
apply: (side_rank_le (phi := fun p => alpha p.1 p.2) (subxx _)) => // k.
exists (fun p x => (k == p.1)%:R * psi p.2 x) => [p|x]; first exact: reads_mul.
under eq_bigr do rewrite mulrC.
by rewrite (sum_of_block k (psi^~ x)) G_is.
Qed.

(** In a sum of products whose first factors are independent, the second ones give the rank. *)
Lemma sep_of_independent A I (phi alpha : I -> function) f :
  (forall i, reads A (phi i)) -> (forall i, reads (~: A) (alpha i)) -> rank_of phi = #|I| ->
  (forall x, f x = \sum_i phi i x * alpha i x) -> sep f A = rank_of alpha.
Proof.
move=> phi_reads alpha_reads independent f_is.
have full : row_full (matrix_of phi)^T by rewrite /row_full mxrank_tr; apply/eqP.
rewrite sep_splice /rank_of -(eqmxMfull (matrix_of alpha) full); congr (\rank _).
apply/matrixP => x y; rewrite !mxE f_is sum_by_number; apply: eq_bigr => i _.
by rewrite !mxE (reads_left _ _ (phi_reads _)) reads_right.
Qed.

End SideRank.
