(** * The step that fails in the proof of Theorem 4.1

    The proof says that P_n is within 1 / MC(S_n) of the uniform distribution on the models of S_n.
    It is not, under either reading of P_n, at any n from 2. Nor does the distance tend to 0. *)

From mathcomp Require Import all_ssreflect all_algebra ring zify.
From Circuitcheck Require Import Distributions Circuits Sauerhoff Overwriting Corners.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section EverySize.

Variables (R : realFieldType) (n : nat).
Notation U := (uniform_on R (@sauerhoff n)).

Let one_test (x : assignment (cell n) bool) := row_test x (+) column_test x.

Lemma counts_by_kind :
  let b := model_count (@both_tests n) in
  [/\ model_count (@sauerhoff n) = b + model_count one_test,
      model_count (@row_test n) + model_count (@column_test n) = model_count (@sauerhoff n) + b
    & 0 < n -> 0 < model_count (@sauerhoff n)]%N.
Proof.
split=> [||/row_test_has_model [x model]]; last first.
  by apply/card_gt0P; exists x; rewrite inE /sauerhoff model.
all: rewrite /model_count !card_as_sum -!big_split; apply: eq_bigr => x _.
all: by rewrite /sauerhoff /both_tests /one_test; case: (row_test x) (column_test x) => [] [].
Qed.

(** Let S_n have s models, of which b pass both tests. If P_n is proportional to R_n + C_n, then
    its distance from the uniform distribution on those models is b (s - b) / (s (s + b)). *)
Theorem distance_from_uniform :
  (0 < n)%N ->
  let s : R := (model_count (@sauerhoff n))%:R in
  let b : R := (model_count (@both_tests n))%:R in
  tv U (@proportional R n) = b * (s - b) / (s * (s + b)).
Proof.
move=> n_gt0 s b; have [kinds mass /(_ n_gt0)] := counts_by_kind; rewrite -(ltr0n R) -/s => s_gt0.
have b_ge0 : 0 <= b by apply: ler0n.
have sum_gt0 : 0 < s + b by rewrite ltr_paddr.
have others : s - b = (model_count one_test)%:R by rewrite /s kinds natrD addrC addKr.
have each x : `|U x - proportional R x|
              = ((both_tests x)%:R * (s - b) + (one_test x)%:R * b) / (s * (s + b)).
  have heavy : `|s^-1 - 2%:R / (s + b)| = (s - b) / (s * (s + b)).
    rewrite distrC -[RHS]ger0_norm; first by congr `|_|; field; rewrite !gt_eqF.
    by rewrite others divr_ge0 ?ler0n // ltW ?mulr_gt0.
  have light : `|s^-1 - 1 / (s + b)| = b / (s * (s + b)).
    rewrite -[RHS]ger0_norm; first by congr `|_|; field; rewrite !gt_eqF.
    by rewrite divr_ge0 // ltW ?mulr_gt0.
  rewrite /uniform_on /proportional mass (natrD _ (model_count _)) -/s -/b.
  rewrite /sauerhoff /both_tests /one_test.
  case: (row_test x) (column_test x) => [] [] /=;
    rewrite ?heavy ?light ?mul0r ?mul1r ?addr0 ?add0r //.
  by rewrite oppr0 normr0 mul0r.
rewrite /tv (eq_bigr _ (fun x _ => each x)) -mulr_suml big_split /= -!mulr_suml.
by rewrite -!model_count_sum -others -/b; field; rewrite !gt_eqF.
Qed.

End EverySize.

Section LargeSizes.

Variables (R : realFieldType) (m : nat).
Notation n := m.+3.
Notation U := (uniform_on R (@sauerhoff n)).

Lemma proportional_is_far : 8%:R^-1 < tv U (@proportional R n).
Proof.
have [kinds _ /(_ isT) some] := counts_by_kind n; have [few many] := tests_in_proportion m.
rewrite distance_from_uniform // -natrB -?natrD -?natrM; last by rewrite kinds leq_addr.
rewrite ltr_pdivl_mulr ?ltr0n ?muln_gt0 ?addn_gt0 ?some // ltr_pdivr_mull ?ltr0n // -natrM ltr_nat.
move: few many some; rewrite kinds addKn.
by move: (model_count (@both_tests n)) (model_count _) => both one; nia.
Qed.

(** In units of 2^-(n^2) / 10, U gives a matrix at most 16. P_n gives it at least 5 times the sum of
    its two gains, which is more where the last branches of the OBDDs are forced. *)
Lemma locally_uniform_is_far : 3%:R / 32%:R <= tv U (@locally_uniform R n).
Proof.
pose total : R := (2 ^ (n ^ 2))%:R; have total_gt0 : 0 < total by rewrite ltr0n expn_gt0.
pose weight (x : assignment (cell n) bool) := (5 * (row_gain x + row_gain (transposed x)))%N.
have [_ _ /(_ isT) some] := counts_by_kind n.
have [P_is _ _] := @P_n_support R n isT _ (or_intror erefl).
have by_gain x : (row_gain x)%:R <= stepwise R (row_by_row n) (@row_test n) x * total.
  case: (posnP (row_gain x)) => [->|]; first by rewrite mulr_ge0 ?stepwise_ge0 ?ltW.
  rewrite last_gain_gt0 => model; have /andP [some_path _] := choices_within (row_by_row n) model.
  by rewrite /stepwise model mul1r ler_pdivl_mull ?ltr0n // -natrM ler_nat mulnC row_gain_le.
have P_above x : (weight x)%:R <= locally_uniform R x * (10%:R * total).
  have regroup (a b : R) : (a + b) / 2%:R * (10%:R * total) = 5%:R * (a * total + b * total).
    by field.
  by rewrite regroup natrM (natrD _ (row_gain x)) ler_wpmul2l ?ler0n // ler_add.
have U_below x : U x * (10%:R * total) <= 16%:R.
  rewrite /uniform_on; case: ifP => _; last by rewrite mul0r ler0n.
  rewrite ler_pdivr_mull ?ltr0n // -!natrM ler_nat.
  by move: (model_count _) (2 ^ _)%N (many_models m); lia.
rewrite tv_sym; have U_is := uniform_distribution R some.
apply: le_trans (chance_gap_le_tv (fun x => 16 <= weight x)%N P_is U_is).
rewrite -(@ler_pmul2r _ (10%:R * total)) ?mulr_gt0 ?ltr0n ?expn_gt0 // /chance -sumrB mulr_suml.
apply: le_trans (_ : (\sum_x (weight x - 16))%N%:R <= _).
  have -> : 3%:R / 32%:R * (10%:R * total) = 15%:R * total / 16%:R by field.
  by rewrite ler_pdivr_mulr ?ltr0n // -!natrM ler_nat [X in (_ <= X)%N]mulnC many_heavy_models.
rewrite natr_sum [X in _ <= X]big_mkcond; apply: ler_sum => x _.
case: (leqP 16 (weight x)) => [heavy|light]; first by rewrite natrB // mulrBl ler_sub.
by rewrite lern0 subn_eq0 ltnW.
Qed.

End LargeSizes.

(** From n = 3 on, TV(U, P_n) is above 1/8 if P_n is proportional to R_n + C_n, and at least 3/32
    under the other reading. The paper bounds it by an eta that is below 1/128 there and tends to 0,
    and the theorem allows only 1/16 in all. *)
Theorem theorem_4_1_step_fails (R : realFieldType) (n : nat) :
  (3 <= n)%N ->
  let U := uniform_on R (@sauerhoff n) in
  8%:R^-1 < tv U (@proportional R n) /\ 3%:R / 32%:R <= tv U (@locally_uniform R n).
Proof.
case: n => [|[|[|m]]] // _; split; [exact: proportional_is_far|exact: locally_uniform_is_far].
Qed.

Example theorem_4_1_step_fails_example :
  8%:R^-1 < tv (uniform_on _ (@sauerhoff 100)) (@proportional _ 100) :> rat.
Proof. exact: (theorem_4_1_step_fails _ (isT : (3 <= 100)%N)).1. Qed.

(** ** At n = 2 *)

Local Notation matrix := (assignment (cell 2) bool).
Local Notation one := (lift ord0 ord0 : 'I_2).

(** The matrix with the rows (a, b) and (c, d). *)
Definition two_by_two (a b c d : bool) : matrix :=
  [ffun ij => if ij.1 == ord0 then if ij.2 == ord0 then a else b
              else if ij.2 == ord0 then c else d].

Lemma row_test_two (x : matrix) :
  row_test x = (x (ord0, ord0) || x (ord0, one)) (+) (x (one, ord0) || x (one, one)).
Proof.
rewrite /row_test !big_ord_recl !big_ord0.
by case: (x (ord0, ord0)) (x (ord0, one)) (x (one, ord0)) (x (one, one)) => [] [] [] [].
Qed.

Lemma row_test_of a b c d : row_test (two_by_two a b c d) = (a || b) (+) (c || d).
Proof. by rewrite row_test_two !ffunE. Qed.

Lemma transposed_of a b c d : transposed (two_by_two a b c d) = two_by_two a c b d.
Proof. by apply/ffunP=> -[i j]; rewrite !ffunE /=; do 2!case: (_ == _). Qed.

Lemma model_count_two (f : pred matrix) (g : bool -> bool -> bool -> bool -> bool) :
  (forall a b c d, f (two_by_two a b c d) = g a b c d) ->
  model_count f = (\sum_a \sum_b \sum_c \sum_d g a b c d)%N.
Proof.
move=> same; rewrite /model_count -sum1_card big_mkcond !pair_bigA /=.
rewrite (reindex (fun t => two_by_two t.1.1.1 t.1.1.2 t.1.2 t.2)) /=.
  by apply: eq_bigr => t _; rewrite inE same; case: ifP.
exists (fun x : matrix => (x (ord0, ord0), x (ord0, one), x (one, ord0), x (one, one)))
    => [t _|x _].
  by rewrite !ffunE; case: t => -[[]].
apply/ffunP=> -[i j]; rewrite ffunE /=.
by case: i j => -[|[|//]] ? [[|[|//]] ?]; congr (x (_, _)); apply: val_inj.
Qed.

Lemma counts_two :
  [/\ model_count (@row_test 2) = 6, model_count (@column_test 2) = 6,
      model_count (@both_tests 2) = 4 & model_count (@sauerhoff 2) = 8]%N.
Proof.
have columns a b c d : column_test (two_by_two a b c d) = (a || c) (+) (b || d).
  by rewrite /column_test transposed_of row_test_of.
have joined op a b c d : op _ _ = _ :> bool := congr2 op (row_test_of a b c d) (columns a b c d).
split.
- by rewrite (model_count_two row_test_of) !big_bool.
- by rewrite (model_count_two columns) !big_bool.
- by rewrite (@model_count_two (@both_tests 2) _ (joined andb)) !big_bool.
- by rewrite (@model_count_two (@sauerhoff 2) _ (joined orb)) !big_bool.
Qed.

Example distance_from_uniform_example :
  tv (uniform_on _ (@sauerhoff 2)) (@proportional _ 2) = 6%:R^-1 :> rat.
Proof. by rewrite distance_from_uniform //; have [_ _ -> ->] := counts_two; apply/eqP. Qed.

(** After a first row of (1, 0), the row test forces the second to be (0, 0). *)
Lemma few_choices :
  (choices (row_by_row 2) (@row_test 2) (two_by_two true false false false) <= 4)%N.
Proof.
rewrite /row_by_row !enum_ordSl enum_ord0 /= !ffunE /= muln1.
have forced (f : pred matrix) i : (forall y, f y -> ~~ y i) -> (#|live f i| <= 1)%N.
  exact: (live_le (allowed := negb)).
have free (f : pred matrix) i : (#|live f i| <= 2)%N by rewrite (leq_trans (max_card _)) ?card_bool.
apply: (leq_mul (free _ _) (leq_mul (free _ _) (leq_mul (forced _ _ _) (forced _ _ _)))) => y.
all: rewrite row_test_two.
all: by case: (y (ord0, ord0)) (y (ord0, one)) (y (one, ord0)) (y (one, one)) => [] [] [] [].
Qed.

(** TV(U, P_2) is not below 1 / MC(S_2), which is 1/8. If P_2 is proportional to R_2 + C_2, the four
    matrices that pass both tests have a chance of 2/3, in place of 1/2. Under the other reading, a
    matrix with a single 1 has 1/4, in place of 1/8. *)
Theorem theorem_4_1_step_counterexample (R : realFieldType) (P : matrix -> R) :
  is_P_n P ->
  model_count (@sauerhoff 2) = 8%N /\ 8%:R^-1 <= tv (uniform_on R (@sauerhoff 2)) P.
Proof.
move=> is_P; have [rows columns shared models] := counts_two; split=> //.
have [P_is _ _] := P_n_support (isT : (0 < 2)%N) is_P.
have U_is : distribution (uniform_on R (@sauerhoff 2)).
  by apply: uniform_distribution; rewrite models.
rewrite tv_sym; case: is_P => reading.
- apply: le_trans (chance_gap_le_tv (@both_tests 2) P_is U_is); rewrite /chance -sumrB reading.
  rewrite (eq_bigr (fun=> 24%:R^-1)) => [|x /andP [by_rows by_columns]]; last first.
    rewrite /proportional /uniform_on rows columns models /sauerhoff by_rows by_columns.
    by rewrite -[(true + true)%N]/2%N -[(6 + 6)%N]/12%N /=; field.
  rewrite sumr_const -cardsE -[#|_|]/(model_count (@both_tests 2)) shared.
  have -> : 24%:R^-1 *+ 4 = 6%:R^-1 :> R by field.
  by rewrite lef_pinv ?posrE ?ltr0n ?ler_nat.
- pose x := two_by_two true false false false.
  have is_model : row_test x by rewrite row_test_of.
  apply: le_trans (chance_gap_le_tv (pred1 x) P_is U_is).
  rewrite /chance !big_pred1_eq /uniform_on models /sauerhoff is_model /= ler_subr_addr.
  have -> : 8%:R^-1 + 8%:R^-1 = 4%:R^-1 :> R by field.
  rewrite reading /locally_uniform transposed_of -mulr2n -[X in X / _]mulr_natr mulfK ?pnatr_eq0 //.
  have /andP [some _] := choices_within (row_by_row 2) is_model.
  by rewrite /stepwise is_model mul1r lef_pinv ?posrE ?ltr0n // ler_nat few_choices.
Qed.
