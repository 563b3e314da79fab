(** * What [prune] guarantees

    [prune] removes each edge whose bound is below a threshold. To remove an edge is to set its
    weight to 0, so the circuit is the same, and stays smooth or decomposable if it was. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Distributions Circuits Queries Coins CoinCircuits.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Pruning.

Variables (R : realFieldType) (V D : finType).
Implicit Types (w : nat -> R) (c : circuit V D) (x : assignment V D) (removed : pred nat) (t : R).

(** The edges that [x] uses: those through which a value other than 0 reaches the root. *)
Fixpoint used_edges w c x : seq nat :=
  if output w c x == 0 then [::] else
  match c with
  | Zero | Indicator _ _ => [::]
  | Edge e a => e :: used_edges w a x
  | Plus a b | Times a b => used_edges w a x ++ used_edges w b x
  end.

(** EB of Appendix A.3.2: the largest output among the assignments that use the edge [e]. *)
Definition edge_bound w c (e : nat) : R := peak (output w c) (fun x => e \in used_edges w c x).

Definition without removed w (e : nat) : R := if removed e then 0 else w e.

(** The weights that [prune] leaves at the threshold [t]. *)
Definition pruned w c t : nat -> R := without (fun e => edge_bound w c e < t) w.

(** The sum of the outputs at all assignments. *)
Definition total_mass w c : R := \sum_x output w c x.

(** The output, divided by the total mass. *)
Definition normalised_output w c x : R := output w c x / total_mass w c.

Lemma no_used_edges w c x : output w c x = 0 -> used_edges w c x = [::].
Proof. by move/eqP; case: c => [|i v|e a|a b|a b] /= ->. Qed.

(** Removing any edges from a deterministic circuit loses just the assignments that use one. *)
Lemma output_without removed w c x : deterministic w c ->
  output (without removed w) c x = if has removed (used_edges w c x) then 0 else output w c x.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] /=; rewrite ?if_same //.
- move=> /IH ->; rewrite /without; have [/eqP|_] /= := eqVneq (w e * _) 0.
    by rewrite mulf_eq0 => /orP [] /eqP ->; rewrite if_same ?mul0r ?mulr0.
  by case: (removed e); case: has; rewrite ?mul0r ?mulr0.
- case=> /(_ x) [] zero /IHa -> /IHb ->; rewrite zero (no_used_edges zero) ?add0r ?addr0 ?cats0;
    by case: eqP => // ->; rewrite if_same.
- case=> /IHa -> /IHb ->; have [/eqP|_] /= := eqVneq (output w a x * _) 0.
    by rewrite mulf_eq0 => /orP [] /eqP ->; rewrite if_same ?mul0r ?mulr0.
  by rewrite has_cat; do 2!case: has; rewrite ?mul0r ?mulr0.
Qed.

Lemma used_edges_without removed w c x : deterministic w c ->
  ~~ has removed (used_edges w c x) -> used_edges (without removed w) c x = used_edges w c x.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] // det /negbTE spared;
  have := output_without removed x det; rewrite spared; move: spared => /= + ->;
  case: eqP => //= _ /negbT; rewrite ?has_cat negb_or => /andP [first second].
- by rewrite IH.
- by case: det => *; rewrite IHa ?IHb.
- by case: det => *; rewrite IHa ?IHb.
Qed.

Lemma heavy_is_spared w c t x :
  t <= output w c x -> ~~ has (fun e => edge_bound w c e < t) (used_edges w c x).
Proof.
move=> heavy; apply/hasPn => e used; rewrite -leNgt.
by apply: le_trans heavy _; apply: le_peak.
Qed.

Lemma heavy_survives w c t x :
  deterministic w c -> t <= output w c x -> output (pruned w c t) c x = output w c x.
Proof. by move=> det /heavy_is_spared /negbTE spared; rewrite output_without // spared. Qed.

Lemma kept_or_lost removed w c x : deterministic w c ->
  output (without removed w) c x = output w c x \/ output (without removed w) c x = 0.
Proof. by move=> det; rewrite output_without //; case: has; [right|left]. Qed.

Lemma deterministic_without removed w c : deterministic w c -> deterministic (without removed w) c.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=; last by case=> /IHa + /IHb.
case=> one_child det_a det_b; split; [move=> x|exact: IHa|exact: IHb].
by rewrite !output_without //; case: (one_child x) => ->; [left|right]; rewrite if_same.
Qed.

Lemma pruned_twice w c t : deterministic w c -> pruned (pruned w c t) c t =1 pruned w c t.
Proof.
move=> det e; rewrite [LHS]/pruned /without; case: ltP => // new_below.
rewrite /pruned /without; case: ltP => // old_above.
have t_gt0 : 0 < t by apply: le_lt_trans new_below; apply: peak_ge0.
have [x used heavy] : exists2 x, e \in used_edges w c x & t <= output w c x.
  move: old_above; rewrite /edge_bound /peak; pose P x := e \in used_edges w c x.
  case: (bigmax_attained (index_enum _) P (output w c)) => [->|[x [_ used ->]]]; last by exists x.
  by rewrite leNgt t_gt0.
move: new_below; rewrite ltNge => /negP []; apply: le_trans (heavy) _.
by rewrite -(heavy_survives det heavy); apply: le_peak; rewrite used_edges_without ?heavy_is_spared.
Qed.

(** Pruning a deterministic circuit at any threshold [t] loses no assignment at or above [t].
    Survivors keep their outputs, the result is deterministic, and a second pass changes no
    weight. *)
Theorem pruning_guarantees w c t : deterministic w c ->
  let w' := pruned w c t in
  [/\ forall x, t <= output w c x -> output w' c x = output w c x,
      forall x, output w' c x != 0 -> output w' c x = output w c x,
      deterministic w' c
    & forall e, pruned w' c t e = w' e].
Proof.
move=> det; split=> [x|x||]; [exact: heavy_survives| |exact: deterministic_without|].
- by case: (kept_or_lost (fun e => edge_bound w c e < t) x det) => -> //; rewrite eqxx.
- exact: pruned_twice.
Qed.

(** If anything is left, the share of the mass that was removed is exactly the total variation
    between the original and the result, each normalised. *)
Theorem pruning_distance w c t : deterministic w c -> (forall e, 0 <= w e) ->
  let w' := pruned w c t in
  0 < total_mass w' c ->
  tv (normalised_output w c) (normalised_output w' c) = 1 - total_mass w' c / total_mass w c.
Proof.
move=> det w_ge0 w'; rewrite /tv /normalised_output.
set new := total_mass w' c; set old := total_mass w c => new_gt0.
have either x : output w' c x = output w c x \/ output w' c x = 0 by apply: kept_or_lost.
have new_le_old : new <= old.
  by apply: ler_sum => x _; case: (either x) => -> //; apply: output_ge0.
have old_gt0 : 0 < old by apply: lt_le_trans new_le_old.
have gap x : `|output w c x / old - output w' c x / new| =
    (output w c x / old - output w' c x / old) + (output w' c x / new - output w' c x / old).
  have ge0 := output_ge0 c x w_ge0; case: (either x) => ->.
    by rewrite subrr add0r distrC ger0_norm // subr_ge0 ler_wpmul2l // lef_pinv.
  by rewrite !mul0r !subr0 addr0 ger0_norm // divr_ge0 // ltW.
rewrite (eq_bigr _ (fun x _ => gap x)) big_split /= !sumrB -!mulr_suml.
rewrite -/(total_mass w c) -/(total_mass w' c) -/old -/new !mulfV ?gt_eqF //.
by rewrite -mulr2n -[X in X / _]mulr_natr mulfK // pnatr_eq0.
Qed.

End Pruning.

(** ** Examples: two coins of 7/10, pruned at 1/4 *)

Lemma biased_coins_edge_bound (R : realFieldType) (p : R) e : 0 < 1 - p <= p -> (e < 4)%N ->
  edge_bound (bias p) two_coins e = bias p e * p.
Proof.
case/andP=> rest_gt0 rest_le small.
have gt0 k : 0 < bias p k by rewrite /bias; case: odd; rewrite // (lt_le_trans rest_gt0).
have le_p k : bias p k <= p by rewrite /bias; case: odd.
have used x : used_edges (bias p) two_coins x = [:: nat_of_bool (x X0); x X1 + 2]%N.
  by rewrite /=; case: (x X0) (x X1) => [] [] /=;
    rewrite !(mulr0, mulr1, addr0, add0r) mulf_eq0 !(gt_eqF (gt0 _)) eqxx oner_eq0.
pose best : bits 2 := [ffun i : 'I_2 => i.*2 != e].
have at_best : output (bias p) two_coins best = bias p e * p.
  by rewrite output_two_coins !ffunE; case: e small {best} => [|[|[|[|]]]] // _; rewrite mulrC.
rewrite /edge_bound (@peak_at _ _ _ _ best) ?at_best // => [||x].
- by rewrite used !ffunE; case: e small {best at_best} => [|[|[|[|]]]].
- by rewrite ltW // mulr_gt0 // (gt0 1%N).
- by rewrite used output_two_coins !inE => /orP [] /eqP <-; [|rewrite mulrC]; rewrite ler_pmul2l.
Qed.

Lemma two_coins_edge_bound e : (e < 4)%N ->
  edge_bound seven_tenths two_coins e = (if odd e then 49%:R else 21%:R) / 100%:R.
Proof.
move=> small; rewrite (biased_coins_edge_bound _ small); last by vm_compute.
by rewrite /bias; case: odd; apply/eqP; vm_compute.
Qed.

Example pruning_guarantees_example :
  output (pruned seven_tenths two_coins (1 / 4%:R)) two_coins ones = 49%:R / 100%:R.
Proof.
have [_ det _ _] := seven_tenths_PC; have [kept _ _ _] := pruning_guarantees (1 / 4%:R) det.
by rewrite kept output_two_coins !ffunE; first apply/eqP; vm_compute.
Qed.

Example pruning_distance_example :
  tv (normalised_output seven_tenths two_coins)
     (normalised_output (pruned seven_tenths two_coins (1 / 4%:R)) two_coins) = 51%:R / 100%:R.
Proof.
have [_ det _ [_ total]] := seven_tenths_PC; have ge0 := seven_tenths_ge0.
have left : total_mass (pruned seven_tenths two_coins (1 / 4%:R)) two_coins = 49%:R / 100%:R.
  rewrite /total_mass mass_two_coins /pruned /without !two_coins_edge_bound; try exact: isT.
  by apply/eqP; vm_compute.
rewrite (pruning_distance det ge0) left; last by vm_compute.
by rewrite /total_mass total; apply/eqP; vm_compute.
Qed.
