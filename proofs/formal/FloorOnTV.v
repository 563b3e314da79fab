(** * The floor on TV: half the sum of P's singular values after the first d

    [A] and [B] are the sets of assignments to the two sides of a cut, so [rank_of] is the [sep] of
    SeparationRank.v. That a real table has a singular value decomposition is a known result, which
    is a premise here. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions TableRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Projections.

Variable R : realFieldType.

Definition projection n (G : 'M[R]_n) : Prop := G^T = G /\ G *m G = G.

Lemma squared_length m n (M : 'M[R]_(m, n)) j : (M^T *m M) j j = \sum_k M k j ^+ 2.
Proof. by rewrite mxE; apply: eq_bigr => k _; rewrite mxE. Qed.

Lemma projection_diagonal n (G : 'M[R]_n) j : projection G -> 0 <= G j j <= 1.
Proof.
move=> [symmetric idempotent]; have := squared_length G j.
rewrite symmetric idempotent (bigD1 j) //= => sum_of_squares.
have square_le : G j j ^+ 2 <= G j j.
  by rewrite [X in _ <= X]sum_of_squares ler_addl sumr_ge0 // => k _; apply: sqr_ge0.
have := le_trans (sqr_ge0 _) square_le; rewrite {1}le0r => /predU1P [->|positive].
  by rewrite lexx ler01.
by rewrite ltW //= -(ger_pmull _ positive).
Qed.

(** The orthogonal projection that sends the columns of [M] to zero, and nothing more. *)
Lemma projection_off n (M : 'M[R]_n) :
  exists G, [/\ projection G, G *m M = 0 & \tr G = (n - \rank M)%:R].
Proof.
have /sub_kermxP : (row_base (kermx M) <= kermx M)%MS by rewrite eq_row_base.
rewrite -mxrank_ker; move: (row_base _) (row_base_free (kermx M)) => K free kills.
have unit : K *m K^T \in unitmx.
  rewrite -row_free_unit; apply: inj_row_free => x zero; apply: (row_free_inj free).
  have := squared_length (x *m K)^T 0.
  rewrite trmxK {1}trmx_mul mulmxA -(mulmxA x) zero [0 *m x^T]mul0mx mxE.
  move/esym/psumr_eq0P => squares; apply/rowP => j; rewrite mul0mx [RHS]mxE.
  by have /eqP := squares (fun _ _ => sqr_ge0 _) j isT; rewrite sqrf_eq0 mxE => /eqP.
exists (K^T *m invmx (K *m K^T) *m K); split; first split.
- by rewrite !trmx_mul trmx_inv trmx_mul !trmxK mulmxA.
- by rewrite !mulmxA -(mulmxA _ K K^T) mulmxKV.
- by rewrite -(mulmxA _ K M) kills mulmx0.
- by rewrite mxtrace_mulC mulmxA mulmxV // mxtrace1.
Qed.

Lemma entries_le1 r m n (G : 'M[R]_r) (U : 'M_(r, m)) (V : 'M_(r, n)) j i :
  projection G -> U *m U^T = 1%:M -> V *m V^T = 1%:M -> `|(V^T *m G *m U) j i| <= 1.
Proof.
move=> [symmetric idempotent] U_rows V_rows.
have inner p q (X : 'M_(r, p)) (Y : 'M_(r, q)) : (G *m X)^T *m (G *m Y) = X^T *m G *m Y.
  by rewrite trmx_mul symmetric mulmxA -(mulmxA _ G G) idempotent.
have short p (X : 'M_(r, p)) l : X *m X^T = 1%:M -> \sum_k (G *m X) k l ^+ 2 <= 1.
  move=> X_rows; rewrite -squared_length inner.
  suff /(projection_diagonal l) /andP [] : projection (X^T *m G *m X) by [].
  split; first by rewrite !trmx_mul symmetric trmxK mulmxA.
  by rewrite !mulmxA -(mulmxA _ X X^T) X_rows mulmx1 -(mulmxA _ G G) idempotent.
rewrite -inner mxE; apply: le_trans (ler_norm_sum _ _ _) _.
rewrite -(ler_pmuln2r (isT : (0 < 2)%N)) -sumrMnl.
apply: le_trans (ler_add (short _ V j V_rows) (short _ U i U_rows)).
rewrite -big_split /=; apply: ler_sum => k _; rewrite [_^T _ _]mxE normrM.
by rewrite -![(_ k _) ^+ 2]real_normK ?num_real // leif_mean_square_scaled.
Qed.

(** Weights in [0, 1] that add up to r - d do least when they lie on the last r - d values. *)
Lemma tail_is_least r d (sigma : nat -> R) (w : 'I_r -> R) :
  (forall k l, (k <= l)%N -> 0 <= sigma l <= sigma k) ->
  (forall k, 0 <= w k <= 1) -> (r - d)%:R <= \sum_k w k ->
  \sum_(d <= k < r) sigma k <= \sum_k w k * sigma k.
Proof.
move=> sorted within enough; have /andP [cut_ge0 _] := sorted d d (leqnn d).
rewrite -(ler_add2r (- (sigma d *+ (r - d)))) -{1}sumr_const_nat -sumrB.
apply: le_trans (_ : \sum_k w k * (sigma k - sigma d) <= _).
  rewrite big_geq_mkord big_mkcond /=; apply: ler_sum => k _; have /andP [w_ge0 w_le1] := within k.
  case: leqP => [|/ltnW] /sorted /andP [_ order]; last by rewrite mulr_ge0 ?subr_ge0.
  by rewrite ler_nimull ?subr_le0.
under eq_bigr do rewrite mulrBr.
by rewrite sumrB ler_sub // -mulr_suml -mulr_natl ler_wpmul2r.
Qed.

Lemma distance_from_low_rank r m n d (sigma : nat -> R) (U : 'M_(r, m)) (V : 'M_(r, n)) Q :
  U *m U^T = 1%:M -> V *m V^T = 1%:M -> (forall k l, (k <= l)%N -> 0 <= sigma l <= sigma k) ->
  (\rank Q <= d)%N ->
  \sum_(d <= k < r) sigma k <= \sum_i \sum_j `|(U^T *m diag_mx (\row_k sigma k) *m V - Q) i j|.
Proof.
move=> U_rows V_rows sorted low_rank; set gap := _ - Q.
have [G [is_projection kills trace]] := projection_off (U *m Q *m V^T).
have pairing : \tr (gap *m (V^T *m G *m U)) = \sum_k G k k * sigma k.
  have -> : \tr (gap *m (V^T *m G *m U)) = \tr (G *m (U *m gap *m V^T)).
    by rewrite [RHS]mxtrace_mulC -!mulmxA [RHS]mxtrace_mulC !mulmxA.
  rewrite mulmxBr mulmxBl mulmxBr.
  rewrite kills subr0 (mulmxA U) (mulmxA U) U_rows mul1mx -mulmxA V_rows mulmx1 mul_mx_diag.
  by apply: eq_bigr => k _; rewrite !mxE.
apply: le_trans (tail_is_least (w := fun k => G k k) sorted _ _) _.
- by move=> k; apply: projection_diagonal.
- rewrite -/(mxtrace G) trace ler_nat leq_sub2l //; apply: leq_trans low_rank.
  exact: leq_trans (mxrankM_maxl _ _) (mxrankM_maxr _ _).
- rewrite -pairing; apply: ler_sum => i _; rewrite mxE; apply: ler_sum => j _.
  by apply: le_trans (ler_norm _) _; rewrite normrM ler_pimulr ?normr_ge0 ?entries_le1.
Qed.

End Projections.

Section Floor.

Variable R : realFieldType.

Definition orthonormal r (X : finType) (u : 'I_r -> X -> R) : Prop :=
  forall k l, \sum_x u k x * u l x = (k == l)%:R.

(** The table P has the singular values sigma 0 >= sigma 1 >= ... >= sigma (r - 1) >= 0. *)
Definition singular_values (A B : finType) (P : A * B -> R) r (sigma : nat -> R) : Prop :=
  (forall k l, (k <= l)%N -> 0 <= sigma l <= sigma k) /\
  exists (u : 'I_r -> A -> R) (v : 'I_r -> B -> R),
    [/\ orthonormal u, orthonormal v & forall a b, P (a, b) = \sum_k u k a * sigma k * v k b].

(** If Q has rank at most d, TV(P, Q) is at least half the sum of P's singular values after the
    first d. Neither table need be a distribution. *)
Theorem floor_on_tv (A B : finType) (P Q : A * B -> R) r sigma d :
  singular_values P r sigma -> (rank_of (fun a b => Q (a, b)) <= d)%N ->
  (\sum_(d <= k < r) sigma k) / 2%:R <= tv P Q.
Proof.
move=> [sorted [u [v [u_rows v_rows P_is]]]] low_rank; rewrite ler_pmul2r ?invr_gt0 ?ltr0n //.
pose rows (X : finType) (w : 'I_r -> X -> R) := \matrix_(k < r, i < #|X|) w k (enum_val i).
have as_matrix X w : orthonormal w -> rows X w *m (rows X w)^T = 1%:M.
  move=> w_rows; apply/matrixP => k l; rewrite !mxE -w_rows [RHS]sum_by_number.
  by apply: eq_bigr => i _; rewrite !mxE.
apply: le_trans (distance_from_low_rank (as_matrix _ _ u_rows) (as_matrix _ _ v_rows) sorted
  low_rank) _.
rewrite sum_of_pairs [X in _ <= X]sum_by_number; apply: ler_sum => i _.
rewrite [X in _ <= X]sum_by_number; apply: ler_sum => j _.
by rewrite mul_mx_diag !mxE P_is; under eq_bigr do rewrite !mxE.
Qed.

End Floor.

(** Two copied fair bits are at least 1/4 from every product of a function of each. *)
Example floor_on_tv_example (g h : bool -> rat) :
  1 / 4%:R <= tv (fun x : bool * bool => (x.1 == x.2)%:R / 2%:R) (fun x => g x.1 * h x.2).
Proof.
pose axis (k : 'I_2) (a : bool) : rat := (odd k == a)%:R.
have axes : orthonormal axis.
  by move=> [[|[|//]] ?] [[|[|//]] ?]; rewrite big_bool; apply/eqP.
apply: le_trans (floor_on_tv (r := 2) (sigma := fun=> 1 / 2%:R) (d := 1) _ _).
- by rewrite big_nat1.
- split=> //; exists axis, axis; split=> // a b.
  by rewrite !big_ord_recl big_ord0; case: a; case: b; apply/eqP.
- rewrite -card_unit; apply: (rank_of_terms (g := fun=> g) (h := fun=> h)) => a b.
  by rewrite sumr_const card_unit.
Qed.
