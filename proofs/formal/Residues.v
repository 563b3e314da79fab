(** * Cores modulo a prime

    The program knows a core only modulo a prime p. Such a core is the residue of a true one, since
    each mixture of probes modulo p is the residue of one with natural numbers as weights. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import TableRank Cores.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Definition integers_modulo (p : nat) : fieldType := [fieldType of 'F_p].

Section Residues.

Variables (F : realFieldType) (p : nat).
Implicit Types (I J X Y : finType) (K L n : nat) (signed : bool).
Notation Fp := (integers_modulo p).

(** The natural number below p that stands for [r]. *)
Definition natural (r : Fp) : F := (nat_of_ord (r : 'F_p))%:R.

(** [x] is a fraction a / b in which p does not divide b, and [r] is a / b modulo p. *)
Definition residue (x : F) (r : Fp) : Prop :=
  exists a b : int, [/\ b%:~R != 0 :> Fp, x * b%:~R = a%:~R & r * b%:~R = a%:~R].

Lemma residue_int (a : int) : residue a%:~R a%:~R.
Proof. by exists a, 1; rewrite !mulr1 oner_neq0. Qed.

Lemma residue_nat (a : nat) : residue a%:R a%:R.
Proof. exact: (residue_int a). Qed.

Lemma residue_lift (r : Fp) : residue (natural r) r.
Proof. by rewrite -{2}[r](natr_Zp (r : 'F_p)); apply: residue_nat. Qed.

Lemma residue_mul x r y s : residue x r -> residue y s -> residue (x * y) (r * s).
Proof.
move=> [a [b [? x_is r_is]]] [c [d [? y_is s_is]]]; exists (a * c), (b * d).
by rewrite !intrM mulf_neq0 // (mulrACA x) (mulrACA r) x_is r_is y_is s_is.
Qed.

Lemma residue_add x r y s : residue x r -> residue y s -> residue (x + y) (r + s).
Proof.
move=> [a [b [? x_is r_is]]] [c [d [? y_is s_is]]]; exists (a * d + c * b), (b * d).
rewrite !intrD !intrM mulf_neq0 // !mulrDl !mulrA x_is r_is.
by rewrite (mulrAC y) (mulrAC s) y_is s_is.
Qed.

Lemma residue_sum I (f : I -> F) g :
  (forall i, residue (f i) (g i)) -> residue (\sum_i f i) (\sum_i g i).
Proof. by move=> each; apply: big_ind2 => //; [apply: (residue_nat 0) | apply: residue_add]. Qed.

Lemma residue_neq0 x r : residue x r -> r != 0 -> x != 0.
Proof.
move=> [a [b [b_neq0 x_is r_is]]] /mulf_neq0/(_ b_neq0); rewrite r_is; apply: contra_neq => zero.
by move/eqP: x_is; rewrite zero mul0r eq_sym intr_eq0 => /eqP ->.
Qed.

(** An unlucky prime can only lower a rank. *)
Lemma rank_of_residues X Y (f : X -> Y -> F) (g : X -> Y -> Fp) :
  (forall x y, residue (f x y) (g x y)) -> (rank_of g <= rank_of f)%N.
Proof.
move=> each; have [P [Q one]] := mixing_to_identity g.
pose N := \matrix_(i, j) \sum_x natural (P i x) * (\sum_y natural (Q j y) * f x y).
have : residue (\det N) (\det (1%:M : 'M_(rank_of g))).
  apply: residue_sum => s; apply: residue_mul.
    by case: (perm.odd_perm s); [apply: (residue_int (-1)) | apply: (residue_nat 1)].
  apply: big_ind2 => [||i _]; [exact: (residue_nat 1) | exact: residue_mul |].
  by rewrite !mxE -one; do 2![apply: residue_sum => ?; apply: residue_mul (residue_lift _) _].
rewrite det1 => /residue_neq0/(_ (oner_neq0 _)); rewrite -unitfE -unitmxE => /mxrank_unit full.
by rewrite -{1}full -rank_of_matrix; apply: rank_of_mixed => i j; rewrite mxE.
Qed.

(** ** A core that is the residue of a true one *)

(** [T] has n copies of a core whose residue is [U]. Unless [signed], none of its
    values is negative. *)
Definition lifts K n signed (U : core Fp K) (T : core F K) : Prop :=
  exists f : probes_A U -> probes_B U -> 'I_K -> F,
    [/\ forall a b k, residue (f a b k) (U a b k), ~~ signed -> forall a b k, 0 <= f a b k
      & copies_in n (Core f) T].

Lemma lifts_subtable K n signed (U' U : core Fp K) T row column :
  lifts n signed U T -> (forall a b k, U' a b k = U (row a) (column b) k) -> lifts n signed U' T.
Proof.
move=> [f [each sign copies]] U'_is; exists (fun a b => f (row a) (column b)).
split=> [a b k|/sign //|]; first by rewrite U'_is.
by apply: copies_smaller copies _; apply: (@within_subtable _ _ _ (Core f)) => a b k; reflexivity.
Qed.

Lemma lifts_mixture K n signed (U : core Fp K) T I J (P : I -> _ -> Fp) (Q : J -> _ -> Fp) :
  lifts n signed U T -> lifts n signed (@mixture _ _ _ _ U P Q) T.
Proof.
move=> [f [each sign copies]].
exists (@mixture _ _ _ _ (Core f) (fun i a => natural (P i a)) (fun j b => natural (Q j b))).
split=> [i j k|/sign f_ge0 i j k|] /=.
- by do 2![apply: residue_sum => ?; apply: residue_mul (residue_lift _) _].
- by do 2![apply: sumr_ge0 => ? _; apply: mulr_ge0 (ler0n _ _) _].
- by apply: copies_smaller copies _ => rest; apply: (@mixing_step _ _ _ _ (Core f)).
Qed.

Lemma lifts_larger K n signed (U : core Fp K) S T :
  lifts n signed U S -> within S T -> lifts n signed U T.
Proof.
move=> [f [each sign copies]] larger; exists f; split=> // rest.
exact: leq_trans (copies rest) (larger rest).
Qed.

(** ** Pending copies *)

(** As [lifts], for a core that is [pending] copies of [U] modulo the prime. *)
Definition lifts_copies K n signed (pending : nat) (U : core Fp K) (T : core F K) : Prop :=
  exists J (first : J), #|J| = pending /\
    lifts n signed (diagonal (fun _ : J => vector (c := U))) T.

Lemma none_pending K n signed (U : core Fp K) T : lifts n signed U T -> lifts_copies n signed 1 U T.
Proof.
move=> lifted; exists [finType of unit], tt; split; first exact: card_unit.
by apply: (@lifts_subtable _ _ _ (diagonal _) U _ snd snd lifted) => a b k; rewrite /= mul1r.
Qed.

Lemma first_copy K n signed pending (U : core Fp K) T :
  lifts_copies n signed pending U T -> lifts n signed U T.
Proof.
move=> [J [first [_ lifted]]].
by apply: (@lifts_subtable _ _ _ U (diagonal _) _ (pair first) (pair first) lifted) => a b k;
  rewrite /= eqxx mul1r.
Qed.

Lemma pending_flip K n signed pending (U : core Fp K) T :
  lifts_copies n signed pending U T -> lifts_copies n signed pending (flip U) (flip T).
Proof.
move=> [J [first [size_is [f [each sign copies]]]]]; exists J, first; split=> //.
exists (fun b a => f a b); split=> [b a k|/sign //|rest]; first by rewrite /= eq_sym; apply: each.
by rewrite (whole_rank_flip (Core f)) (whole_rank_flip T).
Qed.

Lemma pending_mixture K n signed pending (U : core Fp K) T I J (S : I -> J -> 'I_K -> Fp) P Q :
  lifts_copies n signed pending U T ->
  (forall i j k, S i j k = \sum_a P i a * (\sum_b Q j b * U a b k)) ->
  lifts_copies n signed pending (Core S) T.
Proof.
move=> [C [first [size_is lifted]]] S_is; exists C, first; split=> //.
pose P' (i : C * I) (a : C * probes_A U) := (i.1 == a.1)%:R * P i.2 a.2.
pose Q' (j : C * J) (b : C * probes_B U) := (j.1 == b.1)%:R * Q j.2 b.2.
have := @lifts_mixture _ _ _ (diagonal (fun _ : C => vector (c := U))) _ _ _ P' Q' lifted.
set mixed := mixture _ _; set copies := diagonal _.
move/(@lifts_subtable _ _ _ copies mixed _ id id); apply=> i j k /=.
rewrite S_is sum_of_block mulr_sumr; apply: eq_bigr => a _; rewrite sum_of_block mulrCA /=.
by congr (_ * _); rewrite mulr_sumr; apply: eq_bigr => b _; rewrite mulrCA.
Qed.

Lemma pending_through K L n signed signed' pending (M : 'M[F]_(L, K)) (M' : 'M[Fp]_(L, K)) U T :
  (forall l k, residue (M l k) (M' l k)) -> (~~ signed' -> forall l k, 0 <= M l k) ->
  lifts_copies n signed pending U T ->
  lifts_copies n (signed || signed') pending (through M' U) (through M T).
Proof.
move=> weights sign' [J [first [size_is [f [each sign copies]]]]]; exists J, first; split=> //.
exists (through M (Core f)); split=> [a b l|/norP [/sign ? /sign' ?] a b l|rest] /=.
- by rewrite mulr_sumr; apply: residue_sum => k; rewrite mulrCA; apply/residue_mul/each.
- by apply: sumr_ge0 => k _; apply: mulr_ge0.
- by rewrite (whole_rank_through M (Core f)) (whole_rank_through M T).
Qed.

Lemma pending_hadamard K n n' signed signed' pending pending' (U U' : core Fp K) T T' :
  lifts_copies n signed pending U T -> lifts_copies n' signed' pending' U' T' ->
  lifts_copies (n * n') (signed || signed') (pending * pending') (hadamard U U') (hadamard T T').
Proof.
move=> [I [i [<- [f [each sign copies]]]]] [J [j [<- [g [each' sign' copies']]]]].
exists [finType of I * J], (i, j); split; first exact: card_prod.
pose regroup (X Y : Type) (a : I * J * (X * Y)) := ((a.1.1, a.2.1), (a.1.2, a.2.2)).
pose both := hadamard (Core f) (Core g); exists (fun a b => both (regroup _ _ a) (regroup _ _ b)).
split=> [[[? ?] ?] [[? ?] ?] k|/norP [/sign ? /sign' ?] a b k|].
- by rewrite /= xpair_eqE -mulnb natrM mulrACA; apply: residue_mul (each _ _ _) (each' _ _ _).
- exact: mulr_ge0.
apply: (@copies_smaller _ _ _ _ both); last first.
  by apply: (@within_subtable _ _ _ both) => a b k; reflexivity.
move=> rest; rewrite (whole_rank_hadamard T); apply: leq_trans (copies _).
by rewrite -mulnA leq_mul // -whole_rank_hadamard !(whole_rank_swap (Core f)) !whole_rank_hadamard.
Qed.

(** Copies that are peeled off modulo the prime are pending. *)
Lemma pending_peel K n signed pending (U : core Fp K) T probe :
  rank_by_A U = (#|probes_B U| * span_dimension U)%N -> lifts_copies n signed pending U T ->
  lifts_copies n signed (pending * #|probes_B U|) (chosen (U^~ probe)) T.
Proof.
move=> /esym/eq_leq/free_choice_by_A free lifted.
have [P P_is] := fin_all_exists (fun i : probes_B U * probes_A U => free i.1 i.2 probe).
pose copies (i : probes_B U * probes_A U) b k := (i.1 == b)%:R * U i.2 probe k.
have [|J [first [<- peeled]]] :=
  @pending_mixture _ _ _ _ _ _ _ _ copies P (fun j b => (j == b)%:R) lifted.
  by move=> i j k; under eq_bigr do rewrite sum_of_one; apply: P_is.
exists [finType of J * probes_B U], (first, probe); split; first exact: card_prod.
move: peeled; set nested := diagonal _; set flat := diagonal _.
move/(@lifts_subtable _ _ _ flat nested _ (fun a => (a.1.1, (a.1.2, a.2))) fst); apply.
by move=> [[? ?] ?] [[? ?] ?] k; rewrite /= xpair_eqE -mulnb natrM mulrA.
Qed.

(** Once the span is full, the pending copies are true ones. *)
Lemma pending_confirmed K n signed pending I (W : I -> 'I_K -> Fp) T :
  rank_of W = K -> lifts_copies n signed pending (chosen W) T ->
    lifts (n * pending) signed (chosen W) T.
Proof.
move=> full [J [first [<- [f [each sign copies]]]]].
have enough : (#|{: J * unit}| * span_dimension (Core f) <= rank_by_A (Core f))%N.
  apply: (@leq_trans (\sum_(j : J) rank_of W)).
    rewrite sum_nat_const full card_prod card_unit muln1 leq_mul // /span_dimension.
    by rewrite -rank_of_transpose (leq_trans (rank_of_le_rows _)) ?card_ord.
  rewrite -rank_of_blocks.
  apply: leq_trans (rank_of_residues (fun a (q : J * 'I_K) => each a (q.1, tt) q.2)) _.
  exact: (rank_of_subtable (p := id) (q := fun q => (q.1, tt, q.2))).
exists (fun i b => f (first, i) (first, tt)); split=> [i b k|/sign //|rest].
  by have := each (first, i) (first, tt) k; rewrite /= eqxx mul1r.
apply: leq_trans (copies rest); rewrite (@peeled_rank _ _ (Core f) (first, tt)) //=.
rewrite card_prod card_unit muln1 mulnA leq_mul //.
by apply: within_chosen => i; apply: (span_member (i := (first, i))).
Qed.

(** At the root they count too. *)
Lemma pending_at_root n signed pending (U : core Fp 1) T :
  lifts_copies n signed pending U T ->
  (n * (pending * rank_of (fun a b => U a b ord0)) <= rank_of (fun a b => T a b ord0))%N.
Proof.
move=> [J [_ [<- [f [each _ /(_ (fixed (fun=> 1)))]]]]]; rewrite !whole_rank_at_root.
apply: leq_trans; rewrite leq_mul // -sum_nat_const -rank_of_blocks.
by apply: rank_of_residues => a b; apply: each.
Qed.

End Residues.
