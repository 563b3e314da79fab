(** * Circuits, their outputs, their structure and their size

    A circuit is written as a term, and equal subterms are one node. So a circuit that shares nodes
    is written by repeating them, and [size_of] counts each once.

    Sums and products have two children, and a weight is a node of its own. The papers' sum of k
    children is k [Edge] nodes under k - 1 [Plus] nodes, and a categorical leaf is such a sum of
    indicators.

    The weights are kept apart from the circuit, as a function [w] of the edge's number. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

(** A value from [D] for each variable in [V]. *)
Notation assignment V D := {ffun V -> D}.

(** [f] depends on no variable outside [A]. *)
Definition reads (V D : finType) (T : Type) (A : {set V}) (f : assignment V D -> T) : Prop :=
  forall x y : assignment V D, {in A, x =1 y} -> f x = f y.

Section Circuits.

Variables V D : finType.

(** A circuit is 0, an indicator of one variable's value, a weight on a child (an [Edge]), or the
    sum ([Plus]) or product ([Times]) of two children. *)
Inductive circuit : Type :=
  | Zero
  | Indicator (variable : V) (its_value : D)
  | Edge (number : nat) (child : circuit)
  | Plus (a b : circuit)
  | Times (a b : circuit).

Implicit Types (a b c : circuit) (x y : assignment V D).

Definition circuit_eq_dec : comparable circuit.
Proof. by move=> a b; rewrite /decidable; decide equality; apply: eq_comparable. Qed.

Canonical circuit_eqType := EqType circuit (comparableMixin circuit_eq_dec).

(** The circuit's output at [x], with the weights [w]. *)
Fixpoint output (R : ringType) (w : nat -> R) c x : R :=
  match c with
  | Zero => 0
  | Indicator i v => (x i == v)%:R
  | Edge e a => w e * output w a x
  | Plus a b => output w a x + output w b x
  | Times a b => output w a x * output w b x
  end.

(** Whether [x] satisfies the circuit, read as a formula: a sum is an or, and a product an and. *)
Fixpoint accepts c x : bool :=
  match c with
  | Zero => false
  | Indicator i v => x i == v
  | Edge _ a => accepts a x
  | Plus a b => accepts a x || accepts b x
  | Times a b => accepts a x && accepts b x
  end.

Fixpoint scope c : {set V} :=
  match c with
  | Zero => set0
  | Indicator i _ => [set i]
  | Edge _ a => scope a
  | Plus a b | Times a b => scope a :|: scope b
  end.

(** Every node of [c], some of them more than once. *)
Fixpoint nodes c : seq circuit :=
  c :: match c with
       | Zero | Indicator _ _ => [::]
       | Edge _ a => nodes a
       | Plus a b | Times a b => nodes a ++ nodes b
       end.

(** The number of nodes. Gates have two inputs and a weight is a node, so this is within a constant
    factor of a count of edges. *)
Definition size_of c : nat := size (undup (nodes c)).

(** The children of each sum read the same variables. *)
Fixpoint smooth c : Prop :=
  match c with
  | Zero | Indicator _ _ => True
  | Edge _ a => smooth a
  | Plus a b => [/\ scope a = scope b, smooth a & smooth b]
  | Times a b => smooth a /\ smooth b
  end.

(** The children of each product read different variables. *)
Fixpoint decomposable c : Prop :=
  match c with
  | Zero | Indicator _ _ => True
  | Edge _ a => decomposable a
  | Plus a b => decomposable a /\ decomposable b
  | Times a b => [/\ [disjoint scope a & scope b], decomposable a & decomposable b]
  end.

(** At each assignment, at most one child of each sum has an output other than zero. *)
Fixpoint deterministic (R : ringType) (w : nat -> R) c : Prop :=
  match c with
  | Zero | Indicator _ _ => True
  | Edge _ a => deterministic w a
  | Plus a b =>
      [/\ forall x, output w a x = 0 \/ output w b x = 0, deterministic w a & deterministic w b]
  | Times a b => deterministic w a /\ deterministic w b
  end.

(** Determinism for a formula: no assignment satisfies both children of an or. *)
Fixpoint exclusive c : Prop :=
  match c with
  | Zero | Indicator _ _ => True
  | Edge _ a => exclusive a
  | Plus a b => [/\ forall x, ~~ (accepts a x && accepts b x), exclusive a & exclusive b]
  | Times a b => exclusive a /\ exclusive b
  end.

(** Read as a formula, [c] is decomposable, and no assignment satisfies both children of an or. *)
Definition dDNNF c : Prop := decomposable c /\ exclusive c.

(** [c] is decomposable and deterministic, its weights are from 0 to 1, and its outputs are a
    distribution. It need not be smooth. *)
Definition deterministic_PC (R : realFieldType) (w : nat -> R) c : Prop :=
  [/\ decomposable c, deterministic w c, forall e, 0 <= w e <= 1 & distribution (output w c)].

Lemma root_in_nodes c : c \in nodes c.
Proof. by case: c => *; apply: mem_head. Qed.

Lemma nodes_trans a b c : a \in nodes b -> b \in nodes c -> a \in nodes c.
Proof.
move=> in_b; elim: c => [|i v|e c IH|c IHc d IHd|c IHc d IHd];
  rewrite [in X in X -> _]/= in_cons => /predU1P [<- //|] //=; rewrite in_cons ?mem_cat.
- by move/IH ->; rewrite orbT.
- by case/orP=> [/IHc|/IHd] ->; rewrite !orbT.
- by case/orP=> [/IHc|/IHd] ->; rewrite !orbT.
Qed.

(** A circuit is no larger than any list that holds all its nodes. *)
Lemma size_of_le c (listed : seq circuit) :
  {subset nodes c <= listed} -> (size_of c <= size listed)%N.
Proof. by move=> all_in; apply: uniq_leq_size (undup_uniq _) _ => a /[!mem_undup] /all_in. Qed.

Lemma output_reads_scope (R : ringType) (w : nat -> R) c x y :
  {in scope c, x =1 y} -> output w c x = output w c y.
Proof.
elim: c => [|i v|e c IH|a IHa b IHb|a IHa b IHb] //= same.
- by rewrite same ?inE.
- by rewrite IH.
- by rewrite IHa ?IHb // => i own; apply: same; rewrite inE own ?orbT.
- by rewrite IHa ?IHb // => i own; apply: same; rewrite inE own ?orbT.
Qed.

Lemma output_ge0 (R : numDomainType) (w : nat -> R) c x :
  (forall e, 0 <= w e) -> 0 <= output w c x.
Proof.
move=> w_ge0; elim: c => //= *.
- exact: mulr_ge0.
- exact: addr_ge0.
- exact: mulr_ge0.
Qed.

End Circuits.

Arguments Zero {V D}.
