(** * The ranks of the copy tasks, and of their mixture

    The tasks are those of Sections 6 and 7 of "The Expressivity Boundary of Probabilistic
    Circuits". Each token has a partner, and the data are uniform on the sequences in which every
    token equals its partner. The symbols are the members of [D]. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank Vtrees.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Section CopyRanks.

Variables (F : fieldType) (V D : finType).
Implicit Types (A : {set V}) (x y : assignment V D) (partner : V -> V).

(** Every token of [x] equals its partner. *)
Definition copied partner x : bool := [forall i, x (partner i) == x i].

(** The tokens in [A] whose partner is outside it: one for each pair that the cut splits. *)
Definition split_pairs partner A : {set V} := [set i in A | partner i \notin A].

Lemma sep_ge_diagonal (I : finType) (a : I -> assignment V D) (f : _ -> F) A mass :
  mass != 0 -> (forall i j, f (splice A (a i) (a j)) = mass * (i == j)%:R) -> (#|I| <= sep f A)%N.
Proof.
move=> nonzero f_is; apply: leq_trans (sep_ge_subtable A a a f).
rewrite -(@rank_of_identity F I (fun i j => (i == j)%:R)) //; apply: rank_of_span => i.
exists (fun k => (i == k)%:R * mass^-1) => j; under eq_bigr do rewrite -mulrA.
by rewrite sum_of_one f_is mulKf.
Qed.

(** A copy task has rank V^k, for V symbols and a cut that splits k pairs. *)
Theorem copy_rank partner A (mass : F) :
  involutive partner -> (0 < #|D|)%N -> mass != 0 ->
  sep (fun x => mass * (copied partner x)%:R) A = (#|D| ^ #|split_pairs partner A|)%N.
Proof.
move=> paired /card_gt0P [blank _] nonzero; set S := split_pairs partner A.
pose message := [finType of {ffun {i | i \in S} -> D}].
have -> : (#|D| ^ #|S|)%N = #|message| by rewrite card_ffun card_sig.
pose within_side (B : {set V}) x :=
  [forall i, (i \in B) && (partner i \in B) ==> (x (partner i) == x i)].
pose sent x : message := [ffun i => x (val i)].
pose received x : message := [ffun i => x (partner (val i))].
have by_sides x y : copied partner (splice A x y)
                    = [&& within_side A x, within_side (~: A) y & sent x == received y].
  apply/forallP/and3P => [same|[/forallP on_A /forallP on_B /eqP/ffunP across] i].
    split; [apply/forallP => i | apply/forallP => i | apply/eqP/ffunP => -[i /= own]];
      have := same i; rewrite !ffunE ?inE /=; try by case: (i \in A); case: (partner i \in A).
    by move: own; rewrite inE => /andP [-> /negbTE ->] /eqP.
  have crossing j : j \in A -> partner j \notin A -> x j = y (partner j).
    move=> inside outside; have own : j \in S by rewrite inE inside.
    by have := across (exist _ j own); rewrite !ffunE.
  have := (on_A i, on_B i, crossing i, crossing (partner i)); rewrite !ffunE !inE paired.
  by case: (i \in A); case: (partner i \in A) => -[[[? ?] first] second] //; rewrite ?first ?second.
apply/eqP; rewrite eqn_leq; apply/andP; split.
  rewrite sep_splice; apply: (rank_of_terms
    (g := fun m x => (sent x == m)%:R * (mass * (within_side A x)%:R))
    (h := fun m y => (within_side (~: A) y && (m == received y))%:R)) => x y.
  under eq_bigr do rewrite -mulrA.
  by rewrite sum_of_one by_sides -mulnb natrM mulrA.
pose value (m : message) i := oapp m blank (insub i).
pose spread m : assignment V D := [ffun i => value m (if i \in A then i else partner i)].
apply: (sep_ge_diagonal (a := spread) nonzero) => m m'; congr (_ * (nat_of_bool _)%:R).
have unsplit n i : i \notin S -> value n i = blank by move=> outside; rewrite /value insubN.
rewrite by_sides (_ : sent _ = m) 1?(_ : received _ = m'); first last.
- by apply/ffunP => i; have := valP i; rewrite !ffunE inE /value => /andP [-> _]; rewrite valK.
- apply/ffunP => i; have := valP i; rewrite !ffunE inE /value paired => /andP [_ /negbTE ->].
  by rewrite valK.
rewrite andbA; apply: andb_idl => _; apply/andP; split; apply/forallP => i; apply/implyP.
- by case/andP=> own other; rewrite !ffunE own other !unsplit // inE ?paired own other.
- rewrite !inE => /andP [/negbTE own /negbTE other].
  by rewrite !ffunE own other !unsplit // inE ?paired ?own ?other.
Qed.

(** ** A mixture of two copy tasks *)

Lemma two_tokens_copied partner partner' p q (mass mass' : F) :
  involutive partner -> involutive partner' ->
  (forall i, [/\ partner i != i, partner' i != i & partner' i != partner i]) ->
  (6 < #|V|)%N -> (1 < #|D|)%N -> mass != 0 -> p != q -> partner p != q ->
  (#|D| ^ 2 <= sep (fun x => mass * (copied partner x)%:R + mass' * (copied partner' x)%:R)%R
                   [set p; q])%N.
Proof.
move=> paired paired' differ long /card_gt1P [d0 [d1 [_ _ two_symbols]]] nonzero p_q apart.
have same i j : (partner i == j) = (i == partner j) by apply: inv_eq.
have moves i : (i == partner i) = false by rewrite eq_sym; case: (differ i) => /negbTE.
have [s] : exists s, s \notin [:: p; partner p; q; partner q; partner' p; partner' q].
  apply/existsP; rewrite -negb_forall; apply: contraL long => /forallP all_in; rewrite -leqNgt.
  by apply: leq_trans (card_size [:: _; _; _; _; _; _]); apply/subset_leq_card/subsetP => i _;
    apply: all_in.
rewrite !inE -!(inv_eq paired') !negb_or => /and5P [s_p s_pp s_q s_qq /andP [t_p t_q]].
pose in_pair j i := (i == j) || (i == partner j).
have pair_closed j i : in_pair j (partner i) = in_pair j i by rewrite /in_pair !same paired orbC.
(* The pair of s differs from the token that the other task would copy to s. *)
pose base (m : D * D) i := if in_pair q i then m.2 else m.1.
pose other d := if d == d0 then d1 else d0.
pose row m : assignment V D :=
  [ffun i => if in_pair s i then other (base m (partner' s)) else base m i].
have at_p m : row m p = m.1.
  by rewrite ffunE /base /in_pair -!same !(eq_sym _ s) !ifN // negb_or ?s_p ?p_q.
have at_q m : row m q = m.2.
  by rewrite ffunE /base /in_pair eqxx -!same !(eq_sym _ s) ifN // negb_or s_q.
have row_copied m i : row m (partner i) = row m i by rewrite !ffunE /base !pair_closed.
rewrite -mulnn -card_prod; apply: (sep_ge_diagonal (a := row) nonzero) => m m'.
have -> : copied partner' (splice [set p; q] (row m) (row m')) = false.
  apply/negP => /forallP/(_ s);
    rewrite ![splice _ _ _ _]ffunE !inE !ifN ?negb_or ?s_p ?t_p // !ffunE.
  have [_ /negbTE not_s /negbTE not_partner] := differ s.
  rewrite /in_pair not_s not_partner eqxx /other /=; move: (base _ _) => d.
  by case: (eqVneq d d0) => [->|/negbTE ->] //; apply/negP.
rewrite mulr0 addr0; congr (_ * (nat_of_bool _)%:R); apply/forallP/eqP => [equal|<- i]; last first.
  by rewrite splice_same row_copied.
have := equal p; have := equal q; rewrite ![splice _ _ _ _]ffunE !inE !eqxx orbT (negbTE apart).
rewrite !same !moves [q == _]eq_sym (negbTE apart) /= !row_copied !at_p !at_q.
by case: (m) (m') => ? ? [? ?] /= /eqP -> /eqP ->.
Qed.

Lemma two_leaves (t : vtree V) :
  (1 < #|variables t|)%N -> exists p q, Node (Leaf p) (Leaf q) \in subtrees t.
Proof.
case: t => [i|l r _]; first by rewrite cards1.
suff : forall v, if v is Node _ _ then exists p q,
  Node (Leaf p) (Leaf q) \in subtrees (v : vtree V) else True.
  by move/(_ (Node l r)).
elim=> // -[p _ [q _|a b [i [j found]]]|a b [i [j found]] v _].
- by exists p, q; apply: root_in_subtrees.
- by exists i, j; rewrite in_subtrees found !orbT.
- by exists i, j; rewrite in_subtrees found !orbT.
Qed.

End CopyRanks.

(** ** The paper's two tasks, on N = 4 m tokens

    The token (h, i, e) is number h N/2 + 2 i + e. *)

Notation token m := (bool * 'I_m * bool)%type.

(** The other token of the same adjacent pair. *)
Definition local_partner m (p : token m) : token m := (p.1, ~~ p.2).

(** The token half a sequence away. *)
Definition induction_partner m (p : token m) : token m := (~~ p.1.1, p.1.2, p.2).

Lemma local_paired m : involutive (@local_partner m).
Proof. by case=> [[h i] []]. Qed.

Lemma induction_paired m : involutive (@induction_partner m).
Proof. by case=> [[[] i] e]. Qed.

(** From N = 8 on, every vtree has a node across which any mixture of the two tasks has rank V^2
    or more, for V symbols. *)
Theorem section_7_mixture (F : fieldType) (D : finType) m (t : vtree _) (mass mass' : F) :
  (1 < m)%N -> (1 < #|D|)%N -> mass != 0 -> mass' != 0 ->
  distinct_leaves t -> variables t = setT ->
  let mixed_data (x : assignment (token m) D) :=
    mass * (copied (@local_partner m) x)%:R + mass' * (copied (@induction_partner m) x)%:R in
  exists2 v, v \in subtrees t & (#|D| ^ 2 <= sep mixed_data (variables v))%N.
Proof.
move=> two_groups symbols nonzero nonzero' distinct all_tokens mixed_data.
have long : (6 < #|{: token m}|)%N.
  by rewrite !card_prod card_bool card_ord -(subnKC two_groups) mulnDr mulnDl.
have [|p [q in_t]] := @two_leaves _ t; first by rewrite all_tokens cardsT (leq_trans _ long).
exists (Node (Leaf p) (Leaf q)) => //=.
have := subtree_distinct in_t distinct; rewrite /= disjoints1 inE andbT => p_q.
have differ (i : token m) :
    [/\ local_partner i != i, induction_partner i != i & induction_partner i != local_partner i].
  by case: i => [[[] i] []]; rewrite !xpair_eqE /= ?andbF.
have [local|] := eqVneq (local_partner p) q; last first.
  exact: two_tokens_copied (@local_paired m) (@induction_paired m) differ long symbols nonzero p_q.
rewrite (eq_sep _ (fun x => addrC _ _)).
apply: two_tokens_copied (@induction_paired m) (@local_paired m) _ long symbols nonzero' p_q _.
- by move=> i; have [? ?] := differ i; rewrite eq_sym.
- by rewrite -local; case: (differ p).
Qed.

(** The cut between the halves splits all N/2 pairs of the induction task. *)
Example copy_rank_example :
  sep (fun x : assignment (token 2) 'I_3 => 81%:R^-1 * (copied (@induction_partner 2) x)%:R : rat)
      (setX (setX [set false] setT) setT) = 81%N.
Proof.
rewrite copy_rank ?card_ord //; last exact: induction_paired.
rewrite (_ : split_pairs _ _ = setX (setX [set false] setT) setT).
  by rewrite !cardsX cards1 !cardsT card_ord card_bool.
by apply/setP => -[[[] i] e]; rewrite !inE.
Qed.

(** The standard layout of 8 tokens. *)
Definition standard_layout : vtree [finType of token 2] :=
  let pair h i := Node (Leaf (h, i, false)) (Leaf (h, i, true)) in
  let half h := Node (pair h ord0) (pair h ord_max) in
  Node (half false) (half true).

Lemma standard_layout_is_vtree :
  distinct_leaves standard_layout /\ variables standard_layout = setT.
Proof.
split; first exact: uniq_leaves.
by apply/setP => p; rewrite in_variables in_setT; case: p => -[[] [[|[|//]] ?]] [].
Qed.

Example section_7_mixture_example :
  let mixed_data (x : assignment (token 2) bool) : rat :=
    32%:R^-1 * (copied (@local_partner 2) x)%:R + 32%:R^-1 * (copied (@induction_partner 2) x)%:R in
  exists2 v, v \in subtrees standard_layout & (4 <= sep mixed_data (variables v))%N.
Proof.
have [distinct all_tokens] := standard_layout_is_vtree.
have -> : 4%N = (#|{: bool}| ^ 2)%N by rewrite card_bool.
by apply: section_7_mixture; rewrite ?card_bool.
Qed.
