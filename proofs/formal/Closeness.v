(** * Lower bounds on overlap and affinity

    A distribution is written here as a density: its probabilities over those of the uniform
    distribution. Its mean is then 1, and a variable that it does not read is uniform.

    The overlap of p and q is the mean of min(p, q), and their affinity the mean of sqrt(p q). An
    ordered field need not have square roots. So a lower bound on either is shown by a function m
    that lies under it at each point. Both obey the same rules, which are proved once. *)

From mathcomp Require Import all_ssreflect all_algebra ring.
From Circuitcheck Require Import Distributions Circuits SeparationRank.

Set Implicit Arguments.
Unset Strict Implicit.
Unset Printing Implicit Defensive.

Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Numbers.

Variable R : realFieldType.
Implicit Types m p q : R.

(** [m] is from 0 to min(p, q). *)
Definition under_min m p q : Prop := [/\ 0 <= m, m <= p & m <= q].

(** [m] is from 0 to sqrt(p q). *)
Definition under_root m p q : Prop := [/\ 0 <= m, 0 <= p, 0 <= q & m ^+ 2 <= p * q].

Record closeness_rules (under : R -> R -> R -> Prop) : Prop := {
  under_ge0 : forall m p q, under m p q -> 0 <= m;
  under_itself : forall m, 0 <= m -> under m m m;
  under_more : forall m p q p' q', under m p q -> p <= p' -> q <= q' -> under m p' q';
  under_add : forall m p q m' p' q',
    under m p q -> under m' p' q' -> under (m + m') (p + p') (q + q');
  under_mul : forall m p q m' p' q',
    under m p q -> under m' p' q' -> under (m * m') (p * p') (q * q')
}.

Lemma le_of_squares m p : 0 <= p -> m ^+ 2 <= p ^+ 2 -> m <= p.
Proof.
move=> p_ge0; apply: contraTT; rewrite -!ltNge => less.
by rewrite ltr_pexpn2r ?nnegrE // (le_trans p_ge0 (ltW less)).
Qed.

Lemma min_rules : closeness_rules under_min.
Proof.
split=> [m p q []|m|m p q p' q' [? mp mq]||] //.
- by move=> /(le_trans mp) ? /(le_trans mq).
- by move=> m p q m' p' q' [? ? ?] [? ? ?]; split; [apply: addr_ge0|apply: ler_add..].
- by move=> m p q m' p' q' [? ? ?] [? ? ?]; split; [apply: mulr_ge0|apply: ler_pmul..].
Qed.

Lemma root_rules : closeness_rules under_root.
Proof.
split=> [m p q []|m|m p q p' q' [? p_ge0 q_ge0 root] pp' qq'||] //.
- by split=> //; [apply: le_trans pp'|apply: le_trans qq'|apply/(le_trans root)/ler_pmul].
- move=> m p q m' p' q' [? ? ? root] [? ? ? root']; split; rewrite ?addr_ge0 //.
  have cross : m * m' *+ 2 <= p * q' + p' * q.
    apply: le_of_squares; first by rewrite addr_ge0 ?mulr_ge0.
    rewrite -subr_ge0 (_ : _ - _ =
      (p * q' - p' * q) ^+ 2 + (p * q * (p' * q') - m ^+ 2 * m' ^+ 2) *+ 4); last by ring.
    by rewrite addr_ge0 ?sqr_ge0 // mulrn_wge0 // subr_ge0 ler_pmul ?sqr_ge0.
  rewrite sqrrD (_ : (p + p') * _ = p * q + (p * q' + p' * q) + p' * q'); last by ring.
  by apply: ler_add => //; apply: ler_add.
- move=> m p q m' p' q' [? ? ? root] [? ? ? root']; split; rewrite ?mulr_ge0 //.
  by rewrite exprMn [X in _ <= X]mulrACA ler_pmul ?sqr_ge0.
Qed.

Lemma min_under_root m p q : under_min m p q -> under_root m p q.
Proof. by case=> m_ge0 *; split; rewrite ?ler_pmul // (le_trans m_ge0). Qed.

Lemma under_min_min p q : 0 <= p -> 0 <= q -> under_min (Num.min p q) p q.
Proof. by move=> p_ge0 q_ge0; split; rewrite ?le_minr ?p_ge0 // le_minl lexx ?orbT. Qed.

End Numbers.

Section Densities.

Variables (R : realFieldType) (V D : finType).
Hypothesis some_value : (0 < #|D|)%N.
Notation X := (assignment V D).
Implicit Types (f g m p q : X -> R) (A B S : {set V}).

Definition mean f : R := (\sum_x f x) / #|{: X}|%:R.

Lemma assignments_gt0 : 0 < #|{: X}|%:R :> R.
Proof. by rewrite ltr0n card_ffun expn_gt0 some_value. Qed.

Lemma mean_constant (k : R) : mean (fun=> k) = k.
Proof. by rewrite /mean sumr_const -[k *+ _]mulr_natr mulfK ?gt_eqF ?assignments_gt0. Qed.

Lemma mean_add f g : mean (fun x => f x + g x) = mean f + mean g.
Proof. by rewrite /mean big_split mulrDl. Qed.

Lemma ler_mean f g : (forall x, f x <= g x) -> mean f <= mean g.
Proof. by move=> below; rewrite ler_pmul2r ?invr_gt0 ?assignments_gt0 ?ler_sum. Qed.

(** Functions of different variables are independent. *)
Lemma mean_product A B f g : [disjoint A & B] -> reads A f -> reads B g ->
  mean (fun x => f x * g x) = mean f * mean g.
Proof.
rewrite disjoint_sym disjoints_subset => apart only_f /(reads_subset apart) only_g.
pose swap (xy : X * X) := (splice A xy.2 xy.1, splice A xy.1 xy.2).
have swapK : involutive swap.
  by case=> x y; congr pair; apply/ffunP => i; rewrite !ffunE; case: (i \in A).
rewrite -[LHS]mean_constant /mean -mulr_suml mulf_div -mulrA -invfM; congr (_ / _).
rewrite big_distrlr !pair_big [RHS](reindex_inj (inv_inj swapK)) /=.
by apply: eq_bigr => -[x y] _; rewrite (reads_left _ _ only_f) (reads_right _ _ only_g).
Qed.

Lemma mean_of_table (i : V) (table : D -> R) :
  mean (fun x => #|D|%:R * table (x i)) = \sum_v table v.
Proof.
pose swap (xv : X * D) := (splice [set i] [ffun=> xv.2] xv.1, xv.1 i).
have swapK : involutive swap.
  case=> x v; congr pair; last by rewrite !ffunE set11.
  by apply/ffunP => j; rewrite !ffunE inE; case: eqP => // ->.
rewrite -[RHS]mean_constant; congr (_ / _).
transitivity (\sum_(x : X) \sum_(v : D) table (x i)).
  by apply: eq_bigr => x _; rewrite sumr_const mulr_natl.
by rewrite !pair_big [RHS](reindex_inj (inv_inj swapK)).
Qed.

(** [t] is a lower bound on the overlap or the affinity of [p] and [q], as [under] is [under_min]
    or [under_root]. The function that shows it reads only [S]. *)
Definition lower_bound (under : R -> R -> R -> Prop) S p q (t : R) : Prop :=
  exists m, [/\ reads S m, forall x, under (m x) (p x) (q x), 0 <= t & t <= mean m].

Section Rules.

Variable under : R -> R -> R -> Prop.
Hypothesis rules : closeness_rules under.

Lemma bound_ge0 S p q t : lower_bound under S p q t -> 0 <= t.
Proof. by case=> m []. Qed.

Lemma bound_lowered S p q t t' :
  lower_bound under S p q t -> 0 <= t' <= t -> lower_bound under S p q t'.
Proof. by case=> m [? ? _ below] /andP [? /le_trans /(_ below) ?]; exists m. Qed.

Lemma bound_widened S S' p q t :
  S \subset S' -> lower_bound under S p q t -> lower_bound under S' p q t.
Proof. by move=> inside [m [/(reads_subset inside) *]]; exists m. Qed.

Lemma bound_more S p q p' q' t : lower_bound under S p q t ->
  (forall x, p x <= p' x) -> (forall x, q x <= q' x) -> lower_bound under S p' q' t.
Proof. by case=> m [? lies ? ?] *; exists m; split=> // x; apply: (under_more rules (lies x)). Qed.

Lemma bound_constant S (t k l : R) : under t k l -> lower_bound under S (fun=> k) (fun=> l) t.
Proof. by move=> lies; exists (fun=> t); split; rewrite ?mean_constant ?(under_ge0 rules lies). Qed.

Lemma bound_of_leaf i (table p q : D -> R) : (forall v, under (table v) (p v) (q v)) ->
  lower_bound under [set i] (fun x => #|D|%:R * p (x i)) (fun x => #|D|%:R * q (x i))
    (\sum_v table v).
Proof.
move=> lies; exists (fun x => #|D|%:R * table (x i)); split; rewrite ?mean_of_table //.
- by move=> x y ->; rewrite ?set11.
- by move=> x; apply: (under_mul rules) => //; apply: (under_itself rules); apply: ler0n.
- by apply: sumr_ge0 => v _; apply: (under_ge0 rules (lies v)).
Qed.

Lemma bound_of_product A B p q t p' q' t' : [disjoint A & B] ->
  lower_bound under A p q t -> lower_bound under B p' q' t' ->
  lower_bound under (A :|: B) (fun x => p x * p' x) (fun x => q x * q' x) (t * t').
Proof.
move=> apart [m [only lies ? ?]] [m' [only' lies' ? ?]]; exists (fun x => m x * m' x); split.
- by apply: reads_mul; [apply: reads_subset (subsetUl _ _) _|apply: reads_subset (subsetUr _ _) _].
- by move=> x; apply: (under_mul rules).
- exact: mulr_ge0.
- by rewrite (mean_product apart) ?ler_pmul.
Qed.

Lemma bound_scaled S p q t (gain k l : R) : under gain k l -> lower_bound under S p q t ->
  lower_bound under S (fun x => k * p x) (fun x => l * q x) (gain * t).
Proof.
move=> /(bound_constant set0) constant bound; rewrite -[S]set0U.
by apply: bound_of_product constant bound; rewrite disjoints_subset sub0set.
Qed.

Lemma bound_added S (J : finType) (P : pred J) (p q : J -> X -> R) (t : J -> R) :
  (forall j, P j -> lower_bound under S (p j) (q j) (t j)) ->
  lower_bound under S (fun x => \sum_(j | P j) p j x) (fun x => \sum_(j | P j) q j x)
    (\sum_(j | P j) t j).
Proof.
move=> each; elim: (index_enum J) => [|j rest IH].
  rewrite big_nil; apply: bound_more (bound_constant S (under_itself rules (lexx 0))) _ _;
    by move=> x; rewrite big_nil.
rewrite big_cons; case: ifP => holds; last by apply: bound_more IH _ _ => x; rewrite big_cons holds.
have [[m [only lies ? ?]] [m' [only' lies' ? ?]]] := (each j holds, IH).
exists (fun x => m x + m' x); split; rewrite ?addr_ge0 ?mean_add ?ler_add //.
- by move=> x y same; rewrite (only x y) ?(only' x y).
- by move=> x; rewrite !big_cons holds; apply: (under_add rules).
Qed.

(** A new child's weight [v k] may be shared out in any way among the children sent to it. *)
Lemma bound_of_mixture S (J K : finType) (sent : J -> option K) (w : J -> R) (v : K -> R)
    (p : J -> X -> R) (q : K -> X -> R) (t : J -> R) (share gain : K -> J -> R) :
  (forall j x, 0 <= w j * p j x) -> (forall k x, 0 <= q k x) ->
  (forall j k, sent j = Some k -> lower_bound under S (p j) (q k) (t j)) ->
  (forall j k, sent j = Some k -> under (gain k j) (w j) (share k j)) ->
  (forall k, \sum_(j | sent j == Some k) share k j <= v k) ->
  lower_bound under S (fun x => \sum_j w j * p j x) (fun x => \sum_k v k * q k x)
    (\sum_k \sum_(j | sent j == Some k) gain k j * t j).
Proof.
move=> p_ge0 q_ge0 children gains shared.
have each k j (goes : sent j == Some k) :=
  bound_scaled (gains j k (eqP goes)) (children j k (eqP goes)).
apply: bound_more (@bound_added _ _ xpredT _ _ _ (fun k _ => bound_added (each k))) _ _ => x.
  rewrite (exchange_big_dep xpredT) //=; apply: ler_sum => j _.
  by case: (sent j) => [k|]; [rewrite (big_pred1 k) // => l; rewrite /= eq_sym|rewrite big_pred0].
by apply: ler_sum => k _; rewrite -mulr_suml ler_wpmul2r.
Qed.

End Rules.

(** A density that reads only [S]. Its mean may fall short of 1, as for a unit whose mass is 0. *)
Definition density_on S p : Prop := [/\ reads S p, forall x, 0 <= p x & mean p <= 1].

Definition overlap p q : R := mean (fun x => Num.min (p x) (q x)).

Lemma overlap_is_most S p q o : lower_bound (@under_min R) S p q o -> o <= overlap p q.
Proof.
case=> m [_ lies _ /le_trans]; apply; apply: ler_mean => x.
by rewrite le_minr; case: (lies x) => _ -> ->.
Qed.

Lemma overlap_is_bound S p q :
  density_on S p -> density_on S q -> lower_bound (@under_min R) S p q (overlap p q).
Proof.
case=> only_p p_ge0 _ [only_q q_ge0 _]; exists (fun x => Num.min (p x) (q x)); split=> //.
- by move=> x y same; rewrite (only_p x y) ?(only_q x y).
- by move=> x; apply: under_min_min.
- by rewrite -(mean_constant 0) ler_mean // => x; rewrite le_minr p_ge0 q_ge0.
Qed.

(** Le Cam's inequality. *)
Lemma le_cam S p q a : density_on S p -> density_on S q ->
  lower_bound (@under_root R) S p q a -> (1 - overlap p q) ^+ 2 <= 1 - a ^+ 2.
Proof.
case=> _ _ p_le1 [_ _ q_le1] [m [_ lies a_ge0 below]]; pose most x := Num.max (p x) (q x).
have [_ overlap_ge0 _ cauchy] : under_root (mean m) (overlap p q) (mean most).
  have rules := root_rules R; apply: (under_mul rules); last first.
    by apply: (under_itself rules); rewrite invr_ge0 ler0n.
  apply: (big_ind3 (@under_root R)) => [||x _]; [exact: (under_itself rules)|..].
    by move=> *; apply: (under_add rules).
  by case: (lies x) => *; rewrite /most; case: leP; split; rewrite // mulrC.
have total : overlap p q + mean most <= 1 + 1.
  rewrite -mean_add (le_trans _ (ler_add p_le1 q_le1)) // -mean_add ler_mean // => x.
  by rewrite addr_min_max.
rewrite (_ : (1 - _) ^+ 2 = 1 - overlap p q * (1 + 1 - overlap p q)); last by ring.
rewrite ler_sub // (le_trans (ler_pmul a_ge0 a_ge0 below below)) // (le_trans cauchy) //.
by rewrite ler_wpmul2l // ler_subr_addl.
Qed.

(** The distribution that is proportional to [p]. *)
Definition proportional_to p (x : X) : R := p x / \sum_y p y.

Lemma tv_le_overlap S p q : density_on S p -> density_on S q ->
  tv (proportional_to p) (proportional_to q) <= 1 - overlap p q.
Proof.
pose least x := Num.min (p x) (q x) / #|{: X}|%:R.
have above f : density_on S f -> (forall x, Num.min (p x) (q x) <= f x) ->
    (forall x, least x <= proportional_to f x) /\
    \sum_x (proportional_to f x - least x) <= 1 - overlap p q.
  case=> _ f_ge0; rewrite ler_pdivr_mulr ?assignments_gt0 // mul1r => small covers.
  rewrite sumrB -!mulr_suml ler_add2r /proportional_to.
  have [/[dup] none /psumr_eq0P zero|some] := eqVneq (\sum_y f y) 0.
    split=> [x|]; rewrite none invr0 mulr0 ?ler01 //.
    by rewrite pmulr_lle0 ?invr_gt0 ?assignments_gt0 // -(zero _ x).
  split=> [x|]; last by rewrite mulfV.
  apply: le_trans (ler_wpmul2r _ (covers x)) _; first by rewrite invr_ge0 ler0n.
  by rewrite ler_wpmul2l // lef_pinv // posrE ?assignments_gt0 // lt0r some sumr_ge0.
move=> /above [x|under_p rest_p]; first by rewrite le_minl lexx.
move=> /above [x|under_q rest_q]; first by rewrite le_minl lexx orbT.
rewrite ler_pdivr_mulr ?ltr0n // mulr_natr mulr2n (le_trans _ (ler_add rest_p rest_q)) //.
rewrite -big_split ler_sum // => x _; apply: le_trans (ler_dist_add (least x) _ _) _.
by rewrite (distrC (least x)) !ger0_norm ?subr_ge0.
Qed.

End Densities.
