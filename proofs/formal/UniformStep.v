(** * The step that fails in the proof of Theorem 4.1

    The proof says that P_n is within 1 / MC(S_n) of the uniform distribution on the models of S_n.
    At n = 2 it is not, under either reading of P_n. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions Circuits Sauerhoff.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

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

Definition both_tests (x : matrix) : bool := row_test x && column_test x.

Lemma counts_two :
  [/\ model_count (@row_test 2) = 6, model_count (@column_test 2) = 6,
      model_count both_tests = 4 & model_count (@sauerhoff 2) = 8]%N.
Proof.
have columns a b c d : column_test (two_by_two a b c d) = (a || c) (+) (b || d).
  by rewrite /column_test transposed_of row_test_of.
have joined op a b c d : op _ _ = _ :> bool := congr2 op (row_test_of a b c d) (columns a b c d).
split.
- by rewrite (model_count_two row_test_of) !big_bool.
- by rewrite (model_count_two columns) !big_bool.
- by rewrite (@model_count_two both_tests _ (joined andb)) !big_bool.
- by rewrite (@model_count_two (@sauerhoff 2) _ (joined orb)) !big_bool.
Qed.

(** After a first row of (1, 0), the row test forces the second to be (0, 0). *)
Lemma few_choices :
  (choices (row_by_row 2) (@row_test 2) (two_by_two true false false false) <= 4)%N.
Proof.
rewrite /row_by_row !enum_ordSl enum_ord0 /= !ffunE /= muln1.
have forced (f : pred matrix) i : (forall y, f y -> ~~ y i) -> (#|live f i| <= 1)%N.
  move=> zero; rewrite -[X in (_ <= X)%N](cards1 false); apply/subset_leq_card/subsetP=> v.
  by rewrite !inE => /existsP [y /andP [/zero + /eqP <-]]; rewrite eqbF_neg.
have free (f : pred matrix) i : (#|live f i| <= 2)%N by rewrite (leq_trans (max_card _)) ?card_bool.
apply: (leq_mul (free _ _) (leq_mul (free _ _) (leq_mul (forced _ _ _) (forced _ _ _)))) => y.
all: rewrite row_test_two.
all: by case: (y (ord0, ord0)) (y (ord0, one)) (y (one, ord0)) (y (one, one)) => [] [] [] [].
Qed.

(** The distance is not below 1 / MC(S_2), which is 1/8, or twice what the theorem allows in all.
    Under the first reading, the four matrices that pass both tests have a chance of 2/3, in place
    of 1/2. Under the second, a matrix with a single 1 has 1/4, in place of 1/8. *)
Theorem theorem_4_1_step_counterexample (R : realFieldType) (P : matrix -> R) :
  is_P_n P ->
  model_count (@sauerhoff 2) = 8%N /\ 8%:R^-1 <= tv (uniform_on R (@sauerhoff 2)) P.
Proof.
move=> is_P; have [rows columns shared models] := counts_two; split=> //.
have [P_is _ _] := P_n_facts (isT : (0 < 2)%N) is_P.
have U_is : distribution (uniform_on R (@sauerhoff 2)).
  by apply: uniform_distribution; rewrite models.
rewrite tv_sym; case: is_P => reading.
- apply: le_trans (chance_gap_le_tv both_tests P_is U_is); rewrite /chance -sumrB reading.
  rewrite (eq_bigr (fun=> 24%:R^-1)) => [|x /andP [by_rows by_columns]]; last first.
    rewrite /proportional /uniform_on rows columns models /sauerhoff by_rows by_columns.
    by rewrite -[(true + true)%N]/2%N -[(6 + 6)%N]/12%N /=; field.
  rewrite sumr_const -cardsE -[#|_|]/(model_count both_tests) shared.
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
