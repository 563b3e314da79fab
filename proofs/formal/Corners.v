(** * Counts of Sauerhoff's matrices that hold for every n from 3

    Fix a matrix outside its last 3 by 3 corner. All that a test then needs to know of the rest is
    the parity of the other lines, and what each of the corner's lines adds modulo 3. So there are
    only finitely many cases, whatever n is, and Coq goes through the 512 corners in each.

    Lines are numbered from the end here, so the cell (0, 0) is the last that either OBDD reads. *)

From mathcomp Require Import all_ssreflect.
From Circuitcheck Require Import Distributions Circuits Sauerhoff Overwriting.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

(** ** The cases *)

(** The parity of the other lines, and what the rest of each of the corner's lines adds. *)
Definition surroundings : seq (bool * nat * nat * nat) :=
  let extend T (s : seq T) := [seq (t, k) | t <- s, k <- iota 0 3] in
  extend _ (extend _ (extend _ [:: false; true])).

Definition corner_test (rest : bool * nat * nat * nat) (corner : nat -> nat -> bool) : bool :=
  let: (others, a, b, c) := rest in
  let line i added := 3 %| corner i 0 + corner i 1 + corner i 2 + added in
  line 0 a (+) line 1 b (+) line 2 c (+) others.

Definition ending_in (corner : nat -> nat -> bool) (u v : bool) i j : bool :=
  match i, j with 0, 0 => v | 0, 1 => u | _, _ => corner i j end.

Definition corner_gain rest corner : nat :=
  gain (fun u v => corner_test rest (ending_in corner u v)) (corner 0 1) (corner 0 0).

Definition by_rows (word : seq bool) i j : bool := nth false word (3 * i + j).
Definition by_columns (word : seq bool) i j : bool := by_rows word j i.

Definition gains reading rest : seq nat := [seq corner_gain rest (reading w) | w <- words 9].

Definition row_cases : seq (seq nat) := map (gains by_rows) surroundings.
Definition column_cases : seq (seq nat) := map (gains by_columns) surroundings.

(** In every case, a times the sum of [F] over the corners is at most b times that of [G]. Both are
    functions of the gains of the row test and of the column test. *)
Definition in_every_case a (F : nat -> nat -> nat) b (G : nat -> nat -> nat) : bool :=
  let sum H pairs := foldr (fun p total => H p.1 p.2 + total) 0 pairs in
  allrel (fun rows columns => let pairs := zip rows columns in a * sum F pairs <= b * sum G pairs)
         row_cases column_cases.

(** ** From the cases to the matrices *)

Section Corners.

Variable m : nat.
Notation n := m.+3.
Implicit Types (x y : assignment (cell n) bool) (i j : 'I_n).

Let from_end i j : cell n := (rev_ord i, rev_ord j).
Let second : 'I_n := lift ord0 ord0.

Let from_end_eq i j i' j' : (from_end i j == from_end i' j') = (i == i') && (j == j').
Proof. by rewrite xpair_eqE !(inj_eq rev_ord_inj). Qed.

(** [y] is [x] with another corner. *)
Definition has_corner corner x y : Prop :=
  forall i j, y (from_end i j) = if (i < 3) && (j < 3) then corner (val i) (val j)
                                 else x (from_end i j).

Lemma test_by_corner x :
  exists2 rest, rest \in surroundings &
    forall corner y, has_corner corner x y -> row_test y = corner_test rest corner.
Proof.
pose other (k : 'I_m) : 'I_n := lift ord0 (lift ord0 (lift ord0 k)).
pose added i := (\sum_j x (from_end i (other j))) %% 3.
exists (odd (\sum_i (3 %| \sum_j x (from_end (other i) j))),
        added ord0, added second, added (lift ord0 (lift ord0 ord0))).
  by do 3!(apply: allpairs_f; last by rewrite mem_iota ltn_mod); case: odd.
move=> corner y y_is.
have line i : i < 3 ->
    (3 %| \sum_j y (from_end i j)) = (3 %| corner i 0 + corner i 1 + corner i 2 + added i).
  move=> early; rewrite /dvdn modnDmr !big_ord_recl !y_is early /= !addnA.
  by under eq_bigr do rewrite y_is andbF.
have -> : row_test y = odd (\sum_i (3 %| \sum_j y (from_end i j))).
  rewrite /row_test (reindex_inj rev_ord_inj); congr odd; apply: eq_bigr => i _.
  by rewrite (reindex_inj rev_ord_inj).
rewrite 3!big_ord_recl 3?line // !addnA !oddD !oddb; congr (_ (+) odd _).
by apply: eq_bigr => i _; under eq_bigr do rewrite y_is.
Qed.

Definition row_gain x : nat :=
  last_gain (@row_test n) (from_end ord0 second) (from_end ord0 ord0) x.

Lemma row_gain_le x : row_gain x * choices (row_by_row n) (@row_test n) x <= 2 ^ (n ^ 2).
Proof.
have [early order] : exists early,
    row_by_row n = early ++ [:: from_end ord0 second; from_end ord0 ord0].
  have [lines lines_are] : exists s, enum 'I_n = s ++ [:: rev_ord second; rev_ord ord0].
    rewrite 2!enum_ordSr map_rcons -!cats1 -catA; eexists; congr (_ ++ [:: _; _]).
      by apply: val_inj; rewrite /= !subSS subn0.
    by apply: val_inj; rewrite /= subn1.
  by rewrite /row_by_row lines_are allpairs_cat /= cats0 !map_cat !catA; eexists.
have <- : size (row_by_row n) = n ^ 2 by rewrite size_allpairs size_enum_ord.
by rewrite order last_gain_le // -order => -[i j]; apply: allpairs_f; rewrite mem_enum.
Qed.

Lemma gain_by_corner x :
  exists2 rest, rest \in surroundings &
    forall corner y, has_corner corner x y -> row_gain y = corner_gain rest corner.
Proof.
have [rest is_rest test] := test_by_corner x; exists rest => // corner y y_is.
have ending u v : row_test (overwrite [:: from_end ord0 second; from_end ord0 ord0] [:: u; v] y)
                  = corner_test rest (ending_in corner u v).
  apply: test => i j; rewrite ffunE !inE [index _ _]/= !from_end_eq y_is.
  by case: i j => -[|i] ? [[|[|j]] ?].
by rewrite /row_gain /last_gain /corner_gain /gain !ending !y_is.
Qed.

Lemma sum_by_corners a F b G :
  in_every_case a F b G ->
  a * (\sum_x F (row_gain x) (row_gain (transposed x)))
  <= b * (\sum_x G (row_gain x) (row_gain (transposed x))).
Proof.
move=> checked; pose lines : seq 'I_n := [:: ord0; second; lift ord0 (lift ord0 ord0)].
pose cells := [seq from_end i j | i <- lines, j <- lines].
have placed word x : has_corner (by_rows word) x (overwrite cells word x).
  move=> i j; rewrite ffunE !inE [index _ _]/= !from_end_eq.
  by case: i j => -[|[|[|i]]] ? [[|[|[|j]]] ?].
rewrite -(@leq_pmul2l (2 ^ size cells)) ?expn_gt0 // ![2 ^ _ * (_ * _)]mulnCA -!sum_over_cells.
rewrite [a * _]big_distrr [b * _]big_distrr; apply: leq_sum => x _.
have [r is_r rows] := gain_by_corner x; have [c is_c columns] := gain_by_corner (transposed x).
have listed H :
    \sum_(word <- words 9)
      H (row_gain (overwrite cells word x)) (row_gain (transposed (overwrite cells word x)))
    = foldr (fun p total => H p.1 p.2 + total) 0 (zip (gains by_rows r) (gains by_columns c)).
  rewrite /gains; elim: (words 9) => [|word others IH]; rewrite ?big_nil // big_cons IH.
  rewrite (rows _ _ (placed _ _)) (columns (by_columns word)) // => i j.
  by rewrite [LHS]ffunE (placed word x j i) ffunE andbC.
by rewrite !listed; apply: (allrelP checked); apply: map_f.
Qed.

Lemma count_by_gains (op : bool -> bool -> bool) :
  model_count (fun x => op (row_test x) (column_test x))
  = \sum_x op (0 < row_gain x) (0 < row_gain (transposed x)).
Proof. by rewrite /model_count card_as_sum; apply: eq_bigr => x _; rewrite !last_gain_gt0. Qed.

Lemma count_matrices : 2 ^ (n ^ 2) = \sum_(x : assignment (cell n) bool) 1.
Proof. by rewrite sum1_card card_ffun card_cells card_bool. Qed.

(** ** The counts

    [vm_cast_no_check] leaves a computation to [Qed], so that Coq does it once and not twice. *)

Let passing (op : bool -> bool -> bool) (rows columns : nat) : nat := op (0 < rows) (0 < columns).

(** The matrices that pass just one test number from 1/2 to 9/2 times those that pass both. *)
Lemma tests_in_proportion :
  let both := model_count (@both_tests n) in
  let one := model_count (fun x => row_test x (+) column_test x) in
  2 * one <= 9 * both /\ 1 * both <= 2 * one.
Proof.
rewrite (count_by_gains andb) (count_by_gains addb); split.
- by apply: (@sum_by_corners _ (passing addb) _ (passing andb)); vm_cast_no_check (erefl true).
- by apply: (@sum_by_corners _ (passing andb) _ (passing addb)); vm_cast_no_check (erefl true).
Qed.

Lemma many_models : 5 * 2 ^ (n ^ 2) <= 8 * model_count (@sauerhoff n).
Proof.
rewrite (count_by_gains orb) count_matrices.
by apply: (@sum_by_corners _ (fun _ _ => 1) _ (passing orb)); vm_cast_no_check (erefl true).
Qed.

Lemma many_heavy_models :
  15 * 2 ^ (n ^ 2) <= 16 * \sum_x (5 * (row_gain x + row_gain (transposed x)) - 16).
Proof.
rewrite count_matrices; apply: (@sum_by_corners _ (fun _ _ => 1) _ (fun r c => 5 * (r + c) - 16)).
vm_cast_no_check (erefl true).
Qed.

End Corners.
