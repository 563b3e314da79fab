(** * One pass up and one pass down find every edge bound

    These are the passes of [edge_bounds], in exact arithmetic. The pass down takes each node once,
    however many parents share it. *)

From mathcomp Require Import all_ssreflect all_algebra.
From Circuitcheck Require Import Circuits Parents Queries SeparationRank CoinCircuits Pruning.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section EdgeBounds.

Variables (R : realFieldType) (V D : finType) (w : nat -> R).
Notation circuit := (circuit V D).
Implicit Types (a b c n p : circuit) (x y : assignment V D) (e : nat).

(** The pass up, with max in place of plus. *)
Fixpoint largest_output c : R :=
  match c with
  | Zero => 0
  | Indicator _ _ => 1
  | Edge e a => w e * largest_output a
  | Plus a b => Num.max (largest_output a) (largest_output b)
  | Times a b => largest_output a * largest_output b
  end.

(** The ratio of a sum's term to its best term. It is 1 for the child of any other node. *)
Definition term_ratio p n : R := if p is Plus _ _ then largest_output n / largest_output p else 1.

(** [bound] is the result of the pass down. The root's bound is its largest output. That of any
    other node is the most that a parent hands it, which is the parent's bound times
    [term_ratio]. *)
Definition pass_down c (bound : circuit -> R) : Prop :=
  forall n, n \in nodes c ->
    bound n = if n == c then largest_output c
              else \big[Num.max/0]_(p <- nodes c | n \in children_of p) (bound p * term_ratio p n).

(** The node [n] is the weight with the number [e]. *)
Definition is_edge e n : bool := if n is Edge number _ then e == number else false.

(** The pass down has a result, for any circuit. *)
Lemma pass_down_exists c : exists bound, pass_down c bound.
Proof.
pose sweep (bound : circuit -> R) n := if n == c then largest_output c
  else \big[Num.max/0]_(p <- nodes c | n \in children_of p) (bound p * term_ratio p n).
pose after k := iter k sweep (fun=> 0).
suff settled n : n \in nodes c ->
    forall k, (size (nodes c) < k + size (nodes n))%N -> after k n = after k.+1 n.
  by exists (after (size (nodes c))) => n node; rewrite settled // -addn1 leq_add2l; case: (n).
move: n; apply: parents_first => n node IH [|k]; first by rewrite ltnNge node_is_no_larger.
move=> enough; rewrite -[LHS]/(sweep (after k) n) -[RHS]/(sweep (after k.+1) n) /sweep.
case: ifP => // _; rewrite big_seq_cond [RHS]big_seq_cond.
apply: eq_bigr => p /andP [parent child]; rewrite IH //; apply: leq_trans enough _.
by rewrite addSnnS leq_add2l child_is_smaller.
Qed.

Hypothesis w_ge0 : forall e, 0 <= w e.

Lemma largest_output_ge0 c : 0 <= largest_output c.
Proof.
by elim: c => [|i v|e a IH|a IH b _|a IH b IHb] /=; rewrite ?ler01 ?le_maxr ?IH ?mulr_ge0.
Qed.

Lemma term_ratio_ge0 p n : 0 <= term_ratio p n.
Proof. by case: p => *; rewrite ?ler01 // divr_ge0 ?largest_output_ge0. Qed.

Lemma output_le_largest c x : deterministic w c -> output w c x <= largest_output c.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] //=.
- by rewrite lern1 leq_b1.
- by move/IH; apply: ler_wpmul2l.
- by case=> /(_ x) [] -> /IHa le_a /IHb le_b; rewrite ?add0r ?addr0 le_maxr ?le_a ?le_b ?orbT.
- by case=> /IHa le_a /IHb le_b; rewrite ler_pmul ?output_ge0.
Qed.

Lemma used_edges_read_scope c x y : {in scope c, x =1 y} -> used_edges w c x = used_edges w c y.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] same; rewrite /= ?if_same //;
  move: (output_reads_scope w same) => /= ->; first by rewrite IH.
all: by rewrite IHa ?IHb // => i own; apply: same; rewrite inE own ?orbT.
Qed.

(** The factors of a decomposable product can be given their values apart. *)
Lemma joint_assignment a b x y : [disjoint scope a & scope b] ->
  exists2 z : assignment V D, {in scope a, z =1 x} & {in scope b, z =1 y}.
Proof.
by move=> apart; exists (splice (scope a) x y) => i own; rewrite ffunE ?own // (disjointFl apart).
Qed.

Lemma largest_output_attained c : decomposable c -> deterministic w c -> largest_output c != 0 ->
  exists x, output w c x = largest_output c.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb] /=; rewrite ?eqxx ?mulf_eq0 ?negb_or //.
- by exists [ffun=> v]; rewrite ffunE eqxx.
- by move=> /IH /[apply] {}IH /andP [_ /IH [x <-]]; exists x.
- case=> /IHa {}IHa /IHb {}IHb [one_child /IHa {}IHa /IHb {}IHb].
  case: leP => _ /[dup] => [/IHb|/IHa] [x <-] /eqP live; exists x;
    by case: (one_child x) => // ->; rewrite ?add0r ?addr0.
- case=> apart /IHa {}IHa /IHb {}IHb [/IHa {}IHa /IHb {}IHb] /andP [/IHa [x <-] /IHb [y <-]].
  have [z like_x like_y] := joint_assignment x y apart.
  by exists z; rewrite (output_reads_scope w like_x) (output_reads_scope w like_y).
Qed.

Section OneEdge.

Variable e : nat.
Notation EB c := (edge_bound w c e).

Lemma used_is_live c x : e \in used_edges w c x -> output w c x != 0.
Proof. by apply: contraTneq => /no_used_edges ->. Qed.

Lemma le_edge_bound c x : e \in used_edges w c x -> output w c x <= EB c.
Proof. exact: (@le_peak _ _ (output w c) (fun x => e \in used_edges w c x)). Qed.

(** To bound a multiple of an edge bound, bound that multiple of each output. *)
Lemma scaled_edge_bound c (k m : R) :
  0 <= m -> (forall x, e \in used_edges w c x -> k * output w c x <= m) -> k * EB c <= m.
Proof.
rewrite /edge_bound /peak; pose P x := e \in used_edges w c x.
by case: (bigmax_attained (index_enum _) P (output w c)) => [->|[x [_ used ->]]];
  rewrite ?mulr0; auto.
Qed.

Lemma edge_bound_le_largest c : deterministic w c -> EB c <= largest_output c.
Proof. by move=> det; apply: peak_le (largest_output_ge0 c) _ => x _; apply: output_le_largest. Qed.

Lemma edge_bound_of_itself a : decomposable a -> deterministic w a ->
  EB (Edge e a) = largest_output (Edge e a).
Proof.
move=> dec det; apply/eqP; rewrite eq_le edge_bound_le_largest // andTb.
have [->|live] := eqVneq (largest_output (Edge e a)) 0; first exact: peak_ge0.
have [x best] := @largest_output_attained (Edge e a) dec det live.
by rewrite -best le_edge_bound //; move: live; rewrite -best /= => /negbTE ->; apply: mem_head.
Qed.

Lemma edge_bound_of_edge number a : e != number -> EB (Edge number a) = w number * EB a.
Proof.
move=> /negbTE other; apply/eqP; rewrite eq_le; apply/andP; split.
  apply: peak_le => [|x] /=; first by rewrite mulr_ge0 ?peak_ge0.
  by case: ifP; rewrite // inE other => _ /le_edge_bound; apply: ler_wpmul2l.
apply: scaled_edge_bound (peak_ge0 _ _) _ => x used.
have [->|/negbTE live] := eqVneq (w number * output w a x) 0; first exact: peak_ge0.
by apply: (@le_edge_bound (Edge number a)); rewrite /= live inE used orbT.
Qed.

Lemma edge_bound_of_sum a b : deterministic w (Plus a b) -> EB (Plus a b) = Num.max (EB a) (EB b).
Proof.
case=> one_child _ _.
have alone x (n : circuit) : n = a \/ n = b -> e \in used_edges w n x ->
    output w a x + output w b x = output w n x.
  by case=> -> /used_is_live /eqP live; case: (one_child x) => // ->; rewrite ?add0r ?addr0.
apply/eqP; rewrite eq_le le_maxl; apply/and3P; split.
- apply: peak_le => [|x] /=; rewrite le_maxr ?peak_ge0 //; case: ifP; rewrite // mem_cat => _.
  by case/orP=> used; rewrite (alone x _ _ used) ?(le_edge_bound used) ?orbT; auto.
all: apply: peak_le (peak_ge0 _ _) _ => x used; have live := used_is_live used.
all: rewrite -(alone x _ _ used) in live *; auto.
all: by apply: (@le_edge_bound (Plus a b)); rewrite /= (negbTE live) mem_cat used ?orbT.
Qed.

Lemma edge_bound_of_product a b : decomposable (Times a b) -> deterministic w (Times a b) ->
  EB (Times a b) = Num.max (largest_output b * EB a) (largest_output a * EB b).
Proof.
have one_side (n other : circuit) : [disjoint scope n & scope other] ->
    decomposable other -> deterministic w other ->
    largest_output other * EB n <= EB (Times n other).
  move=> apart dec det; apply: scaled_edge_bound (peak_ge0 _ _) _ => x.
  have [->|/[dup] /(largest_output_attained dec det) [y <-]] := eqVneq (largest_output other) 0.
    by rewrite mul0r peak_ge0.
  have [z like_x like_y] := joint_assignment x y apart.
  rewrite -(used_edges_read_scope like_x) -(output_reads_scope w like_x).
  rewrite -(output_reads_scope w like_y) mulrC => live used.
  apply: (@le_edge_bound (Times n other)).
  by rewrite /= mulf_eq0 (negbTE live) (negbTE (used_is_live used)) mem_cat used.
have swap : EB (Times a b) = EB (Times b a).
  by apply: eq_big => x /=; rewrite mulrC //; case: ifP; rewrite // !mem_cat orbC.
case=> apart dec_a dec_b [det_a det_b]; apply/eqP.
rewrite eq_le le_maxl one_side // {2}swap one_side 1?disjoint_sym // !andbT.
apply: peak_le => [|x] /=; rewrite le_maxr; first by rewrite mulr_ge0 ?largest_output_ge0 ?peak_ge0.
case: ifP; rewrite // mem_cat => _ /orP [] /le_edge_bound below; apply/orP; [left|right].
  by rewrite mulrC ler_pmul ?output_ge0 ?output_le_largest.
by rewrite ler_pmul ?output_ge0 ?output_le_largest.
Qed.

(** The edge's bound within the subcircuit [n], as a share of that subcircuit's largest output. *)
Definition share_within n : R := EB n / largest_output n.

Lemma share_within_ge0 n : 0 <= share_within n.
Proof. by rewrite divr_ge0 ?peak_ge0 ?largest_output_ge0. Qed.

Lemma share_withinK n : deterministic w n -> largest_output n * share_within n = EB n.
Proof.
move=> /edge_bound_le_largest; rewrite mulrC /share_within.
have [->|live _] := eqVneq (largest_output n) 0; last exact: divfK.
by move=> none; apply/eqP; rewrite mulr0 eq_le none peak_ge0.
Qed.

Lemma share_within_step p : decomposable p -> deterministic w p -> largest_output p != 0 ->
  share_within p = if is_edge e p then 1
                   else \big[Num.max/0]_(n <- children_of p) (term_ratio p n * share_within n).
Proof.
have last_term a n : Num.max (term_ratio a n * share_within n) 0 = term_ratio a n * share_within n.
  by rewrite max_l // mulr_ge0 ?term_ratio_ge0 ?share_within_ge0.
move=> dec det live; apply: (mulfI live); rewrite share_withinK //.
case: p dec det live => [|i v|number a|a b|a b] dec det live;
  rewrite [children_of _]/= ?big_cons big_nil ?last_term ?maxr_pmulr ?largest_output_ge0 //=.
- by rewrite eqxx in live.
- by rewrite mulr0; apply: big_pred0 => x /=; rewrite if_same.
- case: eqVneq => [<-|/edge_bound_of_edge ->]; first by rewrite mulr1 edge_bound_of_itself.
  by rewrite mul1r -mulrA share_withinK.
- rewrite edge_bound_of_sum // !(mulrA _ _ (share_within _)) !(mulrC (Num.max _ _)) !divfK //.
  by case: det => _ det_a det_b; rewrite !share_withinK.
- rewrite edge_bound_of_product // !mul1r mulrAC -(mulrA _ (largest_output b)).
  by case: det => det_a det_b; rewrite !share_withinK // mulrC.
Qed.

End OneEdge.

Lemma structure_of_node c n : n \in nodes c ->
  decomposable c -> deterministic w c -> decomposable n /\ deterministic w n.
Proof.
elim: c => [|i v|e a IH|a IHa b IHb|a IHa b IHb]; rewrite [nodes _]/= in_cons ?mem_cat;
  by case/predU1P=> [-> //|] //= /orP [/IHa|/IHb] IH [] *; apply: IH; firstorder.
Qed.

(** On a decomposable, deterministic circuit with no negative weight, the two passes give each edge
    exactly its edge bound. The circuit need not be smooth. If the number [e] labels one node, as
    it does unless weights are tied, the maximum is over that node alone. *)
Theorem two_passes_give_edge_bounds c bound e :
  decomposable c -> deterministic w c -> pass_down c bound ->
  \big[Num.max/0]_(n <- nodes c | is_edge e n) bound n = edge_bound w c e.
Proof.
move=> dec det down; set found := LHS.
have bound_ge0 n : n \in nodes c -> 0 <= bound n.
  move/down ->; case: ifP => _; first exact: largest_output_ge0.
  by elim/big_rec: _ => // p m _; rewrite le_maxr orbC => ->.
have handed n : n \in nodes c -> [\/ n = c, bound n = 0 |
    exists p, [/\ p \in nodes c, n \in children_of p & bound n = bound p * term_ratio p n]].
  move/down ->; case: eqP => [|_]; first exact: Or31.
  pose from p := bound p * term_ratio p n.
  by case: (bigmax_attained (nodes c) (fun p => n \in children_of p) from);
    [apply: Or32|apply: Or33].
have root : bound c = largest_output c by rewrite down ?root_in_nodes ?eqxx.
have dead : forall n, n \in nodes c -> largest_output n = 0 -> bound n = 0.
  apply: parents_first => n /handed [->|//|[p [parent child ->]]] IH zero; first by rewrite root.
  move: {IH}(IH p parent child); case: p {parent} child => [|i v|number a|a b|a b] //=.
  - by rewrite inE => /eqP <- ->; rewrite ?zero ?mul0r ?mulr0.
  - by rewrite zero mul0r mulr0.
  - by rewrite !inE => /orP [] /eqP <- ->; rewrite ?zero ?mul0r ?mulr0.
have step n : n \in nodes c -> bound n = 0 \/ share_within e n = if is_edge e n then 1
    else \big[Num.max/0]_(a <- children_of n) (term_ratio n a * share_within e a).
  move=> node; have [/(dead _ node)|live] := eqVneq (largest_output n) 0; [by left|right].
  by have [? ?] := structure_of_node node dec det; apply: share_within_step.
have sound : forall n, n \in nodes c -> bound n * share_within e n <= edge_bound w c e.
  apply: parents_first => n node; case: (handed n node) => [->|->|[p [parent child ->]]] IH.
  - by rewrite root share_withinK.
  - by rewrite mul0r peak_ge0.
  apply: le_trans (IH p parent child); case: (step p parent) => [->|->]; first by rewrite !mul0r.
  rewrite -mulrA ler_wpmul2l ?bound_ge0 //; case: ifP => [edge|_].
    case: p edge {parent child} => // number a _; rewrite mul1r /share_within.
    have [->|live] := eqVneq (largest_output n) 0; first by rewrite invr0 mulr0 ler01.
    rewrite ler_pdivr_mulr ?lt0r ?live ?largest_output_ge0 // mul1r edge_bound_le_largest //.
    by case: (structure_of_node node dec det).
  exact: (le_bigmax_seq (fun a => term_ratio p a * share_within e a) child).
have found_ge0 : 0 <= found.
  by rewrite /found; elim/big_rec: _ => // p m _; rewrite le_maxr orbC => ->.
have complete n : n \in nodes c -> bound n * share_within e n <= found.
  have [k] := ubnP (size (nodes n)); elim: k n => // k IH n small node.
  case: (step n node) => [->|->]; first by rewrite mul0r.
  case: ifP => [edge|_]; first by rewrite mulr1; apply: le_bigmax_seq.
  case: (bigmax_attained (children_of n) xpredT (fun a => term_ratio n a * share_within e a))
    => [->|[a [child _ ->]]]; first by rewrite mulr0.
  have [below smaller] := (nodes_trans (child_is_node child) node, child_is_smaller child).
  apply: le_trans (IH a (leq_trans smaller small) below).
  rewrite mulrA ler_wpmul2r ?share_within_ge0 // (down a below); case: eqP => [is_root|_].
    by move: smaller; rewrite is_root ltnNge node_is_no_larger.
  exact: (le_bigmax_seq (fun p => bound p * term_ratio p a) node).
apply/eqP; rewrite eq_le -{2}(share_withinK e det) -root complete ?root_in_nodes // andbT /found.
case: (bigmax_attained (nodes c) (is_edge e) bound) => [->|[n [node edge ->]]].
  exact: peak_ge0.
by move: (sound n node); case: (step n node) => [->|->]; rewrite ?edge ?mul0r ?mulr1.
Qed.

End EdgeBounds.

(** For two coins of 7/10, the passes give 21/100 for the edge on which the first is false. *)
Example two_passes_give_edge_bounds_example :
  exists2 bound, pass_down seven_tenths two_coins bound &
    \big[Num.max/0]_(n <- nodes two_coins | is_edge 0 n) bound n = 21%:R / 100%:R.
Proof.
have [dec det _ _] := seven_tenths_PC; have ge0 := seven_tenths_ge0.
have [bound down] := pass_down_exists seven_tenths two_coins; exists bound => //.
by rewrite (two_passes_give_edge_bounds ge0 0 dec det down) two_coins_edge_bound.
Qed.
