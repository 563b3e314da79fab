(** * The floor on KL: if Q has rank at most d across (A, B), then KL(P || Q) >= I(A; B) - ln d

    [A] and [B] are the sets of assignments to the two sides of a cut, so [rank_of] is the [sep] of
    SeparationRank.v. An ordered field need not have a logarithm, so the floor is proved twice:
    with products in place of logarithms, for any P with rational entries, and with a logarithm
    as a premise, for any P at all. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions TableRank Divergences.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Tools.

Variable R : realFieldType.

(** Take the rows that span the largest volume. By Cramer's rule, every other row is a combination
    of them with no coefficient above 1. *)
Lemma rows_of_largest_volume m r (U : 'M[R]_(m, r)) : row_full U ->
  exists chosen C, U = C *m rowsub chosen U /\ forall i (k : 'I_r), `|C i k| <= 1.
Proof.
move=> full; pose volume (rows : 'I_m ^ r) := `|\det (rowsub rows U)|.
have [chosen _ largest] := @arg_maxP _ _ _ (fullrankfun full) predT volume isT.
have positive : 0 < volume chosen.
  apply: lt_le_trans (largest (fullrankfun full) isT).
  by rewrite normr_gt0 -unitfE -unitmxE fullrowsub_unit.
have unit : rowsub chosen U \in unitmx by rewrite unitmxE unitfE -normr_gt0.
exists chosen, (U *m invmx (rowsub chosen U)); split=> [|i k]; first by rewrite mulmxKV.
rewrite /invmx unit -scalemxAr mxE normrM normfV ler_pdivr_mull // mulr1.
apply: le_trans (largest [ffun l => if l == k then i else chosen l] isT).
rewrite le_eqVlt; apply/predU1P; left; congr `|_|.
rewrite (expand_det_row _ k) mxE; apply: eq_bigr => j _; rewrite !mxE ffunE eqxx.
congr (_ * (_ * \det _)); apply/matrixP => l j'.
by rewrite !mxE ffunE eq_sym (negbTE (neq_lift _ _)).
Qed.

Lemma dominating_rows (A B : finType) (f : A -> B -> R) : (forall a b, 0 <= f a b) ->
  exists chosen : 'I_(rank_of f) -> A, forall a b, f a b <= \sum_k f (chosen k) b.
Proof.
move=> f_ge0; pose M := matrix_of f.
have [chosen [C [spans small]]] := rows_of_largest_volume (col_base_full M).
have /matrixP combination : M = C *m rowsub chosen M.
  by rewrite -[in X in rowsub _ X](mulmx_base M) -mul_rowsub_mx mulmxA -spans mulmx_base.
exists (enum_val \o chosen) => a b.
have := combination (enum_rank a) (enum_rank b); rewrite !mxE !enum_rankK => ->.
apply: ler_sum => k _; rewrite !mxE enum_rankK ler_pimull //.
exact: le_trans (ler_norm _) (small _ _).
Qed.

(** The geometric mean is at most the arithmetic mean, with [t x] taken [count x] times. *)
Lemma product_le1 (X : finType) (count : X -> nat) (t : X -> R) :
  (forall x, 0 <= t x) -> \sum_x (count x)%:R / (\sum_y count y)%:R * t x <= 1 ->
  \prod_x t x ^+ count x <= 1.
Proof.
move=> t_ge0; set N := (\sum_y count y)%N => mean_le1.
pose copies := [pred p : X * 'I_N | (p.2 < count p.1)%N].
have repeated T (idx : T) (op : Monoid.com_law idx) F :
    \big[op/idx]_(p in copies) F p.1 = \big[op/idx]_x \big[op/idx]_(i < count x) F x.
  rewrite -(pair_big_dep xpredT (fun x (i : 'I_N) => (i < count x)%N) (fun x _ => F x)).
  by apply: eq_bigr => x _; rewrite -(big_ord_widen _ (fun=> F x)) // /N (bigD1 x) ?leq_addr.
have how_many : #|copies| = N.
  rewrite -sum1_card (repeated _ _ _ (fun=> 1%N)).
  by apply: eq_bigr => x _; rewrite sum1_card card_ord.
have [/= + _] := @leif_AGM _ _ copies (fun p => t p.1) (fun p _ => t_ge0 p.1).
rewrite how_many !repeated /=; under eq_bigr do rewrite prodr_const card_ord.
move/le_trans; apply; rewrite mulr_suml.
under eq_bigr do rewrite sumr_const card_ord -[t _ *+ _]mulr_natl mulrAC.
by rewrite exprn_ile1 // sumr_ge0 // => x _; rewrite !mulr_ge0 ?invr_ge0 ?ler0n.
Qed.

End Tools.

Section Floor.

Variables (R : realFieldType) (A B : finType).
Implicit Types P Q : A * B -> R.

(** P(a). *)
Definition row_sum P a : R := \sum_b P (a, b).

(** P(b). *)
Definition column_sum P b : R := \sum_a P (a, b).

Lemma row_distribution P : distribution P -> distribution (row_sum P).
Proof. by move=> [P_ge0 P1]; split=> [a|]; rewrite ?sumr_ge0 // -sum_of_pairs. Qed.

Lemma column_distribution P : distribution P -> distribution (column_sum P).
Proof. by move=> [P_ge0 P1]; split=> [b|]; rewrite ?sumr_ge0 // exchange_big -sum_of_pairs. Qed.

Lemma le_sums P x : distribution P -> P x <= row_sum P x.1 /\ P x <= column_sum P x.2.
Proof.
case: x => a b [P_ge0 _].
by rewrite /row_sum /column_sum (bigD1 a) // (bigD1 b) //= !ler_addl !sumr_ge0.
Qed.

(** If Q has rank at most d, then Q(a, b) <= d Q(a) r(b) for some distribution r. *)
Theorem low_rank_is_near_a_product Q (d : nat) :
  distribution Q -> (rank_of (fun a b => Q (a, b)) <= d)%N ->
  exists2 r, distribution r & forall a b, Q (a, b) <= d%:R * row_sum Q a * r b.
Proof.
move=> dQ low_rank; have [Q_ge0 Q1] := dQ; have [rows_ge0 rows1] := row_distribution dQ.
pose S a b := (row_sum Q a)^-1 * Q (a, b).
have S_ge0 a b : 0 <= S a b by rewrite mulr_ge0 ?invr_ge0.
have S_rank : (rank_of S <= d)%N.
  by apply: leq_trans low_rank; apply: rank_of_span => a; apply/span_scale/(span_member (i := a)).
have [chosen dominates] := dominating_rows S_ge0.
pose top b := \sum_k S (chosen k) b; pose total := \sum_b top b.
have top_ge0 b : 0 <= top b by apply: sumr_ge0.
have below a b : Q (a, b) <= row_sum Q a * top b.
  have := rows_ge0 a; rewrite le0r => /predU1P [empty|?]; last first.
    by rewrite -ler_pdivr_mull ?dominates.
  by rewrite empty mul0r -empty (le_sums (a, b) dQ).1.
have total_le : total <= d%:R.
  rewrite /total exchange_big /=; apply: le_trans (_ : \sum_(k < rank_of S) 1 <= _).
    apply: ler_sum => k _; rewrite -mulr_sumr -/(row_sum Q _).
    by have [->|/mulVf -> //] := eqVneq (row_sum Q (chosen k)) 0; rewrite mulr0 ler01.
  by rewrite sumr_const card_ord ler_nat.
have total_gt0 : 0 < total.
  apply: lt_le_trans ltr01 _; rewrite -Q1 sum_of_pairs -[total]mul1r -rows1 big_distrlr /=.
  by apply: ler_sum => a _; apply: ler_sum.
exists (fun b => top b / total) => [|a b].
  by split=> [b|]; rewrite -?mulr_suml ?mulfV ?gt_eqF ?divr_ge0 // ltW.
apply: le_trans (below a b) _; rewrite mulrA ler_pdivl_mulr // mulrC -mulrA.
by rewrite ler_wpmul2r ?mulr_ge0.
Qed.

(** What both forms of the floor rest on. Q(a, b) is at most d P(a) P(b) times two factors, and the
    mean of each under P is at most 1. *)
Lemma two_factors P Q (d : nat) :
  distribution P -> distribution Q -> (rank_of (fun a b => Q (a, b)) <= d)%N ->
  exists u v : A * B -> R,
    [/\ forall x, 0 <= u x, forall x, 0 <= v x, \sum_x P x * u x <= 1, \sum_x P x * v x <= 1
      & forall x, 0 < P x -> Q x <= d%:R * (row_sum P x.1 * column_sum P x.2) * (u x * v x)].
Proof.
move=> dP dQ /(low_rank_is_near_a_product dQ) [r [r_ge0 r1] below].
have [q_ge0 q1] := row_distribution dQ.
have cancels (p q : R) : 0 <= q -> p * (q / p) <= q.
  by have [->|nonzero] := eqVneq p 0; [rewrite mul0r|rewrite mulrC divfK].
exists (fun x => row_sum Q x.1 / row_sum P x.1), (fun x => r x.2 / column_sum P x.2); split.
- by move=> x; rewrite divr_ge0 ?(row_distribution dP).1.
- by move=> x; rewrite divr_ge0 ?(column_distribution dP).1.
- by rewrite sum_of_pairs -q1 /=; apply: ler_sum => a _; rewrite -mulr_suml cancels.
- by rewrite sum_of_pairs exchange_big -r1 /=; apply: ler_sum => b _; rewrite -mulr_suml cancels.
- move=> [a b] possible; have [/= in_row in_column] := le_sums (a, b) dP.
  by rewrite mulf_div -mulrA [X in d%:R * X]mulrC divfK ?mulrA // mulf_neq0 ?gt_eqF
    ?(lt_le_trans possible).
Qed.

(** Let P be the frequencies of N samples. Their likelihood under a Q of rank at most d is at most
    d^N times that under P(a) P(b). Take logarithms and divide by N, and this is the floor. *)
Theorem floor_on_kl (count : A * B -> nat) Q (d : nat) :
  let N := (\sum_x count x)%N in let P x := (count x)%:R / N%:R in
  (0 < N)%N -> distribution Q -> (rank_of (fun a b => Q (a, b)) <= d)%N ->
  \prod_x Q x ^+ count x <= d%:R ^+ N * \prod_x (row_sum P x.1 * column_sum P x.2) ^+ count x.
Proof.
move=> N P N_gt0 dQ low_rank.
have dP : distribution P.
  by split=> [x|]; rewrite ?divr_ge0 ?ler0n // -mulr_suml -natr_sum mulfV ?pnatr_eq0 -?lt0n.
have [u [v [u_ge0 v_ge0 mean_u mean_v below]]] := two_factors dP dQ low_rank.
rewrite -prodrXr -big_split /=; under [X in _ <= X]eq_bigr do rewrite -exprMn.
set bound := \prod_x (_ * _) ^+ _.
apply: le_trans (_ : bound * (\prod_x u x ^+ count x * \prod_x v x ^+ count x) <= _).
  rewrite -!big_split /=; apply: ler_prod => x _; rewrite exprn_ge0 ?dQ.1 //= -!exprMn.
  have [->|seen] := posnP (count x); first by rewrite !expr0.
  have /below le_x : 0 < P x by rewrite divr_gt0 ?ltr0n.
  by rewrite ler_expn2r // nnegrE ?(le_trans _ le_x) ?dQ.1.
rewrite ler_pimulr ?mulr_ile1 ?product_le1 // prodr_ge0 // => x _; rewrite exprn_ge0 //.
by rewrite !mulr_ge0 ?ler0n ?(row_distribution dP).1 ?(column_distribution dP).1.
Qed.

Definition kl (log : R -> R) P Q : R := \sum_x P x * log (P x / Q x).

Definition mutual_information (log : R -> R) P : R :=
  kl log P (fun x => row_sum P x.1 * column_sum P x.2).

(** The floor as it is usually written, for any P. The two premises on [log] are laws of the natural
    logarithm. No function on the rationals obeys them, so there is no example here. *)
Lemma floor_on_kl_given_a_logarithm (log : R -> R) P Q (d : nat) :
  (forall s t, 0 < s -> 0 < t -> log (s * t) = log s + log t) ->
  (forall t, 0 < t -> log t <= t - 1) ->
  distribution P -> distribution Q -> covers Q P -> (rank_of (fun a b => Q (a, b)) <= d)%N ->
  mutual_information log P - log d%:R <= kl log P Q.
Proof.
move=> log_mul log_le dP dQ covered low_rank; have [P_ge0 P1] := dP.
have [u [v [u_ge0 v_ge0 mean_u mean_v below]]] := two_factors dP dQ low_rank.
have log_mono s t : 0 < s -> s <= t -> log s <= log t.
  move=> s_gt0 s_le_t; have t_gt0 := lt_le_trans s_gt0 s_le_t.
  rewrite -(divfK (lt0r_neq0 t_gt0) s) log_mul ?divr_gt0 // ger_addr.
  by apply: le_trans (log_le _ _) _; rewrite ?divr_gt0 // subr_le0 ler_pdivr_mulr // mul1r.
rewrite ler_subl_addr.
apply: le_trans (_ : \sum_x P x * (log (P x / Q x) + log d%:R + (u x - 1 + (v x - 1))) <= _).
  apply: ler_sum => x _; have := P_ge0 x; rewrite le0r => /predU1P [->|P_gt0].
    by rewrite !mul0r.
  have Q_gt0 := covered x P_gt0; have [in_row in_column] := le_sums x dP.
  have : 0 < row_sum P x.1 * column_sum P x.2 by rewrite mulr_gt0 ?(lt_le_trans P_gt0).
  move: (_ * column_sum _ _) (below x P_gt0) => p le_x p_gt0.
  have [d_gt0 u_gt0 v_gt0] : [/\ 0 < d%:R :> R, 0 < u x & 0 < v x].
    have := lt0r_neq0 (lt_le_trans Q_gt0 le_x); rewrite !mulf_eq0 !negb_or !lt0r ler0n u_ge0 v_ge0.
    by case/and3P=> /andP [-> _] -> ->.
  rewrite ler_pmul2l //; apply: le_trans (log_mono _ (P x / Q x * d%:R * (u x * v x)) _ _) _.
  - exact: divr_gt0.
  - rewrite -!mulrA ler_pmul2l // ler_pdivl_mull // ler_pdivr_mulr // mulrAC.
    exact: le_x.
  - have ratio_gt0 := divr_gt0 P_gt0 Q_gt0; move: (P x / Q x) ratio_gt0 => ratio ratio_gt0.
    by rewrite !log_mul ?mulr_gt0 // ler_add2l ler_add ?log_le.
under eq_bigr do rewrite !mulrDr.
by rewrite !big_split /= -!mulr_suml P1 !mul1r ger_addl ler_naddl // subr_le0.
Qed.

End Floor.

Section Examples.

Let uniform (x : bool * bool) : rat := 1 / 4%:R.

Let uniform_is_distribution : distribution uniform.
Proof. by split=> //; rewrite sum_of_pairs !big_bool; apply/eqP. Qed.

Let uniform_rank : (rank_of (fun a b => uniform (a, b)) <= 1)%N.
Proof.
rewrite -card_unit; apply: (rank_of_terms (g := fun _ _ => 1) (h := fun _ _ => 1 / 4%:R)) => a b.
by rewrite sumr_const card_unit mul1r.
Qed.

Example low_rank_is_near_a_product_example :
  exists2 r, distribution r & forall a b, uniform (a, b) <= 1 * row_sum uniform a * r b.
Proof. exact: (low_rank_is_near_a_product uniform_is_distribution uniform_rank). Qed.

(** The samples are 00 and 11, so I(A; B) = ln 2. The uniform Q attains the floor: both sides are
    1/16. *)
Example floor_on_kl_example :
  let count (x : bool * bool) : nat := x.1 == x.2 in
  is_true (\prod_x uniform x ^+ count x <= 1 / 16%:R).
Proof.
move=> count; have two : (\sum_x count x = 2)%N.
  by rewrite -(pair_bigA _ (fun a b => nat_of_bool (a == b))) /= !big_bool.
have /= := floor_on_kl (count := count) _ uniform_is_distribution uniform_rank.
rewrite two => /(_ isT) /le_trans; apply.
rewrite (eq_bigr (fun x => (1 / 4%:R) ^+ count x)) ?prodrXr ?two // => -[a b] _.
by rewrite /row_sum /column_sum !big_bool; case: a; case: b; apply/eqP.
Qed.

End Examples.
