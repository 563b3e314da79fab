(** * Every table has a deterministic, decomposable circuit

    It has one term for each assignment. The examples use it to show that premises can be met. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Tables.

Variables (R : realFieldType) (V D : finType) (first : V) (table : assignment V D -> R).
Implicit Types x y : assignment V D.

(** The product of the indicators of [y], for the variable [first] and those in [others]. *)
Fixpoint point y (others : seq V) : circuit V D :=
  if others is i :: rest then Times (Indicator i (y i)) (point y rest)
  else Indicator first (y first).

Let others := rem first (enum V).

Definition table_circuit : circuit V D :=
  foldr (fun y => Plus (Edge (enum_rank y) (point y others))) Zero (enum {: assignment V D}).

Definition table_weights e : R := nth 0 [seq table y | y <- enum {: assignment V D}] e.

Lemma table_weight y : table_weights (enum_rank y) = table y.
Proof. by rewrite /table_weights (nth_map y) -?cardE // nth_enum_rank. Qed.

Lemma table_weights_within : (forall y, 0 <= table y <= 1) -> forall e, 0 <= table_weights e <= 1.
Proof.
rewrite /table_weights => within.
by elim: (enum _) => [|y ys IH] [|e] //=; rewrite lexx ler01.
Qed.

Lemma output_point (w : nat -> R) y x : output w (point y others) x = (x == y)%:R.
Proof.
have -> : (x == y) = all (fun i => x i == y i) others && (x first == y first).
  rewrite andbC -[RHS](perm_all (fun i => x i == y i) (perm_to_rem (mem_enum V first))).
  by apply/eqP/allP => [-> //|same]; apply/ffunP=> i; apply/eqP/same; rewrite mem_enum.
by elim: others => [|i rest /= ->] //; rewrite -natrM mulnb andbA.
Qed.

Let output_terms ys x :
  output table_weights (foldr (fun y => Plus (Edge (enum_rank y) (point y others))) Zero ys) x
  = table x *+ count_mem x ys.
Proof.
elim: ys => [|y ys /= ->] //; rewrite table_weight output_point mulrnDr mulr_natr eq_sym.
by case: eqP => [->|].
Qed.

Lemma output_table x : output table_weights table_circuit x = table x.
Proof. by rewrite output_terms count_uniq_mem ?enum_uniq ?mem_enum. Qed.

Lemma table_decomposable : decomposable table_circuit.
Proof.
rewrite /table_circuit; elim: (enum _) => [|y ys] //; split=> //=.
have scope_point rest i : (i \in scope (point y rest)) = (i \in first :: rest).
  by elim: rest => [|j rest IH]; rewrite /= !inE // IH inE orbCA.
have : uniq (first :: others) by rewrite -(perm_uniq (perm_to_rem (mem_enum V first))) enum_uniq.
elim: others => [|i rest IH] //; rewrite /= in_cons negb_or -andbA => /and4P [new ? fresh ?].
split=> //; last by apply/IH/andP.
by rewrite disjoints1 scope_point in_cons negb_or eq_sym new.
Qed.

Lemma table_deterministic : deterministic table_weights table_circuit.
Proof.
rewrite /table_circuit; elim: (enum _) (enum_uniq {: assignment V D}) => [|y ys IH] //.
case/andP=> /count_memPn fresh /IH rest_is; split=> //=; last by elim: (others).
move=> x; rewrite output_point output_terms.
by case: eqP => [->|]; [right; rewrite fresh|left; rewrite mulr0].
Qed.

End Tables.
