(** * The min-cut bound of docs/bounds.md

    An edge of a vtree is named by the node below it. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank SideRank Vtrees FrontierBound.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Section MinCut.

Variables (F : fieldType) (V D : finType) (w : nat -> F) (c : circuit V D) (t : vtree V).
Implicit Types (A : {set V}) (u v l r : vtree V) (cut : pred (vtree V)).

(** Some path goes down from [v] to a variable in [A], along no edge of the cut. *)
Fixpoint reaches cut A v : bool :=
  match v with
  | Leaf i => i \in A
  | Node l r => (~~ cut l && reaches cut A l) || (~~ cut r && reaches cut A r)
  end.

(** Once the edges of [cut] are gone, no path joins a variable in [A] to one outside it. Such a path
    would have a highest node. *)
Definition separates cut A : Prop :=
  {in subtrees t, forall v, ~~ (reaches cut A v && reaches cut (~: A) v)}.

(** The least of a vtree node's width and the product of its children's capacities. At a leaf, the
    least of its width and the number of values. *)
Fixpoint capacity (width : vtree V -> nat) v : nat :=
  minn (width v) (if v is Node l r then capacity width l * capacity width r else #|D|).

Notation d := (state_dimension w c).
Notation R := (R w c).

Hypothesis c_structured : structured t c.

Lemma dimension_le_capacity width v :
  {in subtrees t, forall u, d u <= width u} -> v \in subtrees t -> d v <= capacity width v.
Proof.
move=> wide; elim: v => [i|l IHl r IHr] in_t; rewrite /= leq_min wide ?leaf_dimension //=.
have [/IHl on_l /IHr on_r] := children_in_subtrees in_t.
by rewrite (leq_trans (dimension_le_children w c_structured in_t)) ?leq_mul.
Qed.

(** The product of the d_u over the cut's edges below [v]. *)
Let cost cut v : nat := \prod_(u <- behead (subtrees v) | cut u) d u.

Lemma R_across_edge cut A v :
  separates cut A -> v \in subtrees t ->
  (~~ reaches cut A v -> R A v <= cost cut v) ->
  (~~ reaches cut (~: A) v -> R (~: A) v <= cost cut v) ->
  ~~ (~~ cut v && reaches cut A v) -> R A v <= \prod_(u <- subtrees v | cut u) d u.
Proof.
move=> /[apply] + for_A for_B; have -> : subtrees v = v :: behead (subtrees v) by case: (v).
rewrite big_cons; case: (cut v) => /= [+ _|_ /for_A //].
rewrite negb_and => /orP [/for_A small|/for_B small].
- have [zero|nonzero] := posnP (d v); last by rewrite (leq_trans small) ?leq_pmull.
  by rewrite zero leqNgt side_rank_gt0 -/(d v) zero.
- by rewrite (leq_trans (side_rank_switch _ _)) ?leq_mul.
Qed.

Lemma separates_complement cut A : separates cut A -> separates cut (~: A).
Proof. by move=> apart v /apart; rewrite setCK andbC. Qed.

Lemma R_le_cost cut v A :
  separates cut A -> v \in subtrees t -> ~~ reaches cut A v -> R A v <= cost cut v.
Proof.
elim: v A => [i|l IHl r IHr] A apart in_t /=.
  by move=> outside; rewrite /cost big_nil R_other_side // /pure sub1set inE.
have [l_in_t r_in_t] := children_in_subtrees in_t; have apart' := separates_complement apart.
case/norP=> not_l not_r; apply: leq_trans (R_children w c_structured A in_t) _.
by rewrite /cost /= big_cat leq_mul //; apply: R_across_edge; auto.
Qed.

(** Any set of edges that separates A from B bounds the rank by the product of their capacities.
    The widths may be any upper bounds on the d_v, such as the sizes of the interfaces. *)
Theorem min_cut_bound (width : vtree V -> nat) cut A :
  {in subtrees t, forall v, d v <= width v} -> separates cut A ->
  sep (output w c) A <= \prod_(v <- behead (subtrees t) | cut v) capacity width v.
Proof.
move=> wide apart; apply: (@leq_trans (cost cut t)).
  have root := root_in_subtrees t; have /nandP [] := apart t root => free.
  - exact: leq_trans (sep_le_R w c_structured _) (R_le_cost apart root free).
  - rewrite -sep_complement; apply: leq_trans (sep_le_R w c_structured _) _.
    exact: R_le_cost (separates_complement apart) root free.
rewrite /cost big_seq_cond [X in _ <= X]big_seq_cond;
  apply: leq_prod => v /andP [/mem_behead in_t _].
exact: dimension_le_capacity.
Qed.

End MinCut.

(** Two equal bits are parted by cutting the edge above the second, which has 2 values. *)
Example min_cut_bound_example : sep (output unit_weights equal_bits) [set true] <= 2.
Proof.
pose cut (v : vtree _) := if v is Leaf false then true else false.
apply: leq_trans (min_cut_bound (cut := cut) equal_bits_structured (fun v _ => leqnn _) _) _.
  by move=> v; rewrite !inE => /or3P [] /eqP ->; rewrite /= !inE.
by rewrite /= !big_cons big_nil /= muln1 card_bool geq_minr.
Qed.
