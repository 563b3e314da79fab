(** * No vtree suits both Sauerhoff's row test and his column test

    So the two meet premise 3 of Theorem A.4 of "The Expressivity Boundary of Probabilistic
    Circuits", since a rank across a vtree node bounds the size ([rank_bounds_size]). *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits Sauerhoff TableRank SeparationRank Vtrees.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory Num.Theory.

(** Going down into the larger child, the first node with at most two thirds of N variables has at
    least one third. *)
Lemma balanced_subtree (V : finType) (t : vtree V) N :
  1 < N -> N <= 3 * #|variables t| ->
  exists2 v, v \in subtrees t & N <= 3 * #|variables v| <= 2 * N.
Proof.
move=> two; elim: t => [i|l IHl r IHr] large.
  by exists (Leaf i); rewrite ?mem_head // large cards1 (leq_trans _ (leq_mul (leqnn 2) two)).
have [/IHl [v below fits]|small_l] := leqP N (3 * #|variables l|).
  by exists v; rewrite // in_subtrees below orbT.
have [/IHr [v below fits]|small_r] := leqP N (3 * #|variables r|).
  by exists v; rewrite // in_subtrees below !orbT.
exists (Node l r); rewrite ?root_in_subtrees // large /=.
rewrite (leq_trans (leq_mul (leqnn 3) (leq_card_setU _ _))) // mulnDr mul2n -addnn.
by rewrite leq_add // ltnW.
Qed.

Section SauerhoffRanks.

Variable F : numFieldType.

Lemma inner_product_rank (I : finType) :
  2 ^ #|I| <= rank_of (fun a b : {ffun I -> bool} => \prod_i (-1) ^+ (a i && b i) : F)%R.
Proof.
rewrite -card_bool -card_ffun.
rewrite -(@rank_of_identity F _ (fun a b : {ffun I -> bool} => (a == b)%:R%R)) //.
apply: rank_of_span => a;
  exists (fun c : {ffun I -> bool} => \prod_i ((-1) ^+ (a i && c i) / 2%:R))%R => b.
under eq_bigr do rewrite -big_split /=.
rewrite -(bigA_distr_bigA (fun i c => (-1) ^+ (a i && c) / 2%:R * (-1) ^+ (c && b i))%R) /=.
rewrite (eq_bigr (fun i => (a i == b i)%:R%R)) => [|i _]; last first.
  rewrite big_bool /= mulrAC [X in (_ + X)%R]mulrAC -mulrDl andbF andbT mulr1 -signr_addb.
  by case: (a i) (b i) => [] []; rewrite /= ?expr0 ?expr1 ?addNr ?mul0r // divff // (pnatr_eq0 _ 2).
have [<-|/negbTE differ] := eqVneq a b; first by rewrite big1 // => i _; rewrite eqxx.
apply/esym/eqP; apply: contraFT differ => /prodf_neq0 same; apply/eqP/ffunP => i.
by have := same i isT; case: (a i =P b i); rewrite ?eqxx.
Qed.

Variable n : nat.
Implicit Types (A : {set cell n}) (i j : 'I_n) (x : assignment (cell n) bool).

(** The separation rank of R_n across [A]. *)
Definition row_rank A : nat := sep (fun x => (row_test x)%:R : F)%R A.

(** The separation rank of C_n across [A]. *)
Definition column_rank A : nat := sep (fun x => (column_test x)%:R : F)%R A.

Definition split_rows A : {set 'I_n} :=
  [set i | [exists j, (i, j) \in A] && [exists j, (i, j) \notin A]].

Definition mirrored A : {set cell n} := [set p | (p.2, p.1) \in A].

(** Leave one cell of each side free in each row of [S], and set the others to 0. The row test is
    then the inner product modulo 2, or its negation, as a cell of the spare row decides. *)
Lemma split_rows_rank A (S : {set 'I_n}) spare :
  S \subset split_rows A -> spare \notin S -> 2 ^ #|S| <= row_rank A.
Proof.
move=> /subsetP are_split unused; wlog spare_in_A : A are_split / (spare, spare) \in A.
  move=> by_symmetry; have [|outside] := boolP ((spare, spare) \in A); first exact: by_symmetry.
  rewrite /row_rank -sep_complement; apply: by_symmetry; rewrite ?inE // => i /are_split.
  rewrite !inE => /andP [/existsP [j inside] /existsP [j' not_inside]].
  by apply/andP; split; apply/existsP; [exists j' | exists j]; rewrite inE ?negbK.
have /fin_all_exists [free sides] i :
    exists js, i \in S -> (i, js.1) \in A /\ (i, js.2) \notin A.
  have [/are_split|] := boolP (i \in S); last by exists (i, i).
  by rewrite inE => /andP [/existsP [j ?] /existsP [j' ?]]; exists (j, j').
pose I := [finType of {i | i \in S}].
have over_S (f : 'I_n -> F) : (\prod_(i in S) f i = \prod_(i : I) f (val i))%R.
  rewrite -(big_imset _ (in2W val_inj)); apply: eq_bigl => i /=.
  by apply/idP/imsetP => [own|[k _ ->]]; [exists (exist _ i own) | apply: (valP k)].
pose bit (a : {ffun I -> bool}) i := oapp (fun k : I => ~~ a k) false (insub i).
pose of_A (fa : bool * _) : assignment (cell n) bool :=
  [ffun p => if p.1 \in S then (p.2 == (free p.1).1) && bit fa.2 p.1
             else (p.2 == spare) && ((p.1 == spare) && fa.1)].
pose of_B b : assignment (cell n) bool := [ffun p => (p.2 == (free p.1).2) && bit b p.1].
pose test flip a b := row_test (splice A (of_A (flip, a)) (of_B b)).
pose others flip : F := (\prod_(i | i \notin S) (-1) ^+ ~~ ((i == spare) && flip))%R.
have one_cell j0 (value : bool) : \sum_j ((j == j0) && value) = value.
  by rewrite (bigD1 j0) //= eqxx big1 ?addn0 // => j /negbTE ->.
have signs flip a b : ((-1) ^+ test flip a b = \prod_i (-1) ^+ (a i && b i) * others flip)%R.
  rewrite signr_odd expr_sum (bigID (mem S)) /= over_S; congr (_ * _)%R; apply: eq_bigr => i own.
  - have [in_A /negbTE in_B] := sides _ (valP i); rewrite /= in in_A in_B.
    rewrite (eq_bigr
      (fun j => ((j == (free (val i)).1) && ~~ a i) + ((j == (free (val i)).2) && ~~ b i))).
      by rewrite big_split /= !one_cell; case: (a i); case: (b i).
    move=> j _; rewrite !ffunE /= /bit (valP i) valK /=; case: ifP => side.
    + by case: (j =P (free _).2) side => [->|]; rewrite ?in_B ?addn0.
    + by case: (j =P (free _).1) side => [->|]; rewrite ?in_A.
  - rewrite (eq_bigr (fun j => nat_of_bool ((j == spare) && ((i == spare) && flip)))).
      by rewrite one_cell; case: (_ && _).
    move=> j _; rewrite !ffunE /= /bit insubN // (negbTE own) andbF; case: ifP => //.
    by case: eqP => [->|//]; case: eqP => [->|//]; rewrite spare_in_A.
have flipped : others true = (- others false)%R.
  rewrite /others !(bigD1 spare unused) /= eqxx expr0 expr1 mul1r mulN1r opprK.
  by apply: eq_bigr => i /andP [_ /negbTE ->].
have nonzero : others false != 0%R by apply/prodf_neq0 => i _; rewrite signr_eq0.
apply: leq_trans (sep_ge_subtable A of_A of_B _); rewrite -[#|S|]card_sig.
apply: leq_trans (inner_product_rank I) _; apply: rank_of_span => a.
apply: (span_trans (g := fun flip b => (test flip a b)%:R%R)); last first.
  by move=> flip; apply: (span_member (i := (flip, a))).
exists (fun flip : bool => (-1) ^+ (~~ flip) / others false)%R => b.
have := signs true a b; rewrite flipped mulrN -(canLR (mulfK nonzero) (signs false a b)) divfK //.
rewrite big_bool /= !(mulrAC _ (others false)^-1%R) -mulrDl -signrN => /signr_inj ->.
by case: (test false a b); rewrite /= ?mulr0 ?mulr1 ?add0r ?addr0.
Qed.

Lemma row_rank_ge A k : k <= #|split_rows A| -> k < n -> 2 ^ k <= row_rank A.
Proof.
move=> enough spare_left; pose S := [set enum_val (widen_ord enough i) | i in 'I_k].
have size_is : #|S| = k by rewrite card_imset ?card_ord // => i j /enum_val_inj [] /val_inj.
have /card_gt0P [spare] : 0 < #|~: S| by rewrite cardsCs setCK size_is card_ord subn_gt0.
rewrite inE -size_is; apply: split_rows_rank.
by apply/subsetP => _ /imsetP [i _ ->]; apply: enum_valP.
Qed.

Lemma mirrored_rank A : row_rank (mirrored A) <= column_rank A.
Proof.
apply: leq_trans (sep_ge_subtable A (@transposed n) (@transposed n) _).
rewrite /row_rank sep_splice; apply/eq_leq/eq_rank_of => x y; congr (nat_of_bool (row_test _))%:R%R.
by apply/ffunP => -[i j]; rewrite !ffunE inE.
Qed.

(** If a row and a column are not split, then one side lies in the split rows and split columns. *)
Lemma smaller_side A :
  #|split_rows A| < n -> #|split_rows (mirrored A)| < n ->
  minn #|A| #|~: A| <= #|split_rows A| * #|split_rows (mirrored A)|.
Proof.
have whole B : #|split_rows B| < n -> exists i, i \notin split_rows B.
  move=> few; have /card_gt0P [i] : 0 < #|~: split_rows B|.
    by rewrite cardsCs setCK card_ord subn_gt0.
  by rewrite inE; exists i.
have along B i j j' : i \notin split_rows B -> ((i, j) \in B) = ((i, j') \in B).
  rewrite inE negb_and !negb_exists => /orP [] /forallP same.
  - by rewrite !(negbTE (same _)).
  - by rewrite !(negPn (same _)).
have down j i i' : j \notin split_rows (mirrored A) -> ((i, j) \in A) = ((i', j) \in A).
  by move/(along _ _ i i'); rewrite !inE.
move=> /whole [i0 row0] /whole [j0 column0]; rewrite -cardsX geq_min.
have confined p :
  (p \in A) != ((i0, j0) \in A) -> p \in setX (split_rows A) (split_rows (mirrored A)).
  case: p => i j; apply: contraR; rewrite in_setX => /nandP [row|column].
  - by rewrite (along _ _ j j0 row) (down _ i i0 column0).
  - by rewrite (down _ i i0 column) (along _ _ j j0 row0).
apply/orP; case corner: ((i0, j0) \in A); [right | left]; apply/subset_leq_card/subsetP => p own;
  apply: confined; rewrite corner; move: own; rewrite ?inE; by case: (p \in A).
Qed.

(** For n >= 3, every vtree on the n by n cells has a node across which the row test or the column
    test has rank 2^k or more, for some k >= n / sqrt 3. *)
Theorem sauerhoff_pair (t : vtree (cell n)) :
  2 < n -> variables t = setT ->
  exists v k, [/\ v \in subtrees t, n ^ 2 <= 3 * k ^ 2
                & 2 ^ k <= maxn (row_rank (variables v)) (column_rank (variables v))].
Proof.
move=> three all_cells; have n_gt0 : 0 < n by apply: leq_trans three.
have [||v in_t /andP [third two_thirds]] := @balanced_subtree _ t (n ^ 2).
- by rewrite -(exp1n 2) ltn_exp2r // ltnW.
- by rewrite all_cells cardsT card_cells leq_pmull.
set A := variables v in third two_thirds *.
pose r := #|split_rows A|; pose c := #|split_rows (mirrored A)|.
exists v, (minn (maxn r c) n.-1); split=> //; last first.
  have spare : minn (maxn r c) n.-1 < n by rewrite gtn_min ltn_predL n_gt0 orbT.
  have := geq_minl (maxn r c) n.-1; rewrite !leq_max => /orP [] /row_rank_ge /(_ spare).
  - by move->.
  - by move/leq_trans/(_ (mirrored_rank A)) ->; rewrite orbT.
have [few|_] := ltnP (maxn r c) n.-1.
  have /andP [few_rows few_columns] : (r < n) && (c < n).
    by rewrite -gtn_max (leq_trans few) ?leq_pred.
  apply: (@leq_trans (3 * minn #|A| #|~: A|)).
    rewrite minnMr leq_min third /= -(leq_add2l (3 * #|A|)) -mulnDr cardsC card_cells.
    by rewrite [3 * n ^ 2]mulSnr leq_add2r.
  by rewrite leq_mul // (leq_trans (smaller_side _ _)) // -mulnn leq_mul ?leq_maxl ?leq_maxr.
have close : 2 * n <= 3 * n.-1.
  by rewrite -subn1 mulnBr leq_subRL ?leq_mul // [3 * n]mulSn leq_add2r.
rewrite -(@leq_pmul2l 3) // mulnA -[3 * 3]/(3 ^ 2) -expnMn; apply: (@leq_trans ((2 * n) ^ 2)).
  by rewrite expnMn leq_mul.
by rewrite leq_exp2r.
Qed.

End SauerhoffRanks.

(** On the chain that reads 3 by 3 cells row by row, one of the tests has rank 4 or more. *)
Example sauerhoff_pair_example :
  let chain := foldr (fun p => Node (Leaf p)) (Leaf (ord_max, ord_max)) in
  let at_place k : cell 3 := (inord (k %/ 3), inord (k %% 3)) in
  exists2 v, v \in subtrees (chain (mkseq at_place 8))
    & 4 <= maxn (row_rank [numFieldType of rat] (variables v))
                (column_rank [numFieldType of rat] (variables v)).
Proof.
move=> chain at_place.
have [//||v [k [in_t large ranks]]] :=
  @sauerhoff_pair [numFieldType of rat] 3 (chain (mkseq at_place 8)).
  apply/setP => p; rewrite in_variables in_setT [leaves _]/= !in_cons /at_place.
  by case: p => i j; rewrite !xpair_eqE -!val_eqE /= !inordK //;
    case: i j => -[|[|[|//]]] ? [[|[|[|//]]] ?].
exists v => //; apply: leq_trans ranks; rewrite (@leq_pexp2l 2 2) //.
by case: k large => [|[|k]].
Qed.
