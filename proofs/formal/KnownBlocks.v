(** * The rule for Hadamard layers, in one block

    docs/peeling.md has the rule. PeelingRule.v takes it from one block to the mean over many. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import TableRank Cores.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Inductive side : Type := SideA | SideB | BothSides.

(** The side that knows a product of two known vectors. *)
Definition joint_side (s s' : side) : side :=
  match s, s' with SideA, SideA => SideA | SideB, SideB => SideB | _, _ => BothSides end.

Section KnownBlocks.

Variable F : fieldType.
Implicit Types (K L r : nat) (s : side).
Notation core := (core F).

(** Each side names a unit. The vector is that unit if they agree on one in [S], and otherwise 0. *)
Definition agreed K (S : {set 'I_K}) : core K :=
  Core (fun (a b k : 'I_K) => [&& a == b, a \in S & a == k]%:R).

(** One side can choose the vector from a subspace of dimension r, which the rows of [W] span.
    Or both sides agree on one of r units. *)
Definition known_block K s r (T : core K) : Prop :=
  match s with
  | SideA => exists2 W : 'M[F]_K, (r <= \rank W)%N & within (chosen W) T
  | SideB => exists2 W : 'M[F]_K, (r <= \rank W)%N & within (flip (chosen W)) T
  | BothSides => exists2 S : {set 'I_K}, (r <= #|S|)%N & within (agreed S) T
  end.

Definition nonzero_units K (v : 'I_K -> F) : {set 'I_K} := [set k | v k != 0].

Lemma known_block_weaken K s r r' (S T : core K) :
  known_block s r S -> (r' <= r)%N -> within S T -> known_block s r' T.
Proof.
by case: s => -[W large inside] less larger; exists W;
  do [apply: leq_trans large | apply: within_trans larger].
Qed.

Lemma known_to_B K r (T : core K) : known_block SideB r T <-> known_block SideA r (flip T).
Proof. by split=> -[W large /within_flip]; rewrite flipK; exists W. Qed.

Lemma known_block_le_units K s r (T : core K) : known_block s r T -> (r <= K)%N.
Proof.
by case: s => -[W /leq_trans + _]; apply;
  rewrite ?rank_leq_col // -[X in (_ <= X)%N]card_ord max_card.
Qed.

Lemma chosen_submx K m n (W : 'M[F]_(m, K)) (W' : 'M_(n, K)) :
  (W <= W')%MS -> within (chosen W) (chosen W').
Proof. by case/submxP=> C ->; apply: within_chosen => i; exists (C i) => k; rewrite mxE. Qed.

Lemma known_matrix K m (W : 'M[F]_(m, K)) : known_block SideA (\rank W) (chosen W).
Proof. by exists <<W>>%MS; [rewrite genmxE | apply: chosen_submx; rewrite genmxE]. Qed.

Lemma known_chosen K (I : finType) (W : I -> 'I_K -> F) : known_block SideA (rank_of W) (chosen W).
Proof.
apply: known_block_weaken (known_matrix (\matrix_(i, k) W (enum_val i) k)) _ _.
  rewrite -rank_of_matrix; apply: (rank_of_subtable (p := enum_rank) (q := id)) => i k.
  by rewrite mxE enum_rankK.
by apply: within_chosen => i; apply: (span_member (i := enum_val i)) => k; rewrite mxE.
Qed.

(** ** Subspaces *)

(** A subspace of dimension r is free on some r units: its vectors take any values there. *)
Lemma free_units K m (W : 'M[F]_(m, K)) :
  exists2 S : {set 'I_K}, #|S| = \rank W
    & forall target : 'I_K -> F, exists2 v : 'rV_K, (v <= W)%MS & {in S, v 0 =1 target}.
Proof.
pose f := maxrankfun W^T; exists [set f i | i in 'I_(\rank W^T)].
  by rewrite card_imset ?card_ord ?mxrank_tr //; apply: maxrankfun_inj.
move=> target; have full : row_full (rowsub f W^T)^T.
  by rewrite /row_full mxrank_tr; apply: maxrowsub_free.
have /submxP [c /rowP c_is] := submx_full (\row_i target (f i)) full.
exists (c *m W) => [|_ /imsetP [i _ ->]]; first exact: submxMl.
by have := c_is i; rewrite !mxE => ->; apply: eq_bigr => j _; rewrite !mxE.
Qed.

Lemma rank_of_scaling K (v : 'I_K -> F) : (#|nonzero_units v| <= \rank (diag_mx (\row_k v k)))%N.
Proof.
pose I := 'I_#|nonzero_units v|; rewrite -rank_of_matrix -[#|_|]card_ord.
rewrite -(@rank_of_identity F _ (fun i j : I => (i == j)%:R)) //.
apply: (rank_of_mixed (P := fun (i : I) k => (enum_val i == k)%:R)
                      (Q := fun (j : I) k => (enum_val j == k)%:R * (v k)^-1)) => i j.
rewrite sum_of_one; under eq_bigr do rewrite -mulrA.
rewrite sum_of_one !mxE (inj_eq enum_val_inj); have := enum_valP i; rewrite inE.
by case: (eqVneq i j) => [<- nonzero|_ _]; rewrite ?mulVf ?mulr0.
Qed.

Lemma card_meet K (S S' : {set 'I_K}) : (#|S| + #|S'| - K <= #|S :&: S'|)%N.
Proof. by rewrite leq_subLR -cardsUI leq_add2r -[X in (_ <= X)%N]card_ord max_card. Qed.

(** ** The steps *)

(** Sylvester's inequality. *)
Lemma known_block_through K L s r (M : 'M[F]_(L, K)) (T : core K) :
  s <> BothSides -> known_block s r T -> known_block s (r + \rank M - K) (through M T).
Proof.
have for_A (S : core K) :
  known_block SideA r S -> known_block SideA (r + \rank M - K) (through M S).
  case=> W large /(within_through M) inside.
  apply: known_block_weaken (known_matrix (W *m M^T)) _ (within_trans _ inside).
    by rewrite (leq_trans _ (mxrank_mul_min _ _)) // mxrank_tr leq_sub2r // leq_add2r.
  apply: (@within_subtable _ _ (chosen _) (through M (chosen W)) id id) => i _ l /=.
  by rewrite mxE; apply: eq_bigr => k _; rewrite mxE mulrC.
by case: s => // _; [apply: for_A | move/known_to_B/for_A => found; apply/known_to_B].
Qed.

(** Each unit in which the fixed vector is zero costs at most one dimension. *)
Lemma known_block_scaled K s r (T : core K) v :
  known_block s r T -> known_block s (r + #|nonzero_units v| - K) (hadamard T (fixed v)).
Proof.
have for_A (S : core K) :
    known_block SideA r S -> known_block SideA (r + #|nonzero_units v| - K) (hadamard S (fixed v)).
  move/(known_block_through (diag_mx (\row_k v k))) => /(_ ltac:(by [])) /known_block_weaken; apply.
    by rewrite leq_sub2r // leq_add2l rank_of_scaling.
  apply: (@within_subtable _ _ (through _ S) (hadamard S (fixed v)) (pair^~ tt) (pair^~ tt))
    => a b k /=.
  under eq_bigr do rewrite !mxE -mulr_natl -mulrA.
  by rewrite sum_of_one mulrC.
case: s => [|/known_to_B/for_A found|[S large inside]]; [exact: for_A | exact/known_to_B |].
exists (S :&: nonzero_units v);
  first by rewrite (leq_trans _ (card_meet _ _)) // leq_sub2r ?leq_add2r.
apply: within_trans (within_hadamard inside (fun=> leqnn _)).
pose scaled := Core (fun a b k => agreed S a b k * v k); apply: (@within_trans _ _ scaled).
  apply: within_mixed_by_A => a; exists (fun a' => (a == a')%:R * (v a)^-1) => b k /=.
  under eq_bigr do rewrite -mulrA.
  rewrite sum_of_one mulrCA !inE; case: (eqVneq a k) => [<-|_]; last by rewrite !andbF mul0r.
  have [->|nonzero] := eqVneq (v a) 0; first by rewrite !andbF !mulr0.
  by rewrite mulVf // mulr1 !andbT.
exact: (@within_subtable _ _ scaled (hadamard (agreed S) (fixed v)) (pair^~ tt) (pair^~ tt)).
Qed.

(** A side that knows r dimensions can fix a vector that is 1 in r units. *)
Lemma known_block_fixed K s r (T : core K) :
  s <> BothSides -> known_block s r T ->
  exists2 v, within (fixed v) T & (r <= #|[set k | v k == 1%R]|)%N.
Proof.
have for_A (S : core K) :
    known_block SideA r S -> exists2 v, within (fixed v) S & (r <= #|[set k | v k == 1%R]|)%N.
  case=> W large inside; have [U size_is /(_ (fun=> 1)) [v /submxP [c v_is] ones]] := free_units W.
  exists (v 0).
    by apply: within_trans inside; apply: within_chosen => _; exists (c 0) => k; rewrite v_is mxE.
  by rewrite (leq_trans large) // -size_is subset_leq_card //; apply/subsetP => k /ones /eqP;
    rewrite inE.
case: s => // _; first exact: for_A.
by case/known_to_B/for_A => v /within_flip; rewrite flipK; exists v.
Qed.

(** A is free on a set [S] of r units. B can vanish outside [S], and is then free on r + r' - K
    units of [S]. Where the two pick different units of those, the product is 0. *)
Lemma known_to_A_times_known_to_B K r r' (T T' : core K) :
  known_block SideA r T -> known_block SideB r' T' ->
  known_block BothSides (r + r' - K) (hadamard T T').
Proof.
move=> [W large inside] [W' large' inside']; have [S size_is free_A] := free_units W.
pose on_S : 'M[F]_K := diag_mx (\row_k (k \in S)%:R).
have vanishes (v : 'rV_K) k : (v <= on_S)%MS -> k \notin S -> v 0 k = 0.
  by case/submxP=> c -> /negbTE outside; rewrite mul_mx_diag !mxE outside mulr0.
have [S' size_is' free_B] := free_units (W' :&: on_S)%MS.
exists S'.
  rewrite size_is' leq_subLR (leq_trans _ (leq_add (rank_leq_col (W' + on_S)%MS) (leqnn _))) //.
  rewrite mxrank_sum_cap addnC leq_add // (leq_trans large) // -size_is.
  apply/(leq_trans _ (rank_of_scaling _))/subset_leq_card/subsetP => k.
  by rewrite inE => ->; rewrite oner_neq0.
have [a a_in_W a_is] := fin_all_exists2 (fun u => free_A (fun k => ((u \in S') && (u == k))%:R)).
have [b b_in_both b_is] := fin_all_exists2 (fun u => free_B (fun k => (u == k)%:R)).
have b_in_W' u := submx_trans (b_in_both u) (capmxSl _ _).
have b_on_S u := submx_trans (b_in_both u) (capmxSr _ _).
have a_inside : within (chosen (\matrix_u a u)) T.
  by apply/(within_trans _ inside)/chosen_submx/row_subP => u; rewrite rowK.
have b_inside : within (flip (chosen (\matrix_u b u))) T'.
  by apply/(within_trans _ inside')/within_flip/chosen_submx/row_subP => u; rewrite rowK.
apply: within_trans (within_hadamard a_inside b_inside).
apply: (@within_subtable _ _ (agreed S') (hadamard (chosen _) (flip (chosen _))) (pair^~ tt)
  (pair tt)).
move=> u u' k /=; rewrite !mxE; have [in_S|outside] := boolP (k \in S).
  rewrite a_is //; case picked: ((u \in S') && _); last by rewrite andbF mul0r.
  case/andP: picked => in_S' /eqP <-.
  by rewrite b_is // andbT mul1r eq_sym.
rewrite (vanishes (b u')) // mulr0; case: and3P => // -[_ in_S' /eqP u_is].
by rewrite u_is in in_S'; have := b_is k k in_S'; rewrite vanishes // eqxx.
Qed.

Lemma known_block_product K s s' r r' (T T' : core K) :
  known_block s r T -> known_block s' r' T' ->
  known_block (joint_side s s') (r + r' - K) (hadamard T T').
Proof.
have by_fixing s1 s2 r1 r2 (T1 T2 : core K) : s2 <> BothSides ->
    known_block s1 r1 T1 -> known_block s2 r2 T2 -> known_block s1 (r1 + r2 - K) (hadamard T1 T2).
  move=> one_side first /(known_block_fixed one_side) [v inside ones].
  apply: known_block_weaken (known_block_scaled v first) _ (within_hadamard (fun=> leqnn _) inside).
  rewrite leq_sub2r // leq_add2l (leq_trans ones) // subset_leq_card //.
  by apply/subsetP => k; rewrite !inE => /eqP ->; rewrite oner_neq0.
have swapped s1 :
  known_block s1 (r' + r - K) (hadamard T' T) -> known_block s1 (r + r' - K) (hadamard T T').
  by rewrite addnC => /known_block_weaken; apply=> //; apply: within_swap.
case: s; case: s' => first second; rewrite [joint_side _ _]/=.
- exact: by_fixing first second.
- exact: known_to_A_times_known_to_B.
- by apply: swapped; apply: by_fixing second first.
- exact/swapped/known_to_A_times_known_to_B.
- exact: by_fixing first second.
- by apply: swapped; apply: by_fixing second first.
- exact: by_fixing first second.
- exact: by_fixing first second.
- case: first second => S large inside [S' large' inside'].
  exists (S :&: S'); first by rewrite (leq_trans _ (card_meet _ _)) // leq_sub2r ?leq_add.
  apply: within_trans (within_hadamard inside inside'); pose twice (u : 'I_K) := (u, u).
  apply: (@within_subtable _ _ (agreed _) (hadamard (agreed S) (agreed S')) twice twice)
    => a b k /=.
  by rewrite inE -natrM mulnb; case: (a == b); case: (a == k); rewrite ?andbT ?andbF.
Qed.

(** Through a matrix, each unit that the sides agree on gives a block, which holds one column. *)
Lemma agreed_through K L (S : {set 'I_K}) (M : 'M[F]_(L, K)) :
  contains (through M (agreed S)) (fun u => fixed (fun l => (u \in S)%:R * M l u)).
Proof.
move=> rest; rewrite -(whole_rank_diagonal (fun u (_ _ : unit) l => (u \in S)%:R * M l u)).
apply: (@within_subtable _ _ (diagonal _) (through M (agreed S)) fst fst) => -[a _] [b _] l /=.
under eq_bigr do rewrite mulrC andbA andbC -mulnb natrM -mulrA.
by rewrite sum_of_one -mulnb natrM mulrA.
Qed.

End KnownBlocks.
