(** * P_n has a decomposable circuit of size O(n^2)

    This is the easy half of the gap in Theorem 4.1. An automaton of six states reads the matrix row
    by row for R_n, or column by column for C_n, and each gives an OBDD. *)

From mathcomp Require Import all_ssreflect all_algebra zify.
From Circuitcheck Require Import Distributions Circuits Sauerhoff.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Automaton.

Variables (V State : finType) (step : State -> V -> bool -> State) (final : pred State).
Implicit Types (order rest : seq V) (x : assignment V bool).

Definition run x : State -> seq V -> State := foldl (fun s i => step s i (x i)).

Definition decision (below : State -> circuit V bool_finType) rest s i v : circuit V bool_finType :=
  if rest isn't [::] then Times (Indicator i v) (below (step s i v))
  else if final (step s i v) then Indicator i v else Zero.

Fixpoint obdd order s : circuit V bool_finType :=
  if order isn't i :: rest then Zero
  else Plus (decision (obdd rest) rest s i false) (decision (obdd rest) rest s i true).

Lemma output_obdd (R : ringType) (w : nat -> R) order s x :
  order != [::] -> output w (obdd order s) x = (final (run x s order))%:R.
Proof.
elim: order s => [|i rest IH] s // _.
have each v : output w (decision (obdd rest) rest s i v) x
              = (x i == v)%:R * (final (run x (step s i v) rest))%:R.
  by case: rest IH => [_|j rest <- //] /=; case: ifP; rewrite ?mulr1 ?mulr0.
by rewrite /= !each; case: (x i); rewrite mul0r mul1r ?add0r ?addr0.
Qed.

Lemma scope_obdd order s : scope (obdd order s) \subset [set i in order].
Proof.
elim: order s => [|i rest IH] s /=; first exact: sub0set.
suff each v : scope (decision (obdd rest) rest s i v) \subset [set j in i :: rest].
  by rewrite subUset !each.
rewrite set_cons; case: rest IH => [_|j rest IH]; last exact/setUS/IH.
by rewrite /=; case: ifP; rewrite ?sub0set ?subsetUl.
Qed.

Lemma obdd_dDNNF order s : uniq order -> dDNNF (obdd order s).
Proof.
elim: order s => [|i rest IH] s // /andP [fresh different].
have each v : dDNNF (decision (obdd rest) rest s i v).
  have := scope_obdd rest (step s i v); have [] := IH (step s i v) different.
  rewrite /decision; case: rest fresh {IH different} => [|j rest fresh ? ? /subsetP inside].
    by case: ifP.
  by do 2!split=> //; rewrite disjoints1; apply: contra fresh => /inside; rewrite inE.
have tests v x : accepts (decision (obdd rest) rest s i v) x -> x i = v.
  by rewrite /decision; case: (rest) => [|? ? /andP [/eqP //]]; case: ifP => // _ /eqP.
have [[? ?] [? ?]] := (each false, each true); do 2!split=> //.
by move=> x; apply/andP=> -[/tests + /tests] => ->.
Qed.

(** Three nodes for each state, and three leaves. *)
Definition level i rest : seq (circuit V bool_finType) :=
  [:: Zero; Indicator i false; Indicator i true]
  ++ [seq obdd (i :: rest) s | s <- enum State]
  ++ [seq decision (obdd rest) rest s i v | s <- enum State, v <- [:: false; true]].

Fixpoint levels order := if order is i :: rest then level i rest ++ levels rest else [::].

Lemma size_obdd order s :
  order != [::] -> (size_of (obdd order s) <= size order * (3 * #|State| + 3))%N.
Proof.
move=> some; apply: leq_trans (size_of_le (listed := levels order) _) _; last first.
  elim: order {some} => [|i rest IH] //; rewrite -[levels _]/(_ ++ levels rest).
  by rewrite !size_cat size_allpairs size_map -cardE [size (i :: _)]/= mulSn leq_add //=; lia.
elim: order s some => [|i rest IH] s // _ g.
rewrite -[levels _]/(level i rest ++ levels rest) mem_cat.
have each v : g \in nodes (decision (obdd rest) rest s i v) ->
    (g \in level i rest) || (g \in levels rest).
  have own : decision (obdd rest) rest s i v \in level i rest.
    rewrite !mem_cat (allpairs_f (fun s v => decision (obdd rest) rest s i v)) ?mem_enum ?orbT //.
    by case: v.
  have leaf : Indicator i v \in level i rest by case: (v); rewrite !in_cons eqxx ?orbT.
  move: own; rewrite /decision; case: (rest) IH leaf => [_ _|j later IH leaf own].
    by case: ifP => _ own; rewrite mem_seq1 => /eqP ->; rewrite own.
  by case/predU1P=> [->|/predU1P [->|/IH ->]]; rewrite ?own ?leaf ?orbT.
case/predU1P=> [->|]; first by rewrite !mem_cat (map_f (obdd (i :: rest))) ?mem_enum ?orbT.
by move=> inside; move: (inside : g \in _ ++ _); rewrite mem_cat => /orP [] /each.
Qed.

End Automaton.

Section Lines.

(** The cell [at_ i j] is the j-th of line i, and a line is a row or a column. *)
Variables (n : nat) (V : finType) (at_ : 'I_n.+1 -> 'I_n.+1 -> V) (starts : pred V).
Hypothesis starts_at : forall i j, starts (at_ i j) = (j == ord0).

(** A state is the parity of the earlier lines, and the current line's sum modulo 3. *)
Definition parity (s : bool * 'I_3) : bool := s.1 (+) (s.2 == 0%N :> nat).

Definition read (s : bool * 'I_3) (i : V) (v : bool) : bool * 'I_3 :=
  if starts i then (parity s, inZp v) else (s.1, inZp (s.2 + v)%N).

Definition line_by_line : seq V := [seq at_ i j | i <- enum 'I_n.+1, j <- enum 'I_n.+1].

Lemma parity_of_lines (x : assignment V bool) :
  parity (run read x (false, ord_max) line_by_line) = odd (\sum_i (3 %| \sum_j x (at_ i j)))%N.
Proof.
have line s i : parity (run read x s [seq at_ i j | j <- enum 'I_n.+1])
                = parity s (+) (3 %| \sum_j x (at_ i j))%N.
  rewrite big_ord_recl -big_enum enum_ordSl /= {2}/read starts_at eqxx.
  elim: (enum _) (nat_of_bool _) => [|j js IH] k /=; first by rewrite big_nil addn0.
  rewrite big_cons addnA -IH {2}/read starts_at /=; congr (parity (run _ _ (_, _) _)).
  by apply: val_inj; rewrite /= modnDml.
suff lines s some : parity (run read x s [seq at_ i j | i <- some, j <- enum 'I_n.+1])
                    = parity s (+) odd (\sum_(i <- some) (3 %| \sum_j x (at_ i j)))%N.
  by rewrite lines big_enum.
elim: some s => [|i rest IH] s; first by rewrite big_nil addbF.
by rewrite allpairs_cons /run foldl_cat -!/(run read x) IH line big_cons oddD oddb addbA.
Qed.

End Lines.

(** R_n and C_n have d-DNNFs of at most 21 n^2 nodes each, whose outputs are 0 or 1. Under the first
    reading, P_n is one weight on their sum. So only that sum is not deterministic. *)
Theorem P_n_is_small (R : realFieldType) (n : nat) :
  (0 < n)%N ->
  exists (rows columns : circuit (cell n) bool_finType) (w : nat -> R),
    [/\ dDNNF rows /\ dDNNF columns, (size_of rows <= 21 * n ^ 2)%N,
        (size_of columns <= 21 * n ^ 2)%N,
        forall x, output w rows x = (row_test x)%:R /\ output w columns x = (column_test x)%:R
      & forall x, output w (Edge 0 (Plus rows columns)) x = proportional R x].
Proof.
case: n => // n _; pose start : bool * 'I_3 := (false, ord_max).
pose by_lines (at_ : 'I_n.+1 -> 'I_n.+1 -> cell n.+1) starts :=
  obdd (read starts) parity (line_by_line at_) start.
have length at_ : size (@line_by_line n (cell n.+1) at_) = (n.+1 ^ 2)%N.
  by rewrite size_allpairs size_enum_ord.
have some at_ : @line_by_line n (cell n.+1) at_ != [::] by rewrite -size_eq0 length.
have small at_ starts : (size_of (by_lines at_ starts) <= 21 * n.+1 ^ 2)%N.
  apply: leq_trans (size_obdd _ _ _ (some _)) _.
  by rewrite length card_prod card_bool card_ord mulnC.
exists (by_lines pair (fun c => c.2 == ord0)).
exists (by_lines (fun i j => (j, i)) (fun c => c.1 == ord0)).
exists (fun=> (model_count (@row_test n.+1) + model_count (@column_test n.+1))%:R^-1).
set rows := by_lines pair _; set columns := by_lines _ _.
have tests w x : output w rows x = (row_test x)%:R :> R /\ output w columns x = (column_test x)%:R.
  rewrite !output_obdd // !parity_of_lines //; split=> //; congr (odd _)%:R.
  by apply: eq_bigr => i _; under [in RHS]eq_bigr do rewrite ffunE.
split; [|exact: small|exact: small|exact: tests|move=> x].
  by split; apply/obdd_dDNNF/allpairs_uniq; rewrite ?enum_uniq // => -[? ?] [? ?] _ _ [-> ->].
by rewrite [LHS]/= (tests _ x).1 (tests _ x).2 -natrD mulrC.
Qed.

Example P_n_is_small_example :
  exists (c : circuit (cell 3) bool_finType) (w : nat -> rat),
    decomposable c /\ output w c =1 @proportional _ 3.
Proof.
have [rows [columns [w [[[? _] [? _]] _ _ _ same]]]] := P_n_is_small rat_realFieldType (ltn0Sn 2).
by exists (Edge 0 (Plus rows columns)), w.
Qed.
