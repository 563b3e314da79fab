(** * From a close deterministic circuit to a small d-DNNF for the support: Proposition 4.3

    The weights are rounded to powers of N / (N + 1), which is rational. The field is Archimedean,
    as the rationals and the reals are, so that every positive weight has such a power below it. *)

From mathcomp Require Import all_ssreflect all_algebra ring zify.
From Circuitcheck Require Import Distributions Circuits Splitting Rounding ThresholdError Tables.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Grid.

Variables (R : archiFieldType) (N : nat).
Hypothesis N_gt0 : (0 < N)%N.

Definition ratio : R := N%:R / N.+1%:R.

Lemma ratio_within : 0 < ratio < 1.
Proof. by rewrite divr_gt0 ?ltr_pdivr_mulr ?mul1r ?ltr0n ?ltr_nat /=. Qed.

Let power_ge0 m : 0 <= ratio ^+ m.
Proof. by rewrite exprn_ge0 // ltW //; case/andP: ratio_within. Qed.

Lemma ratio_power_above m : 1 - m%:R / N.+1%:R <= ratio ^+ m.
Proof.
have /andP [/ltW r_ge0 /ltW r_le1] := ratio_within.
elim: m => [|m IH]; first by rewrite mul0r subr0.
have -> : ratio ^+ m.+1 = ratio ^+ m - ratio ^+ m / N.+1%:R.
  by rewrite exprS /ratio -addn1 natrD; field; rewrite -(natrD _ N 1) pnatr_eq0 addn1.
rewrite -[m.+1]addn1 natrD mulrDl opprD addrA ler_sub // ler_wpmul2r ?invr_ge0 ?ler0n //.
exact: exprn_ile1.
Qed.

Lemma ratio_power_below m : ratio ^+ m * (N + m)%:R <= N%:R.
Proof.
elim: m => [|m IH]; first by rewrite mul1r addn0.
apply: le_trans IH; rewrite exprSr -mulrA ler_wpmul2l // mulrAC ler_pdivr_mulr ?ltr0n //.
by rewrite -!natrM ler_nat; lia.
Qed.

Lemma ratio_halves L : ratio ^+ (N * L) <= 2%:R^-1 ^+ L.
Proof.
rewrite exprM ler_expn2r ?nnegrE ?invr_ge0 ?ler0n // -[_^-1]mul1r ler_pdivl_mulr ?ltr0n //.
by rewrite -(@ler_pmul2r _ N%:R) ?ltr0n // mul1r -mulrA -natrM mul2n -addnn ratio_power_below.
Qed.

Lemma costs_exist (w : nat -> R) :
  (forall e, 0 <= w e <= 1) -> exists cost, rounds_down ratio w cost.
Proof.
move=> within; have /andP [r_gt0 r_lt1] := ratio_within.
suff each e : {k | ratio * w e <= (if k is Some k then ratio ^+ k else 0) <= w e}.
  by exists (fun e => sval (each e)) => e; rewrite /powers; case: (each e).
have /andP [w_ge0 w_le1] := within e; case: (eqVneq (w e) 0) => [->|w_neq0].
  by exists None; rewrite mulr0 lexx.
have w_gt0 : 0 < w e by rewrite lt0r w_neq0.
have some_power : exists k, ratio ^+ k <= w e.
  pose k := Num.bound (N%:R / w e); exists k.
  rewrite -(@ler_pmul2r _ (N + k)%:R) ?ltr0n ?addn_gt0 ?N_gt0 //.
  rewrite (le_trans (ratio_power_below _)) // mulrC -ler_pdivr_mulr // natrD ler_paddl ?ler0n //.
  by rewrite ltW // archi_boundP // divr_ge0 ?ler0n.
exists (Some (ex_minn some_power)); case: ex_minnP => -[|k] -> least; rewrite andbT.
  by rewrite mulr_ile1 // ltW.
by rewrite exprS ler_pmul2l //; case: lerP => // /ltW /least; rewrite ltnn.
Qed.

End Grid.

Section WeakApproximation.

Variables (R : archiFieldType) (V D : finType).

Lemma table_PC (first : V) (P : assignment V D -> R) :
  distribution P -> deterministic_PC (table_weights P) (table_circuit D first).
Proof.
case=> P_ge0 total; split; [exact: table_decomposable|exact: table_deterministic| |].
  by apply: table_weights_within => y; rewrite P_ge0 -total (bigD1 y) //= ler_addl sumr_ge0.
by split=> [x|]; [|under eq_bigr do rewrite output_table]; rewrite ?output_table.
Qed.

Lemma tv_table (first : V) (P : assignment V D -> R) :
  tv P (output (table_weights P) (table_circuit D first)) = 0.
Proof. by rewrite /tv big1 ?mul0r // => x _; rewrite output_table subrr normr0. Qed.

(** The rounded threshold circuit with delta = 1 / k, at its best threshold. *)
Lemma dDNNF_for_support (P : assignment V D -> R) w c (p gamma : R) (k L : nat) :
  distribution P -> 0 < p -> (forall x, possible P x -> p <= P x) -> deterministic_PC w c ->
  (0 < k)%N -> 0 <= gamma < 1 -> 2%:R^-1 ^+ L <= gamma * (p / (1 + k%:R^-1)) ->
  exists g, [/\ dDNNF g, (size_of g <= split_size (size_of c) (size_of c * k.+1 * L))%N
              & (errors (possible P) (accepts g))%:R
                <= (2%:R + k%:R^-1) * tv P (output w c) / ((1 - gamma) * p)].
Proof.
move=> P_is p_gt0 least [is_dec is_det within Q_is] k_gt0 gamma_within enough.
pose N := (size_of c * k.+1)%N.
have N_gt0 : (0 < N)%N.
  by rewrite muln_gt0 andbT -has_predT; apply/hasP; exists c; rewrite ?mem_undup ?root_in_nodes.
have [cost rounding] := costs_exist N_gt0 within.
have delta_ge0 : 0 <= k%:R^-1 :> R by rewrite invr_ge0 ler0n.
have fine : 1 <= (1 + k%:R^-1) * ratio R N ^+ most_weights c.
  have {1}-> : 1 = (1 + k%:R^-1) * (1 - 1 / k.+1%:R) :> R.
    by rewrite -addn1 natrD; field; rewrite -(natrD _ k 1) !pnatr_eq0; lia.
  rewrite ler_wpmul2l ?addr_ge0 ?ler01 // (le_trans _ (ratio_power_above _ N_gt0 _)) // ler_sub //.
  rewrite ler_pdivr_mulr ?ltr0n // mul1r ler_pdivl_mull ?ltr0n // -natrM ler_nat mulnC leqW //.
  by rewrite leq_mul2r most_weights_le_size ?orbT.
have [near gates] := rounded_threshold_circuit is_dec is_det (ratio_within R N_gt0) rounding fine.
have [t /andP [/ltW above _] few] :=
  rounded_threshold_error P_is Q_is p_gt0 least delta_ge0 near gamma_within.
have [|g [is_dDNNF small models]] := gates t (N * L)%N.
  by rewrite (le_trans (ratio_halves R N_gt0 L)) ?(le_trans enough).
exists g; split=> //; apply: le_trans few; rewrite ler_nat.
by apply/eq_leq/eq_card => x; rewrite !inE models.
Qed.

End WeakApproximation.

(** If a deterministic, decomposable circuit of size s is within eps of the uniform distribution on
    the models of [f], then a d-DNNF of size O(s^3 n^2) differs from [f] at fewer than 4 eps 2^n
    assignments. The paper's premise eps < 1/8 is not needed. *)
Theorem proposition_4_3 (R : archiFieldType) (V : finType) (f : pred (assignment V bool))
    (w : nat -> R) (c : circuit V bool_finType) (eps : R) :
  let n := #|V| in let s := size_of c in
  (0 < model_count f)%N -> deterministic_PC w c -> tv (uniform_on R f) (output w c) < eps ->
  exists g, [/\ dDNNF g, (size_of g <= split_size s (s * 2 * (n + 3)))%N
              & (errors f (accepts g))%:R < 4%:R * eps * 2%:R ^+ n].
Proof.
move=> n s some_model is_PC close; pose count : R := (model_count f)%:R.
have count_gt0 : 0 < count by rewrite ltr0n.
have count_le : count <= 2%:R ^+ n by rewrite -natrX ler_nat model_count_le.
have [||||g [is_dDNNF small few]] := dDNNF_for_support
  (p := count^-1) (gamma := 4%:R^-1) (k := 1) (L := n + 3)
  (uniform_distribution R some_model) _ _ is_PC isT.
- by rewrite invr_gt0.
- by move=> x; rewrite possible_uniform // /uniform_on => ->.
- by rewrite invr_ge0 ler0n invf_lt1 ?ltr0n ?ltr1n.
- have -> : 4%:R^-1 * (count^-1 / (1 + 1%:R^-1)) = count^-1 * 2%:R^-1 ^+ 3.
    by field; rewrite gt_eqF.
  rewrite exprD ler_pmul2r ?exprn_gt0 ?invr_gt0 ?ltr0n // exprVn.
  by rewrite lef_pinv ?posrE ?exprn_gt0 ?ltr0n.
exists g; split=> //.
have -> : errors f (accepts g) = errors (possible (uniform_on R f)) (accepts g).
  by apply: eq_card => x; rewrite !inE possible_uniform.
apply: le_lt_trans few _; move: close (tv_ge0 (uniform_on R f) (output w c)).
move: (tv _ _) => d close d_ge0.
have -> : (2%:R + 1%:R^-1) * d / ((1 - 4%:R^-1) / count) = 4%:R * d * count.
  by field; rewrite gt_eqF.
apply: le_lt_trans (ler_wpmul2l _ count_le) _; first by rewrite mulr_ge0 ?ler0n.
by rewrite ltr_pmul2r ?exprn_gt0 ?ltr_pmul2l ?ltr0n.
Qed.

(** The premises can be met for every [f] with a model, here by the table of [f] itself. *)
Example proposition_4_3_example n (f : pred (assignment 'I_n.+1 bool)) :
  (0 < model_count f)%N ->
  exists2 g, dDNNF g & (errors f (accepts g))%:R < 4%:R * 10%:R^-1 * 2%:R ^+ n.+1 :> rat.
Proof.
move=> some_model.
have is_PC := table_PC ord0 (uniform_distribution [archiFieldType of rat] some_model).
have [|g [is_dDNNF _]] := proposition_4_3 (eps := 10%:R^-1) some_model is_PC.
  by rewrite tv_table.
by rewrite card_ord; exists g.
Qed.
