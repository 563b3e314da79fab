(** * Vtrees, structured circuits, and what each vtree node exports

    These are Definition 1 and Appendix A.1 of "The Expressivity Boundary of Probabilistic
    Circuits". Weights may have any sign, and need not be normalised. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Section Vtrees.

Variable V : finType.

(** A binary tree with a variable at each leaf. A node is given as the subtree below it. *)
Inductive vtree : Type := Leaf (variable : V) | Node (l r : vtree).

Implicit Types t u v l r : vtree.

Definition vtree_eq_dec : comparable vtree.
Proof. by move=> u v; rewrite /decidable; decide equality; apply: eq_comparable. Qed.

Canonical vtree_eqType := EqType vtree (comparableMixin vtree_eq_dec).

(** The paper's U_v: the variables at the leaves below [v]. *)
Fixpoint variables v : {set V} :=
  match v with Leaf i => [set i] | Node l r => variables l :|: variables r end.

(** The nodes of [t], each given as the subtree below it. *)
Fixpoint subtrees t : seq vtree := t :: if t is Node l r then subtrees l ++ subtrees r else [::].

(** No variable is at two leaves. *)
Fixpoint distinct_leaves t : bool :=
  if t is Node l r
  then [&& [disjoint variables l & variables r], distinct_leaves l & distinct_leaves r]
  else true.

Fixpoint leaves t : seq V := match t with Leaf i => [:: i] | Node l r => leaves l ++ leaves r end.

Lemma in_variables t i : (i \in variables t) = (i \in leaves t).
Proof. by elim: t => [j|l IHl r IHr]; rewrite !inE ?mem_cat ?IHl ?IHr. Qed.

Lemma uniq_leaves t : uniq (leaves t) -> distinct_leaves t.
Proof.
elim: t => //= l IHl r IHr; rewrite cat_uniq => /and3P [/IHl -> /hasPn apart /IHr ->].
rewrite !andbT disjoint_sym disjoints_subset; apply/subsetP => i.
by rewrite inE !in_variables; apply: apart.
Qed.

Lemma root_in_subtrees t : t \in subtrees t.
Proof. by case: t => *; apply: mem_head. Qed.

Lemma in_subtrees v l r :
  (v \in subtrees (Node l r)) = [|| v == Node l r, v \in subtrees l | v \in subtrees r].
Proof. by rewrite /= in_cons mem_cat. Qed.

Lemma subtrees_trans u v t : u \in subtrees v -> v \in subtrees t -> u \in subtrees t.
Proof.
move=> in_v; elim: t => [i|l IHl r IHr]; first by move=> /[1!inE] /eqP <-.
by rewrite in_subtrees => /or3P [/eqP <- //|/IHl|/IHr]; rewrite in_subtrees => ->; rewrite !orbT.
Qed.

Lemma children_in_subtrees l r t : Node l r \in subtrees t -> l \in subtrees t /\ r \in subtrees t.
Proof.
by move=> in_t; split; apply: subtrees_trans in_t; rewrite in_subtrees root_in_subtrees !orbT.
Qed.

Lemma subtree_variables v t : v \in subtrees t -> variables v \subset variables t.
Proof.
elim: t => [i|l IHl r IHr]; first by move=> /[1!inE] /eqP <-.
by rewrite in_subtrees => /or3P [/eqP <- //|/IHl in_l|/IHr in_r]; rewrite subsetU ?in_l ?in_r ?orbT.
Qed.

Lemma subtree_distinct v t : v \in subtrees t -> distinct_leaves t -> distinct_leaves v.
Proof.
elim: t => [i|l IHl r IHr]; first by move=> /[1!inE] /eqP ->.
by rewrite in_subtrees => /or3P [/eqP -> //|/IHl IH|/IHr IH] /and3P [*]; apply: IH.
Qed.

Lemma some_variable v : exists i, i \in variables v.
Proof. by elim: v => [i|l [i in_l] r _]; exists i; rewrite inE ?in_l. Qed.

Lemma not_on_both_sides (A B : {set V}) v :
  [disjoint A & B] -> variables v \subset A -> variables v \subset B -> False.
Proof.
have [i own] := some_variable v => apart /subsetP/(_ i own) in_A /subsetP/(_ i own).
by rewrite (disjointFr apart in_A).
Qed.

(** A node is known by its variables. *)
Lemma variables_inj t : distinct_leaves t -> {in subtrees t &, injective variables}.
Proof.
elim: t => [i _|l IHl r IHr /and3P [apart /IHl {}IHl /IHr {}IHr]] u v.
  by rewrite !inE => /eqP -> /eqP ->.
have not_root a : (a \in subtrees l) || (a \in subtrees r) -> variables a <> variables (Node l r).
  case/orP=> /subtree_variables + same; rewrite same subUset => /andP [in_l in_r].
  - exact: not_on_both_sides apart in_r _.
  - exact: not_on_both_sides apart _ in_l.
have not_across a b : a \in subtrees l -> b \in subtrees r -> variables a <> variables b.
  move=> /subtree_variables + /subtree_variables + same; rewrite same.
  exact: not_on_both_sides.
rewrite !in_subtrees => /predU1P [->|in_u] /predU1P [->|in_v] //.
- by move/esym/not_root.
- by move/not_root.
- case/orP: in_u => in_u; case/orP: in_v => in_v; auto.
  + by move/not_across => /(_ in_u in_v).
  + by move/esym/not_across => /(_ in_v in_u).
Qed.

Variable D : finType.
Implicit Types a b c n : circuit V D.

(** [c] is smooth and reads the variables of the vtree [t], and each of its products splits its
    variables as a node of [t] does. *)
Definition structured t c : Prop :=
  [/\ distinct_leaves t, smooth c, scope c = variables t
    & forall a b, Times a b \in nodes c -> exists l r, Node l r \in subtrees t /\
        ((scope a, scope b) = (variables l, variables r) \/
         (scope a, scope b) = (variables r, variables l))].

Definition factors_of c : seq (circuit V D) :=
  flatten [seq if n is Times a b then [:: a; b] else [::] | n <- nodes c].

(** The nodes of [c] that read just the variables of [v], each once. *)
Definition nodes_at c v : seq (circuit V D) :=
  [seq n <- undup (nodes c) | scope n == variables v].

(** The paper's interface I_v: those of them that a product above uses. The root exports all. *)
Definition interface c v : seq (circuit V D) :=
  [seq n <- nodes_at c v | (n \in factors_of c) || (scope n == scope c)].

Lemma smooth_node n c : n \in nodes c -> smooth c -> smooth n.
Proof.
elim: c => [|i v|e c IH|a IHa b IHb|a IHa b IHb];
  rewrite [in X in X -> _]/= in_cons => /predU1P [-> //|] //=.
- by rewrite mem_cat => /orP [/IHa|/IHb] IH [*]; apply: IH.
- by rewrite mem_cat => /orP [/IHa|/IHb] IH [*]; apply: IH.
Qed.

Lemma in_interface c v n :
  (n \in interface c v)
  = [&& (n \in factors_of c) || (scope n == scope c), scope n == variables v & n \in nodes c].
Proof. by rewrite !mem_filter mem_undup. Qed.

Lemma factors_in_interface c a b u v :
  Times a b \in nodes c -> scope a = variables u -> scope b = variables v ->
  a \in interface c u /\ b \in interface c v.
Proof.
move=> in_c at_u at_v; rewrite !in_interface at_u at_v !eqxx /=.
have factor n : n \in [:: a; b] -> n \in factors_of c.
  by move=> own; apply/flatten_mapP; exists (Times a b).
rewrite !factor ?inE ?eqxx ?orbT //=.
by split; apply: nodes_trans in_c; rewrite /= in_cons mem_cat root_in_nodes !orbT.
Qed.

(** ** Building structured circuits *)

Inductive built_on : vtree -> circuit V D -> Prop :=
  | BuiltIndicator i value : built_on (Leaf i) (Indicator i value)
  | BuiltEdge t e a : built_on t a -> built_on t (Edge e a)
  | BuiltPlus t a b : built_on t a -> built_on t b -> built_on t (Plus a b)
  | BuiltTimes l r a b : built_on l a -> built_on r b -> built_on (Node l r) (Times a b).

Lemma built_scope t c : built_on t c -> scope c = variables t.
Proof. by elim=> //= [v a b _ -> _ ->|l r a b _ -> _ ->]; rewrite ?setUid. Qed.

Lemma built_structured t c : distinct_leaves t -> built_on t c -> structured t c.
Proof.
move=> distinct built; split; [by [] | | exact: built_scope |].
  by elim: built => //= v a b /built_scope -> + /built_scope ->.
move=> a b; elim: built => [i value|v e n _ IH|v m n _ IHm _ IHn|l r m n on_l IHm on_r IHn];
  rewrite [in X in X -> _]/= in_cons ?mem_cat => /predU1P [] //.
- by case/orP.
- case=> -> ->; exists l, r; rewrite root_in_subtrees (built_scope on_l) (built_scope on_r).
  by split; [|left].
- by case/orP=> [/IHm|/IHn] [u [v [below splits]]]; exists u, v; rewrite in_subtrees below !orbT.
Qed.

(** ** The space H_v, and its dimension d_v *)

Variables (F : fieldType) (w : nat -> F) (c : circuit V D).

(** The outputs of the nodes in the interface of [v]. H_v is their span. *)
Definition exported v (k : 'I_(size (interface c v))) : assignment V D -> F :=
  output w (nth Zero (interface c v) k).

Arguments exported : clear implicits.

(** The paper's d_v: the dimension of H_v. *)
Definition state_dimension v : nat := rank_of (exported v).

Lemma exported_reads v k : reads (variables v) (exported v k).
Proof.
have := mem_nth Zero (ltn_ord k); rewrite in_interface => /and3P [_ /eqP <- _].
exact: output_reads_scope.
Qed.

Lemma exported_node v n : n \in interface c v -> exists k, output w n = exported v k.
Proof.
move=> own; have := own; rewrite -index_mem => k.
by exists (Ordinal k); rewrite /exported nth_index.
Qed.

Lemma dimension_le_nodes v : (state_dimension v <= size (nodes_at c v))%N.
Proof. by apply: leq_trans (rank_of_le_rows _) _; rewrite card_ord size_filter count_size. Qed.

Lemma nodes_at_le_size v : (size (nodes_at c v) <= size_of c)%N.
Proof. by rewrite size_filter count_size. Qed.

Lemma leaf_dimension i : (state_dimension (Leaf i) <= #|D|)%N.
Proof.
rewrite /state_dimension.
apply: (rank_of_terms (g := fun value k => exported (Leaf i) k [ffun=> value])
                      (h := fun value (x : assignment V D) => (x i == value)%:R)) => k x.
under eq_bigr do rewrite mulrC.
by rewrite sum_of_one; apply: exported_reads => j /set1P ->; rewrite ffunE.
Qed.

Variable t : vtree.
Hypothesis c_structured : structured t c.

Lemma output_exported : in_span (exported t) (output w c).
Proof.
have [_ _ at_root _] := c_structured.
have /exported_node [k ->] : c \in interface c t.
  by rewrite in_interface root_in_nodes -at_root eqxx orbT.
exact: span_member.
Qed.

(** Each function in H_v is a sum of products of one in H_l and one in H_r. This is the only place
    that needs smoothness. *)
Lemma exported_by_children l r k :
  Node l r \in subtrees t ->
  in_span (fun p x => exported l p.1 x * exported r p.2 x) (exported (Node l r) k).
Proof.
move=> in_t; have [distinct c_smooth _ splits] := c_structured.
have := mem_nth Zero (ltn_ord k); rewrite in_interface [exported _ k]/exported => /and3P [_ /eqP].
have child a n : n \in nodes c -> a \in nodes n -> a \in nodes c.
  by move=> /[swap]; apply: nodes_trans.
elim: (nth _ _ _) => [|i value|e a IH|a IHa b IHb|a _ b _] /= at_v in_c.
- exact: span_zero.
- have /and3P [apart _ _] := subtree_distinct in_t distinct.
  have only u : variables u \subset [set i] -> i \in variables u.
    by have [j own] := some_variable u => /subsetP/(_ j own)/set1P <-.
  by have := disjointFr apart (only l _); rewrite only at_v ?subsetUr ?subsetUl // => /(_ isT).
- by apply/span_scale/IH => //; apply: child in_c _; rewrite /= in_cons root_in_nodes orbT.
- have [same _ _] := smooth_node in_c c_smooth; rewrite -same setUid in at_v.
  by apply: span_add; [apply: IHa | apply: IHb]; rewrite -?same //; apply: child in_c _;
    rewrite /= in_cons mem_cat root_in_nodes !orbT.
- have [u [v [uv_in_t split_as]]] := splits a b in_c.
  have [same_l same_r] : Node u v = Node l r.
    by apply: (variables_inj distinct) => //=; rewrite -at_v; case: split_as => -[-> ->];
      rewrite // setUC.
  case: split_as => -[at_a at_b]; rewrite same_l same_r in at_a at_b;
    have [/exported_node [i ->] /exported_node [j ->]] := factors_in_interface in_c at_a at_b.
  + exact: (span_member (i := (i, j))).
  + by apply: (span_member (i := (j, i))) => x; rewrite mulrC.
Qed.

Lemma dimension_le_children l r :
  Node l r \in subtrees t ->
  (state_dimension (Node l r) <= state_dimension l * state_dimension r)%N.
Proof.
move=> in_t; apply: leq_trans (rank_of_products _ _).
by apply: rank_of_span => k; apply: exported_by_children.
Qed.

End Vtrees.

Arguments exported {V D F} w c v k.

(** ** A circuit for the examples: it is 1 where two bits are equal, and 0 elsewhere *)

Definition two_bits : vtree _ := Node (Leaf true) (Leaf false).

Definition equal_bits : circuit _ _ :=
  Plus (Times (Indicator true true) (Indicator false true))
       (Times (Indicator true false) (Indicator false false)).

(** Every weight is 1. *)
Definition unit_weights (e : nat) : rat := 1.

Lemma equal_bits_structured : structured two_bits equal_bits.
Proof. by apply: built_structured; [rewrite /= disjoints1 inE | do !constructor]. Qed.

Lemma equal_bits_rank : (2 <= sep (output unit_weights equal_bits) [set true])%N.
Proof.
apply: leq_trans (sep_ge_subtable _ (fun a => [ffun=> a]) (fun b => [ffun=> b]) _).
by rewrite rank_of_identity ?card_bool // => -[] []; rewrite /= !ffunE !inE /= ?ffunE.
Qed.

Lemma equal_bits_dimension i : (state_dimension unit_weights equal_bits (Leaf i) <= 2)%N.
Proof. by rewrite -card_bool leaf_dimension. Qed.
