(** * Separation rank

    This is Definition 2 of "The Expressivity Boundary of Probabilistic Circuits". [A] is a set of
    variables, and the paper's B is its complement [~: A]. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits TableRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Section SeparationRank.

Variables (F : fieldType) (V D : finType).
Implicit Types (A B U : {set V}) (x y : assignment V D) (f g : assignment V D -> F).
Implicit Types I J : finType.

(** [f] is a sum of [d] products, each of a function of x_A and a function of x_B. *)
Definition sum_of_products A (d : nat) f : Prop :=
  exists g h : 'I_d -> assignment V D -> F,
    [/\ forall r, reads A (g r), forall r, reads (~: A) (h r)
      & forall x, f x = \sum_r g r x * h r x].

(** ** The matrix f[x_A, x_B] *)

Notation part A := {ffun {i : V | i \in A} -> D}.

Definition part_of A x : part A := [ffun i => x (val i)].

Lemma in_complement A i : i \in A = false -> i \in ~: A.
Proof. by rewrite inE => ->. Qed.

(** The assignment that has the values [a] on A, and [b] on the other variables. *)
Definition glue A (a : part A) (b : part (~: A)) : assignment V D :=
  [ffun i => match Sumbool.sumbool_of_bool (i \in A) with
             | left inside => a (exist _ i inside)
             | right outside => b (exist _ i (in_complement outside))
             end].

(** The rank of the matrix with a row for each x_A and a column for each x_B. [definition_2] shows
    that this is the paper's sep(f; A, B). *)
Definition sep f A : nat := rank_of (fun (a : part A) b => f (glue a b)).

(** The assignment that agrees with [x] on A, and with [y] elsewhere. *)
Definition splice A x y : assignment V D := [ffun i => if i \in A then x i else y i].

Lemma glue_parts A x y : glue (part_of A x) (part_of (~: A) y) = splice A x y.
Proof.
by apply/ffunP => i; rewrite !ffunE; case: Sumbool.sumbool_of_bool => side; rewrite ffunE /= side.
Qed.

Lemma splice_same A x : splice A x x = x.
Proof. by apply/ffunP => i; rewrite ffunE if_same. Qed.

Lemma reads_part A (g : part A -> F) : reads A (fun x => g (part_of A x)).
Proof. by move=> x y same; congr g; apply/ffunP => i; rewrite !ffunE same // (valP i). Qed.

Lemma reads_subset A B f : A \subset B -> reads A f -> reads B f.
Proof. by move=> /subsetP inside only x y same; apply: only => i /inside /same. Qed.

Lemma reads_mul A f g : reads A f -> reads A g -> reads A (fun x => f x * g x).
Proof. by move=> only_f only_g x y same; rewrite (only_f x y) ?(only_g x y). Qed.

Lemma reads_span A I (phi : I -> assignment V D -> F) f :
  in_span phi f -> (forall i, reads A (phi i)) -> reads A f.
Proof.
by move=> [c f_is] only x y same; rewrite !f_is; apply: eq_bigr => i _; rewrite (only i x y).
Qed.

Lemma reads_left A f x y : reads A f -> f (splice A x y) = f x.
Proof. by apply=> i inside; rewrite ffunE inside. Qed.

Lemma reads_right A f x y : reads (~: A) f -> f (splice A x y) = f y.
Proof. by apply=> i; rewrite inE ffunE => /negbTE ->. Qed.

Lemma glue_in_parts A (a : part A) b :
  part_of A (glue a b) = a /\ part_of (~: A) (glue a b) = b.
Proof.
split; apply/ffunP => -[i own]; rewrite !ffunE /=; case: Sumbool.sumbool_of_bool => side.
- by congr (a _); apply: val_inj.
- by exfalso; rewrite side in own.
- by exfalso; rewrite inE side in own.
- by congr (b _); apply: val_inj.
Qed.

(** Repeating rows and columns leaves the rank alone. *)
Lemma sep_splice f A : sep f A = rank_of (fun x y => f (splice A x y)).
Proof.
apply/eqP; rewrite eqn_leq; apply/andP; split; last first.
  by apply: (rank_of_subtable (p := part_of A) (q := part_of (~: A))) => x y; rewrite glue_parts.
have [->|/rank_of_gt0 [a0 [b0 _]]] := posnP (sep f A); first by [].
apply: (rank_of_subtable (p := fun a => glue a b0) (q := glue a0)) => a b.
by rewrite -glue_parts (glue_in_parts a b0).1 (glue_in_parts a0 b).2.
Qed.

Lemma eq_sep f g A : f =1 g -> sep f A = sep g A.
Proof. by move=> same; apply: eq_rank_of => a b. Qed.

Lemma sep_complement f A : sep f (~: A) = sep f A.
Proof.
rewrite !sep_splice -rank_of_transpose; apply: eq_rank_of => x y; congr f.
by apply/ffunP => i; rewrite !ffunE inE if_neg.
Qed.

Lemma sep_gt0 f A : reflect (exists x, f x != 0) (0 < sep f A)%N.
Proof.
rewrite sep_splice; apply: (iffP (rank_of_gt0 _)) => [[x [y]]|[x]]; first by exists (splice A x y).
by exists x, x; rewrite splice_same.
Qed.

Lemma sep_le_terms A I (g h : I -> assignment V D -> F) f :
  (forall r, reads A (g r)) -> (forall r, reads (~: A) (h r)) ->
  (forall x, f x = \sum_r g r x * h r x) -> (sep f A <= #|I|)%N.
Proof.
move=> g_reads h_reads f_is; rewrite sep_splice; apply: (rank_of_terms (g := g) (h := h)) => x y.
by rewrite f_is; apply: eq_bigr => r _; rewrite (reads_left _ _ (g_reads r)) reads_right.
Qed.

(** Any rows and columns of the matrix give a lower bound. *)
Lemma sep_ge_subtable A I J (a : I -> assignment V D) (b : J -> assignment V D) f :
  (rank_of (fun i j => f (splice A (a i) (b j))) <= sep f A)%N.
Proof. by rewrite sep_splice; apply: rank_of_subtable. Qed.

(** A sum of d products has rank at most d. *)
Theorem rank_of_sum_of_products A d f : sum_of_products A d f -> (sep f A <= d)%N.
Proof. by move=> [g [h [g_reads h_reads /sep_le_terms]]] => /(_ A); rewrite card_ord; apply. Qed.

Lemma sum_of_sep_products A f : sum_of_products A (sep f A) f.
Proof.
have [h [/fin_all_exists [g f_is] _]] := span_basis (fun (a : part A) b => f (glue a b)).
exists (fun r x => g (part_of A x) r), (fun r x => h r (part_of (~: A) x)).
split=> [r|r|x]; [exact: (reads_part (g^~ r)) | exact: reads_part |].
by rewrite -f_is glue_parts splice_same.
Qed.

Lemma one_more_product A d f : sum_of_products A d f -> sum_of_products A d.+1 f.
Proof.
move=> [g [h [g_reads h_reads f_is]]].
exists (fun r => oapp g (fun=> 0) (unlift ord0 r)), (fun r => oapp h (fun=> 0) (unlift ord0 r)).
split=> [r|r|x]; try by case: unlift => /=.
by rewrite big_ord_recl unlift_none mul0r add0r f_is; apply: eq_bigr => r _; rewrite liftK.
Qed.

(** The least number of products that sum to [f] is the rank of its matrix, and that is 0 just for
    the zero function. The paper allows no empty sum, so it gives the zero function 1, and every
    other function [sep f A]. *)
Theorem definition_2 f A :
  (forall d, sum_of_products A d f <-> (sep f A <= d)%N) /\ (sep f A = 0%N <-> forall x, f x = 0).
Proof.
split=> [d|]; split.
- exact: rank_of_sum_of_products.
- move/subnK <-; elim: (d - _)%N => [|k]; [exact: sum_of_sep_products | exact: one_more_product].
- move=> none x; apply/eqP/negPn/negP => nonzero.
  by have /(sep_gt0 _ A) := ex_intro (fun x => f x != 0) x nonzero; rewrite none.
- by move=> zero; case: (posnP (sep f A)) => // /sep_gt0 [x]; rewrite zero eqxx.
Qed.

(** The rank of a sum is at most the sum of the ranks, and at least one rank less the other. The
    rank of a product is at most the product of the ranks. *)
Theorem rank_of_sum_and_product f g A :
  let sum x := f x + g x in
  let product x := f x * g x in
  [/\ sep sum A <= sep f A + sep g A, sep f A - sep g A <= sep sum A
    & sep product A <= sep f A * sep g A]%N.
Proof.
pose table h := matrix_of (fun (a : part A) b => h (glue a b) : F).
move=> sum product; have sum_is : table sum = table f + table g.
  by apply/matrixP => i j; rewrite !mxE.
split; rewrite /sep /rank_of -/(table f) -/(table g) -?/(table sum) ?sum_is.
- exact: mxrank_add.
- by rewrite leq_subLR addnC -(mxrank_opp (table g)) -{1}[table f](addrK (table g)) mxrank_add.
- apply: leq_trans (rank_of_products _ _).
  exact: (rank_of_subtable (p := fun a => (a, a)) (q := id)).
Qed.

End SeparationRank.

(** The sum of two bits, each named by a Boolean. *)
Definition sum_of_two_bits (x : assignment bool bool) : rat := (x true)%:R + (x false)%:R.

Lemma two_bits_in_two_products : sum_of_products [set true] 2 sum_of_two_bits.
Proof.
exists (fun r (x : assignment bool bool) => if r == ord0 then (x true)%:R else 1).
exists (fun r (x : assignment bool bool) => if r == ord0 then 1 else (x false)%:R).
split=> [r x y ->|r x y ->|x]; rewrite ?inE //.
by rewrite big_ord_recl big_ord1 /= mulr1 mul1r.
Qed.

Example rank_of_sum_of_products_example : (sep sum_of_two_bits [set true] <= 2)%N.
Proof. exact/rank_of_sum_of_products/two_bits_in_two_products. Qed.

Example definition_2_example : sum_of_products [set true] 3 sum_of_two_bits.
Proof. by apply/(definition_2 _ _).1; apply: leq_trans rank_of_sum_of_products_example _. Qed.

Example rank_of_sum_and_product_example :
  (sep (fun x => sum_of_two_bits x * sum_of_two_bits x)%R [set true] <= 4)%N.
Proof.
have [_ _ /leq_trans] := rank_of_sum_and_product sum_of_two_bits sum_of_two_bits [set true].
by apply; apply: leq_mul rank_of_sum_of_products_example rank_of_sum_of_products_example.
Qed.
