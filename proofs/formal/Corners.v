(** * Sauerhoff's two tests are far from equal, and far from exclusive

    Fix a matrix outside its 3 by 3 corner. All that a test then needs to know of the rest is the
    parity of the later lines, and what each of the first three lines adds modulo 3. So there are
    only finitely many cases, whatever n is, and Coq counts the 512 corners in each. *)

From mathcomp Require Import all_ssreflect zify.
From Circuitcheck Require Import Distributions Circuits Sauerhoff.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

(** Every list of [k] bits. *)
Fixpoint words k : seq (seq bool) :=
  if k is j.+1 then map (cons false) (words j) ++ map (cons true) (words j) else [:: [::]].

Section Overwriting.

Variable V : finType.
Implicit Types (x : assignment V bool) (cells : seq V) (F : assignment V bool -> nat).

Definition overwrite cells (word : seq bool) x : assignment V bool :=
  [ffun i => if i \in cells then nth false word (index i cells) else x i].

Lemma sum_over_one_cell i F :
  \sum_x (F (overwrite [:: i] [:: false] x) + F (overwrite [:: i] [:: true] x)) = 2 * \sum_x F x.
Proof.
pose flipped x := overwrite [:: i] [:: ~~ x i] x.
have same x : overwrite [:: i] [:: x i] x = x.
  by apply/ffunP=> j; rewrite ffunE inE /= eq_sym; case: eqP => // ->.
have twice : involutive flipped.
  move=> x; apply/ffunP=> j; rewrite !ffunE !inE /= eqxx /= negbK eq_sym.
  by case: eqP => // ->.
rewrite mul2n -addnn [X in _ = _ + X](reindex_inj (inv_inj twice)) -big_split /=.
by apply: eq_bigr => x _; rewrite -[in X in _ = X + _](same x) /flipped; case: (x i) => //=; lia.
Qed.

Lemma sum_over_cells cells F :
  \sum_x \sum_(word <- words (size cells)) F (overwrite cells word x) = 2 ^ size cells * \sum_x F x.
Proof.
elim: cells F => [|i cells IH] F.
  rewrite mul1n; apply: eq_bigr => x _; rewrite big_seq1; congr F.
  by apply/ffunP=> j; rewrite ffunE.
have first_cell v word x :
    overwrite (i :: cells) (v :: word) x = overwrite [:: i] [:: v] (overwrite cells word x).
  by apply/ffunP=> j; rewrite !ffunE !inE /= eq_sym; case: eqP.
rewrite /= expnSr -mulnA -(sum_over_one_cell i) -IH; apply: eq_bigr => x _.
by rewrite big_cat !big_map -big_split; apply: eq_bigr => word _; rewrite !first_cell.
Qed.

End Overwriting.

(** ** The cases *)

(** The parity of the later lines, and what the rest of each of the first three lines adds. *)
Definition surroundings : seq (bool * nat * nat * nat) :=
  let extend T (s : seq T) := [seq (t, k) | t <- s, k <- iota 0 3] in
  extend _ (extend _ (extend _ [:: false; true])).

Definition corner_test (rest : bool * nat * nat * nat) (corner : nat -> nat -> bool) : bool :=
  let: (later, a, b, c) := rest in
  let line i added := 3 %| corner i 0 + corner i 1 + corner i 2 + added in
  line 0 a (+) line 1 b (+) line 2 c (+) later.

Definition by_rows (word : seq bool) i j : bool := nth false word (3 * i + j).
Definition by_columns (word : seq bool) i j : bool := by_rows word j i.

Definition results reading rest : seq bool := [seq corner_test rest (reading w) | w <- words 9].

Definition in_proportion (rows columns : seq bool) : bool :=
  let both := count (fun p => p.1 && p.2) (zip rows columns) in
  let one := count (fun p => p.1 (+) p.2) (zip rows columns) in
  (2 * one <= 9 * both) && (both <= 2 * one).

Lemma every_case :
  allrel in_proportion (map (results by_rows) surroundings) (map (results by_columns) surroundings).
Proof. by vm_compute. Qed.

Section Corners.

Variable m : nat.
Notation n := m.+3.
Implicit Type x : assignment (cell n) bool.

Lemma test_by_corner (outside : 'I_n -> 'I_n -> bool) :
  exists2 rest, rest \in surroundings & forall corner (y : 'I_n -> 'I_n -> bool),
    (forall i j, y i j = if (i < 3) && (j < 3) then corner (val i) (val j) else outside i j) ->
    odd (\sum_i (3 %| \sum_j y i j)) = corner_test rest corner.
Proof.
pose later (k : 'I_m) : 'I_n := lift ord0 (lift ord0 (lift ord0 k)).
pose added i := (\sum_j outside i (later j)) %% 3.
exists (odd (\sum_i (3 %| \sum_j outside (later i) j)),
        added ord0, added (lift ord0 ord0), added (lift ord0 (lift ord0 ord0))).
  by do 3!(apply: allpairs_f; last by rewrite mem_iota ltn_mod); case: odd.
move=> corner y y_is.
have line (i : 'I_n) : i < 3 ->
    (3 %| \sum_j y i j) = (3 %| corner i 0 + corner i 1 + corner i 2 + added i).
  move=> early; rewrite /dvdn modnDmr !big_ord_recl !y_is early /= !addnA.
  by under eq_bigr do rewrite y_is andbF.
rewrite 3!big_ord_recl 3?line // !addnA !oddD !oddb; congr (_ (+) odd _).
by apply: eq_bigr => i _; under eq_bigr do rewrite y_is.
Qed.

Definition corner_cells : seq (cell n) :=
  let lines : seq 'I_n := [:: ord0; lift ord0 ord0; lift ord0 (lift ord0 ord0)] in
  [seq (i, j) | i <- lines, j <- lines].

Lemma overwrite_corner word x (i j : 'I_n) :
  overwrite corner_cells word x (i, j) = if (i < 3) && (j < 3) then by_rows word i j else x (i, j).
Proof. by rewrite ffunE; case: i j => -[|[|[|i]]] ? [[|[|[|j]]] ?]. Qed.

Lemma corners_in_proportion :
  let both := model_count (@both_tests n) in
  let one := model_count (fun x => row_test x (+) column_test x) in
  2 * one <= 9 * both /\ both <= 2 * one.
Proof.
pose passing (op : bool -> bool -> bool) x := \sum_(word <- words 9)
  let y := overwrite corner_cells word x in op (row_test y) (column_test y).
have total op : \sum_x passing op x
                = 2 ^ 9 * model_count (fun x => op (row_test x) (column_test x)).
  by rewrite /model_count card_as_sum -(sum_over_cells corner_cells).
have each x : (2 * passing addb x <= 9 * passing andb x) && (passing andb x <= 2 * passing addb x).
  have [r is_r rows] := test_by_corner (fun i j => x (i, j)).
  have [c is_c columns] := test_by_corner (fun i j => x (j, i)).
  have counted op :
      passing op x = count (fun p => op p.1 p.2) (zip (results by_rows r) (results by_columns c)).
    rewrite /passing /results zip_map count_map -sum1_count [RHS]big_mkcond.
    apply: eq_bigr => word _ /=; rewrite /column_test /row_test (rows (by_rows word)).
      by rewrite (columns (by_columns word)) // => i j; rewrite ffunE overwrite_corner andbC.
    by move=> i j; rewrite overwrite_corner.
  by rewrite !counted; apply: (allrelP every_case); apply: map_f.
split; rewrite -(@leq_pmul2l (2 ^ 9)) ?expn_gt0 // ![2 ^ 9 * (_ * _)]mulnCA.
all: rewrite -(total andb) -(total addb) !big_distrr; apply: leq_sum => x _; by case/andP: (each x).
Qed.

End Corners.

(** From n = 3 on, the matrices that pass just one test number from 1/2 to 9/2 times those that
    pass both. *)
Lemma tests_in_proportion n : 3 <= n ->
  let both := model_count (@both_tests n) in
  let one := model_count (fun x : assignment (cell n) bool => row_test x (+) column_test x) in
  2 * one <= 9 * both /\ both <= 2 * one.
Proof. by case: n => [|[|[|m]]] // _; apply: corners_in_proportion. Qed.
