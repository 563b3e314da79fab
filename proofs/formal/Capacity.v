(** * Every vtree can reach the bound of Theorem 1

    Sections 5 and 6 of "The Expressivity Boundary of Probabilistic Circuits" draw on this. The
    circuit pairs the leaves from the bottom up, and is 1 where each pair holds equal symbols. A
    subtree with an odd number of leaves hands the symbol of its unpaired leaf to its parent. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank Vtrees FrontierBound CopyRanks.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.

Section Capacity.

Variables (F : fieldType) (w : nat -> F) (V : finType) (k : nat).
Let symbol : finType := [finType of 'I_k.+1].
Implicit Types (t v l r : vtree V) (j : symbol) (x : assignment V symbol).

Fixpoint leaf_count v : nat := if v is Node l r then leaf_count l + leaf_count r else 1.

Definition sum_over_symbols (term : symbol -> circuit V symbol) : circuit V symbol :=
  foldr (fun j => Plus (term j)) (term ord0) [seq lift ord0 j | j <- index_enum [finType of 'I_k]].

(** It is 1 if the pairs below [v] agree, and the unpaired leaf, if there is one, holds [j]. *)
Fixpoint copier v j : circuit V symbol :=
  match v with
  | Leaf i => Indicator i j
  | Node l r =>
      let both j := Times (copier l j) (copier r j) in
      if odd (leaf_count l) && odd (leaf_count r) then sum_over_symbols both else both j
  end.

Lemma output_sum term x : output w (sum_over_symbols term) x = (\sum_j output w (term j) x)%R.
Proof.
rewrite big_ord_recl /sum_over_symbols; elim: (index_enum _) => [|j more IH] /=.
  by rewrite big_nil addr0.
by rewrite big_cons IH addrCA.
Qed.

Lemma copier_built v j : built_on v (copier v j).
Proof.
elim: v j => [i|l IHl r IHr] j /=; first by constructor.
by case: ifP => _; [rewrite /sum_over_symbols; elim: (map _ _) => * /=|]; do ?constructor.
Qed.

Lemma leaf_count_variables v : distinct_leaves v -> leaf_count v = #|variables v|.
Proof.
elim: v => [i _|l IHl r IHr /and3P [apart /IHl + /IHr]] /=; first by rewrite cards1.
by move=> -> ->; rewrite cardsU (disjoint_setI0 apart) cards0 subn0.
Qed.

(** ** Its width *)

Let channel v j := output w (if v is Node l r then Times (copier l j) (copier r j) else copier v j).

Lemma copier_nodes t j n :
  n \in nodes (copier t j) ->
  exists2 v, v \in subtrees t & scope n = variables v /\ in_span (channel v) (output w n).
Proof.
elim: t j => [i|l IHl r IHr] j.
  by move=> /[1!inE] /eqP ->; exists (Leaf i); [apply: mem_head | split=> //; apply: span_member].
pose both j := Times (copier l j) (copier r j); set goal := exists2 v, _ & _.
pose at_root c := scope c = variables (Node l r) /\ in_span (channel (Node l r)) (output w c).
have root : at_root n -> goal by exists (Node l r); first exact: root_in_subtrees.
have product i : at_root (both i) /\ (n \in nodes (both i) -> goal).
  have own : at_root (both i).
    by split; [rewrite /= !(built_scope (copier_built _ _)) | apply: (span_member (i := i))].
  split=> //; rewrite /= in_cons mem_cat => /predU1P [n_is|]; first by apply: root; rewrite n_is.
  by case/orP=> [/IHl|/IHr] [v below]; exists v; rewrite // in_subtrees below !orbT.
rewrite [copier _ _]/=; case: ifP => _; last exact: (product j).2.
rewrite /sum_over_symbols; move: (map _ _) => symbols; set c := foldr _ _ _.
suff [] : at_root c /\ (n \in nodes c -> goal) by [].
elim: symbols @c => [|i more [[scope_is spanned] IH]]; first exact: product.
have [[scope_i spanned_i] in_product] := product i.
move=> c; have own : at_root c.
  by split; [rewrite -[RHS]setUid; congr (_ :|: _) | apply: span_add spanned_i spanned].
split=> //; rewrite -[nodes c]/(c :: nodes (both i) ++ _) in_cons mem_cat.
by case/predU1P=> [n_is|/orP [] //]; apply: root; rewrite n_is.
Qed.

Lemma copier_width t j v :
  distinct_leaves t -> v \in subtrees t -> state_dimension w (copier t j) v <= k.+1.
Proof.
move=> distinct in_t; rewrite -[X in _ <= X]card_ord (leq_trans _ (rank_of_le_rows (channel v))) //.
apply: rank_of_span => i; have := mem_nth Zero (ltn_ord i).
rewrite in_interface => /and3P [_ /eqP at_v /copier_nodes [u u_in_t [at_u spanned]]].
have u_is := variables_inj distinct u_in_t in_t (etrans (esym at_u) at_v).
by rewrite u_is in spanned.
Qed.

(** ** Its rank *)

(** [A] has one leaf of each pair below [v], and the unpaired leaf if [to_A]. The row [row j m]
    spells the message [m] on the pairs, and [j] on the unpaired leaf. *)
Lemma copier_messages v (to_A : bool) :
  distinct_leaves v ->
  exists (A : {set V}) (M : finType) (row : symbol -> M -> assignment V symbol),
    #|M| = k.+1 ^ (leaf_count v)./2 /\
    forall jA jB m m' j x, {in variables v, x =1 splice A (row jA m) (row jB m')} ->
      output w (copier v j) x
      = ((m == m') && (odd (leaf_count v) ==> ((if to_A then jA else jB) == j)))%:R%R.
Proof.
elim: v to_A => [i to_A _|l IHl r IHr to_A /and3P [apart /IHl {}IHl /IHr {}IHr]].
  exists [set _ | to_A], [finType of unit], (fun j _ => [ffun=> j]); rewrite card_unit.
  by split=> // jA jB m m' j x /= ->; rewrite ?ffunE inE.
have on_halves (Al Ar : {set V}) (al ar bl br : assignment V symbol) x :
    {in variables l :|: variables r, x =1
       splice [set i | if i \in variables l then i \in Al else i \in Ar]
              (splice (variables l) al ar) (splice (variables l) bl br)} ->
    {in variables l, x =1 splice Al al bl} /\ {in variables r, x =1 splice Ar ar br}.
  move=> x_is; split=> i own; rewrite x_is ?ffunE inE ?own ?orbT //.
  by rewrite (disjointFl apart own).
rewrite [leaf_count _]/= halfD oddD expnD; case both_odd: (odd _ && odd _).
- have [Al [Ml [row_l [size_l on_l]]]] := IHl true.
  have [Ar [Mr [row_r [size_r on_r]]]] := IHr false.
  eexists; exists [finType of symbol * (Ml * Mr)].
  exists (fun _ m => splice (variables l) (row_l m.1 m.2.1) (row_r m.1 m.2.2)); split.
    by rewrite !card_prod card_ord size_l size_r expnD.
  move=> jA jB [i [ml mr]] [i' [ml' mr']] j x /(on_halves Al Ar) [/on_l left_is /on_r right_is].
  rewrite /= both_odd output_sum; case/andP: both_odd left_is right_is => -> -> /= left_is right_is.
  under eq_bigr do rewrite /= left_is right_is andbC -mulnb natrM -mulrA.
  by rewrite sum_of_one -natrM mulnb !xpair_eqE andbT (eq_sym i') andbA andbC.
- have [Al [Ml [row_l [size_l on_l]]]] := IHl to_A.
  have [Ar [Mr [row_r [size_r on_r]]]] := IHr to_A.
  eexists; exists [finType of Ml * Mr].
  exists (fun j m => splice (variables l) (row_l j m.1) (row_r j m.2)); split.
    by rewrite card_prod size_l size_r expnD mul1n.
  move=> jA jB [ml mr] [ml' mr'] j x /(on_halves Al Ar) [/on_l left_is /on_r right_is].
  rewrite /= both_odd /= left_is right_is -natrM mulnb xpair_eqE andbACA.
  by case: (odd _) (odd _) both_odd => [] [] //= _; rewrite ?andbT.
Qed.

(** With d = k + 1 symbols, every vtree on T variables carries a circuit in which no d_v is above
    d, and which has rank d^(T/2) across some cut, with the exponent rounded down. *)
Theorem capacity_of_every_vtree t :
  distinct_leaves t -> variables t = setT ->
  exists c : circuit V symbol,
    [/\ structured t c, {in subtrees t, forall v, state_dimension w c v <= k.+1}
      & exists A, sep (output w c) A = k.+1 ^ #|V|./2].
Proof.
move=> distinct all_variables; have c_structured := built_structured distinct (copier_built t ord0).
have narrow v := @copier_width t ord0 v distinct.
exists (copier t ord0); split=> //.
have [A [M [row [size_is messages]]]] := copier_messages true distinct; exists A.
apply/eqP; rewrite eqn_leq (theorem_1 c_structured) //= -cardsT -all_variables.
rewrite -leaf_count_variables // -size_is; apply: (sep_ge_diagonal (a := row ord0) (oner_neq0 _)).
by move=> m m'; rewrite mul1r (messages ord0 ord0 m m') // eqxx implybT andbT.
Qed.

End Capacity.

Example capacity_of_every_vtree_example :
  exists (c : circuit _ [finType of 'I_3]) A,
    structured standard_layout c /\ sep (output unit_weights c) A = 81.
Proof.
have [distinct all_tokens] := standard_layout_is_vtree.
have [c [c_structured _ [A]]] := capacity_of_every_vtree unit_weights 2 distinct all_tokens.
by rewrite !card_prod card_bool card_ord; exists c, A.
Qed.
