(** * A d-DNNF for the assignments at which a circuit reaches a threshold

    Let every weight be 0 or a power of some [r] between 0 and 1, and call the exponent its cost.
    In a deterministic circuit each output is then 0 or a power of [r] too. So a node can be split
    into one gate for each cost up to a budget, and the circuit grows only by a polynomial. *)

From mathcomp Require Import all_ssreflect all_algebra zify.
From Circuitcheck Require Import Circuits.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Splitting.

Variables V D : finType.
Implicit Types (a b c : circuit V D) (x : assignment V D) (gate : nat -> circuit V D).

(** The or of [gate 0] to [gate (n - 1)]. *)
Fixpoint any_of gate n : circuit V D := if n is k.+1 then Plus (gate k) (any_of gate k) else Zero.

Lemma any_ofP gate n x :
  reflect (exists2 k, (k < n)%N & accepts (gate k) x) (accepts (any_of gate n) x).
Proof.
elim: n => [|n IH] /=; first by right; case.
apply: (iffP orP) => [[last_one|/IH [k /ltnW below holds]]|[k]]; [by exists n|by exists k|].
by rewrite ltnS leq_eqVlt => /predU1P [->|below holds]; [left|right; apply/IH; exists k].
Qed.

Lemma scope_any_of gate n (S : {set V}) :
  (forall k, scope (gate k) \subset S) -> scope (any_of gate n) \subset S.
Proof. by move=> inside; elim: n => [|n IH] /=; rewrite ?sub0set // subUset inside. Qed.

Lemma dDNNF_any_of gate n :
  (forall k, dDNNF (gate k)) ->
  (forall j k x, accepts (gate j) x -> accepts (gate k) x -> j = k) -> dDNNF (any_of gate n).
Proof.
move=> each apart; elim: n => [|n [? ?]] //; have [? ?] := each n; do 2!split=> //.
by move=> x; apply/andP=> -[at_n /any_ofP [k + /(apart _ _ _ at_n) same]]; rewrite same ltnn.
Qed.

Lemma nodes_any_of gate n a :
  a \in nodes (any_of gate n) ->
  a = Zero \/ exists2 k, (k < n)%N & a = any_of gate k.+1 \/ a \in nodes (gate k).
Proof.
elim: n => [|n IH]; first by rewrite /= mem_seq1 => /eqP; left.
rewrite [nodes _]/= in_cons mem_cat => /predU1P [->|/orP [inside|/IH [|[k /ltnW]]]].
- by right; exists n => //; left.
- by right; exists n => //; right.
- by left.
- by right; exists k.
Qed.

(** Each edge's cost, or [None] if its weight is 0. *)
Variable cost : nat -> option nat.

(** A gate for the assignments at which [c] costs exactly [k]. *)
Fixpoint exactly c (k : nat) : circuit V D :=
  match c with
  | Zero => Zero
  | Indicator _ _ => if k == 0%N then c else Zero
  | Edge e a => if cost e is Some j then if (j <= k)%N then exactly a (k - j)%N else Zero else Zero
  | Plus a b => Plus (exactly a k) (exactly b k)
  | Times a b => any_of (fun j => Times (exactly a j) (exactly b (k - j))) k.+1
  end.

Lemma exactly_Times a b k :
  exactly (Times a b) k = any_of (fun j => Times (exactly a j) (exactly b (k - j))) k.+1.
Proof. by []. Qed.

Lemma scope_exactly c k : scope (exactly c k) \subset scope c.
Proof.
elim: c k => [|i v|e a IH|a IHa b IHb|a IHa b IHb] k //.
- by rewrite /=; case: ifP; rewrite ?sub0set.
- by rewrite /=; case: (cost e) => [j|]; [case: ifP|]; rewrite ?sub0set.
- exact: setUSS.
- by rewrite exactly_Times; apply: scope_any_of => j; apply: setUSS.
Qed.

(** ** Its size *)

(** The gates that one node adds for the costs [k] and [j]. *)
Definition gates_of c (k j : nat) : seq (circuit V D) :=
  if c is Times a b then
    let term i := Times (exactly a i) (exactly b (k - i)) in [:: term j; any_of term j.+1]
  else [:: exactly c k; Zero].

Definition all_gates c budget : seq (circuit V D) :=
  let costs := iota 0 budget.+1 in
  flatten [seq gates_of a kj.1 kj.2 | a <- undup (nodes c), kj <- allpairs pair costs costs].

Lemma size_all_gates c budget : size (all_gates c budget) = (2 * (size_of c * budget.+1 ^ 2))%N.
Proof.
rewrite size_flatten /shape sumnE big_map (eq_big_seq (fun=> 2%N)).
  by rewrite big_const_seq count_predT iter_addn_0 !size_allpairs size_iota.
by move=> ? /allpairsP [[a kj] [_ _ ->]]; case: a.
Qed.

Lemma in_all_gates c budget a k j g :
  a \in nodes c -> (j <= k <= budget)%N -> g \in gates_of a k j ->
  g \in Zero :: all_gates c budget.
Proof.
move=> in_c within inside; rewrite in_cons; apply/orP; right.
apply/flattenP; exists (gates_of a k j) => //; apply/allpairsP; exists (a, (k, j)).
by split; rewrite ?mem_undup //; apply: allpairs_f; rewrite mem_iota; lia.
Qed.

Lemma nodes_exactly c budget a k :
  {subset nodes a <= nodes c} -> (k <= budget)%N ->
  {subset nodes (exactly a k) <= Zero :: all_gates c budget}.
Proof.
have zero : {subset nodes Zero <= Zero :: all_gates c budget}.
  by move=> g; rewrite /= mem_seq1 => /eqP ->; apply: mem_head.
elim: a k => [|i v|e a IH|a IHa b IHb|a IHa b IHb] k in_c within //;
  have own := in_all_gates (budget := budget) (k := k) (in_c _ (root_in_nodes _)).
- move: (own 0%N); rewrite /=; case: ifP => // _ {}own g; rewrite /= mem_seq1 => /eqP ->.
  exact: own (mem_head _ _).
- rewrite /=; case: (cost e) => [j|//]; case: ifP => // _; apply: IH; last by lia.
  by move=> g inside; apply: in_c; rewrite /= in_cons inside orbT.
- move=> g; rewrite [nodes _]/= in_cons mem_cat => /predU1P [->|/orP []].
  + exact: (own 0%N) (mem_head _ _).
  + by apply: IHa => // h inside; apply: in_c; rewrite /= in_cons mem_cat inside orbT.
  + by apply: IHb => // h inside; apply: in_c; rewrite /= in_cons mem_cat inside !orbT.
- move=> g; rewrite exactly_Times => /nodes_any_of [->|[j below]]; first exact: mem_head.
  have {}own := own j _ (ltac:(lia) : (j <= k <= budget)%N).
  case=> [->|]; first by apply: own; rewrite /= !in_cons eqxx orbT.
  rewrite [nodes _]/= in_cons mem_cat => /predU1P [->|/orP []]; first exact: own (mem_head _ _).
  + by apply: IHa => [h inside|]; [apply: in_c; rewrite /= in_cons mem_cat inside orbT|lia].
  + by apply: IHb => [h inside|]; [apply: in_c; rewrite /= in_cons mem_cat inside !orbT|lia].
Qed.

(** ** What it accepts *)

Variables (R : realFieldType) (r : R).
Hypotheses (r_gt0 : 0 < r) (r_lt1 : r < 1).

(** The weights that the costs stand for: r^k for a cost of k, and 0 for [None]. *)
Definition powers e : R := if cost e is Some k then r ^+ k else 0.

Let power_neq0 k : (r ^+ k == 0) = false.
Proof. by rewrite gt_eqF ?exprn_gt0. Qed.

Let zero_neq_power k : (0 == r ^+ k) = false.
Proof. by rewrite eq_sym. Qed.

Let same_power j k : (r ^+ j == r ^+ k) = (j == k).
Proof. by rewrite eq_le !ler_iexpn2l // -eqn_leq eq_sym. Qed.

Lemma output_is_power c x :
  deterministic powers c -> output powers c x = 0 \/ exists k, output powers c x = r ^+ k.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] /=; first by left.
- by case: eqP; [right; exists 0%N|left].
- case/IH=> [->|[k ->]]; first by left; rewrite mulr0.
  rewrite /powers; case: (cost e) => [j|]; last by left; rewrite mul0r.
  by right; exists (j + k)%N; rewrite exprD.
- by case=> /(_ x) [] -> /IHa ? /IHb ?; rewrite ?add0r ?addr0.
- case=> /IHa [->|[j ->]]; first by left; rewrite mul0r.
  by case/IHb=> [->|[k ->]]; [left; rewrite mulr0|right; exists (j + k)%N; rewrite exprD].
Qed.

Lemma accepts_exactly c k x :
  deterministic powers c -> accepts (exactly c k) x = (output powers c x == r ^+ k).
Proof.
elim: c k => [|i v|e a IH|a IHa b IHb|a IHa b IHb] k; first by rewrite /= zero_neq_power.
- move=> _ /=; rewrite fun_if if_arg /=.
  by case: (x i == v); rewrite ?zero_neq_power ?if_same // (same_power 0) eq_sym; case: eqP.
- move=> /= is_det; rewrite {1}/powers.
  case: (cost e) => [j|]; last by rewrite mul0r zero_neq_power.
  rewrite fun_if if_arg IH //=; case: (output_is_power x is_det) => [->|[i ->]].
    by rewrite mulr0 !zero_neq_power if_same.
  by rewrite -exprD !same_power; case: ifP; lia.
- case=> /= /(_ x) apart /IHa -> /IHb ->.
  by case: apart => ->; rewrite zero_neq_power ?add0r ?addr0 ?orbF.
- case=> a_det b_det; rewrite exactly_Times; apply/any_ofP/idP => [[j below]|] /=.
    by rewrite IHa // IHb // => /andP [/eqP -> /eqP ->]; rewrite -exprD subnKC.
  case: (output_is_power x a_det) => [->|[i a_is]]; first by rewrite mul0r zero_neq_power.
  case: (output_is_power x b_det) => [->|[j b_is]]; first by rewrite mulr0 zero_neq_power.
  rewrite a_is b_is -exprD same_power => /eqP <-; exists i; first exact: leq_addr.
  by rewrite IHa // IHb // a_is b_is addKn !eqxx.
Qed.

Lemma one_cost c j k x :
  deterministic powers c -> accepts (exactly c j) x -> accepts (exactly c k) x -> j = k.
Proof. by move=> is_det; rewrite !accepts_exactly // => /eqP ->; rewrite same_power => /eqP. Qed.

Lemma dDNNF_exactly c k : decomposable c -> deterministic powers c -> dDNNF (exactly c k).
Proof.
elim: c k => [|i v|e a IH|a IHa b IHb|a IHa b IHb] k //.
- by rewrite /=; case: ifP.
- by rewrite /=; case: (cost e) => [j|//]; case: ifP => // _; apply: IH.
- case=> a_dec b_dec [apart a_det b_det].
  have [[? ?] [? ?]] := (IHa k a_dec a_det, IHb k b_dec b_det); do 2!split=> //.
  by move=> x; rewrite !accepts_exactly //; case: (apart x) => ->; rewrite zero_neq_power ?andbF.
- case=> apart a_dec b_dec [a_det b_det]; rewrite exactly_Times.
  apply: dDNNF_any_of => [j|i j x /andP [+ _] /andP [+ _]]; last exact: one_cost.
  have [[? ?] [? ?]] := (IHa j a_dec a_det, IHb (k - j)%N b_dec b_det); do 2!split=> //.
  exact: disjointW (scope_exactly _ _) (scope_exactly _ _) apart.
Qed.

(** [split_size s b] is 2 s (b + 1)^2 + b + 2. It bounds the d-DNNF of a circuit of size s, for
    costs up to b. *)
Definition split_size (s budget : nat) : nat := 2 * s * (budget + 1) ^ 2 + budget + 2.

Lemma threshold_dDNNF c t budget :
  decomposable c -> deterministic powers c -> r ^+ budget <= t ->
  exists g, [/\ dDNNF g, (size_of g <= split_size (size_of c) budget)%N
              & forall x, accepts g x = (t <= output powers c x)].
Proof.
move=> is_dec is_det enough; pose gate k := if t <= r ^+ k then exactly c k else Zero.
exists (any_of gate budget.+1); split.
- apply: dDNNF_any_of => [k|j k x]; rewrite /gate; do !case: ifP => // _.
    exact: dDNNF_exactly.
  exact: one_cost.
- pose roots := [seq any_of gate k.+1 | k <- iota 0 budget.+1].
  apply: leq_trans (size_of_le (listed := (Zero :: all_gates c budget) ++ roots) _) _; last first.
    by rewrite size_cat size_map size_iota [size _]/= size_all_gates /split_size; lia.
  move=> g /nodes_any_of [->|[k within [->|]]]; rewrite mem_cat; first by rewrite mem_head.
    by rewrite (map_f (fun k => any_of gate k.+1)) ?orbT // mem_iota.
  rewrite /gate; case: ifP => _; last by rewrite mem_seq1 => /eqP ->; rewrite mem_head.
  by move/(nodes_exactly (c := c) (budget := budget)) ->.
- move=> x; apply/any_ofP/idP => [[k _]|].
    by rewrite /gate; case: ifP => // heavy; rewrite accepts_exactly // => /eqP ->.
  case: (output_is_power x is_det) => [->|[k c_is]].
    by move/(le_trans enough); rewrite leNgt exprn_gt0.
  rewrite c_is => heavy; exists k; last by rewrite /gate heavy accepts_exactly // c_is.
  by rewrite ltnS -(ler_iexpn2l r_gt0 r_lt1) (le_trans enough).
Qed.

End Splitting.
