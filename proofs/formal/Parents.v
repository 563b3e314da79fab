(** * Parents and children among a circuit's nodes *)

From mathcomp Require Import all_ssreflect.
From Circuitcheck Require Import Circuits.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Section Parents.

Variables V D : finType.
Notation circuit := (circuit V D).
Implicit Types a b c n p : circuit.

Definition children_of p : seq circuit :=
  match p with
  | Zero | Indicator _ _ => [::]
  | Edge _ a => [:: a]
  | Plus a b | Times a b => [:: a; b]
  end.

Lemma child_is_node p n : n \in children_of p -> n \in nodes p.
Proof.
by case: p => [|i v|e a|a b|a b] //=; rewrite !inE ?mem_cat; do ?case/orP;
  move=> /eqP ->; rewrite root_in_nodes !orbT.
Qed.

Lemma child_is_smaller p n : n \in children_of p -> size (nodes n) < size (nodes p).
Proof.
by case: p => [|i v|e a|a b|a b] //=; rewrite !inE ?size_cat ltnS; do ?case/orP;
  move=> /eqP ->; rewrite ?leq_addr ?leq_addl.
Qed.

Lemma node_is_no_larger c n : n \in nodes c -> size (nodes n) <= size (nodes c).
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb]; rewrite {1}[nodes _]/= in_cons ?mem_cat;
  case/predU1P=> [-> //|] //=; first by move/IH/leqW.
all: by rewrite size_cat => /orP [/IHa|/IHb] /leq_trans; apply; rewrite leqW ?leq_addr ?leq_addl.
Qed.

Lemma scope_of_node c n : n \in nodes c -> scope n \subset scope c.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb]; rewrite {1}[nodes _]/= in_cons ?mem_cat;
  case/predU1P=> [-> //|] //=.
all: by case/orP=> [/IHa|/IHb] inside; rewrite subsetU // inside ?orbT.
Qed.

(** Induction from the root down. *)
Lemma parents_first c (P : circuit -> Prop) :
  (forall n, n \in nodes c -> (forall p, p \in nodes c -> n \in children_of p -> P p) -> P n) ->
  forall n, n \in nodes c -> P n.
Proof.
move=> step n; have [depth] := ubnP (size (nodes c) - size (nodes n)).
elim: depth n => // depth IH n near node; apply: step => // p parent /child_is_smaller child.
apply: (IH _ _ parent); rewrite ltnS in near; apply: leq_trans near.
by rewrite ltn_sub2l // (leq_trans child) ?node_is_no_larger.
Qed.

Lemma has_parent c n : n \in nodes c -> (n == c) || has (fun p => n \in children_of p) (nodes c).
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] /=; rewrite !inE ?has_cat ?mem_cat;
  case: (n == _) => //=.
all: by case/orP=> [/IHa|/IHb] /orP [] ->; rewrite ?orbT.
Qed.

End Parents.
