(** * The rank across a vtree node

    Lemma A.3 and Corollary A.3.1 of "The Expressivity Boundary of Probabilistic Circuits", and the
    lower bound on a circuit's size that they give. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank SideRank Vtrees FrontierBound.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.

Section TransferRank.

Variables (F : fieldType) (V D : finType) (w : nat -> F) (c : circuit V D).
Implicit Types u v l r : vtree V.

Notation d := (state_dimension w c).
Notation y := (output w c).
Notation function := (assignment V D -> F).

(** [phi] is a basis of H_v: d_v functions in it that are linearly independent. *)
Definition state_basis v (phi : 'I_(d v) -> function) : Prop :=
  (forall i, in_span (exported w c v) (phi i)) /\ rank_of phi = d v.

(** The output is the sum of each [phi i] times [alpha i], which reads no variable of [v]. *)
Definition transfer v (phi alpha : 'I_(d v) -> function) : Prop :=
  (forall i, reads (~: variables v) (alpha i)) /\ forall x, y x = (\sum_i phi i x * alpha i x)%R.

Lemma some_state_basis v : exists phi, @state_basis v phi.
Proof.
have [phi [spans inside]] := span_basis (exported w c v); exists phi; split=> //.
by apply/eqP; rewrite eqn_leq !rank_of_span.
Qed.

Variable t : vtree V.
Hypothesis c_structured : structured t c.

Lemma output_expands v (I : finType) (phi : I -> function) :
  v \in subtrees t -> (forall k, in_span phi (exported w c v k)) -> expands (~: variables v) phi y.
Proof.
move=> v_in_t spans; have [distinct _ _ _] := c_structured.
suff above u : u \in subtrees t -> v \in subtrees u ->
    forall k, expands (~: variables v) phi (exported w c u k).
  exact: expands_span (output_exported w c_structured) (above t (root_in_subtrees t) v_in_t).
elim: u => [i|l IHl r IHr] in_t; first by move=> /[1!inE] /eqP <- k; apply: span_expands.
rewrite in_subtrees => /predU1P [<- k|below k]; first exact: span_expands.
have [/IHl on_l /IHr on_r] := children_in_subtrees in_t.
have /and3P [apart _ _] := subtree_distinct in_t distinct.
have elsewhere a b j : v \in subtrees a -> [disjoint variables b & variables a] ->
    reads (~: variables v) (exported w c b j).
  move=> /subtree_variables inside /(disjointWr inside); rewrite disjoints_subset => outside.
  exact/(reads_subset outside)/exported_reads.
apply: expands_span (exported_by_children w c_structured k in_t) _ => -[i j] /=.
case/orP: below => below.
- by apply: expands_mul (on_l below i) (elsewhere l r j below _) _; rewrite // disjoint_sym.
- by apply: expands_mul (on_r below j) (elsewhere r l i below apart) _ => x; rewrite mulrC.
Qed.

(** For any basis of H_v, the output can be written with a transfer alpha. The rank across v is
    then r_v, the dimension of the span of the alpha_i, and that is at most d_v. *)
Theorem lemma_A_3 v phi :
  v \in subtrees t -> @state_basis v phi ->
  (exists alpha, transfer phi alpha) /\
  forall alpha, transfer phi alpha -> sep y (variables v) = rank_of alpha /\ rank_of alpha <= d v.
Proof.
move=> in_t [inside independent]; split=> [|alpha [alpha_reads y_is]].
  have [|alpha] := @output_expands v _ phi in_t; last by exists alpha.
  by apply: span_of_equal_rank; rewrite ?independent.
split; last by rewrite (leq_trans (rank_of_le_rows _)) ?card_ord.
apply: sep_of_independent y_is; rewrite ?card_ord // => i.
by apply: reads_span (inside i) _; apply: exported_reads.
Qed.

(** The rank across v is d_v just if the transfer has full rank. *)
Theorem corollary_A_3_1 v phi alpha :
  v \in subtrees t -> @state_basis v phi -> transfer phi alpha ->
  (rank_of alpha = d v <-> sep y (variables v) = d v).
Proof. by move=> in_t /(lemma_A_3 in_t) [_ ranks] /ranks [-> _]. Qed.

(** The rank across v is at most d_v. That is at most the number of the circuit's nodes that read
    just the variables of v, and so at most its size. *)
Theorem rank_bounds_size v :
  v \in subtrees t ->
  [/\ sep y (variables v) <= d v, d v <= size (nodes_at c v) & size (nodes_at c v) <= size_of c].
Proof.
move=> in_t; split; [|exact: dimension_le_nodes | exact: nodes_at_le_size].
by have [phi /(lemma_A_3 in_t) [[alpha +] ranks]] := some_state_basis v => /ranks [->].
Qed.

End TransferRank.

(** ** Examples: two equal bits, across the first *)

Section Examples.

Let d := state_dimension unit_weights equal_bits (Leaf true).

Lemma first_bit_in_vtree : Leaf true \in subtrees two_bits.
Proof. by rewrite !inE eqxx orbT. Qed.

Example lemma_A_3_example :
  exists phi alpha : 'I_d -> _, [/\ state_basis phi, transfer phi alpha & rank_of alpha = 2].
Proof.
have [phi basis] := some_state_basis unit_weights equal_bits (Leaf true).
have [[alpha found] /(_ alpha found) [rank_is]] :=
  lemma_A_3 equal_bits_structured first_bit_in_vtree basis.
move/leq_trans/(_ (equal_bits_dimension _)) => small; exists phi, alpha; split=> //.
by apply/eqP; rewrite eqn_leq small -rank_is equal_bits_rank.
Qed.

Example corollary_A_3_1_example : sep (output unit_weights equal_bits) [set true] = d.
Proof.
have [phi [alpha [basis found full]]] := lemma_A_3_example.
apply/(corollary_A_3_1 equal_bits_structured first_bit_in_vtree basis found).
by rewrite full lemma_A_2_example.
Qed.

Example rank_bounds_size_example : 2 <= size (nodes_at equal_bits (Leaf true)).
Proof.
have [by_d by_nodes _] := rank_bounds_size unit_weights equal_bits_structured first_bit_in_vtree.
exact: leq_trans equal_bits_rank (leq_trans by_d by_nodes).
Qed.

End Examples.
