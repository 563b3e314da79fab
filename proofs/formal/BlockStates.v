(** * What the states of the rule for Hadamard layers mean

    docs/peeling.md describes the states. Each says that a core contains so many blocks of one kind.
    The lemmas are the rows of its table, and PeelingRule.v puts them together. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions TableRank Cores KnownBlocks.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.

Section BlockStates.

Variable F : realFieldType.
Implicit Types (I J : finType) (K L n r : nat) (s : side) (signed : bool).
Notation core := (core F).

(** [T] contains n blocks that are known to the side [s], of mean dimension r or more. *)
Definition known K s n r (T : core K) : Prop :=
  exists J (block : J -> core K) (dimension : J -> nat),
    [/\ #|J| = n, contains T block, forall j, known_block s (dimension j) (block j)
      & n * r <= \sum_j dimension j].

(** [T] contains n blocks with a fixed vector each. Unit u is not zero in [counts u] of them or
    more. Unless the state is signed, no entry is negative. *)
Definition settled K n (counts : 'I_K -> nat) signed (T : core K) : Prop :=
  exists J (v : J -> 'I_K -> F),
    [/\ #|J| = n, contains T (fun j => fixed (v j)), ~~ signed -> forall j u, (0 <= v j u)%R
      & forall u, counts u <= #|[set j | v j u != 0%R]|].

Lemma mean_less J (a : J -> nat) r K : #|J| * r <= \sum_j a j -> #|J| * (r - K) <= \sum_j (a j - K).
Proof.
move=> mean; rewrite mulnBr leq_subLR (leq_trans mean) // -sum_nat_const -big_split.
by apply: leq_sum => j _; rewrite -leq_subLR.
Qed.

Lemma mean_of_pairs I J (a : I -> nat) (b : J -> nat) r r' :
  #|I| * r <= \sum_i a i -> #|J| * r' <= \sum_j b j ->
  #|{: I * J}| * (r + r') <= \sum_(p : I * J) (a p.1 + b p.2).
Proof.
move=> mean_a mean_b; rewrite -(pair_bigA _ (fun i j => a i + b j)) /=.
under eq_bigr do rewrite big_split sum_nat_const.
rewrite big_split /= -big_distrr sum_nat_const card_prod mulnDr /=.
by rewrite {1}[#|I| * _]mulnC -!mulnA leq_add // leq_mul.
Qed.

(** ** Known states *)

Lemma known_through K L s n r (M : 'M[F]_(L, K)) T :
  s <> BothSides -> known s n r T -> known s n (r + \rank M - K) (through M T).
Proof.
move=> one_side [J [block [d [<- inside blocks mean]]]].
exists J, (fun j => through M (block j)), (fun j => d j + \rank M - K); split=> // [|j|].
- exact: contains_through.
- exact: known_block_through.
- by apply: mean_less; rewrite big_split /= sum_nat_const mulnDr leq_add2r.
Qed.

Lemma known_times_known K s s' n n' r r' (T T' : core K) :
  known s n r T -> known s' n' r' T' ->
    known (joint_side s s') (n * n') (r + r' - K) (hadamard T T').
Proof.
move=> [I [f [d [<- in_T f_known mean]]]] [J [g [d' [<- in_T' g_known mean']]]].
exists _, (fun p => hadamard (f p.1) (g p.2)), (fun p => d p.1 + d' p.2 - K).
rewrite -card_prod; split=> // [|p|].
- exact: contains_hadamard.
- exact: known_block_product.
- exact/mean_less/mean_of_pairs.
Qed.

Lemma known_times_settled K s n n' r filled counts signed (T T' : core K) :
  known s n r T -> settled n' counts signed T' -> n' * filled <= \sum_u counts u ->
  known s (n * n') (r + filled - K) (hadamard T T').
Proof.
move=> [I [f [d [<- in_T f_known mean]]]] [J [v [<- in_T' _ counted]]] mean'.
exists _, (fun p => hadamard (f p.1) (fixed (v p.2))),
  (fun p => d p.1 + #|nonzero_units (v p.2)| - K).
rewrite -card_prod; split=> // [|p|].
- exact: (contains_hadamard in_T in_T').
- exact: known_block_scaled.
- apply/mean_less/(mean_of_pairs (b := fun j => #|nonzero_units (v j)|) mean).
  apply: leq_trans mean' _; under [X in _ <= X]eq_bigr do rewrite card_as_sum.
  by rewrite exchange_big; apply: leq_sum => u _; rewrite -card_as_sum.
Qed.

(** If the mean dimension is K, then the side can choose any vector in every block. *)
Lemma known_in_full K s n (T : core K) :
  known s n K T ->
  exists J (block : J -> core K),
    [/\ #|J| = n, contains T block & forall j, known_block s K (block j)].
Proof.
move=> [J [block [d [<- inside blocks]]]]; rewrite -sum_nat_const.
rewrite (geq_leqif (leqif_sum (fun j _ => leqif_eq (known_block_le_units (blocks j))))).
by move=> /forallP full; exists J, block; split=> // j; have := blocks j; rewrite (eqP (full j)).
Qed.

(** ** Settled states *)

Lemma settled_weaken K n counts counts' signed (T : core K) :
  settled n counts signed T -> (forall u, counts' u <= counts u) -> settled n counts' signed T.
Proof.
by move=> [J [v [size_is inside sign counted]]] less; exists J, v; split=> // u;
  apply: leq_trans (counted u).
Qed.

Lemma settled_at_zero K n signed (T : core K) : settled n (fun=> 0) signed T.
Proof.
exists [finType of 'I_n], (fun _ _ => 0%R); split; rewrite ?card_ord // => rest.
rewrite big1 // => j _; apply/eqP; rewrite eqn0Ngt; apply/rank_of_gt0 => -[a [b]].
by rewrite big1 ?eqxx // => k _; rewrite mul0r.
Qed.

(** Keep only n blocks, all from the set [P]. *)
Lemma settled_among K J (v : J -> 'I_K -> F) (P : {set J}) n counts signed T :
  contains T (fun j => fixed (v j)) -> (~~ signed -> forall j u, (0 <= v j u)%R) -> n <= #|P| ->
  (forall u, counts u <= n - #|[set j in P | v j u == 0%R]|) -> settled n counts signed T.
Proof.
move=> inside sign enough counted; pose kept (i : 'I_n) : J := enum_val (widen_ord enough i).
have distinct : injective kept by move=> i j /enum_val_inj [] /val_inj.
exists _, (fun i => v (kept i)); split=> [|rest|/sign //|u]; first exact: card_ord.
  apply: leq_trans (inside rest); rewrite [X in _ <= X](bigID (mem (kept @: setT))) /=.
  rewrite big_imset /=; last exact: in2W.
  by apply: leq_trans (leq_addr _ _); under [X in _ <= X]eq_bigl do rewrite inE.
rewrite (leq_trans (counted u)) // [X in _ <= X]cardsCs card_ord leq_sub2l //
  -(card_imset _ distinct).
by apply/subset_leq_card/subsetP => _ /imsetP [i + ->]; rewrite !inE negbK enum_valP.
Qed.

Lemma settled_times_settled K n n' counts counts' signed signed' (T T' : core K) :
  settled n counts signed T -> settled n' counts' signed' T' ->
  settled (n * n') (fun u => counts u * counts' u) (signed || signed') (hadamard T T').
Proof.
move=> [I [v [<- in_T sign counted]]] [J [v' [<- in_T' sign' counted']]].
exists _, (fun p u => v p.1 u * v' p.2 u)%R; split=> [||/norP [/sign ? /sign' ?] p u|u].
- exact: card_prod.
- apply: contains_smaller (contains_hadamard in_T in_T') _ => p.
  set S := fixed _; set U := hadamard _ _; exact: (@within_subtable _ _ S U (pair tt) (pair tt)).
- exact: mulr_ge0.
- rewrite (leq_trans (leq_mul (counted u) (counted' u))) // -cardsX subset_leq_card //.
  by apply/subsetP => p; rewrite !inE mulf_eq0 negb_or.
Qed.

Definition zeros_in_row K L (M : 'M[F]_(L, K)) l : nat := #|[set k | M l k == 0%R]|.

(** [M] has no negative entry, unless [signed] is true. *)
Definition sign_fits K L signed (M : 'M[F]_(L, K)) : Prop :=
  ~~ signed -> forall l k, (0 <= M l k)%R.

Lemma known_to_both_through K L n r signed (M : 'M[F]_(L, K)) T :
  sign_fits signed M -> known BothSides n r T ->
  settled (n * r) (fun l => n * (r - zeros_in_row M l)) signed (through M T).
Proof.
move=> sign [J [block [d [<- inside /fin_all_exists2 [S large in_block] mean]]]].
apply: (@settled_among _ _ (fun p l => (p.2 \in S p.1)%:R * M l p.2)%R [set p | p.2 \in S p.1]).
- move=> rest; apply: leq_trans (contains_through M (contains_smaller inside in_block) rest).
  rewrite -(pair_bigA _ (fun j u => whole_rank (fixed (fun l => (u \in S j)%:R * M l u)%R) rest)).
  by apply: leq_sum => j _; apply: agreed_through.
- by move/sign => positive p l; rewrite mulr_ge0 ?ler0n.
- rewrite (leq_trans mean) // card_as_sum -(pair_bigA _ (fun j u => nat_of_bool (u \in S j))).
  by apply: leq_sum => j _; rewrite -card_as_sum cardsE.
- move=> l; rewrite mulnBr leq_sub2l // -cardsT -cardsX; apply/subset_leq_card/subsetP => p.
  by rewrite !inE => /andP [->]; rewrite mul1r.
Qed.

(** The sum in row [l] is not zero where its term [k] is not: no other term can cancel that one. *)
Definition sure_term K L signed (M : 'M[F]_(L, K)) l k : bool :=
  (M l k != 0%R) && (signed ==> [forall k', (M l k' != 0%R) ==> (k' == k)]).

Lemma sure_sum K L signed signed' (M : 'M[F]_(L, K)) (v : 'I_K -> F) l k :
  (~~ signed -> forall u, (0 <= v u)%R) -> sign_fits signed' M ->
  sure_term (signed || signed') M l k -> v k != 0%R -> (\sum_u M l u * v u != 0)%R.
Proof.
move=> sign sign' /andP [term sure] nonzero; have [either|] := boolP (signed || signed').
  rewrite (bigD1 k) //= big1 ?addr0 ?mulf_neq0 // => u /negbTE other.
  have /forallP/(_ u) := implyP sure either.
  by rewrite other implybF negbK => /eqP ->; rewrite mul0r.
case/norP=> /sign v_ge0 /sign' M_ge0; apply: contra (mulf_neq0 term nonzero) => /eqP zero.
by apply/eqP/(psumr_eq0P _ zero) => // u _; apply: mulr_ge0.
Qed.

Lemma sums_ge0 K L J signed signed' (M : 'M[F]_(L, K)) (v : J -> 'I_K -> F) :
  (~~ signed -> forall j u, (0 <= v j u)%R) -> sign_fits signed' M ->
  ~~ (signed || signed') -> forall j l, (0 <= \sum_u M l u * v j u)%R.
Proof.
by move=> sign sign' /norP [/sign ? /sign' ?] j l; apply: sumr_ge0 => u _; apply: mulr_ge0.
Qed.

Lemma settled_through K L n counts signed signed' (M : 'M[F]_(L, K)) T :
  sign_fits signed' M -> settled n counts signed T ->
  settled n (fun l => \max_(k | sure_term (signed || signed') M l k) counts k) (signed || signed')
          (through M T).
Proof.
move=> sign' [J [v [<- inside sign counted]]].
exists J, (fun j l => \sum_u M l u * v j u)%R; split=> // [||l].
- exact: (contains_through M inside).
- exact: sums_ge0.
- apply/bigmax_leqP => k sure; apply/(leq_trans (counted k))/subset_leq_card/subsetP => j.
  by rewrite !inE; apply: sure_sum sure => // /sign.
Qed.

(** If every row is sure of term [k], the blocks in which unit [k] is not zero have no zero left. *)
Lemma settled_through_dense K L n counts signed signed' (M : 'M[F]_(L, K)) T k :
  sign_fits signed' M -> (forall l, sure_term (signed || signed') M l k) ->
  settled n counts signed T ->
    settled (counts k) (fun=> counts k) (signed || signed') (through M T).
Proof.
move=> sign' sure [J [v [_ inside sign counted]]].
apply: (@settled_among _ _ (fun j l => \sum_u M l u * v j u)%R _ _ _ _ _ _ _ (counted k)) => [||l].
- exact: (contains_through M inside).
- exact: sums_ge0.
- rewrite (@eq_card0 _ (mem [set j in _ | _])) ?subn0 // => j; rewrite !inE.
  by apply/andP => -[nonzero]; apply/negP; apply: sure_sum (sure l) nonzero => // /sign.
Qed.

(** Keep only blocks in which the unit [best] is not zero. *)
Lemma settled_focused K n counts signed (T : core K) best :
  settled n counts signed T ->
  settled (counts best) (fun u => if u == best then counts best else counts u + counts best - n)
          signed T.
Proof.
move=> [J [v [<- inside sign counted]]]; apply: (settled_among inside sign (counted best)) => u.
case: eqP => [->|_].
  by rewrite (@eq_card0 _ (mem [set j in _ | _])) ?subn0 // => j; rewrite !inE andNb.
rewrite addnC -subnBA ?(leq_trans (counted u) (max_card _)) //.
rewrite leq_sub2l // cardsCs leq_sub2l // (leq_trans (counted u)) // subset_leq_card //.
by apply/subsetP => j; rewrite !inE => /negbTE ->; rewrite andbF.
Qed.

(** Some mixture of a leaf's values, with no negative weight, is zero only in rows of zeros. *)
Lemma mixture_without_cancelling K J (W : 'I_K -> J -> F) :
  exists2 c : J -> F, forall j, (0 <= c j)%R
    & forall k, [exists j, W k j != 0%R] -> (\sum_j c j * W k j != 0)%R.
Proof.
pose row k : {poly F} := (\sum_j W k j *: 'X^(enum_rank j))%R.
pose all_rows := (\prod_(k | [exists j, W k j != 0%R]) row k)%R.
have nonzero : all_rows != 0%R.
  apply/prodf_neq0 => k /existsP [j]; apply: contra => /eqP/polyP/(_ (enum_rank j)).
  rewrite coef0 coef_sum => <-; rewrite -(sum_of_one j (W k)); apply/eqP/eq_bigr => j' _.
  by rewrite coefZ coefXn val_eqE (inj_eq enum_rank_inj) mulrC.
pose points : seq F := [seq i%:R%R | i <- iota 0 (size all_rows)].
have /allPn [_ /mapP [i _ ->]] : ~~ all (root all_rows) points.
  apply/negP => /(max_poly_roots nonzero); rewrite size_map size_iota ltnn map_inj_uniq ?iota_uniq.
    by move/(_ isT).
  by move=> a b /eqP; rewrite eqr_nat => /eqP.
rewrite /root horner_prod => /prodf_neq0 rows.
exists (fun j => i%:R ^+ enum_rank j)%R => [j|k /rows]; first by rewrite exprn_ge0 ?ler0n.
by rewrite horner_sum; under eq_bigr do rewrite hornerZ hornerXn mulrC.
Qed.

End BlockStates.
