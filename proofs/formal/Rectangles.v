(** * A d-DNNF is a partition into balanced rectangles

    This is Appendix A.2 of "On the Hardness of Approximating Distributions", after Bova, Capelli,
    Mengel and Slivovsky. The proof here needs no smoothness.

    Call a node wide if it reads more than two thirds of the variables. Follow a model down from
    the root: at an or to the child that it satisfies, and at an and to the child with more
    variables. The models that leave the wide nodes by the same wire are a balanced rectangle. *)

From mathcomp Require Import all_ssreflect zify.
From Circuitcheck Require Import Circuits Parents SeparationRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Section Rectangles.

Variables V D : finType.
Notation circuit := (circuit V D).
Implicit Types (A B C : {set V}) (a b c : circuit) (x y z : assignment V D).
Implicit Types f r : pred (assignment V D).

(** Definition A.1: [A] and its complement each have a third of the variables or more. *)
Definition balanced A : bool := #|V| <= 3 * minn #|A| #|~: A|.

(** Definition A.2: [r] is a condition on the variables in [A], and another on the rest. *)
Definition rectangle A r : Prop :=
  exists r1 r2, [/\ reads A r1, reads (~: A) r2 & forall x, r x = r1 x && r2 x].

(** Definition A.3: the models of [f] are the disjoint union of [k] balanced rectangles. Each may
    split the variables in its own way. *)
Definition balanced_rectangle_partition f (k : nat) : Prop :=
  exists r : 'I_k -> pred (assignment V D),
    [/\ forall i, exists2 A, balanced A & rectangle A (r i),
        forall x, f x = [exists i, r i x]
      & forall i j x, r i x -> r j x -> i = j].

Lemma accepts_reads A c : scope c \subset A -> reads A (accepts c).
Proof.
move=> + x y same; elim: c => [|i v|e c IH|a IHa b IHb|a IHa b IHb] //=.
- by rewrite sub1set => /same ->.
- by rewrite subUset => /andP [/IHa -> /IHb ->].
- by rewrite subUset => /andP [/IHa -> /IHb ->].
Qed.

Lemma rectangle_by_splicing A r : (forall x y, r x -> r y -> r (splice A x y)) -> rectangle A r.
Proof.
move=> closed.
exists (fun x => [exists y, r (splice A x y)]), (fun y => [exists x, r (splice A x y)]); split.
- move=> x x' same; apply: eq_existsb => y; congr r; apply/ffunP => i.
  by rewrite !ffunE; case: ifP => // /same.
- move=> y y' same; apply: eq_existsb => x; congr r; apply/ffunP => i.
  by rewrite !ffunE; case: ifP => // outside; rewrite same // inE outside.
move=> x; have back y z : splice A (splice A x y) (splice A z x) = x.
  by apply/ffunP => i; rewrite !ffunE; case: (i \in A).
apply/idP/andP => [model|[/existsP [y left] /existsP [z right]]].
  by split; apply/existsP; exists x; rewrite splice_same.
by rewrite -(back y z); apply: closed.
Qed.

Hypothesis two_variables : 2 <= #|V|.

Lemma balanced_between B C : B \subset C -> 3 * #|B| <= 2 * #|V| -> #|V| <= 3 * #|C| ->
  exists A, [/\ B \subset A, A \subset C & balanced A].
Proof.
move=> + + C_large; have [gap] := ubnP (#|V| - #|B|); elim: gap B => // gap IH B near B_C B_small.
have [B_large|B_tiny] := leqP #|V| (3 * #|B|).
  by exists B; split=> //; rewrite /balanced; have := cardsC B; lia.
have /subsetPn [i in_C new] : ~~ (C \subset B) by apply/negP => /subset_leq_card; lia.
have grown : #|i |: B| = #|B|.+1 by rewrite cardsU1 new.
have [|||A [B_A A_C ok]] := IH (i |: B); rewrite ?subUset ?sub1set ?in_C ?grown //; try lia.
by exists A; split=> //; apply: subset_trans B_A; apply: subsetUr.
Qed.

Let one_is_narrow : ~~ (2 * #|V| < 3 * 1).
Proof. by case: #|V| two_variables => // n; lia. Qed.

Definition wide c : bool := 2 * #|V| < 3 * #|scope c|.

(** The wire, as a parent and a child, by which the model [x] leaves the wide nodes. *)
Fixpoint exit_wire c x : circuit * circuit :=
  match c with
  | Zero | Indicator _ _ => (c, c)
  | Edge _ a => exit_wire a x
  | Plus a b =>
      if accepts a x then (if wide a then exit_wire a x else (c, a))
      else (if wide b then exit_wire b x else (c, b))
  | Times a b =>
      if #|scope b| <= #|scope a| then (if wide a then exit_wire a x else (c, a))
      else (if wide b then exit_wire b x else (c, b))
  end.

(** The variables that nothing outside the wire's child reads, for the models that leave by it. *)
Definition room (wire : circuit * circuit) : {set V} :=
  if wire.1 is Times _ _ then scope wire.2 else scope wire.1.

Lemma exit_accepts c x : accepts c x -> accepts (exit_wire c x).2 x.
Proof.
elim: c => //= a IHa b IHb.
- by case: ifP => /= [model _|_ model]; case: ifP; auto.
- by case/andP=> *; do 2!case: ifP; auto.
Qed.

Lemma room_in_scope c x : room (exit_wire c x) \subset scope c.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=; do 2!case: ifP => _;
  by rewrite // subsetU // ?IHa ?IHb /room /= ?subxx ?orbT.
Qed.

Lemma exit_sizes c x : wide c -> let wire := exit_wire c x in
  [/\ scope wire.2 \subset room wire, ~~ wide wire.2 & #|V| <= 3 * #|room wire|].
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=; rewrite {1}/wide /=.
- by rewrite cards0.
- by rewrite cards1 (negbTE one_is_narrow).
- move=> is_wide; case: ifP => _; case: ifPn => // narrow;
    by split; rewrite /room /= ?subsetUl ?subsetUr //; lia.
- move=> is_wide; have [union _] := leq_card_setU (scope a) (scope b).
  by case: (leqP #|scope b|) => larger; case: ifPn => // narrow; split; rewrite /room //=; lia.
Qed.

(** A model may change within the wire's room, so long as it still satisfies the wire's child. *)
Lemma exit_stable c y z : dDNNF c -> accepts c y ->
  (forall i, i \notin room (exit_wire c y) -> z i = y i) -> accepts (exit_wire c y).2 z ->
  accepts c z /\ exit_wire c z = exit_wire c y.
Proof.
case; elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=.
- case=> /IHa {}IHa /IHb {}IHb [one_child /IHa {}IHa /IHb {}IHb].
  have not_a : accepts b z -> accepts a z = false.
    by apply: contraTF => a_z; move: (one_child z); rewrite a_z.
  case: (accepts a y) IHa => /= [IHa _|_ model].
    by case: ifP => _ /= same child; [case: (IHa isT same child) => -> ->|rewrite child].
  case: (wide b) => /= same child; last by rewrite not_a child.
  by have [model_z ->] := IHb model same child; rewrite not_a model_z.
case=> apart /IHa {}IHa /IHb {}IHb [/IHa {}IHa /IHb {}IHb] /andP [a_y b_y].
have sibling (own other : circuit) A : [disjoint scope own & scope other] -> A \subset scope own ->
    (forall i, i \notin A -> z i = y i) -> accepts other z = accepts other y.
  move=> separate /subsetP inside same; apply: (accepts_reads (subxx _)) => i /= theirs.
  by apply/same/negP => /inside; rewrite (disjointFl separate theirs).
case: ifP => _; [|rewrite disjoint_sym in apart]; case: ifP => _ /= same child.
- by have [-> ->] := IHa a_y same child; rewrite (sibling a b _ apart (room_in_scope a y) same).
- by rewrite child (sibling a b _ apart (subxx _) same).
- have [-> ->] := IHb b_y same child.
  by rewrite (sibling b a _ apart (room_in_scope b y) same) a_y.
- by rewrite child (sibling b a _ apart (subxx _) same) a_y.
Qed.

Lemma exit_rectangle c x0 : dDNNF c -> wide c -> exists2 A, balanced A &
  rectangle A (fun x => accepts c x && (exit_wire c x == exit_wire c x0)).
Proof.
move=> valid /(exit_sizes x0) [fits]; rewrite -leqNgt => narrow large.
have [A [child_A /subsetP A_room ok]] := balanced_between fits narrow large.
exists A => //; apply: rectangle_by_splicing => x y.
move=> /andP [/exit_accepts + /eqP wire_x] /andP [model_y /eqP wire_y]; rewrite wire_x => child.
have [||-> ->] := exit_stable (z := splice A x y) valid model_y; rewrite wire_y ?eqxx //.
- by move=> i outside; rewrite ffunE (contraNF (A_room i)).
- by rewrite -(accepts_reads child_A (x := x)) // => i inside; rewrite ffunE inside.
Qed.

(** ** There are no more exit wires than nodes

    With n wide nodes, at most 2 n wires start at one, and at least n - 1 of those end at one. *)

Definition wires_from c : seq (circuit * circuit) := [seq (c, a) | a <- children_of c].

Definition wide_nodes c : seq circuit := filter wide (undup (nodes c)).
Definition wide_wires c : seq (circuit * circuit) := flatten (map wires_from (wide_nodes c)).

Lemma wide_wires_root c : wide c -> {subset wires_from c <= wide_wires c}.
Proof.
move=> is_wide wire own; apply/flatten_mapP; exists c => //.
by rewrite mem_filter is_wide mem_undup root_in_nodes.
Qed.

Lemma wide_wires_child c a : a \in children_of c -> {subset wide_wires a <= wide_wires c}.
Proof.
move=> /child_is_node child wire /flatten_mapP [b].
rewrite mem_filter mem_undup => /andP [is_wide below] own.
by apply/flatten_mapP; exists b; rewrite // mem_filter is_wide mem_undup (nodes_trans below).
Qed.

Lemma exit_is_wire c x : wide c -> exit_wire c x \in wide_wires c.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] is_wide /=.
- by move: is_wide; rewrite /wide cards0.
- by move: is_wide; rewrite /wide cards1 (negbTE one_is_narrow).
- by apply: wide_wires_child (IH is_wide); rewrite inE.
all: case: ifP => _; case: ifP => [child_wide|_].
all: by [apply: wide_wires_root; rewrite //= !inE eqxx ?orbT
        |apply: wide_wires_child (IHa child_wide); rewrite !inE eqxx
        |apply: wide_wires_child (IHb child_wide); rewrite !inE eqxx orbT].
Qed.

Lemma some_node_is_narrow c : has (predC wide) (nodes c).
Proof.
elim: c => [|i v|e a IH|a IH b _|a IH b _] /=; rewrite ?has_cat ?IH ?orbT // /wide /=.
- by rewrite cards0.
- by rewrite cards1 one_is_narrow.
Qed.

Lemma few_exit_wires c : count (fun wire => ~~ wide wire.2) (wide_wires c) <= size_of c.
Proof.
have starting : size (wide_wires c) <= 2 * size (wide_nodes c).
  rewrite /wide_wires; elim: (wide_nodes c) => //= a rest; rewrite size_cat mulnS.
  by apply: leq_add; case: a.
have ending : size (wide_nodes c) <= (count (fun wire => wide wire.2) (wide_wires c)).+1.
  rewrite -size_filter -(size_map snd) -[_.+1]/(size (c :: _)).
  apply: uniq_leq_size => [|a]; first exact/filter_uniq/undup_uniq.
  rewrite mem_filter mem_undup inE => /andP [is_wide /has_parent /orP [-> //|/hasP [b node child]]].
  apply/orP; right; apply/mapP; exists (b, a); rewrite // mem_filter is_wide.
  apply/flatten_mapP; exists b; last exact: map_f.
  rewrite mem_filter mem_undup node andbT; apply: leq_trans is_wide _.
  by rewrite leq_mul2l subset_leq_card ?scope_of_node ?child_is_node.
have narrow : size (wide_nodes c) < size_of c.
  rewrite size_filter /size_of -(count_predC wide) -addn1 leq_add2l -has_count.
  by rewrite (eq_has_r (mem_undup _)); exact: some_node_is_narrow.
rewrite -(leq_add2l (count (fun wire => wide wire.2) (wide_wires c))) count_predC; lia.
Qed.

(** The models of a d-DNNF on two or more variables are the disjoint union of balanced rectangles,
    no more of them than the d-DNNF has nodes. It need not be smooth. *)
Theorem appendix_A_2 c :
  dDNNF c -> exists2 k, k <= size_of c & balanced_rectangle_partition (accepts c) k.
Proof.
move=> valid; have [is_wide|] := boolP (wide c); last first.
  rewrite -leqNgt => /(balanced_between (subsetT _)) [|A [inside _ ok]].
    by rewrite cardsT leq_pmull.
  exists 1.
    by rewrite /size_of; case: undup (mem_undup (nodes c) c) (root_in_nodes c) => // <-.
  exists (fun=> accepts c); split=> [_|x|i j]; last by rewrite !ord1.
    exists A => //; exists (accepts c), predT; split=> // [|x]; last by rewrite andbT.
    exact: accepts_reads.
  by apply/idP/existsP => [|[]] //; exists ord0.
pose exits := undup (codom (exit_wire c)).
exists (size exits).
  apply: leq_trans (few_exit_wires c); rewrite -size_filter.
  apply: uniq_leq_size (undup_uniq _) _ => wire; rewrite mem_undup => /codomP [x ->].
  by rewrite mem_filter exit_is_wire //; have [_ ->] := exit_sizes x is_wide.
exists (fun i x => accepts c x && (exit_wire c x == nth (c, c) exits i)); split=> [i|x|i j x].
- have := mem_nth (c, c) (ltn_ord i); rewrite mem_undup => /codomP [x ->].
  exact: exit_rectangle.
- apply/idP/existsP => [model|[i /andP []] //].
  have listed : exit_wire c x \in exits by rewrite mem_undup codom_f.
  by exists (Ordinal (etrans (index_mem _ _) listed)); rewrite model nth_index ?eqxx.
- by move=> /andP [_ /eqP ->] /andP [_]; rewrite nth_uniq ?undup_uniq // => /eqP /val_inj.
Qed.

End Rectangles.

(** X0 or (not X0 and X1 and X2), which is not smooth. *)
Example appendix_A_2_example :
  let X (i : nat) := @Indicator [finType of 'I_3] [finType of bool] (inord i) in
  let c := Plus (X 0 true) (Times (X 0 false) (Times (X 1 true) (X 2 true))) in
  exists2 k, k <= 7 & balanced_rectangle_partition (accepts c) k.
Proof.
move=> X c; have [||k few partition] := @appendix_A_2 _ _ _ c; first by rewrite card_ord.
  do !split; rewrite /= ?disjoints1 ?inE -?val_eqE /= ?inordK // => x.
  by case: (x (inord 0)).
by exists k => //; apply: leq_trans few (size_undup _).
Qed.
