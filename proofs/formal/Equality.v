(** * Equality of two inputs of n bits

    This is the core of Proposition 2 of "The Expressivity Boundary of Probabilistic Circuits", with
    no assumption on FP. The variable (true, i) is bit i of the first input, and (false, i) is bit i
    of the second. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank SeparationRank Vtrees TransferRank CopyRanks.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.

Section Equality.

Variables (F : fieldType) (n : nat).
Notation bit := [finType of bool * 'I_n].
Implicit Types (x : assignment bit bool) (i : 'I_n) (rest : seq 'I_n) (w : nat -> F).

(** 1 if the two inputs are equal, and otherwise 0. *)
Definition equality x : F := [forall i, x (true, i) == x (false, i)]%:R%R.

(** The bits of the first input. *)
Definition first_input : {set bit} := [set p | p.1].

Let partner (p : bit) : bit := (~~ p.1, p.2).

Lemma equality_by_pairs A : sep equality A = 2 ^ #|split_pairs partner A|.
Proof.
rewrite -card_bool -(@copy_rank F _ _ _ _ 1%R) ?card_bool ?oner_neq0 //; last by case=> [[] i].
apply: eq_sep => x; rewrite mul1r; congr (nat_of_bool _)%:R%R.
by apply/forallP/forallP => [same [[] i]|same i]; rewrite ?(same (false, i)) // (eqP (same i)).
Qed.

(** Across the two inputs, equality is a sum of d products just if d is 2^n or more. *)
Theorem equality_rank d : sum_of_products first_input d equality <-> 2 ^ n <= d.
Proof.
suff <- : sep equality first_input = 2 ^ n by apply: (definition_2 _ _).1.
rewrite equality_by_pairs (_ : split_pairs _ _ = setX [set true] setT).
  by rewrite cardsX cards1 cardsT card_ord mul1n.
by apply/setP => -[[] i]; rewrite !inE.
Qed.

(** If a node of the vtree holds just the first input, then every structured circuit for equality
    has 2^n nodes that read just that input. *)
Theorem proposition_2_split w t v (c : circuit bit _) :
  structured t c -> v \in subtrees t -> variables v = first_input -> output w c =1 equality ->
  2 ^ n <= size (nodes_at c v) <= size_of c.
Proof.
move=> c_structured in_t at_v computes.
have [+ by_nodes ->] := rank_bounds_size w c_structured in_t.
rewrite at_v (eq_sep _ computes) andbT => /leq_trans/(_ by_nodes) small.
exact/equality_rank/(definition_2 _ _).1.
Qed.

(** ** The interleaved vtree *)

Definition bit_pair i : vtree bit := Node (Leaf (true, i)) (Leaf (false, i)).

(** The vtree that reads bit [i] of both inputs, and then the bits in [rest] likewise. *)
Fixpoint interleaved i rest : vtree bit :=
  if rest is j :: more then Node (bit_pair i) (interleaved j more) else bit_pair i.

Definition same_bit i : circuit bit _ :=
  Plus (Times (Indicator (true, i) true) (Indicator (false, i) true))
       (Times (Indicator (true, i) false) (Indicator (false, i) false)).

(** The product, over the bits in the order given, of a test that the two inputs agree there. *)
Fixpoint same_bits i rest : circuit bit _ :=
  if rest is j :: more then Times (same_bit i) (same_bits j more) else same_bit i.

Lemma interleaved_variables i rest p : (p \in variables (interleaved i rest)) = (p.2 \in i :: rest).
Proof.
have one j : (p \in variables (bit_pair j)) = (p.2 == j).
  by case: p => -[] k; rewrite !inE !xpair_eqE /= ?orbF.
by elim: rest i => [|j more IH] i; rewrite in_cons ?orbF -one // -IH inE.
Qed.

Lemma same_bits_structured i rest :
  uniq (i :: rest) -> structured (interleaved i rest) (same_bits i rest).
Proof.
move=> distinct; apply: built_structured; last by elim: rest i {distinct} => *; do !constructor.
have one j : distinct_leaves (bit_pair j) by rewrite /= disjoints1 inE.
elim: rest i distinct => [|j more IH] i; first by move=> _; apply: one.
case/andP=> /negbTE new /IH below; apply/and3P; split; [|exact: one | exact: below].
by rewrite disjoints_subset subUset !sub1set !in_setC !interleaved_variables new.
Qed.

Lemma same_bits_output w i rest x :
  output w (same_bits i rest) x = (all (fun j => x (true, j) == x (false, j)) (i :: rest))%:R%R.
Proof.
have one j : output w (same_bit j) x = (x (true, j) == x (false, j))%:R%R.
  by rewrite /= -!natrM -natrD; case: (x _); case: (x _).
elim: rest i => [|j more IH] i; first by rewrite one /= andbT.
by rewrite -[LHS]/(output w (same_bit i) x * output w (same_bits j more) x)%R one IH -natrM mulnb.
Qed.

(** On the interleaved vtree, in any order of the bits, equality has a deterministic circuit of at
    most 8 n nodes, and rank at most 2 across every node. *)
Theorem proposition_2_interleaved w i rest :
  perm_eq (i :: rest) (enum 'I_n) ->
  let t := interleaved i rest in
  let c := same_bits i rest in
  [/\ structured t c, deterministic w c, output w c =1 equality, size_of c <= 8 * n
    & {in subtrees t, forall v, sep equality (variables v) <= 2}].
Proof.
move=> every_bit /=; split.
- by apply: same_bits_structured; rewrite (perm_uniq every_bit) enum_uniq.
- have one j : deterministic w (same_bit j).
    by split=> // x /=; case: (x (true, j)); [right | left]; rewrite mul0r.
  by elim: rest i {every_bit} => [|j more IH] i; [apply: one | split; [apply: one | apply: IH]].
- move=> x; rewrite same_bits_output (perm_all _ every_bit); congr (nat_of_bool _)%:R%R.
  by apply/allP/forallP => [same j|same j _]; apply: same; rewrite mem_enum.
- rewrite (leq_trans (size_undup _)) // -[n in 8 * n]size_enum_ord -(perm_size every_bit).
  by elim: rest i {every_bit} => // j more IH i; rewrite [size (i :: _)]/= mulnS; apply: IH.
- have whole_pairs (A : {set bit}) :
    (forall p, (partner p \in A) = (p \in A)) -> sep equality A <= 2.
    by move=> unsplit; rewrite equality_by_pairs eq_card0 // => p; rewrite inE unsplit andbN.
  have chain j more : sep equality (variables (interleaved j more)) <= 2.
    by apply: whole_pairs => p; rewrite !interleaved_variables.
  have leaf p : sep equality [set p] <= 2.
    rewrite equality_by_pairs (@leq_pexp2l 2 _ 1) // -(cards1 p) subset_leq_card //.
    by apply/subsetP => q /setIdP [].
  have one j : {in subtrees (bit_pair j), forall v, sep equality (variables v) <= 2}.
    by move=> v; rewrite !inE => /or3P [] /eqP ->; [apply: (chain j [::]) | apply: leaf..].
  elim: rest i {every_bit} => [|j more IH] i v; first exact: one.
  by rewrite in_subtrees => /or3P [/eqP ->|/one|/IH] //; apply: (chain i (j :: more)).
Qed.

End Equality.

Example equality_rank_example :
  ~ sum_of_products (first_input 3) 7 (@equality [fieldType of rat] 3).
Proof. by move/equality_rank. Qed.

Example proposition_2_interleaved_example :
  let c := same_bits (ord0 : 'I_2) [:: ord_max] in
  output unit_weights c =1 @equality _ 2 /\ size_of c <= 16.
Proof.
have [|//] := @proposition_2_interleaved _ 2 unit_weights ord0 [:: ord_max].
by rewrite !enum_ordSl enum_ord0.
Qed.

(** Two inputs of two bits, on the vtree that reads one and then the other. *)
Example proposition_2_split_example :
  let input s := Node (Leaf (s, ord0 : 'I_2)) (Leaf (s, ord_max)) in
  let is_value s a b := Times (Indicator (s, ord0 : 'I_2) a) (Indicator (s, ord_max) b) in
  let both a b := Times (is_value true a b) (is_value false a b) in
  let c := Plus (Plus (both true true) (both true false))
    (Plus (both false true) (both false false)) in
  is_true (4 <= size (nodes_at c (input true)) <= size_of c).
Proof.
move=> input is_value both c.
have two (i : 'I_2) : i = ord0 \/ i = ord_max.
  by case: i => -[|[|//]] ?; [left | right]; apply: val_inj.
apply: (@proposition_2_split _ 2 unit_weights (Node (input true) (input false))) => [|||x].
- by apply: built_structured; [apply: uniq_leaves | do !constructor].
- by rewrite in_subtrees root_in_subtrees orbT.
- by apply/setP => -[[] i]; rewrite !inE; case: (two i) => ->.
- rewrite /equality -(big_andE xpredT) !big_ord_recl big_ord0 /=.
  have [//|->] := two (lift ord0 ord0).
  by do 4!case: (x _); apply/eqP; vm_compute.
Qed.
