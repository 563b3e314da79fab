(** * The rounded threshold circuit

    Rounding each weight down to a power of [r] changes each output by a factor of at most r^m,
    where a certificate has at most [m] weights. Splitting.v then gives a small d-DNNF for the
    assignments whose rounded output reaches a threshold. *)

From mathcomp Require Import all_ssreflect all_algebra zify.
From Circuitcheck Require Import Circuits Parents Splitting.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section MostWeights.

Variables V D : finType.
Implicit Types a b c : circuit V D.

(** The most weights that one certificate has. A node that reads no variable is always 0, so it is
    in no certificate. *)
Fixpoint most_weights c : nat :=
  match c with
  | Zero | Indicator _ _ => 0
  | Edge _ a => if scope a == set0 then 0 else (most_weights a).+1
  | Plus a b => maxn (most_weights a) (most_weights b)
  | Times a b => most_weights a + most_weights b
  end%N.

Lemma output_without_scope (R : ringType) (w : nat -> R) c x : scope c == set0 -> output w c x = 0.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=; rewrite ?setU_eq0.
- by rewrite -cards_eq0 cards1.
- by move/IH ->; rewrite mulr0.
- by case/andP=> /IHa -> /IHb ->; rewrite addr0.
- by case/andP=> /IHa ->; rewrite mul0r.
Qed.

(** A certificate of a decomposable circuit passes each node at most once. *)
Lemma most_weights_le_size c : decomposable c -> (most_weights c <= size_of c)%N.
Proof.
move=> is_dec.
suff [path [<- different inside]] : exists path, [/\ size path = most_weights c, uniq path
    & forall g, g \in path -> g \in nodes c /\ scope g != set0].
  by apply: uniq_leq_size => // g /inside [+ _]; rewrite mem_undup.
elim: c is_dec => [|i v|e a IH|a IHa b IHb|a IHa b IHb] /=; try by exists [::].
- case/IH=> path [<- different inside]; case: ifPn => [_|reads]; first by exists [::].
  exists (Edge e a :: path); split=> //= [|g].
    by rewrite different andbT; apply/negP=> /inside [/node_is_no_larger]; rewrite ltnn.
  by rewrite !in_cons => /predU1P [->|/inside [-> ->]]; rewrite ?eqxx ?orbT.
- case=> /IHa [left [<- ? in_a]] /IHb [right [<- ? in_b]].
  case: leqP => _; [exists right|exists left]; split=> // g; rewrite in_cons mem_cat.
    by case/in_b=> -> ->; rewrite !orbT.
  by case/in_a=> -> ->; rewrite !orbT.
- case=> apart /IHa [left [<- left_uniq in_a]] /IHb [right [<- right_uniq in_b]].
  exists (left ++ right); split=> [||g]; first exact: size_cat.
    rewrite cat_uniq left_uniq right_uniq andbT; apply/hasPn=> g /in_b [/scope_of_node].
    move=> under_b; apply: contra => /in_a [/scope_of_node under_a _].
    by rewrite -subset0 -(disjoint_setI0 apart) subsetI under_a.
  by rewrite in_cons !mem_cat => /orP [/in_a|/in_b] [-> ->]; rewrite !orbT.
Qed.

End MostWeights.

Section Rounding.

Variables (R : realFieldType) (V D : finType).

(** The costs round each weight down to a power of [r], and lose a factor of at most [r]. *)
Definition rounds_down (r : R) (w : nat -> R) (cost : nat -> option nat) : Prop :=
  forall e, r * w e <= powers cost r e <= w e.

Section OneRounding.

Variables (r : R) (w : nat -> R) (cost : nat -> option nat).
Hypotheses (r_gt0 : 0 < r) (r_lt1 : r < 1) (rounding : rounds_down r w cost).
Implicit Type c : circuit V D.

Let powers_ge0 e : 0 <= powers cost r e.
Proof. by rewrite /powers; case: (cost e) => [k|]; rewrite ?exprn_ge0 ?(ltW r_gt0). Qed.

Let w_ge0 e : 0 <= w e.
Proof. by have /andP [_] := rounding e; apply: le_trans. Qed.

Lemma rounded_below c x : output (powers cost r) c x <= output w c x.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=.
- by apply: ler_pmul; rewrite ?output_ge0 //; case/andP: (rounding e).
- exact: ler_add.
- by apply: ler_pmul; rewrite ?output_ge0.
Qed.

Lemma rounded_near c m x :
  (most_weights c <= m)%N -> r ^+ m * output w c x <= output (powers cost r) c x.
Proof.
have power_ge0 k : 0 <= r ^+ k by rewrite exprn_ge0 ?ltW.
have weaken j k (d : circuit V D) : (j <= k)%N -> r ^+ k * output w d x <= r ^+ j * output w d x.
  by move=> less; rewrite ler_wpmul2r ?output_ge0 ?ler_iexpn2l.
elim: c m => [|i v|e a IH|a IHa b IHb|a IHa b IHb] m /(weaken _ _ _) /le_trans; apply=> /=.
- by rewrite mulr0.
- by rewrite mul1r.
- case: ifP => [empty|_]; first by rewrite !(output_without_scope _ _ empty) !mulr0.
  rewrite exprS mulrACA; apply: ler_pmul; rewrite ?IH ?mulr_ge0 ?output_ge0 ?(ltW r_gt0) //.
  by case/andP: (rounding e).
- by rewrite mulrDr ler_add ?IHa ?IHb ?leq_maxl ?leq_maxr.
- by rewrite exprD mulrACA; apply: ler_pmul; rewrite ?IHa ?IHb ?mulr_ge0 ?output_ge0.
Qed.

Lemma rounded_deterministic c : deterministic w c -> deterministic (powers cost r) c.
Proof.
have stays (a : circuit V D) x : output w a x = 0 -> output (powers cost r) a x = 0 :> R.
  by move=> zero; apply/eqP; rewrite eq_le output_ge0 // andbT -zero rounded_below.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //= => [[apart /IHa ? /IHb ?]|[/IHa ? /IHb ?] //].
by split=> // x; case: (apart x) => /stays; [left|right].
Qed.

End OneRounding.

(** Round the weights of a decomposable, deterministic circuit down to powers of [r], where
    r^m (1 + delta) >= 1. That lowers each output by a factor of at most 1 + delta. For any
    threshold [t] >= r^budget, the assignments whose rounded output reaches [t] have a d-DNNF, of
    size at most 2 s (budget + 1)^2 + budget + 2 for a circuit of size s. *)
Theorem rounded_threshold_circuit (c : circuit V D) w cost (r delta : R) :
  decomposable c -> deterministic w c ->
  0 < r < 1 -> rounds_down r w cost -> 1 <= (1 + delta) * r ^+ most_weights c ->
  let rounded := output (powers cost r) c in
  (forall x, rounded x <= output w c x <= (1 + delta) * rounded x) /\
  forall t budget, r ^+ budget <= t ->
    exists g, [/\ dDNNF g, (size_of g <= split_size (size_of c) budget)%N
                & forall x, accepts g x = (t <= rounded x)].
Proof.
move=> is_dec is_det /andP [r_gt0 r_lt1] rounding fine; split=> [x|t budget]; last first.
  by apply: threshold_dDNNF => //; apply: rounded_deterministic is_det.
have below := rounded_below r_gt0 rounding c x; rewrite below /=.
have Q_ge0 : 0 <= output w c x.
  apply: le_trans below; apply: output_ge0 => e.
  by rewrite /powers; case: (cost e) => [k|]; rewrite ?exprn_ge0 ?(ltW r_gt0).
apply: le_trans (ler_pemull Q_ge0 fine) _; rewrite -mulrA ler_wpmul2l ?rounded_near //.
by rewrite -(pmulr_lge0 _ (exprn_gt0 (most_weights c) r_gt0)) (le_trans ler01).
Qed.

End Rounding.

(** A coin with the weights 3/4 and 1/4, which round to 1/2 and 1/4. Only heads reaches 1/2. *)
Example rounded_threshold_circuit_example :
  exists g : circuit _ _, [/\ dDNNF g, (size_of g <= 43)%N & forall x, accepts g x = x tt].
Proof.
pose coin := Plus (Edge 0 (Indicator tt true)) (Edge 1 (Indicator tt false)).
pose w e : rat := if e is 0%N then 3%:R / 4%:R else 4%:R^-1.
pose cost e := Some (if e is 0%N then 1 else 2)%N.
have [|||||_ /(_ 2%:R^-1 1%N) [//|g [is_dDNNF small models]]] :=
  @rounded_threshold_circuit _ _ _ coin w cost 2%:R^-1 1 => //.
- by split=> // x /=; case: (x tt); [right|left]; rewrite mulr0.
- by case.
- by rewrite /= -!cards_eq0 !cards1.
exists g; split=> // [|x]; last by rewrite models /=; case: (x tt).
apply: leq_trans small _; have : (size_of coin <= 5)%N by apply: size_undup.
by rewrite /split_size; lia.
Qed.
