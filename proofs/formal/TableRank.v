(** * The rank of a table of numbers

    A table [f x y] has a row for each [x] and a column for each [y], from any two finite sets.
    Read as a list of functions [f x], its rank is the dimension of their span. *)

From mathcomp Require Import all_ssreflect all_algebra.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import GRing.Theory.
Local Open Scope ring_scope.

Section TableRank.

Variable F : fieldType.
Implicit Types I J X Y : finType.

Definition matrix_of X Y (f : X -> Y -> F) : 'M_(#|X|, #|Y|) :=
  \matrix_(i, j) f (enum_val i) (enum_val j).

(** The rank of the matrix whose entries are [f x y]. For a list of functions, that is the dimension
    of their span. *)
Definition rank_of X Y (f : X -> Y -> F) : nat := \rank (matrix_of f).

(** [f] is a linear combination of the functions [g i]. *)
Definition in_span I Y (g : I -> Y -> F) (f : Y -> F) : Prop :=
  exists c : I -> F, forall y, f y = \sum_i c i * g i y.

Lemma sum_by_number X (f : X -> F) : \sum_x f x = \sum_(i < #|X|) f (enum_val i).
Proof. by rewrite -big_enum_val. Qed.

Lemma sum_of_one X (x : X) (f : X -> F) : \sum_y (x == y)%:R * f y = f x.
Proof.
rewrite (bigD1 x) //= eqxx mul1r big1 ?addr0 // => y /negbTE other.
by rewrite eq_sym other mul0r.
Qed.

Lemma sum_of_pairs X Y (f : X * Y -> F) : \sum_p f p = \sum_x \sum_y f (x, y).
Proof. by rewrite pair_bigA; apply: eq_bigr => -[]. Qed.

Lemma sum_of_block J X (j : J) (c : X -> F) (f : J * X -> F) :
  \sum_p (j == p.1)%:R * c p.2 * f p = \sum_x c x * f (j, x).
Proof.
rewrite sum_of_pairs -(sum_of_one j (fun k => \sum_x c x * f (k, x))); apply: eq_bigr => k _.
by rewrite mulr_sumr; apply: eq_bigr => x _; rewrite mulrA.
Qed.

(** ** Spans *)

Lemma span_member I Y (g : I -> Y -> F) i f : f =1 g i -> in_span g f.
Proof. by move=> same; exists (fun j => (i == j)%:R) => y; rewrite sum_of_one. Qed.

Lemma span_zero I Y (g : I -> Y -> F) f : (forall y, f y = 0) -> in_span g f.
Proof. by move=> zero; exists (fun=> 0) => y; rewrite big1 // => i _; rewrite mul0r. Qed.

Lemma span_scale I Y (g : I -> Y -> F) a f : in_span g f -> in_span g (fun y => a * f y).
Proof.
move=> [c f_is]; exists (fun i => a * c i) => y.
by rewrite f_is mulr_sumr; apply: eq_bigr => i _; rewrite mulrA.
Qed.

Lemma span_add I Y (g : I -> Y -> F) f h :
  in_span g f -> in_span g h -> in_span g (fun y => f y + h y).
Proof.
move=> [c f_is] [e h_is]; exists (fun i => c i + e i) => y.
by rewrite f_is h_is -big_split; apply: eq_bigr => i _; rewrite mulrDl.
Qed.

Lemma span_trans I J Y (g : I -> Y -> F) (h : J -> Y -> F) f :
  in_span g f -> (forall i, in_span h (g i)) -> in_span h f.
Proof.
move=> [c f_is] /fin_all_exists [e g_is]; exists (fun j => \sum_i c i * e i j) => y.
under eq_bigr do rewrite mulr_suml.
rewrite f_is exchange_big; apply: eq_bigr => i _ /=.
by rewrite g_is mulr_sumr; apply: eq_bigr => j _; rewrite mulrA.
Qed.

Lemma span_submx I J Y (f : I -> Y -> F) (g : J -> Y -> F) :
  (forall i, in_span g (f i)) <-> (matrix_of f <= matrix_of g)%MS.
Proof.
split=> [/fin_all_exists [c f_is]|/submxP [C /matrixP f_is] i].
- apply/submxP; exists (matrix_of c); apply/matrixP => i y.
  by rewrite !mxE f_is sum_by_number; apply: eq_bigr => j _; rewrite !mxE.
- exists (fun j => C (enum_rank i) (enum_rank j)) => y.
  have := f_is (enum_rank i) (enum_rank y); rewrite !mxE !enum_rankK => ->.
  by rewrite [RHS]sum_by_number; apply: eq_bigr => j _; rewrite mxE enum_rankK enum_valK.
Qed.

Lemma rank_of_span I J Y (f : I -> Y -> F) (g : J -> Y -> F) :
  (forall i, in_span g (f i)) -> (rank_of f <= rank_of g)%N.
Proof. by move/span_submx/mxrankS. Qed.

(** A subspace of the full dimension is the whole space. *)
Lemma span_of_equal_rank I J Y (f : I -> Y -> F) (g : J -> Y -> F) :
  (forall i, in_span g (f i)) -> (rank_of g <= rank_of f)%N -> forall j, in_span f (g j).
Proof.
by move=> /span_submx inside full; apply/span_submx; rewrite -(geq_leqif (mxrank_leqif_sup inside)).
Qed.

(** ** Rank *)

Lemma rank_of_transpose X Y (f : X -> Y -> F) : rank_of (fun y x => f x y) = rank_of f.
Proof. by rewrite /rank_of -mxrank_tr; congr (\rank _); apply/matrixP => i j; rewrite !mxE. Qed.

Lemma eq_rank_of X Y (f g : X -> Y -> F) : f =2 g -> rank_of f = rank_of g.
Proof. by move=> same; congr (\rank _); apply/matrixP => i j; rewrite !mxE. Qed.

Lemma rank_of_le_rows X Y (f : X -> Y -> F) : (rank_of f <= #|X|)%N.
Proof. exact: rank_leq_row. Qed.

Lemma rank_of_mixed X Y I J (g : X -> Y -> F) (P : I -> X -> F) (Q : J -> Y -> F) f :
  (forall i j, f i j = \sum_x P i x * (\sum_y Q j y * g x y)) -> (rank_of f <= rank_of g)%N.
Proof.
move=> f_is; apply: (@leq_trans (rank_of (fun x j => \sum_y Q j y * g x y))).
  by apply: rank_of_span => i; exists (P i).
rewrite -rank_of_transpose -(rank_of_transpose g).
by apply: rank_of_span => j; exists (Q j).
Qed.

Lemma rank_of_subtable X Y I J (g : X -> Y -> F) (p : I -> X) (q : J -> Y) f :
  (forall i j, f i j = g (p i) (q j)) -> (rank_of f <= rank_of g)%N.
Proof.
move=> f_is; apply: (rank_of_mixed (P := fun i x => (p i == x)%:R) (Q := fun j y => (q j == y)%:R)).
by move=> i j; rewrite !sum_of_one.
Qed.

Lemma rank_of_matrix m n (M : 'M[F]_(m, n)) : rank_of M = \rank M.
Proof.
have cast k l (e : (m = k) * (n = l)) : \rank (castmx e M) = \rank M.
  by case: e => ek el; case: k / ek; case: l / el.
rewrite /rank_of -(cast _ _ (esym (card_ord m), esym (card_ord n))).
congr (\rank _); apply/matrixP => i j.
by rewrite castmxE mxE !enum_val_ord; congr (M _ _); apply: val_inj.
Qed.

Lemma rank_of_terms I X Y (g : I -> X -> F) (h : I -> Y -> F) f :
  (forall x y, f x y = \sum_i g i x * h i y) -> (rank_of f <= #|I|)%N.
Proof.
move=> f_is; apply: leq_trans (rank_of_le_rows h).
by apply: rank_of_span => x; exists (g^~ x).
Qed.

(** The span of the rows has a basis of [rank_of f] functions. *)
Lemma span_basis X Y (f : X -> Y -> F) :
  exists h : 'I_(rank_of f) -> Y -> F, (forall x, in_span h (f x)) /\ forall i, in_span f (h i).
Proof.
have := eq_row_base (matrix_of f); move: (row_base _) => base spans.
pose h i y : F := base i (enum_rank y).
have same : (matrix_of h :=: matrix_of f)%MS.
  apply: eqmx_trans spans; apply/eqmxP/andP; split; apply/row_subP => i.
  - by apply: (eq_row_sub (enum_val i)); apply/rowP => j; rewrite !mxE /h enum_valK.
  - apply: (eq_row_sub (enum_rank i)); apply/rowP => j.
    by rewrite !mxE /h enum_valK enum_rankK.
by exists h; split; apply/span_submx; rewrite same.
Qed.

Lemma rank_of_products I J Y (f : I -> Y -> F) (g : J -> Y -> F) :
  (rank_of (fun (p : I * J) y => f p.1 y * g p.2 y)%R <= rank_of f * rank_of g)%N.
Proof.
have [phi [/fin_all_exists [a f_is] _]] := span_basis f.
have [psi [/fin_all_exists [b g_is] _]] := span_basis g.
rewrite -[rank_of f]card_ord -[rank_of g]card_ord -card_prod.
apply: (rank_of_terms (g := fun k p => a p.1 k.1 * b p.2 k.2)
                      (h := fun k y => phi k.1 y * psi k.2 y)) => p y.
by rewrite f_is g_is big_distrlr pair_bigA; apply: eq_bigr => k _; apply: mulrACA.
Qed.

Lemma rank_of_identity I (f : I -> I -> F) : (forall i j, f i j = (i == j)%:R) -> rank_of f = #|I|.
Proof.
move=> f_is; rewrite -[RHS](mxrank1 F); congr (\rank _); apply/matrixP => i j.
by rewrite !mxE f_is (inj_eq enum_val_inj).
Qed.

Lemma rank_of_gt0 X Y (f : X -> Y -> F) : reflect (exists x y, f x y != 0) (0 < rank_of f)%N.
Proof.
rewrite lt0n mxrank_eq0; apply: (iffP (matrix0Pn _)) => [[i [j]]|[x [y nonzero]]].
- by rewrite mxE; exists (enum_val i), (enum_val j).
- by exists (enum_rank x), (enum_rank y); rewrite mxE !enum_rankK.
Qed.

(** Mixing its rows, and its columns, turns a table of rank r into the identity of size r. *)
Lemma mixing_to_identity X Y (f : X -> Y -> F) :
  exists (P : 'I_(rank_of f) -> X -> F) (Q : 'I_(rank_of f) -> Y -> F),
    forall i j, \sum_x P i x * (\sum_y Q j y * f x y) = (i == j)%:R.
Proof.
have /submxP [P base_is] : (row_base (matrix_of f) <= matrix_of f)%MS by rewrite eq_row_base.
have /row_freeP [Q] := row_base_free (matrix_of f); rewrite base_is -mulmxA => /matrixP one.
exists (fun i x => P i (enum_rank x)), (fun j y => Q (enum_rank y) j) => i j.
have := one i j; rewrite !mxE => <-; rewrite sum_by_number; apply: eq_bigr => x _.
rewrite enum_valK mxE sum_by_number; congr (_ * _); apply: eq_bigr => y _.
by rewrite enum_valK mxE mulrC.
Qed.

(** The rank of a block diagonal table is the sum of its blocks' ranks. *)
Lemma rank_of_blocks J X Y (f : J -> X -> Y -> F) :
  rank_of (fun (p : J * X) (q : J * Y) => (p.1 == q.1)%:R * f p.1 p.2 q.2)
  = (\sum_j rank_of (f j))%N.
Proof.
pose I := [finType of {j : J & 'I_(rank_of (f j))}].
have -> : (\sum_j rank_of (f j))%N = #|I|.
  by rewrite card_tagged sumnE big_map big_enum; apply: eq_bigr => j _; rewrite card_ord.
apply/eqP; rewrite eqn_leq; apply/andP; split.
- have /fin_all_exists [h spans] := fun j => span_basis (f j).
  pose basis (i : I) (q : J * Y) := (tag i == q.1)%:R * h (tag i) (tagged i) q.2.
  apply: leq_trans (rank_of_le_rows basis); apply: rank_of_span => -[j x] /=.
  have [c f_is] := (spans j).1 x.
  apply: (span_trans (g := fun i : 'I_(rank_of (f j)) => basis (existT _ j i))).
    by exists c => q; rewrite f_is mulr_sumr; apply: eq_bigr => i _; rewrite mulrCA.
  by move=> i; apply: (span_member (i := existT _ j i : I)).
- have /fin_all_exists [P /fin_all_exists [Q one]] := fun j => mixing_to_identity (f j).
  rewrite -(@rank_of_identity I (fun i k => (i == k)%:R)) //.
  apply: (rank_of_mixed (P := fun (i : I) p => (tag i == p.1)%:R * P _ (tagged i) p.2)
                        (Q := fun (i : I) q => (tag i == q.1)%:R * Q _ (tagged i) q.2)).
  move=> [j i] [k l]; rewrite sum_of_block /=; under eq_bigr do rewrite sum_of_block /=.
  case: (eqVneq j k) l => [<-|other] l.
    by rewrite eq_Tagged /= -one; under [RHS]eq_bigr do under eq_bigr do rewrite mul1r.
  rewrite -tag_eqE /tag_eq /= (negbTE other) big1 // => x _.
  by rewrite big1 ?mulr0 // => y _; rewrite mul0r mulr0.
Qed.

End TableRank.
